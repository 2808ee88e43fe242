#include "textflag.h"

// EACH repeats a body for CX elements. It moves SI, BX and DI to the vectors' ends, and counts CX up to zero in bytes.
#define EACH(body) \
	SHLQ $4, CX  \
	JEQ  done    \
	ADDQ CX, SI  \
	ADDQ CX, BX  \
	ADDQ CX, DI  \
	NEGQ CX      \
loop:            \
	body         \
	ADDQ $16, CX \
	JNE  loop    \
done:

#define LOW(vector) 0(vector)(CX*1)
#define HIGH(vector) 8(vector)(CX*1)

#define LOAD \
	MOVQ LOW(SI), R8 \
	MOVQ HIGH(SI), R9

#define STORE \
	MOVQ R8, LOW(DI) \
	MOVQ R9, HIGH(DI)

// REDUCE takes the 128th bit of R9:R8 away, and adds it at the bottom.
#define REDUCE \
	BTRQ $63, R9 \
	ADCQ $0, R8  \
	ADCQ $0, R9

#define ADD \
	LOAD              \
	ADDQ LOW(BX), R8  \
	ADCQ HIGH(BX), R9 \
	REDUCE            \
	STORE

// func add(sum, a, b []Element)
TEXT ·add(SB), NOSPLIT, $0-72
	MOVQ sum_base+0(FP), DI
	MOVQ sum_len+8(FP), CX
	MOVQ a_base+24(FP), SI
	MOVQ b_base+48(FP), BX
	EACH(ADD)
	RET

#define SUBTRACT \
	LOAD              \
	SUBQ LOW(BX), R8  \
	SBBQ HIGH(BX), R9 \
	BTRQ $63, R9      \
	SBBQ $0, R8       \
	SBBQ $0, R9       \
	STORE

// func sub(difference, a, b []Element)
TEXT ·sub(SB), NOSPLIT, $0-72
	MOVQ difference_base+0(FP), DI
	MOVQ difference_len+8(FP), CX
	MOVQ a_base+24(FP), SI
	MOVQ b_base+48(FP), BX
	EACH(SUBTRACT)
	RET

DATA modulus<>+0(SB)/8, $0xffffffffffffffff
DATA modulus<>+8(SB)/8, $0x7fffffffffffffff
GLOBL modulus<>(SB), RODATA|NOPTR, $16

// COPY leaves out the top bit.
#define COPY \
	MOVOU LOW(SI), X0       \
	PAND  modulus<>(SB), X0 \
	MOVOU X0, LOW(DI)

// func encode(encoded []byte, a []Element)
TEXT ·encode(SB), NOSPLIT, $0-48
	MOVQ encoded_base+0(FP), DI
	MOVQ a_base+24(FP), SI
	MOVQ a_len+32(FP), CX
	EACH(COPY)
	RET

// func decode(a []Element, encoded []byte)
TEXT ·decode(SB), NOSPLIT, $0-48
	MOVQ a_base+0(FP), DI
	MOVQ a_len+8(FP), CX
	MOVQ encoded_base+24(FP), SI
	EACH(COPY)
	RET

// ENTRY sets AX to where the entry is, in halves of an element, that a byte of the word at R12 names.
#define ENTRY(byte) \
	MOVBLZX byte(R12), AX \
	ADDL    AX, AX

// PAIR sets two registers to the sum of two bytes' entries, which has no carry.
#define PAIR(byte, low, high) \
	ENTRY(byte)                            \
	MOVQ (byte*4096)(R13)(AX*8), low       \
	MOVQ (byte*4096+8)(R13)(AX*8), high    \
	ENTRY((byte+1))                        \
	ADDQ (byte*4096+4096)(R13)(AX*8), low  \
	ADCQ (byte*4096+4104)(R13)(AX*8), high

#define ADDPAIR(byte) \
	PAIR(byte, DX, R11) \
	ADDQ DX, R8         \
	ADCQ R11, R9        \
	ADCL $0, R10

// WEIGH counts the carries in R10. Each is 2¹²⁸, which is 2.
#define WEIGH \
	XORL R10, R10   \
	PAIR(0, R8, R9) \
	ADDPAIR(2)      \
	ADDPAIR(4)      \
	ADDPAIR(6)      \
	ADDQ $8, R12    \
	BTRQ $63, R9    \
	ADCL R10, R10   \
	ADDQ R10, R8    \
	ADCQ $0, R9     \
	REDUCE          \
	STORE

