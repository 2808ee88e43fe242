package mpc

import (
	"slices"

	"github.com/soothsum/soothsum/internal/fixed"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/vec"
)

// Submitted and Reading each have every row, and with epsilon Object has every object. What does not belong is dead:
// it goes through every step, within the same bounds, and is masked before it is summed.

func isRows(index vec.Index) bool { return index >= vec.Submitted }

func (b *backend) mask(x *node) *node {
	if x.zeroIfDead || b.live[x.index] == nil {
		return x
	}
	if x.masked == nil {
		x.masked = b.multiply(x.within(min(x.low, 0), max(x.high, 0)), x, b.widen(b.live[x.index], x.width))
	}
	return x.masked
}

// stretches are the entries of a finer index that belong to each of a coarser one's.
func (b *backend) stretches(coarser, finer vec.Index) share.Stretches {
	if coarser == vec.User && isRows(finer) {
		return b.users
	}
	return share.Even(b.sizes[coarser], b.sizes[finer]/b.sizes[coarser])
}

// Spread implements [vec.Backend].
func (b *backend) Spread(v *vec.Vector, to vec.Index) vec.Entries {
	x := b.node(v, v.Index)
	if v.ColumnTotal != nil && x.constant == nil && isRows(to) {
		return b.withLastColumn(x.over(to), b.spread(b.withoutLastColumn(x), to), *v.ColumnTotal)
	}
	return b.spread(x, to).entries()
}

func (b *backend) spread(x *node, to vec.Index) *node {
	switch {
	case x.index == to:
		return x
	case x.constant != nil:
		return b.constant(to, x.constant...)
	case x.coarse != nil:
		return b.spread(x.coarse.tighten(x.shape), to)
	}
	n := b.computed(x.over(to), nil, x)
	switch {
	case x.index == vec.Listed && to == vec.Object:
		n.compute = func() fixed.Vector {
			return x.get().Moved(func(listed share.Numbers) share.Numbers { return b.kept(listed, x.width) })
		}
	case x.index == vec.Listed:
		n.compute = func() fixed.Vector { return b.byListed.spread(x.get(), x.width) }
	case x.index == vec.Object:
		// A reading in no group gets zero, which the functions take as their operand's least.
		n.coarse, n.zeroIfDead = x, b.budget == nil
		n.compute = func() fixed.Vector { return b.byObject.spread(x.get(), x.width) }
		if dead := min(max(0, x.low), x.high); dead != 0 {
			n.zeroIfDead = false
			n.compute = func() fixed.Vector { return b.byObject.spread(x.get().Plus(0, -dead), x.width).Plus(0, dead) }
		}
	case x.index == vec.Answer:
		n.compute = func() fixed.Vector {
			pattern := share.FromMatrices(b.users, b.setup.Labels, x.width)
			return fixed.Multiply(pattern, n.frac(), n.bound(), fixed.Factors{X: b.given.get(), Y: x.get()})
		}
	default:
		n.copies, n.coarse = true, x
		n.compute = func() fixed.Vector { return x.get().Repeat(b.stretches(x.index, to), x.width) }
	}
	return n
}

// Sum implements [vec.Backend].
func (b *backend) Sum(total, v *vec.Vector, step float64) vec.Entries {
	x := b.node(v, v.Index)
	s := shapeOf(total)
	var sum *node
	switch {
	case s.index == vec.Answer:
		given := b.givenAt(x.index)
		return b.computed(s, func() fixed.Vector {
			pattern := share.ToMatrices(b.users, b.setup.Labels, s.width)
			return fixed.Multiply(pattern, s.frac(), s.bound(), fixed.Factors{X: given.get(), Y: x.like(s)})
		}, given, x)
	case b.budget != nil && overUsers(total, v):
		sum = b.sumWithNoise(s, x)
	case s.index == vec.Listed:
		sum = b.sumGroups(s, b.mask(x), b.byListed, step)
	case s.index == vec.Object && v.ColumnTotal != nil && *v.ColumnTotal == 0 && x.constant == nil:
		others := s
		others.width--
		sum = b.withLastColumn(s, b.sumGroups(others, b.withoutLastColumn(x), b.byObject, step), 0)
	case s.index == vec.Object: // a dead reading is in no group
		sum = b.sumGroups(s, x, b.byObject, step)
	default:
		return b.sumRows(s, b.mask(x), rowSums{b.stretches(s.index, x.index), s.width}).entries()
	}
	b.asked = append(b.asked, sum)
	return sum
}

func (b *backend) sumRows(s shape, x *node, rows rowSums) *node {
	if x.constant != nil && rows.over.Rows() == rows.over.Count()*rows.over.Longest() {
		totals := slices.Clone(x.constant)
		for i := range totals {
			totals[i] *= float64(rows.over.Longest())
		}
		return b.constant(s.index, totals...)
	}
	x.uses++
	return b.computed(s, func() fixed.Vector { return b.addUp(x.asTerms(), s.frac(), s.bound(), &rows) })
}

// sumWithNoise rounds each term before it is masked and added, so that one user moves only its own terms.
func (b *backend) sumWithNoise(s shape, x *node) *node {
	reach := noiseReach * b.setup.Errors[b.release]
	s, draw := s.within(s.low-reach, s.high+reach), b.nextSum()
	return b.computed(s, func() fixed.Vector {
		terms := x.like(s).Scaled(noiseFrac)
		if live := b.live[x.index]; live != nil {
			terms = terms.Mul(b.widen(live, s.width).get().Scaled(0))
		}
		var totals share.Numbers
		if s.index == vec.Everyone {
			totals = terms.Sum(b.stretches(s.index, x.index), s.width)
		} else {
			totals = b.byListed.sumWhole(terms, s.width)
		}
		added := b.party.FromPairs(totals.Len(), func(side int) []int64 { return draw(totals.Len(), b.noise[side]) })
		return fixed.New(totals.Add(added), noiseFrac, s.bound())
	}, x)
}

// givenAt marks the label of each row that is live in an index.
func (b *backend) givenAt(index vec.Index) *node {
	if b.givenIn[index] == nil {
		b.givenIn[index] = b.multiply(b.given.over(index), b.given, b.widen(b.live[index], b.setup.Labels))
		b.givenIn[index].uses++
	}
	return b.givenIn[index]
}
