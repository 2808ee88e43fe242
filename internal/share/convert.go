package share

import (
	"math"

	"github.com/soothsum/soothsum/internal/field"
)

// Number is 1 where a bit is set, and otherwise 0.
func (x Bits) Number() Numbers { return Weigh([]Bits{x}, 1) }

// Number is the one with these bits, from the lowest.
func Number(places []Bits) Numbers {
	weights := make([]float64, len(places))
	for k := range weights {
		weights[k] = math.Ldexp(1, k)
	}
	return Weigh(places, weights...)
}

// Weigh adds up, for each entry, the public whole weights of the places where it has a 1.
//
// With a, b and c a bit's components, a XOR b is a + (1 − 2a)·b, and the bit is c + (1 − 2c)·(a XOR b). The first
// product is a turn in which only server 0 deals, and the second a turn that also adds up the places.
func Weigh(places []Bits, weights ...float64) Numbers {
	p, width := places[0].p, len(places)
	ones := make([]field.Element, width)
	for k := range ones {
		ones[k] = field.FromInt(1)
	}
	factors := elementsOf(weights)
	rows := max(2*blockSize/width/wordBits, 1) * wordBits
	return p.assemble(places[0].n, rows, func(from, to int) Numbers {
		n := to - from
		// choose has, for each bit of a component, one of its place's two numbers. Only its holders get any.
		choose := func(component int, number func(place int, isSet bool) field.Element) []field.Element {
			side, holds := p.sideOf(component)
			if !holds {
				return nil
			}
			chosen := make([]field.Element, n*width)
			for k, place := range places {
				numbers, words := [2]field.Element{number(k, false), number(k, true)}, place.parts[side][from/wordBits:]
				for i := range n {
					chosen[i*width+k] = numbers[words[i/wordBits]>>(i%wordBits)&1]
				}
			}
			return chosen
		}
		bitTimes := func(factors []field.Element) func(int, bool) field.Element {
			return func(k int, isSet bool) field.Element {
				if isSet {
					return factors[k]
				}
				return field.Element{}
			}
		}
		signTimes := func(factors []field.Element) func(int, bool) field.Element {
			return func(k int, isSet bool) field.Element {
				if isSet {
					return field.Element{}.Sub(factors[k])
				}
				return factors[k]
			}
		}
		b := p.ofPair(1, n*width, choose(1, bitTimes(ones)))
		ab := b.onlyOneThrough(scaling(0, n*width, 1, choose(0, signTimes(ones))))
		ab.addToComponent(0, choose(0, bitTimes(ones)), 1)
		sums := ab.through(scaling(2, n, width, choose(2, signTimes(factors))))
		sums.addToComponent(2, choose(2, bitTimes(factors)), width)
		return sums
	})
}

// PowerOfTwo is 2ˣ, for an x from 0 to 125. Since 2¹²⁷ is 1, that is the product of 2 to each integer component.
func (x Numbers) PowerOfTwo() Numbers {
	const exponentBits = 7
	p, whole := x.p, x.lift(exponentBits)
	powers := func(component int) []field.Element {
		side, holds := p.sideOf(component)
		if !holds {
			return nil
		}
		integers, powers := make([]field.Integer, x.n), make([]field.Element, x.n)
		whole.integers(side, 0, integers)
		for i, exponent := range integers {
			powers[i] = exponent.PowerOfTwo()
		}
		return powers
	}
	two := p.ofPair(1, x.n, powers(1)).onlyOneThrough(scaling(0, x.n, 1, powers(0)))
	return two.through(scaling(2, x.n, 1, powers(2)))
}

// ofPair has n numbers as one component, and zero as the others.
func (p *Party) ofPair(component, n int, values []field.Element) Numbers {
	x := p.Zeros(n)
	if side, holds := p.sideOf(component); holds {
		x.parts[side] = values
	}
	return x
}

// onlyOneThrough applies a map of pair 0 to numbers that have only component 1. The result has no component 2.
func (x Numbers) onlyOneThrough(m linear) Numbers {
	return x.p.take(&turn{linear: m, x: x, mapped: x.p.Zeros(m.out), isEmpty: [Servers]bool{2: true}})
}

// addToComponent adds so many terms to each of a vector's numbers. Nothing else may have the vector yet.
func (x Numbers) addToComponent(component int, terms []field.Element, width int) {
	if side, holds := x.p.sideOf(component); holds {
		for i := range x.parts[side] {
			x.parts[side][i] = x.parts[side][i].Add(field.Total(terms[i*width:][:width]))
		}
	}
}

// scaling multiplies each entry by a factor that a pair knows, and adds up each of n rows.
func scaling(pair, n, width int, factors []field.Element) linear {
	// With one column, both ways are a single run.
	rows, in, out := n, width, 1
	if width == 1 {
		rows, in, out = 1, n, n
	}
	apply := func(to, from []field.Element) {
		clear(to)
		for row := range rows {
			addProducts(to[row*out:][:out], from[row*in:][:in], factors[row*in:][:in])
		}
	}
	transpose := func(to, from []field.Element) {
		clear(to)
		for row := range rows {
			addProducts(to[row*in:][:in], from[row*out:][:out], factors[row*in:][:in])
		}
	}
	return linear{pair, n * width, n, apply, transpose}
}
