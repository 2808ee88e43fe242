#include "go_asm.h"
#include "textflag.h"

// COUNT adds the wrong gates of the words that K1 marks to Z8, and those that have not come round to Z9.
// Z7 has the turn. Table 0x78 is a XOR (b AND c).
#define COUNT \
	VMOVDQU64.Z (R8)(AX*8), K1, Z0  \
	VMOVDQU64.Z (R9)(AX*8), K1, Z1  \
	VMOVDQU64.Z (R10)(AX*8), K1, Z2 \
	VMOVDQU64.Z (R11)(AX*8), K1, Z3 \
	VMOVDQU64.Z (R12)(AX*8), K1, Z4 \
	VMOVDQU64.Z (R13)(AX*8), K1, Z5 \
	VPRORVQ     Z7, Z0, Z0          \
	VPRORVQ     Z7, Z1, Z1          \
	VPRORVQ     Z7, Z2, Z2          \
	VPXORQ      Z2, Z5, Z5          \
	VPTERNLOGQ  $0x78, Z0, Z4, Z5   \
	VPTERNLOGQ  $0x78, Z1, Z3, Z5   \
	VPANDQ      Z6, Z5, Z4          \
	VPOPCNTQ    Z5, Z5              \
	VPOPCNTQ    Z4, Z4              \
	VPADDQ      Z5, Z8, Z8          \
	VPADDQ      Z4, Z9, Z9

// TOTAL adds up the four counts of a register, given by its two names.
#define TOTAL(y, x, to) \
	VEXTRACTI128 $1, y, X0 \
	VPADDQ       X0, x, x  \
	VPSRLDQ      $8, x, X0 \
	VPADDQ       X0, x, x  \
	VMOVQ        x, to

#define HALVE(z, y) \
	VEXTRACTI64X4 $1, z, Y0 \
	VPADDQ        Y0, y, y

// VIEWS takes the six vectors of the views at SI and DI, and their length.
#define VIEWS \
	MOVQ view_x(SI), R8      \
	MOVQ view_y(SI), R9      \
	MOVQ view_piece(SI), R10 \
	MOVQ view_x(DI), R11     \
	MOVQ view_y(DI), R12     \
	MOVQ view_piece(DI), R13 \
	MOVQ (view_x+8)(SI), CX

// func wrongGatesWide(a, b *view, turn int) (all, unwrapped int)
TEXT ·wrongGatesWide(SB), NOSPLIT, $0-40
	MOVQ         a+0(FP), SI
	MOVQ         b+8(FP), DI
	VIEWS
	MOVQ         turn+16(FP), AX
	VPBROADCASTQ AX, Z7
	VPTERNLOGQ   $0xff, Z6, Z6, Z6
	VPSRLVQ      Z7, Z6, Z6
	VPXORQ       Z8, Z8, Z8
	VPXORQ       Z9, Z9, Z9
	KXNORW       K1, K1, K1
	XORL         AX, AX
	JMP          test

loop:
	COUNT
	ADDQ $8, AX
	SUBQ $8, CX

test:
	CMPQ CX, $8
	JG   loop

	// Up to eight words are left.
	MOVL  $1, DX
	SHLL  CX, DX
	DECL  DX
	KMOVW DX, K1
	COUNT
	HALVE(Z8, Y8)
	HALVE(Z9, Y9)
	TOTAL(Y8, X8, AX)
	TOTAL(Y9, X9, DX)
	MOVQ  AX, all+24(FP)
	MOVQ  DX, unwrapped+32(FP)
	VZEROUPPER
	RET

// These have four plus the ones of each value of four bits, and four less them.
DATA above<>+0(SB)/8, $0x0706060506050504
DATA above<>+8(SB)/8, $0x0807070607060605
GLOBL above<>(SB), RODATA|NOPTR, $16
DATA below<>+0(SB)/8, $0x0102020302030304
DATA below<>+8(SB)/8, $0x0001010201020203
GLOBL below<>(SB), RODATA|NOPTR, $16

