package share

import (
	"math"
	"slices"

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
	factors := elementsOf(weights)
	rows := max(2*blockSize/width/wordBits, 1) * wordBits
	return p.assemble(places[0].n, rows, func(from, to int) Numbers {
		block := bitRows{places, span{from, to}}
		sums := block.firstTwo().through(scaling(2, to-from, width, block.signs(2, factors)))
		sums.addToComponent(2, block.ones(2, factors), width)
		return sums
	})
}

// A Choice is some numbers, and bits that say which of them count.
type Choice struct {
	Bits    Bits
	Numbers Numbers
}

// Chosen adds up, for each entry, the numbers whose bit is set. That takes one trip less than to multiply by [Bits.Number].
//
// With the components as in [Weigh], the bit times y is c·y + (a XOR b)·(y − 2·c·y). Both factors take one turn.
func Chosen(choices ...Choice) Numbers {
	p, n := choices[0].Bits.p, choices[0].Bits.n
	products, scaled := make([]Factors, len(choices)), make([]Numbers, len(choices))
	p.Each(len(choices), func(i int) {
		all, y := bitRows{[]Bits{choices[i].Bits}, span{0, n}}, choices[i].Numbers
		p.Together(
			func() { products[i].X = all.firstTwo() },
			func() { scaled[i] = y.through(scaling(2, n, 1, all.ones(2, elementsOf([]float64{1})))) },
		)
		products[i].Y = y.AddMultiple(-2, scaled[i])
	})
	sum := Multiply(Entrywise(n), products...)
	for _, term := range scaled {
		sum = sum.Add(term)
	}
	return sum
}

// bitRows are some entries of a few vectors of bits, row by row. They begin at a whole word.
type bitRows struct {
	places []Bits
	rows   span
}

// firstTwo is the XOR of each bit's components 0 and 1, as a number.
func (r bitRows) firstTwo() Numbers {
	n, units := r.rows.len()*len(r.places), elementsOf(slices.Repeat([]float64{1}, len(r.places)))
	b := r.places[0].p.ofPair(1, n, r.ones(1, units))
	ab := b.onlyOneThrough(scaling(0, n, 1, r.signs(0, units)))
	ab.addToComponent(0, r.ones(0, units), 1)
	return ab
}

// ones has each place's factor where a component's bit is set, and otherwise zero.
func (r bitRows) ones(component int, factors []field.Element) []field.Element {
	return r.choose(component, func(place int) [2]field.Element { return [2]field.Element{{}, factors[place]} })
}

// signs has each place's factor, negated where a component's bit is set.
func (r bitRows) signs(component int, factors []field.Element) []field.Element {
	return r.choose(component, func(place int) [2]field.Element {
		return [2]field.Element{factors[place], field.Element{}.Sub(factors[place])}
	})
}

// choose has, for each bit of a component, one of its place's two numbers. Only its holders get any.
func (r bitRows) choose(component int, numbersOf func(place int) [2]field.Element) []field.Element {
	side, holds := r.places[0].p.sideOf(component)
	if !holds {
		return nil
	}
	n, width := r.rows.len(), len(r.places)
	chosen := make([]field.Element, n*width)
	for k, place := range r.places {
		numbers, words := numbersOf(k), place.words(side, 0)[r.rows.from/wordBits:]
		for i := range n {
			chosen[i*width+k] = numbers[words[i/wordBits]>>(i%wordBits)&1]
		}
	}
	return chosen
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
