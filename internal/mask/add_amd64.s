#include "textflag.h"

// func addAVX2(w, other *byte, tops *uint64, limbs int) (carry uint64)
TEXT ·addAVX2(SB), NOSPLIT, $0-40
	MOVQ  w+0(FP), DI
	MOVQ  other+8(FP), SI
	MOVQ  tops+16(FP), DX
	MOVQ  limbs+24(FP), CX
	XORQ  AX, AX
	VPXOR Y7, Y7, Y7           // its lowest limb is the carry from the last four

four:
	VMOVDQU (DI)(AX*8), Y0
	VMOVDQU (SI)(AX*8), Y1
	VMOVDQU (DX)(AX*8), Y2
	VPXOR   Y0, Y1, Y3
	VPAND   Y2, Y3, Y3         // the sums of the highest bits
	VPANDN  Y0, Y2, Y0
	VPANDN  Y1, Y2, Y1
	VPADDQ  Y0, Y1, Y4

	// A limb has a carry if both terms have bit 63, or either has and the sum has not.
	VPAND    Y0, Y1, Y5
	VPOR     Y0, Y1, Y6
	VPANDN   Y6, Y4, Y6
	VPOR     Y5, Y6, Y5
	VPSRLQ   $63, Y5, Y5
	VPERMQ   $0x93, Y5, Y5     // each moves up one limb, and the highest to the lowest
	VPBLENDD $0x03, Y7, Y5, Y6
	VMOVDQA  Y5, Y7

	VPADDQ  Y6, Y4, Y4
	VPXOR   Y3, Y4, Y4
	VMOVDQU Y4, (DI)(AX*8)
	ADDQ    $4, AX
	CMPQ    AX, CX
	JLT     four

	VMOVQ X7, AX
	MOVQ  AX, carry+32(FP)
	VZEROUPPER
	RET
