package mpc

import (
	"math"

	"github.com/soothsum/soothsum/internal/fixed"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/vec"
)

// onShares takes the bits of the rows' keys, and gives the objects that they count in.
func (p *pooling) onShares(of *backend, places []share.Bits) share.Numbers {
	if !p.pools() {
		return share.LongNumber(places)
	}
	none := float64(of.setup.Objects)
	// moving is 1 for a row that names a cell, and has yet to stay in one.
	moving, buckets := p.isCell(places).Number(), p.numberOf(places, 0, [axes]int{ofBucket: 1})
	objects := of.party.Zeros(moving.Len()).Plus(none)
	if stations := len(p.layout.Stations); stations > 0 {
		row := p.axesOf(places)[ofRow]
		isStation := share.Below(row, p.layout.Rows).Not().And(share.Below(row, p.layout.Rows+stations))
		own := share.Number(row).Plus(float64(p.layout.StationSite(0) - p.layout.Rows))
		objects = objects.Add(isStation.Number().Mul(own.Plus(-none)))
	}
	for level := range p.ends {
		first, sites := p.sites(level)
		columns := (p.layout.Columns-1)>>level + 1
		cells := p.numberOf(places, level, [axes]int{ofColumn: 1, ofRow: columns, ofBucket: sites})
		staying := moving
		if level+1 < len(p.ends) {
			staying = p.staysOnShares(of, level, cells, moving)
		}
		own := cells.AddMultiple(float64(p.block.Sites-sites), buckets).Plus(float64(first))
		objects, moving = objects.Add(staying.Mul(own.Plus(-none))), moving.Sub(staying)
	}
	return objects
}

// axesOf cuts a key's bits.
func (p *pooling) axesOf(places []share.Bits) (cut [axes][]share.Bits) {
	for axis, size := range p.axisBits() {
		cut[axis], places = places[:size], places[size:]
	}
	return cut
}

func (p *pooling) isCell(places []share.Bits) (isCell share.Bits) {
	for axis, own := range p.axesOf(places) {
		switch limit := p.extents()[axis]; {
		case axis == 0:
			isCell = share.Below(own, limit)
		case len(own) > 0:
			isCell = isCell.And(share.Below(own, limit))
		}
	}
	return isCell
}

// numberOf adds up a key's column, row and bucket in a level, each times its stride.
func (p *pooling) numberOf(places []share.Bits, level int, strides [axes]int) share.Numbers {
	var weights []float64
	for axis, size := range p.axisBits() {
		for place := range size {
			if axis != ofBucket {
				place -= level
			}
			weights = append(weights, math.Floor(math.Ldexp(1, place))*float64(strides[axis]))
		}
	}
	return share.Weigh(places, weights...)
}

// staysOnShares is 1 for each moving row whose cell keeps its readings.
func (p *pooling) staysOnShares(of *backend, level int, cells, moving share.Numbers) share.Numbers {
	b := &backend{party: of.party, noise: of.noise, sizes: of.sizes, users: of.users}
	b.setup, b.releases = p.setup(of.setup, level, of.releases)
	none := float64(b.setup.Objects)
	b.group(moving.Mul(cells.Plus(-none)).Plus(none))
	return b.spread(b.node(stays(b.setup, b), vec.Listed), vec.Submitted).get().Scaled(0).Mul(moving)
}

// mergeRepeats gives each row the mean of its user's rows for that object, or their most frequent label.
func (b *backend) mergeRepeats(decibels float64) {
	space, most := &vec.Space{Backend: b}, float64(b.setup.Readings)
	repeats := groups{b.sorted.Repeats(), b.byListed.blanks}
	vector := func(n *node) *vec.Vector {
		v := space.New(n.index, n.width, n.low, n.high)
		v.Entries, v.Power = n, n.power
		return v
	}
	sum := func(v *vec.Vector) *vec.Vector {
		n := b.node(v, v.Index)
		s := n.within(most*min(n.low, 0), most*n.high)
		return vector(b.computed(s, func() fixed.Vector { return repeats.spread(repeats.sum(n.get(), n.width, s.bound()), n.width) }, n))
	}
	x, count := vector(b.values), sum(space.Constant(1).To(vec.Submitted)).Within(1, most)
	switch labels := b.setup.Labels; {
	case labels > 0: // a tie goes to the first
		numbers := sequence(space, labels, func(l int) float64 { return float64(l) })
		ranks := sum(vector(b.given)).Times(float64(labels)).Sub(numbers)
		given := ranks.Less(ranks.Top()).Complement()
		b.given, x = b.node(given, vec.Submitted), given.Mul(numbers).Total()
	case decibels > 0:
		logs := decibels * math.Ln10 / 10
		x = logOfSum(x.Plus(-0.5).Times(logs), sum).Sub(count.Log()).Times(1/logs).Plus(0.5).Clamp(-0.5, 0.5)
	default: // a quotient has few good bits, so it is of the others' differences
		x = x.Add(sum(x).Sub(count.Mul(x)).Div(count)).Within(-0.5, 0.5)
	}
	merged := b.node(x.Within(b.values.low, b.values.high), vec.Submitted)
	b.values = b.computed(b.values.shape, func() fixed.Vector { return merged.get().Rounded(numberBits) }, merged)
}

// logOfSum is log Σ eˣ, for an x that is not positive. The sum has no room for more than about 100 dB. So that is
// taken from the top, and where all the terms are well below it, the next stretch down is.
func logOfSum(x *vec.Vector, sum func(*vec.Vector) *vec.Vector) *vec.Vector {
	// Both are in natural logarithms. Terms that are raised to the least add nothing to speak of to one that is loud.
	const depth, loud = 33, 11
	least := max(x.Low, -depth)
	logs := sum(x.AtLeast(least).Exp()).AtLeast(math.Exp(least)).Log()
	if x.Low >= -2*loud {
		return logs
	}
	return logs.Above(-loud).Choose(logs, logOfSum(x.Plus(loud).AtMost(0), sum).Plus(-loud))
}
