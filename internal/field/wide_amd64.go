package field

import (
	"sync"

	"golang.org/x/sys/cpu"
)

// hasWide is true of Intel's servers since about 2021, and of AMD's processors since 2022.
var hasWide = cpu.X86.HasAVX512F && cpu.X86.HasAVX512IFMA && cpu.X86.HasAVX512VBMI2

// lanes is how many elements a wide loop takes at a time.
const lanes = 8

// wide is how many of n elements the wide loops take. The others are left to a narrower loop.
func wide(n int) int {
	if !hasWide {
		return 0
	}
	return n &^ (lanes - 1)
}

//go:noescape
func addProductsWide(sums, a, b *Element, n int)

//go:noescape
func addMultipleWide(sum, a *Element, k Element, b *Element, n int)

// longestDot keeps the columns of dotWide under 2⁶⁴: each of its 512 rounds adds less than 5·2⁵².
const longestDot = 512 * lanes

// dotWide sets sums that add up to the inner product.
//
//go:noescape
func dotWide(sums *[lanes]Element, a, b *Element, n int)

// limbTables has, for each four bits of a word and each of three limbs, the sum of the weights for each value of the bits.
// The processor holds a table in registers to look an entry up, so no address depends on a word.
type limbTables [16][3][16]uint64

// spareLimbTables are on the heap, which aligns their size to 64 bytes.
var spareLimbTables = sync.Pool{New: func() any { return new(limbTables) }}

func (tables *limbTables) fill(weights *[64]Element) {
	const limbMask = 1<<52 - 1
	for i := range tables {
		var sums [16]Element
		subsetSums(sums[:], weights[4*i:][:4])
		for value, sum := range sums {
			tables[i][0][value] = sum.low & limbMask
			tables[i][1][value] = (sum.low>>52 | sum.high<<12) & limbMask
			tables[i][2][value] = sum.high >> 40
		}
	}
}

func weighBitsWide(sums []Element, words []uint64, weights *[64]Element) {
	n, tables := wide(len(sums)), spareLimbTables.Get().(*limbTables)
	defer spareLimbTables.Put(tables)
	tables.fill(weights)
	if n > 0 {
		weighWide(&sums[0], &words[0], tables, n)
	}
	var lastWords [lanes]uint64
	var lastSums [lanes]Element
	copy(lastWords[:], words[n:])
	weighWide(&lastSums[0], &lastWords[0], tables, lanes)
	copy(sums[n:], lastSums[:])
}

//go:noescape
func weighWide(sums *Element, words *uint64, tables *limbTables, n int)
