package share

import (
	"math"

	"github.com/soothsum/soothsum/internal/field"
)

// To lift a number is to turn its components into integers that add up to it, with no wrapping and no message.
//
// Components 1 and 2 are just centred. Component 0 must then be the number less those two. Each of its holders knows
// one of them, and knows the number less the other, modulo p. Centring that is right unless the other lies within the
// number's size of ±p/2. So a holder of component 1 or 2 stops if it does. Each has an honest holder, and so no wrong
// lift is ever used.

// lifted are numbers whose guard has passed.
type lifted Numbers

// lift takes numbers whose size is under 2^bits, whatever users have sent. The guard cannot tell if one is larger.
func (x Numbers) lift(bits int) lifted {
	// Each of two components is within 2^bits of p/2 with a chance of 2^(bits+1) / p.
	x.p.cost.Risk += float64(x.n) * math.Ldexp(max(math.Ldexp(1, bits), x.multiple), 2-field.Bits)
	isNear := false
	for side, part := range x.parts {
		if x.p.component(side) != 0 {
			isNear = field.AnyNearHalf(part, bits) || isNear
		}
	}
	x.p.require(!isNear, "a component is too near the end of its range")
	return lifted(x)
}

// integers sets a side's components, from one entry on.
func (x lifted) integers(side, from int, integers []field.Integer) {
	own, other := x.parts[side][from:][:len(integers)], x.parts[1-side][from:][:len(integers)]
	if x.p.component(side) != 0 {
		for i := range integers {
			integers[i] = own[i].Centred()
		}
		return
	}
	for i := range integers {
		integers[i] = own[i].Add(other[i]).Centred().Sub(other[i].Centred())
	}
}

// Round divides numbers whose size is under 2^bits by 2^drop, for a drop of 1 or more. It sends nothing.
// Each component is rounded by itself, so the result can be off by 1.5.
func (x Numbers) Round(drop, bits int) Numbers {
	whole := x.lift(bits)
	return x.p.local(x.n, 1, func(side int, rounded []field.Element) {
		var buffer [wordBits]field.Integer
		for from := 0; from < x.n; from += len(buffer) {
			integers := buffer[:min(len(buffer), x.n-from)]
			whole.integers(side, from, integers)
			field.Round(rounded[from:], integers, drop)
		}
	})
}

// places has some bits of the integer components of numbers whose size is under 2^bits, from the lowest up.
// The XOR of a place's components is their sum without its carry.
func (x Numbers) places(first, count, bits int) Bits {
	whole := x.lift(bits)
	return x.p.placesOf(x.n, count, func(side, from, place int, words []uint64) {
		var integers [wordBits]field.Integer
		whole.integers(side, from, integers[:len(words)])
		for i := range words {
			words[i] = integers[i].Shift(first + place).LowWord()
		}
	})
}
