package share

import (
	"math"
	"math/bits"
	"slices"

	"github.com/soothsum/soothsum/internal/field"
)

// Sorted is some rows in the secret order of their keys. Each row belongs to a public stretch.
type Sorted struct {
	order Order
	// These are in that order. isNew is set for the first row of each stretch with any key, and isCounted for those of them
	// whose key is under the limit. isFirst is set for the first row of all with each such key.
	isCounted, isFirst, isNew Numbers
}

// KeyBits is the size of a key that can name any of so many groups, or none.
func KeyBits(groups int) int { return bits.Len(uint(groups)) }

// Sort takes keys of [KeyBits] bits. One that is not under the limit is in no group.
func Sort(keys Numbers, limit int, stretches Stretches) *Sorted {
	p, n, keyBits := keys.p, keys.n, KeyBits(limit)
	s := &Sorted{order: sortedBy(keys, keyBits)}

	// The sort is stable, so key·step + stretch never falls. It rises by over step/2 just where the key does.
	stretchBits := bits.Len(uint(stretches.count))
	step, size := math.Ldexp(2, stretchBits), keyBits+stretchBits+2
	stretchOf := p.indices(stretches.count).Repeat(stretches, 1)
	ranks := s.order.apply(stretchOf.AddMultiple(step, keys))
	rises := ranks.Sub(Concat(p.Zeros(1).Plus(-step), ranks.Slice(0, n-1)))
	marks := [...]*Numbers{&s.isCounted, &s.isFirst, &s.isNew}
	for _, mark := range marks {
		*mark = p.Zeros(n)
	}
	p.inBlocks(n, blockSize, func(from, to int) {
		var valid, sameKey, sameStretch Bits
		p.Together(
			func() { valid = ranks.Slice(from, to).Plus(-step * float64(limit)).Negative(size) },
			func() { sameKey = rises.Slice(from, to).Plus(-step / 2).Negative(size) },
			func() { sameStretch = rises.Slice(from, to).Plus(-1).Negative(size) },
		)
		isNew := sameStretch.Not()
		found := append(And([]Bits{valid, valid}, []Bits{isNew, sameKey.Not()}), isNew)
		p.Each(len(marks), func(i int) { marks[i].set(from, found[i].Number()) })
	})
	return s
}

// Counted is 1 for each row that is the first of its stretch in a group. It has the rows as they came.
func (s *Sorted) Counted() Numbers { return s.order.undo(s.isCounted) }

// Grouping is a secret assignment of rows to groups. Its order has each group's rows together, so the sums of all
// later rows, at the first of each group, differ by the groups' sums.
type Grouping struct {
	// rows gives that order, and firsts then puts each group's first row ahead of the rest.
	rows, firsts Order
	groups       int
	// exists is 1 for each group that has rows. It is nil if all are known to.
	exists *Numbers
}

// Groups has one for each valid key, in their order, and then empty ones up to a public number, which must be enough.
// A row with no valid key counts as one of the last group that has any.
func (s *Sorted) Groups(most int) *Grouping { return newGrouping(s.order, s.isFirst, most) }

// Repeats has a group for each key and stretch, so that it is the rows that repeat each other.
func (s *Sorted) Repeats() *Grouping { return newGrouping(s.order, s.isNew, s.isNew.n) }

func newGrouping(rows Order, isFirst Numbers, most int) *Grouping {
	firsts, moved := newOrder(positionsBy(isFirst.Complement()).carrying(isFirst), 1, descending)
	return &Grouping{rows, firsts, most, new(Concat(moved.Slice(0, most)))}
}

// Only has just the rows with a 1. They must be the counted rows of so many groups, and the other rows are in none.
func (s *Sorted) Only(rows Numbers, groups int) *Grouping {
	// The others go ahead of the first group, where no sum reaches them.
	stays := s.order.apply(rows)
	var positions, isFirst Numbers
	rows.p.Together(
		func() { positions = positionsBy(stays) },
		func() { isFirst = stays.Mul(s.isFirst) },
	)
	order, moved := newOrder(s.order.undo(positions.carrying(isFirst)), 1, ascending)
	return &Grouping{rows: order, firsts: OnesFirst(moved), groups: groups}
}

// laterSums gives, for each group, the sum of its rows and of all later groups'.
func (g *Grouping) laterSums(width int) []linear {
	n := g.rows.n * width
	inPlace := func(add func([]field.Element, int)) func(to, from []field.Element) {
		return func(to, from []field.Element) {
			copy(to, from)
			add(to, width)
		}
	}
	sums := linear{g.rows.pairs[Servers-1], n, n, inPlace(addLater), inPlace(addEarlier)}
	return slices.Concat(g.rows.maps(width, g.rows.n), []linear{sums}, g.firsts.maps(width, g.groups))
}

func (g *Grouping) zeroIfEmpty(x Numbers, width int) Numbers {
	if g.exists == nil {
		return x
	}
	return x.Mul(g.exists.Repeat(Even(g.groups, width), 1))
}

// Sum adds up each group's rows, of so many columns. An empty group has zeros.
func (g *Grouping) Sum(rows Numbers, width int) Numbers {
	later := g.zeroIfEmpty(rows.through(g.laterSums(width)...), width)
	return later.Sub(Concat(later.Slice(width, later.n), later.p.Zeros(width)))
}

// Spread gives each row its group's numbers, or zeros if it is in none. It is the transpose of [Grouping.Sum].
func (g *Grouping) Spread(groups Numbers, width int) Numbers {
	rises := groups.Sub(Concat(groups.p.Zeros(width), groups.Slice(0, groups.n-width)))
	return g.zeroIfEmpty(rises, width).through(transposed(g.laterSums(width))...)
}

// Firsts has the number of each group's first row. No group may be empty.
func (g *Grouping) Firsts(rows Numbers) Numbers {
	return rows.through(slices.Concat(g.rows.maps(1, g.rows.n), g.firsts.maps(1, g.groups))...)
}
