package mpc

import (
	"math"

	"github.com/soothsum/soothsum/internal/fixed"
	"github.com/soothsum/soothsum/internal/share"
)

// If a vector's columns add up to a public total, the last one follows from the others. So it is left out of the steps
// that move rows between objects and readings, which are the costly ones for labels.

func (b *backend) withoutLastColumn(x *node) *node {
	s, rows := x.shape, b.sizes[x.index]
	s.width--
	return b.computed(s, func() fixed.Vector {
		return x.get().Moved(func(all share.Numbers) share.Numbers {
			return all.Gather(rows*s.width, func(i int) int { return i/s.width*x.width + i%s.width })
		})
	}, x)
}

// withLastColumn can err there by the sum of the other columns' errors.
func (b *backend) withLastColumn(s shape, x *node, total float64) *node {
	rows := b.sizes[x.index]
	return b.computed(s, func() fixed.Vector {
		frac := x.get().Frac()
		others := x.get().Scaled(frac)
		last := others.Sum(share.Even(rows, x.width), 1).Times(-1).Plus(math.Ldexp(total, frac))
		all := share.Concat(others, last).Gather(rows*s.width, func(i int) int {
			row, column := i/s.width, i%s.width
			if column == x.width {
				return others.Len() + row
			}
			return row*x.width + column
		})
		return fixed.New(all, frac, s.bound())
	}, x)
}
