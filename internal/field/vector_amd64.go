package field

import (
	"slices"
	"sync"

	"golang.org/x/sys/cpu"
)

// hasMULX is true of processors since about 2015.
var hasMULX = cpu.X86.HasBMI2

//go:noescape
func add(sum, a, b []Element)

//go:noescape
func sub(difference, a, b []Element)

//go:noescape
func encode(encoded []byte, a []Element)

//go:noescape
func decode(a []Element, encoded []byte)

// byteTables has, for each byte of a word, the sum of the weights for each of its values.
type byteTables [8][256]Element

var spareByteTables = sync.Pool{New: func() any { return new(byteTables) }}

func weighBits(sums []Element, words []uint64, weights *[64]Element) {
	switch {
	case hasWide:
		weighBitsWide(sums, words, weights)
	case len(sums) < fewWords:
		plainWeighBits(sums, words, weights)
	default:
		tables := spareByteTables.Get().(*byteTables)
		defer spareByteTables.Put(tables)
		for i := range tables {
			subsetSums(tables[i][:], weights[8*i:][:8])
		}
		weighBytes(sums, words, tables)
	}
}

//go:noescape
func weighBytes(sums []Element, words []uint64, tables *byteTables)

func addProducts(sums, a, b []Element) {
	n := wide(len(sums))
	if n > 0 {
		addProductsWide(&sums[0], &a[0], &b[0], n)
	}
	if hasMULX {
		addProductsMULX(sums[n:], a[n:], b[n:])
	} else {
		plainAddProducts(sums[n:], a[n:], b[n:])
	}
}

func addMultiple(sum, a []Element, k Element, b []Element) {
	n := wide(len(sum))
	if n > 0 {
		addMultipleWide(&sum[0], &a[0], k, &b[0], n)
	}
	if hasMULX {
		addMultipleMULX(sum[n:], a[n:], k, b[n:])
	} else {
		plainAddMultiple(sum[n:], a[n:], k, b[n:])
	}
}

func dot(a, b []Element) Element {
	n := wide(len(a))
	sum := narrowDot(a[n:], b[n:])
	for from := 0; from < n; from += longestDot {
		var sums [lanes]Element
		dotWide(&sums, &a[from], &b[from], min(n-from, longestDot))
		sum = sum.Add(Total(sums[:]))
	}
	return sum
}

func narrowDot(a, b []Element) Element {
	if !hasMULX || len(a) < 4 { // so few products cost less than adding up the columns
		return plainDot(a, b)
	}
	var words [dotWords]uint64
	dotMULX(a, b, &words)
	var sum Element
	for _, word := range slices.Backward(words[:]) {
		sum = timesWord(sum).Add(Element{word, 0})
	}
	return sum
}

// timesWord is a·2⁶⁴, which turns the 127 bits round.
func timesWord(a Element) Element { return Element{a.high<<1 | a.low>>63, a.low & highMask} }

//go:noescape
func addProductsMULX(sums, a, b []Element)

//go:noescape
func addMultipleMULX(sum, a []Element, k Element, b []Element)

// dotWords hold any sum of products.
const dotWords = 5

// dotMULX gives the inner product as an integer, lowest word first.
//
//go:noescape
func dotMULX(a, b []Element, words *[dotWords]uint64)
