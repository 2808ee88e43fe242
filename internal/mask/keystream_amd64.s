#include "textflag.h"

// NEXT_KEY turns the round key before last into the next one. Each word is the XOR of
// those up to it in the old key, and of one word that is picked from the last key's assist.
#define NEXT_KEY(old, last, rcon, pick, number) \
	VAESKEYGENASSIST $rcon, last, X2; \
	VPSHUFD          $pick, X2, X2;   \
	VPSLLDQ          $4, old, X3;     \
	VPXOR            X3, old, old;    \
	VPSLLDQ          $8, old, X3;     \
	VPXOR            X3, old, old;    \
	VPXOR            X2, old, old;    \
	VMOVDQU          old, (16*number)(DI)

// An even key takes the rotated word with the round constant, and an odd key the plain one.
#define EVEN_KEY(rcon, number) NEXT_KEY(X0, X1, rcon, 0xff, number)
#define ODD_KEY(number) NEXT_KEY(X1, X0, 0, 0xaa, number)

// func expandKey(keys *roundKeys, key *[keyBytes]byte)
TEXT ·expandKey(SB), NOSPLIT, $0-16
	MOVQ    keys+0(FP), DI
	MOVQ    key+8(FP), SI
	VMOVDQU (SI), X0
	VMOVDQU 16(SI), X1
	VMOVDQU X0, (DI)
	VMOVDQU X1, 16(DI)
	EVEN_KEY(0x01, 2)
	ODD_KEY(3)
	EVEN_KEY(0x02, 4)
	ODD_KEY(5)
	EVEN_KEY(0x04, 6)
	ODD_KEY(7)
	EVEN_KEY(0x08, 8)
	ODD_KEY(9)
	EVEN_KEY(0x10, 10)
	ODD_KEY(11)
	EVEN_KEY(0x20, 12)
	ODD_KEY(13)
	EVEN_KEY(0x40, 14)
	RET

// A counter is the second half of its block, and is big-endian there.
DATA bigEndian<>+0(SB)/8, $0x8080808080808080
DATA bigEndian<>+8(SB)/8, $0x08090a0b0c0d0e0f
GLOBL bigEndian<>(SB), RODATA|NOPTR, $16

DATA firstFour<>+8(SB)/8, $0
DATA firstFour<>+24(SB)/8, $1
DATA firstFour<>+40(SB)/8, $2
DATA firstFour<>+56(SB)/8, $3
GLOBL firstFour<>(SB), RODATA|NOPTR, $64

#define FOUR_COUNTERS(blocks) \
	VPSHUFB Z11, Z9, blocks; \
	VPADDQ  Z10, Z9, Z9

// Eight registers at once hide the latency of a round.
#define ROUND(op, number) \
	VBROADCASTI32X4 (16*number)(SI), Z8; \
	op              Z8, Z0, Z0;          \
	op              Z8, Z1, Z1;          \
	op              Z8, Z2, Z2;          \
	op              Z8, Z3, Z3;          \
	op              Z8, Z4, Z4;          \
	op              Z8, Z5, Z5;          \
	op              Z8, Z6, Z6;          \
	op              Z8, Z7, Z7

// func encryptCounters(buffer *streamBuffer, n int, keys *roundKeys, first uint64)
TEXT ·encryptCounters(SB), NOSPLIT, $0-32
	MOVQ            buffer+0(FP), DI
	MOVQ            n+8(FP), CX
	MOVQ            keys+16(FP), SI
	MOVQ            first+24(FP), AX
	VPBROADCASTQ    AX, Z9
	VPADDQ          firstFour<>(SB), Z9, Z9
	MOVQ            $4, AX
	VPBROADCASTQ    AX, Z10
	VBROADCASTI32X4 bigEndian<>(SB), Z11

batch:
	FOUR_COUNTERS(Z0)
	FOUR_COUNTERS(Z1)
	FOUR_COUNTERS(Z2)
	FOUR_COUNTERS(Z3)
	FOUR_COUNTERS(Z4)
	FOUR_COUNTERS(Z5)
	FOUR_COUNTERS(Z6)
	FOUR_COUNTERS(Z7)
	ROUND(VPXORQ, 0)
	ROUND(VAESENC, 1)
	ROUND(VAESENC, 2)
	ROUND(VAESENC, 3)
	ROUND(VAESENC, 4)
	ROUND(VAESENC, 5)
	ROUND(VAESENC, 6)
	ROUND(VAESENC, 7)
	ROUND(VAESENC, 8)
	ROUND(VAESENC, 9)
	ROUND(VAESENC, 10)
	ROUND(VAESENC, 11)
	ROUND(VAESENC, 12)
	ROUND(VAESENC, 13)
	ROUND(VAESENCLAST, 14)
	VMOVDQU64 Z0, (DI)
	VMOVDQU64 Z1, 64(DI)
	VMOVDQU64 Z2, 128(DI)
	VMOVDQU64 Z3, 192(DI)
	VMOVDQU64 Z4, 256(DI)
	VMOVDQU64 Z5, 320(DI)
	VMOVDQU64 Z6, 384(DI)
	VMOVDQU64 Z7, 448(DI)
	ADDQ      $512, DI
	SUBQ      $512, CX
	JGT       batch

	VZEROUPPER
	RET
