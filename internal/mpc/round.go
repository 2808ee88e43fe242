package mpc

import (
	"github.com/soothsum/soothsum/internal/fixed"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/vec"
)

// packedSums are sums over the same groups, which are asked for in one round and worked out together.
type packedSums struct {
	*node
	summands []func() fixed.Summand
	sums     []fixed.Vector
}

// packedSumsBy gives those that have not been started. An index has the same groups all through a round, and no sum
// of a round needs another of them, since a method sees their totals only in the next.
func (b *backend) packedSumsBy(index vec.Index, by groups) *packedSums {
	if open := b.packed[index]; open != nil && open.task == nil {
		return open
	}
	p := &packedSums{}
	p.node = b.computed(shape{}, func() fixed.Vector {
		summands := make([]fixed.Summand, len(p.summands))
		b.party.Each(len(summands), func(i int) { summands[i] = p.summands[i]() })
		p.summands = nil
		p.sums = fixed.PackedSums(summands, func(column share.Numbers) share.Numbers { return by.sumWhole(column, 1) })
		return fixed.Vector{}
	})
	b.packed[index] = p
	return p
}

// sumGroups takes the step that the method allows, which is 0 for all the precision there is.
func (b *backend) sumGroups(s shape, x *node, by groups, step float64) *node {
	frac := s.frac()
	if step > 0 {
		frac = fracOf(step) + roundingBits
	}
	all := b.packedSumsBy(s.index, by)
	own := len(all.summands)
	x.uses++
	all.summands = append(all.summands, func() fixed.Summand {
		return fixed.Summand{Rows: b.addUp(x.asTerms(), frac, x.bound(), nil), Width: s.width, Bound: s.bound()}
	})
	return b.computed(s, func() fixed.Vector { return all.sums[own].Rounded(frac) }, all.node)
}

// endRound starts the sums over objects that have been asked for, and has done called once they are in. It waits only
// for the round before. So what needs none of that round's sums is worked out beside them, and earlier rounds have let
// their memory go.
func (b *backend) endRound(done func()) {
	asked, before := b.asked, b.underWay
	startAll(asked)
	clear(b.packed[:])
	b.asked, b.underWay = nil, b.party.Go(func() {
		b.party.Wait(before)
		await(asked)
		done()
	})
	b.party.Wait(before)
}
