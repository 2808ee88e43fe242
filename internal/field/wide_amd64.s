#include "textflag.h"

// These loops take eight elements at a time, with AVX-512. Each length must be a positive multiple of eight.
// A multiplier takes 52 bits, so an element is cut in three limbs. Z0 to Z4 are columns: column i counts 2^(52·i).

#define LIMB Z26    // 2⁵² − 1
#define HIGH Z27    // 2⁶³ − 1
#define ONES Z28    // 2⁶⁴ − 1
#define WRAP Z29    // 2²⁹, which is 2¹⁵⁶ in the field

#define CONSTANTS \
	VPTERNLOGQ $0xff, ONES, ONES, ONES \
	VPSRLQ     $12, ONES, LIMB         \
	VPSRLQ     $1, ONES, HIGH          \
	VPSRLQ     $63, ONES, WRAP         \
	VPSLLQ     $29, WRAP, WRAP

// LOAD parts the low words from the high ones. They come in the order 0, 4, 1, 5, 2, 6, 3, 7, which STORE undoes.
#define LOAD(from, low, high) \
	VMOVDQU64   (from)(AX*1), Z30   \
	VMOVDQU64   64(from)(AX*1), Z31 \
	VPUNPCKLQDQ Z31, Z30, low       \
	VPUNPCKHQDQ Z31, Z30, high

// STORE writes the elements whose words are in Z0 and Z1.
#define STORE(to) \
	VPUNPCKLQDQ Z1, Z0, Z30     \
	VPUNPCKHQDQ Z1, Z0, Z31     \
	VMOVDQU64   Z30, (to)(AX*1) \
	VMOVDQU64   Z31, 64(to)(AX*1)

// NEXT goes round again, until AX has passed CX elements.
#define NEXT(loop) \
	ADDQ $128, AX \
	SUBQ $8, CX   \
	JG   loop

#define CLEAR(x) VPXORQ x, x, x

// CUT takes words in l0 and l2, and makes limbs. It leaves bits over the 52nd, which a multiplier ignores.
// AMD's VPSHRDQ waits for the old value of its result unless that is cleared, which would halve a loop's speed.
#define CUT(l0, l1, l2) \
	CLEAR(l1)               \
	VPSHRDQ $52, l2, l0, l1 \
	VPSRLQ  $40, l2, l2

#define LIMBS(from, l0, l1, l2) \
	LOAD(from, l0, l2) \
	CUT(l0, l1, l2)

// COLUMNS sets the columns to some elements.
#define COLUMNS(from) \
	LIMBS(from, Z0, Z1, Z2) \
	VPANDQ LIMB, Z0, Z0     \
	VPANDQ LIMB, Z1, Z1     \
	CLEAR(Z3)               \
	CLEAR(Z4)

#define PRODUCT(a, b, low, high) \
	VPMADD52LUQ a, b, low \
	VPMADD52HUQ a, b, high

// MULTIPLY adds to the columns the product of the limbs Z5 to Z7 and the limbs Z8 to Z10. Each gains less than 5·2⁵².
#define MULTIPLY \
	PRODUCT(Z5, Z8, Z0, Z1)  \
	PRODUCT(Z5, Z10, Z2, Z3) \
	PRODUCT(Z5, Z9, Z1, Z2)  \
	PRODUCT(Z6, Z10, Z3, Z4) \
	PRODUCT(Z6, Z8, Z1, Z2)  \
	PRODUCT(Z7, Z9, Z3, Z4)  \
	PRODUCT(Z6, Z9, Z2, Z3)  \
	PRODUCT(Z7, Z8, Z2, Z3)  \
	VPMADD52LUQ Z7, Z10, Z4

// ADDLOW adds a word to the elements in Z0 and Z1.
#define ADDLOW(word) \
	VPADDQ  word, Z0, Z0     \
	VPCMPUQ $1, word, Z0, K1 \
	VPSUBQ  ONES, Z1, K1, Z1

// TOPBIT takes the 128th bit of Z0 and Z1 away, and gives it in Z30.
#define TOPBIT \
	VPSRLQ $63, Z1, Z30 \
	VPANDQ HIGH, Z1, Z1

// FOLD moves columns 3 and 4 down, since 2¹²⁷ is 1. The low 23 bits of each go three columns down, and the rest two.
#define FOLD \
	VPMADD52LUQ WRAP, Z3, Z0 \
	VPMADD52LUQ WRAP, Z4, Z1 \
	VPSRLQ      $23, Z3, Z3  \
	VPSRLQ      $23, Z4, Z4  \
	VPADDQ      Z3, Z1, Z1   \
	VPADDQ      Z4, Z2, Z2

