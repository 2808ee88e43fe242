package field

import "golang.org/x/sys/cpu"

// hasMULX is true of processors since about 2015.
var hasMULX = cpu.X86.HasBMI2

func addProducts(sums, a, b []Element) {
	if hasMULX {
		addProductsMULX(sums, a, b)
	} else {
		plainAddProducts(sums, a, b)
	}
}

func addMultiple(sum, a []Element, k Element, b []Element) {
	if hasMULX {
		addMultipleMULX(sum, a, k, b)
	} else {
		plainAddMultiple(sum, a, k, b)
	}
}

func dot(a, b []Element) Element {
	if !hasMULX {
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
