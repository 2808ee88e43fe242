package field

import "golang.org/x/sys/cpu"

// hasMULX is true of processors since about 2015.
var hasMULX = cpu.X86.HasBMI2

func add(sum, a, b []Element) {
	n := wide(len(sum))
	if n > 0 {
		addWide(&sum[0], &a[0], &b[0], n)
	}
	plainAdd(sum[n:], a[n:], b[n:])
}

func sub(difference, a, b []Element) {
	n := wide(len(difference))
	if n > 0 {
		subWide(&difference[0], &a[0], &b[0], n)
	}
	plainSub(difference[n:], a[n:], b[n:])
}

func encode(encoded []byte, a []Element) {
	n := wide(len(a))
	if n > 0 {
		encodeWide(&encoded[0], &a[0], n)
	}
	plainEncode(encoded[n*Bytes:], a[n:])
}

func decode(a []Element, encoded []byte) {
	n := wide(len(a))
	if n > 0 {
		decodeWide(&a[0], &encoded[0], n)
	}
	plainDecode(a[n:], encoded[n*Bytes:])
}

func weighBits(sums []Element, words []uint64, weights *[64]Element) {
	if !hasWide {
		plainWeighBits(sums, words, weights)
		return
	}
	n, tables := wide(len(sums)), spareTables.Get().(*limbTables)
	defer spareTables.Put(tables)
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
	var columns [3][3]uint64
	dotMULX(a, b, &columns)
	// Word j of column i counts 2^(64·(i + j)), and 2¹²⁸ is 2.
	var sum Element
	for place := 4; place >= 0; place-- {
		sum = timesWord(sum)
		for i := max(place-2, 0); i <= min(place, 2); i++ {
			sum = sum.Add(Element{columns[i][place-i], 0})
		}
	}
	return sum
}

// timesWord is a·2⁶⁴, which turns the 127 bits round.
func timesWord(a Element) Element { return Element{a.high<<1 | a.low>>63, a.low & highMask} }

//go:noescape
func addProductsMULX(sums, a, b []Element)

//go:noescape
func addMultipleMULX(sum, a []Element, k Element, b []Element)

// dotMULX adds up, with no reduction, the products of the low words, the mixed ones, and those of the high words.
//
//go:noescape
func dotMULX(a, b []Element, columns *[3][3]uint64)