// REDUCE turns three columns into elements, in Z0 and Z1. It carries, joins the low 127 bits, and adds the others, which
// are under 2⁴¹. If that sets the 128th bit then the low word is small, so the last addition has no carry.
#define REDUCE \
	VPSRLQ  $52, Z0, Z30     \
	VPADDQ  Z30, Z1, Z1      \
	VPSRLQ  $52, Z1, Z30     \
	VPADDQ  Z30, Z2, Z2      \
	VPSLLQ  $12, Z0, Z0      \
	VPSHRDQ $12, Z1, Z0, Z0  \
	VPSLLQ  $12, Z1, Z1      \
	VPSHRDQ $24, Z2, Z1, Z1  \
	VPANDQ  HIGH, Z1, Z1     \
	VPSRLQ  $23, Z2, Z2      \
	ADDLOW(Z2)               \
	TOPBIT                   \
	VPADDQ  Z30, Z0, Z0

// func addProductsWide(sums, a, b *Element, n int)
TEXT ·addProductsWide(SB), NOSPLIT, $0-32
	MOVQ sums+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), BX
	MOVQ n+24(FP), CX
	XORL AX, AX
	CONSTANTS

loop:
	COLUMNS(DI)
	LIMBS(SI, Z5, Z6, Z7)
	LIMBS(BX, Z8, Z9, Z10)
	MULTIPLY
	FOLD
	REDUCE
	STORE(DI)
	NEXT(loop)
	VZEROUPPER
	RET

// func addMultipleWide(sum, a *Element, k Element, b *Element, n int)
TEXT ·addMultipleWide(SB), NOSPLIT, $0-48
	MOVQ         sum+0(FP), DI
	MOVQ         a+8(FP), SI
	MOVQ         k_low+16(FP), AX
	VPBROADCASTQ AX, Z5
	MOVQ         k_high+24(FP), AX
	VPBROADCASTQ AX, Z7
	MOVQ         b+32(FP), BX
	MOVQ         n+40(FP), CX
	XORL         AX, AX
	CONSTANTS
	CUT(Z5, Z6, Z7)

loop:
	COLUMNS(SI)
	LIMBS(BX, Z8, Z9, Z10)
	MULTIPLY
	FOLD
	REDUCE
	STORE(DI)
	NEXT(loop)
	VZEROUPPER
	RET

// func dotWide(sums *[lanes]Element, a, b *Element, n int)
TEXT ·dotWide(SB), NOSPLIT, $0-32
	MOVQ sums+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), BX
	MOVQ n+24(FP), CX
	XORL AX, AX
	CONSTANTS
	CLEAR(Z11)
	CLEAR(Z12)
	CLEAR(Z13)
	CLEAR(Z14)
	CLEAR(Z16)

loop:
	// Each round starts from zero, so that it need not wait for the last one's products.
	CLEAR(Z0)
	CLEAR(Z1)
	CLEAR(Z2)
	CLEAR(Z3)
	CLEAR(Z4)
	LIMBS(SI, Z5, Z6, Z7)
	LIMBS(BX, Z8, Z9, Z10)
	MULTIPLY
	VPADDQ Z0, Z11, Z11
	VPADDQ Z1, Z12, Z12
	VPADDQ Z2, Z13, Z13
	VPADDQ Z3, Z14, Z14
	VPADDQ Z4, Z16, Z16
	NEXT(loop)

	VMOVDQA64 Z11, Z0
	VMOVDQA64 Z12, Z1
	VMOVDQA64 Z13, Z2
	VMOVDQA64 Z14, Z3
	VMOVDQA64 Z16, Z4
	FOLD
	REDUCE
	XORL AX, AX
	STORE(DI)
	VZEROUPPER
	RET

// LOOKUP adds to a column the entries, of a table of 16, that the low four bits of Z5 name.
#define LOOKUP(table, column) \
	VMOVDQU64 table(DX), Z6          \
	VPERMT2Q  (table+64)(DX), Z5, Z6 \
	VPADDQ    Z6, column, column

// The order in which LOAD has its elements, a byte each.
DATA order<>+0(SB)/8, $0x0703060205010400
GLOBL order<>(SB), RODATA|NOPTR, $8

// func weighWide(sums *Element, words *uint64, tables *limbTables, n int)
TEXT ·weighWide(SB), NOSPLIT, $0-32
	MOVQ      sums+0(FP), DI
	MOVQ      words+8(FP), SI
	MOVQ      tables+16(FP), BX
	MOVQ      n+24(FP), CX
	XORL      AX, AX
	CONSTANTS
	VPMOVZXBQ order<>(SB), Z7
	LEAQ      (16*384)(BX), R8

loop:
	VPERMQ (SI), Z7, Z5
	ADDQ   $64, SI
	CLEAR(Z0)
	CLEAR(Z1)
	CLEAR(Z2)
	MOVQ   BX, DX

nibble:
	LOOKUP(0, Z0)
	LOOKUP(128, Z1)
	LOOKUP(256, Z2)
	VPSRLQ $4, Z5, Z5
	ADDQ   $384, DX
	CMPQ   DX, R8
	JNE    nibble

	REDUCE
	STORE(DI)
	NEXT(loop)
	VZEROUPPER
	RET
