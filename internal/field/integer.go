package field

import "math/bits"

// Integer is signed, and has 128 bits in two's complement.
type Integer struct{ low, high uint64 }

// Element takes an integer from −p to p. It gives zero as 0, but for p itself.
func (a Integer) Element() Element {
	a = a.Sub(Integer{a.high >> 63, 0})
	return Element{a.low, a.high & highMask}
}

// Sub is a − b.
func (a Integer) Sub(b Integer) Integer {
	low, borrow := bits.Sub64(a.low, b.low, 0)
	high, _ := bits.Sub64(a.high, b.high, borrow)
	return Integer{low, high}
}

// Shift divides by 2ⁿ, and rounds down.
func (a Integer) Shift(n int) Integer {
	if n >= 64 {
		return Integer{uint64(int64(a.high) >> uint(n-64)), uint64(int64(a.high) >> 63)}
	}
	return Integer{a.low>>uint(n) | a.high<<uint(64-n), uint64(int64(a.high) >> uint(n))}
}

// LowWord has the lowest 64 bits.
func (a Integer) LowWord() uint64 { return a.low }

// Int64 reports whether the integer fits.
func (a Integer) Int64() (v int64, fits bool) {
	return int64(a.low), a.high == uint64(int64(a.low)>>63)
}

// Float is the nearest, or next to it.
func (a Integer) Float() float64 {
	return float64(int64(a.high+a.low>>63))*0x1p64 + float64(int64(a.low))
}

// PowerOfTwo is 2 to the power of the integer, in the field.
func (a Integer) PowerOfTwo() Element {
	const wordModBits = (1 << 64) % Bits
	return PowerOfTwo(int(int64(a.high)%Bits)*wordModBits + int(a.low%Bits))
}