DATA lanes<>+0(SB)/8, $0
DATA lanes<>+8(SB)/8, $1
DATA lanes<>+16(SB)/8, $2
DATA lanes<>+24(SB)/8, $3
GLOBL lanes<>(SB), RODATA|NOPTR, $32

#define DOWN Y7       // the turn
#define UP Y6         // 64 less it
#define NIBBLES Y10   // the low half of each byte
#define KEPTLOW Y11   // those that have not come round
#define KEPTHIGH Y12  // the same of the high halves, moved down
#define ABOVE Y13
#define BELOW Y14

#define TURN(y) \
	VPSLLVQ UP, y, Y15 \
	VPSRLVQ DOWN, y, y \
	VPOR    Y15, y, y

// ONES adds to a count the ones that two masks leave of Y0's low halves and of Y1's. The difference of the two tables'
// entries is the sum of their ones.
#define ONES(low, high, count) \
	VPAND   low, Y0, Y2   \
	VPAND   high, Y1, Y3  \
	VPSHUFB Y2, ABOVE, Y2 \
	VPSHUFB Y3, BELOW, Y3 \
	VPSADBW Y2, Y3, Y2    \
	VPADDQ  Y2, count, count

#define WHOLE(vector, y) VMOVDQU (vector)(AX*8), y
#define MASKED(vector, y) VPMASKMOVQ (vector)(AX*8), Y5, y

// COUNTFOUR is COUNT for the words that a way of loading gives.
#define COUNTFOUR(load) \
	load(R8, Y0)               \
	load(R9, Y1)               \
	load(R10, Y2)              \
	TURN(Y0)                   \
	TURN(Y1)                   \
	TURN(Y2)                   \
	load(R12, Y3)              \
	VPAND  Y3, Y0, Y0          \
	load(R11, Y3)              \
	VPAND  Y3, Y1, Y1          \
	load(R13, Y3)              \
	VPXOR  Y3, Y2, Y2          \
	VPXOR  Y1, Y0, Y0          \
	VPXOR  Y2, Y0, Y0          \
	VPSRLQ $4, Y0, Y1          \
	ONES(NIBBLES, NIBBLES, Y8) \
	ONES(KEPTLOW, KEPTHIGH, Y9)

#define BROADCAST(from, x, y) \
	VMOVQ        from, x \
	VPBROADCASTQ x, y

// func wrongGatesAVX2(a, b *view, turn int) (all, unwrapped int)
TEXT ·wrongGatesAVX2(SB), NOSPLIT, $0-40
	MOVQ           a+0(FP), SI
	MOVQ           b+8(FP), DI
	VIEWS
	MOVQ           turn+16(FP), AX
	BROADCAST(AX, X7, DOWN)
	NEGQ           AX
	ADDQ           $64, AX
	BROADCAST(AX, X6, UP)
	MOVQ           $0x0f0f0f0f0f0f0f0f, AX
	BROADCAST(AX, X10, NIBBLES)
	VPCMPEQQ       Y0, Y0, Y0
	VPSRLVQ        DOWN, Y0, Y0
	VPAND          NIBBLES, Y0, KEPTLOW
	VPSRLQ         $4, Y0, Y0
	VPAND          NIBBLES, Y0, KEPTHIGH
	VBROADCASTI128 above<>(SB), ABOVE
	VBROADCASTI128 below<>(SB), BELOW
	VPXOR          Y8, Y8, Y8
	VPXOR          Y9, Y9, Y9
	XORL           AX, AX
	JMP            test

loop:
	COUNTFOUR(WHOLE)
	ADDQ $4, AX
	SUBQ $4, CX

test:
	CMPQ CX, $4
	JG   loop

	// Up to four words are left.
	BROADCAST(CX, X5, Y5)
	VPCMPGTQ lanes<>(SB), Y5, Y5
	COUNTFOUR(MASKED)
	TOTAL(Y8, X8, AX)
	TOTAL(Y9, X9, DX)
	MOVQ     AX, all+24(FP)
	MOVQ     DX, unwrapped+32(FP)
	VZEROUPPER
	RET
