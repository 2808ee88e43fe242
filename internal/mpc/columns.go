package mpc

import (
	"math"

	"github.com/soothsum/soothsum/internal/fixed"
	"github.com/soothsum/soothsum/internal/share"
)

// If a vector's columns add up to a public total, the last one follows from the others. So it is left out of the steps
// that move rows between objects and readings, which are the costly ones for labels.

func (b *backend) withoutLastColumn(x *node) *node {
	s := x.shape
	s.width--
	return b.computed(s, func() fixed.Vector { return x.get().Columns(x.width, 0, s.width) }, x)
}

// withLastColumn can err there by the sum of the other columns' errors.
func (b *backend) withLastColumn(s shape, x *node, total float64) *node {
	rows := b.sizes[x.index]
	return b.computed(s, func() fixed.Vector {
		frac := x.get().Frac()
		others := x.get().Scaled(frac)
		last := others.Sum(share.Even(rows, x.width), 1).Times(-1).Plus(math.Ldexp(total, frac))
		return fixed.New(share.SideBySide(rows, others, last), frac, s.bound())
	}, x)
}
