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

// A bit's sign is 1 − 2·bit, which is the product of its three components' signs. That of components 0 and 1 is a turn in
// which only server 0 deals. A turn of the last pair then brings in the third, and adds up several bits at no more cost.

var one, minusOne, oneHalf = field.FromInt(1), field.FromInt(-1), field.PowerOfTwo(-1)

// Weigh adds up, for each entry, the public whole weights of the places where it has a 1.
func Weigh(places []Bits, weights ...float64) Numbers {
	p, width := places[0].p, len(places)
	factors := make([]field.Element, width)
	field.AddMultiple(factors, factors, oneHalf.Mul(minusOne), elementsOf(weights))
	halfOfAll := field.Total(factors).Mul(minusOne)
	rows := max(2*blockSize/width/wordBits, 1) * wordBits
	return p.assemble(places[0].n, rows, func(from, to int) Numbers {
		block, n, units := bitRows{places, span{from, to}}, to-from, slices.Repeat([]field.Element{one}, width)
		firstTwo := p.firstTurn(block.signs(1, units, 1), scaling(0, n*width, equalParts(block.signs(0, units, 1), 1)))
		return firstTwo.through(scaling(2, n, equalParts(block.signs(2, factors, 1), width))).plus(halfOfAll)
	})
}

// A Choice is some numbers, and bits that say which of them count.
type Choice struct {
	Bits    Bits
	Numbers Numbers
}

// Chosen adds up, for each entry, the numbers whose bit is set. That takes one trip less than to multiply by
// [Bits.Number], and a third fewer bytes.
//
// The bit times y is (y − sign·y) / 2. Beside the first two signs, server 0 deals their product with y's first two
// components. The last pair knows y's third, so its map can put that with the first two signs.
func Chosen(choices ...Choice) Numbers {
	p, n, width := choices[0].Bits.p, choices[0].Bits.n, len(choices)
	all := bitRows{make([]Bits, width), span{0, n}}
	for i, choice := range choices {
		all.places[i] = choice.Bits
	}
	// signed has a component's signs times a factor, and then those times its part of the numbers.
	signed := func(component int, factor field.Element) []field.Element {
		both := all.signs(component, slices.Repeat([]field.Element{factor}, width), 2)
		side, holds := p.sideOf(component)
		for i := 0; i < width && holds; i++ {
			field.AddProducts(both[(width+i)*n:][:n], both[i*n:][:n], choices[i].Numbers.parts[side])
		}
		return both
	}
	// With s for a component's signs, the first turn takes s₁ and s₁y₁ to s₀s₁(y₀ + y₁) and s₀s₁.
	first := equalParts(signed(0, one), 2)
	firstTwo := p.firstTurn(signed(1, one), scaling(0, n*width, [][]field.Element{first[1], first[0]}, [][]field.Element{first[0], nil}))
	sum := firstTwo.through(scaling(2, n, equalParts(signed(2, oneHalf.Mul(minusOne)), 2*width)))
	for _, choice := range choices {
		for side, part := range sum.parts { // nothing else has them yet
			field.AddMultiple(part, part, oneHalf, choice.Numbers.parts[side])
		}
	}
	return sum
}

// bitRows are some entries of a few vectors of bits. They begin at a whole word.
type bitRows struct {
	places []Bits
	rows   span
}

// signs has a vector for each place, end to end: its factor, negated where a component's bit is set. Zeros follow,
// up to so many times that length. Only the component's holders get any.
func (r bitRows) signs(component int, factors []field.Element, times int) []field.Element {
	side, holds := r.places[0].p.sideOf(component)
	if !holds {
		return nil
	}
	n := r.rows.len()
	signs := make([]field.Element, times*n*len(r.places))
	for k, place := range r.places {
		either, words := [...]field.Element{factors[k], factors[k].Mul(minusOne)}, place.words(side, 0)[r.rows.from/wordBits:]
		own := signs[k*n:][:n]
		for i := range own {
			own[i] = either[words[uint(i)/wordBits]>>(uint(i)%wordBits)&1]
		}
	}
	return signs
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
	firstTwo := p.firstTurn(powers(1), scaling(0, x.n, equalParts(powers(0), 1)))
	return firstTwo.through(scaling(2, x.n, equalParts(powers(2), 1)))
}

// firstTurn applies a map of pair 0 to numbers that pair 1 knows. Only server 0 deals, so the result has no component 2.
func (p *Party) firstTurn(values []field.Element, m linear) Numbers {
	x := Numbers{p: p, n: m.in}
	if side, holds := p.sideOf(1); holds {
		x.parts[side] = values
	}
	return p.take(&turn{linear: m, x: x, mapped: p.Zeros(m.out), hasOnlyComponent1: true})
}

// equalParts cuts numbers in so many.
func equalParts(numbers []field.Element, count int) [][]field.Element {
	parts, n := make([][]field.Element, count), len(numbers)/count
	for i := range parts {
		parts[i] = numbers[i*n:][:n]
	}
	return parts
}

// scaling is a matrix that a pair knows, whose entries are n factors each, or nil for zeros. It takes vectors of n
// numbers, end to end, and gives one for each of its rows.
func scaling(pair, n int, rows ...[][]field.Element) linear {
	each := func(to []field.Element, add func(out, in span, factors []field.Element)) {
		clear(to)
		for i, row := range rows {
			for j, factors := range row {
				if factors != nil {
					add(rowOf(i, n), rowOf(j, n), factors)
				}
			}
		}
	}
	apply := func(to, from []field.Element) {
		each(to, func(out, in span, factors []field.Element) { field.AddProducts(out.of(to), in.of(from), factors) })
	}
	transpose := func(to, from []field.Element) {
		each(to, func(out, in span, factors []field.Element) { field.AddProducts(in.of(to), out.of(from), factors) })
	}
	return linear{pair, n * len(rows[0]), n * len(rows), apply, transpose}
}
