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

// TOTAL adds up the eight counts of a register, given by its three names.
#define TOTAL(z, y, x, to) \
	VEXTRACTI64X4 $1, z, Y0 \
	VPADDQ        Y0, y, y  \
	VEXTRACTI128  $1, y, X0 \
	VPADDQ        X0, x, x  \
	VPSRLDQ       $8, x, X0 \
	VPADDQ        X0, x, x  \
	VMOVQ         x, to

// func wrongGatesWide(a, b *view, turn int) (all, unwrapped int)
TEXT ·wrongGatesWide(SB), NOSPLIT, $0-40
	MOVQ         a+0(FP), SI
	MOVQ         b+8(FP), DI
	MOVQ         view_x(SI), R8
	MOVQ         view_y(SI), R9
	MOVQ         view_piece(SI), R10
	MOVQ         view_x(DI), R11
	MOVQ         view_y(DI), R12
	MOVQ         view_piece(DI), R13
	MOVQ         (view_x+8)(SI), CX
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
	TOTAL(Z8, Y8, X8, AX)
	TOTAL(Z9, Y9, X9, DX)
	MOVQ  AX, all+24(FP)
	MOVQ  DX, unwrapped+32(FP)
	VZEROUPPER
	RET
