package share

import (
	"math"
	"slices"

	"github.com/soothsum/soothsum/internal/field"
)

// A sum by groups costs the same whatever the size of its numbers, and an element has room for several. So the rows'
// numbers are packed in slots, which takes no message, and only the sums are taken apart again.

// A Summand is some rows of so many columns. The size of each of their sums is under 2^Bits, whatever users have sent.
type Summand struct {
	Rows        Numbers
	Width, Bits int
}

// A slot has one column of a summand, in some bits of an element.
type slot struct {
	summand, column int
	bits            span
	// offset makes any of its sums positive.
	offset float64
}

// gapBits are zero at the top of each slot. The offset takes one more bit, below them.
const gapBits = 2

// slotsFor gives the slots of each element. The last of an element's reaches to the top.
func slotsFor(summands []Summand) (elements [][]slot) {
	var taken []span // by each element's latest slot
	for i, summand := range summands {
		size := summand.Bits + 1 + gapBits
		for column := range summand.Width {
			e := slices.IndexFunc(taken, func(bits span) bool { return bits.next(size).to <= field.Bits })
			if e < 0 {
				e, elements, taken = len(elements), append(elements, nil), append(taken, span{})
			}
			taken[e] = taken[e].next(size)
			elements[e] = append(elements[e], slot{i, column, taken[e], math.Ldexp(1, summand.Bits)})
		}
	}
	for _, slots := range elements {
		slots[len(slots)-1].bits.to = field.Bits
	}
	return elements
}

// PackedSums gives what sum would give for each column of each summand. All must have as many rows, and
// some rows and columns. A sum that passed its bound would spoil its neighbours.
func PackedSums(summands []Summand, sum func(column Numbers) Numbers) []Numbers {
	p, elements := summands[0].Rows.p, slotsFor(summands)
	packed, columns := make([]Numbers, len(elements)), make([][]Numbers, len(summands))
	for e, slots := range elements {
		packed[e] = pack(summands, slots)
	}
	for i, summand := range summands {
		columns[i] = make([]Numbers, summand.Width)
	}
	p.Each(len(elements), func(e int) {
		rows := packed[e]
		packed[e] = Numbers{} // so that they can be freed while they are summed
		for k, sums := range sum(rows).unpack(elements[e]) {
			columns[elements[e][k].summand][elements[e][k].column] = sums
		}
	})
	sums := make([]Numbers, len(columns))
	for i := range sums {
		sums[i] = SideBySide(columns[i][0].n, columns[i]...)
	}
	return sums
}

func pack(summands []Summand, slots []slot) Numbers {
	columnOf := func(s slot) Numbers {
		return summands[s.summand].Rows.Columns(summands[s.summand].Width, s.column, s.column+1)
	}
	packed := columnOf(slots[0])
	for _, s := range slots[1:] {
		packed = packed.AddMultiple(math.Ldexp(1, s.bits.from), columnOf(s))
	}
	return packed
}

// unpack gives each slot's numbers exactly. With its offset, a slot's number must be positive and leave the gap clear.
//
// Since 2¹²⁷ is 1, the three components add up like integers, but that the carry out of the top comes in at the
// bottom. So a slot's number is the sum of the components' bits there, plus the carry in, less the carry out.
func (x Numbers) unpack(slots []slot) []Numbers {
	if len(slots) == 1 {
		return []Numbers{x}
	}
	for _, s := range slots {
		x = x.Plus(math.Ldexp(s.offset, s.bits.from))
	}
	carries, numbers := make([]Numbers, len(slots)), make([]Numbers, len(slots))
	x.p.Each(len(slots), func(k int) { carries[k] = x.carriesOutOf(slots[k].bits) })
	for k, s := range slots {
		in, out := carries[(k+len(slots)-1)%len(slots)], carries[k]
		// The carry in is fresh from a step, so the components are uniform, and their multiple is 1.
		numbers[k] = x.p.local(x.n, 1, func(side int, part []field.Element) {
			for i, component := range x.parts[side] {
				part[i] = component.Cut(s.bits.from, s.bits.len())
			}
			field.Add(part, part, in.parts[side])
			field.AddMultiple(part, part, field.Element{}.Sub(field.PowerOfTwo(s.bits.len())), out.parts[side])
		}).Plus(-s.offset)
	}
	return numbers
}

// carriesOutOf needs only the components' bits in a slot's gap. The number has zeros there, so they add up to four times
// the carry, less the 0, 1 or 2 that come from below. The carry is therefore a quarter of their sum, rounded up.
func (x Numbers) carriesOutOf(bits span) Numbers {
	sums := x.p.placesOf(x.n, gapBits, func(side, from, _ int, words []uint64) {
		for i := range words {
			words[i] = x.parts[side][from+i].Cut(bits.to-gapBits, gapBits).Centred().LowWord()
		}
	})
	carries := majorities(sums)
	hasRest := sums.at(1).Not().And(carries.at(0).Not()).Not()
	return Weigh([]Bits{carries.at(1), hasRest}, 1, 1)
}
