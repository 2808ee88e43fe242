// Package field is arithmetic modulo the prime p = 2¹²⁷ − 1, on single elements and on vectors.
package field

import (
	"math"
	"math/bits"
)

// Bits is the length of p.
const Bits = 127

// highMask has the bits of p's higher word.
const highMask = 1<<63 - 1

// Element lies from 0 to p, so zero has two forms. Compare with [Element.Equal].
type Element struct{ low, high uint64 }

// FromInt is a whole number in the field.
func FromInt(v int64) Element { return Integer{uint64(v), uint64(v >> 63)}.Element() }

// FromWords is low + high·2⁶⁴, without its top bit.
func FromWords(low, high uint64) Element { return Element{low, high & highMask} }

// FromFloat is the whole number nearest to a public one, whose size must be under 2¹²⁶.
func FromFloat(v float64) Element {
	high, low := math.Modf(math.Abs(math.Round(v)) * 0x1p-64)
	size := Element{uint64(low * 0x1p64), uint64(high)}
	if v < 0 {
		return Element{}.Sub(size)
	}
	return size
}

// PowerOfTwo is 2ⁿ, for any n. Since 2¹²⁷ is 1, a negative n gives an inverse.
func PowerOfTwo(n int) Element {
	place := uint(n%Bits+Bits) % Bits
	return Element{1 << place, 1 << (place - 64)} // a shift by 64 or more gives zero
}

// reduce takes any 128 bits but all ones.
func reduce(low, high uint64) Element {
	low, carry := bits.Add64(low, high>>63, 0)
	return Element{low, high&highMask + carry}
}

// Add is a + b.
func (a Element) Add(b Element) Element {
	low, carry := bits.Add64(a.low, b.low, 0)
	high, _ := bits.Add64(a.high, b.high, carry)
	return reduce(low, high)
}

// Sub is a − b.
func (a Element) Sub(b Element) Element { return Integer(a).Sub(Integer(b)).Element() }

// Mul is a·b.
func (a Element) Mul(b Element) Element {
	w1, w0 := bits.Mul64(a.low, b.low)
	w3, w2 := bits.Mul64(a.high, b.high)
	crossHigh, crossLow := bits.Mul64(a.low, b.high)
	otherHigh, otherLow := bits.Mul64(a.high, b.low)
	crossLow, carry := bits.Add64(crossLow, otherLow, 0)
	crossHigh, _ = bits.Add64(crossHigh, otherHigh, carry)
	w1, carry = bits.Add64(w1, crossLow, 0)
	w2, carry = bits.Add64(w2, crossHigh, carry)
	w3 += carry
	return Element{w0, w1 & highMask}.Add(Element{w2<<1 | w1>>63, w3<<1 | w2>>63})
}

// Equal reports whether two elements are the same number.
func (a Element) Equal(b Element) bool { return a.Centred() == b.Centred() }

// Cut is the number that so many of an element's bits make, from a place up. Both forms of zero give zero.
func (a Element) Cut(place, count int) Element {
	moved, mask := Integer(a.Centred().Element()).Shift(place), Integer(PowerOfTwo(count)).Sub(Integer{1, 0})
	return Element{moved.low & mask.low, moved.high & mask.high}
}

// Centred is the integer between −p/2 and p/2 that the element stands for.
func (a Element) Centred() Integer {
	isNegative := -(a.high >> 62)
	return Integer(a).Sub(Integer{isNegative, isNegative & highMask})
}