// func weighBytes(sums []Element, words []uint64, tables *byteTables)
TEXT ·weighBytes(SB), NOSPLIT, $0-56
	MOVQ sums_base+0(FP), DI
	MOVQ sums_len+8(FP), CX
	MOVQ words_base+24(FP), R12
	MOVQ tables+48(FP), R13
	EACH(WEIGH)
	RET

// MULTIPLY sets R11:R10:R9:R8 to the product of two elements, each given as its low and high word.
#define MULTIPLY(alow, ahigh, blow, bhigh) \
	MOVQ  alow, DX        \
	MULXQ blow, R8, R9    \
	MULXQ bhigh, AX, R14  \
	MOVQ  ahigh, DX       \
	MULXQ bhigh, R10, R11 \
	MULXQ blow, R15, DX   \
	ADDQ  R15, AX         \
	ADCQ  DX, R14         \
	ADDQ  AX, R9          \
	ADCQ  R14, R10        \
	ADCQ  $0, R11

// ADDREDUCED sets R9:R8 to that product plus an element. Before it is reduced, the sum is at most p² + p,
// so its bits from the 127th on are at most p, and adding them to the others cannot overflow.
#define ADDREDUCED(vector) \
	ADDQ LOW(vector), R8  \
	ADCQ HIGH(vector), R9 \
	ADCQ $0, R10          \
	ADCQ $0, R11          \
	BTRQ $63, R9          \
	ADCQ R10, R10         \
	ADCQ R11, R11         \
	ADDQ R10, R8          \
	ADCQ R11, R9          \
	REDUCE

#define ADDPRODUCT \
	MULTIPLY(LOW(SI), HIGH(SI), LOW(BX), HIGH(BX)) \
	ADDREDUCED(DI)                                 \
	STORE

// func addProductsMULX(sums, a, b []Element)
TEXT ·addProductsMULX(SB), NOSPLIT, $0-72
	MOVQ sums_base+0(FP), DI
	MOVQ sums_len+8(FP), CX
	MOVQ a_base+24(FP), SI
	MOVQ b_base+48(FP), BX
	EACH(ADDPRODUCT)
	RET

#define ADDMULTIPLE \
	MULTIPLY(LOW(BX), HIGH(BX), R12, R13) \
	ADDREDUCED(SI)                        \
	STORE

// func addMultipleMULX(sum, a []Element, k Element, b []Element)
TEXT ·addMultipleMULX(SB), NOSPLIT, $0-88
	MOVQ sum_base+0(FP), DI
	MOVQ sum_len+8(FP), CX
	MOVQ a_base+24(FP), SI
	MOVQ k_low+48(FP), R12
	MOVQ k_high+56(FP), R13
	MOVQ b_base+64(FP), BX
	EACH(ADDMULTIPLE)
	RET

// ACCUMULATE adds a product to five words. The two mixed products are under 2¹²⁷ each, so their sum has no carry.
#define ACCUMULATE \
	MOVQ  LOW(SI), DX         \
	MULXQ LOW(BX), AX, DI     \
	MULXQ HIGH(BX), R14, R15  \
	MOVQ  HIGH(SI), DX        \
	ADDQ  AX, R8              \
	ADCQ  DI, R9              \
	MULXQ HIGH(BX), AX, DI    \
	ADCQ  AX, R10             \
	ADCQ  DI, R11             \
	ADCQ  $0, R12             \
	MULXQ LOW(BX), AX, DI     \
	ADDQ  R14, AX             \
	ADCQ  R15, DI             \
	ADDQ  AX, R9              \
	ADCQ  DI, R10             \
	ADCQ  $0, R13

// func dotMULX(a, b []Element, words *[dotWords]uint64)
TEXT ·dotMULX(SB), NOSPLIT, $0-56
	MOVQ a_base+0(FP), SI
	MOVQ a_len+8(FP), CX
	MOVQ b_base+24(FP), BX
	XORL R8, R8
	XORL R9, R9
	XORL R10, R10
	XORL R11, R11
	XORL R12, R12
	XORL R13, R13
	EACH(ACCUMULATE)

	// R13 has counted the carries of the mixed products.
	ADDQ R13, R11
	ADCQ $0, R12
	MOVQ words+48(FP), AX
	MOVQ R8, 0(AX)
	MOVQ R9, 8(AX)
	MOVQ R10, 16(AX)
	MOVQ R11, 24(AX)
	MOVQ R12, 32(AX)
	RET
