#include "textflag.h"

// MULTIPLY sets R11:R10:R9:R8 to the product of two elements, each given as its low and high word.
#define MULTIPLY(alow, ahigh, blow, bhigh) \
	MOVQ  alow, DX        \
	MULXQ blow, R8, R9    \
	MULXQ bhigh, AX, R10  \
	ADDQ  AX, R9          \
	MOVQ  ahigh, DX       \
	MULXQ bhigh, AX, R11  \
	ADCQ  AX, R10         \
	ADCQ  $0, R11         \
	MULXQ blow, AX, DX    \
	ADDQ  AX, R9          \
	ADCQ  DX, R10         \
	ADCQ  $0, R11

// ADDREDUCED sets R9:R8 to that product plus an element. Before it is reduced, the sum is at most p² + p,
// so its bits from the 127th on are at most p, and adding them to the others cannot overflow.
#define ADDREDUCED(clow, chigh) \
	ADDQ clow, R8   \
	ADCQ chigh, R9  \
	ADCQ $0, R10    \
	ADCQ $0, R11    \
	BTRQ $63, R9    \
	ADCQ R10, R10   \
	ADCQ R11, R11   \
	ADDQ R10, R8    \
	ADCQ R11, R9    \
	BTRQ $63, R9    \
	ADCQ $0, R8     \
	ADCQ $0, R9

// func addProductsMULX(sums, a, b []Element)
TEXT ·addProductsMULX(SB), NOSPLIT, $0-72
	MOVQ sums_base+0(FP), DI
	MOVQ sums_len+8(FP), CX
	MOVQ a_base+24(FP), SI
	MOVQ b_base+48(FP), BX
	JMP  test

loop:
	MULTIPLY(0(SI), 8(SI), 0(BX), 8(BX))
	ADDREDUCED(0(DI), 8(DI))
	MOVQ R8, 0(DI)
	MOVQ R9, 8(DI)
	ADDQ $16, SI
	ADDQ $16, BX
	ADDQ $16, DI

test:
	DECQ CX
	JGE  loop
	RET

// func addMultipleMULX(sum, a []Element, k Element, b []Element)
TEXT ·addMultipleMULX(SB), NOSPLIT, $0-88
	MOVQ sum_base+0(FP), DI
	MOVQ sum_len+8(FP), CX
	MOVQ a_base+24(FP), SI
	MOVQ k_low+48(FP), R12
	MOVQ k_high+56(FP), R13
	MOVQ b_base+64(FP), BX
	JMP  test

loop:
	MULTIPLY(0(BX), 8(BX), R12, R13)
	ADDREDUCED(0(SI), 8(SI))
	MOVQ R8, 0(DI)
	MOVQ R9, 8(DI)
	ADDQ $16, SI
	ADDQ $16, BX
	ADDQ $16, DI

test:
	DECQ CX
	JGE  loop
	RET

// ACCUMULATE adds DX times a word to a column of three.
#define ACCUMULATE(word, w0, w1, w2) \
	MULXQ word, AX, R15 \
	ADDQ  AX, w0        \
	ADCQ  R15, w1       \
	ADCQ  $0, w2

// func dotMULX(a, b []Element, columns *[3][3]uint64)
TEXT ·dotMULX(SB), NOSPLIT, $8-56
	MOVQ a_base+0(FP), SI
	MOVQ b_base+24(FP), BX
	MOVQ a_len+8(FP), AX
	SHLQ $4, AX
	ADDQ SI, AX
	MOVQ AX, 0(SP)
	XORL R8, R8
	XORL R9, R9
	XORL R10, R10
	XORL R11, R11
	XORL R12, R12
	XORL R13, R13
	XORL CX, CX
	XORL DI, DI
	XORL R14, R14
	JMP  test

loop:
	MOVQ 0(SI), DX
	ACCUMULATE(0(BX), R8, R9, R10)
	ACCUMULATE(8(BX), R11, R12, R13)
	MOVQ 8(SI), DX
	ACCUMULATE(0(BX), R11, R12, R13)
	ACCUMULATE(8(BX), CX, DI, R14)
	ADDQ $16, SI
	ADDQ $16, BX

test:
	CMPQ SI, 0(SP)
	JNE  loop
	MOVQ columns+48(FP), AX
	MOVQ R8, 0(AX)
	MOVQ R9, 8(AX)
	MOVQ R10, 16(AX)
	MOVQ R11, 24(AX)
	MOVQ R12, 32(AX)
	MOVQ R13, 40(AX)
	MOVQ CX, 48(AX)
	MOVQ DI, 56(AX)
	MOVQ R14, 64(AX)
	RET
