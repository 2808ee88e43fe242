package mpc

import (
	"slices"

	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/vec"
)

// A public vector's entries stay in the clear, as one row, whatever index it is spread over.
func isPublic(v *vec.Vector) bool {
	_, public := v.Entries.(vec.Floats)
	return public
}

func (b *backend) node(v *vec.Vector, index vec.Index) *node {
	if isPublic(v) {
		return b.constant(index, v.Entries.(vec.Floats)...)
	}
	return v.Entries.(*node).tighten(v.Low, v.High)
}

func (n *node) entries() vec.Entries {
	if n.constant != nil {
		return vec.Floats(n.constant)
	}
	return n
}

// Apply implements [vec.Backend].
func (b *backend) Apply(op vec.Operation, result, x, y *vec.Vector) vec.Entries {
	if isPublic(x) && isPublic(y) {
		return new(vec.Clear).Apply(op, result, x, y)
	}
	return b.apply(op, shapeOf(result), b.node(x, result.Index), b.node(y, result.Index)).entries()
}

// Across implements [vec.Backend].
func (b *backend) Across(op vec.Operation, v *vec.Vector) vec.Entries {
	if isPublic(v) {
		return new(vec.Clear).Across(op, v)
	}
	x := b.node(v, v.Index)
	s := shape{x.index, 1, x.low, x.high}
	if op == vec.Add {
		s.low, s.high = s.low*float64(x.width), s.high*float64(x.width)
	}
	return b.hoist(s, op != vec.Add, func(s shape, of ...*node) *node { return b.across(op, s, of[0]) }, x)
}

// hoist does a step at a coarser index, if all its operands were spread from there. Spreading
// from the objects takes messages, so a step that is cheap is still done for each reading.
func (b *backend) hoist(s shape, costly bool, step func(shape, ...*node) *node, operands ...*node) *node {
	origin := vec.Everyone
	for _, x := range operands {
		switch {
		case x.constant != nil:
		case x.coarse == nil, x.coarse.index != origin && min(x.coarse.index, origin) != vec.Everyone:
			return step(s, operands...)
		default:
			origin, costly = max(origin, x.coarse.index), costly || x.spreadIt
		}
	}
	coarser := make([]*node, len(operands))
	for i, x := range operands {
		if coarser[i] = x; x.constant == nil {
			coarser[i] = x.coarse
		}
		coarser[i] = b.spread(coarser[i], origin)
	}
	twin := step(s.over(origin), coarser...)
	if origin == vec.Object && !costly && twin.constant == nil {
		n := step(s, operands...)
		n.coarse = twin
		return n
	}
	n := b.spread(twin, s.index)
	n.spreadIt = origin == vec.Object
	return n
}

func (b *backend) apply(op vec.Operation, s shape, x, y *node) *node {
	switch {
	case s.low == s.high:
		return b.constant(s.index, slices.Repeat([]float64{s.low}, s.width)...)
	case op == vec.Round: // only the step's public bound can make anything cheaper to send
		step := y.low
		return b.newNode(s, recipe{operands: []*node{x}, compute: func() share.Fixed { return x.get().InSteps(step) }})
	case op == vec.Max && x.low >= y.high, op == vec.Min && x.high <= y.low:
		return b.widen(x, s.width)
	}
	return b.hoist(s, op > vec.Multiply, func(s shape, of ...*node) *node { return b.step(op, s, of[0], of[1]) }, x, y)
}

func (b *backend) step(op vec.Operation, s shape, x, y *node) *node {
	if op == vec.Divide {
		return b.divide(s, x, y)
	}
	p, precision := b.party, precisionAt(s.index)
	x, y = b.widen(x, s.width), b.widen(y, s.width)
	computed := func(compute func() share.Fixed) *node {
		return b.newNode(s, recipe{operands: slices.Compact([]*node{x, y}), compute: compute})
	}
	switch op {
	case vec.Add:
		return b.add(s, x, y, share.Fixed.Add, share.Terms.Add)
	case vec.Subtract:
		return b.add(s, x, y, share.Fixed.Sub, share.Terms.Sub)
	case vec.Multiply:
		return b.multiply(s, x, y)
	case vec.Max:
		return b.clamp(s, x, y, nil)
	case vec.Min:
		if x.floor != nil && x.task == nil && x.uses == 0 && x.floor.high <= y.low {
			return b.clamp(s, x.operands[0], x.floor, y)
		}
		return b.clamp(s, x, nil, y)
	case vec.Less:
		return computed(func() share.Fixed {
			return p.Negative(x.like(y).Sub(y.like(x)).Within(largest(x.low-y.high, x.high-y.low)))
		})
	case vec.Sqrt:
		return computed(func() share.Fixed { return p.Sqrt(x.get(), x.low, precision) })
	case vec.Log:
		return computed(func() share.Fixed { return p.Log(x.get(), x.low, precision) })
	case vec.Exp:
		return computed(func() share.Fixed { return p.Exp(x.get(), x.low, x.high, precision) })
	default:
		return computed(func() share.Fixed { return p.Nearest(x.get()) })
	}
}

// precisionAt is rough for readings, which are many, and whose errors average out.
func precisionAt(index vec.Index) share.Precision {
	if index > vec.User {
		return share.Rough
	}
	return share.Fine
}

// widen repeats a single column.
func (b *backend) widen(x *node, width int) *node {
	if x.width == width {
		return x
	} else if x.constant != nil {
		return b.constant(x.index, slices.Repeat(x.constant, width)...)
	}
	wide := b.newNode(shape{x.index, width, x.low, x.high}, recipe{operands: []*node{x}, compute: func() share.Fixed {
		return x.get().Map(share.Repeat(share.Even(x.Len(), width), 1))
	}})
	wide.copies, wide.zeroIfDead = true, x.zeroIfDead
	return wide
}

func (b *backend) add(s shape, x, y *node, values func(x, y share.Fixed) share.Fixed, terms func(x, y share.Terms) share.Terms) *node {
	n := b.newNode(s, recipe{operands: []*node{x, y}, compute: func() share.Fixed { return values(x.like(y), y.like(x)) }})
	if n.zeroIfDead = x.zeroIfDead && y.zeroIfDead; x.constant == nil && y.constant == nil {
		n.terms = func() share.Terms { return terms(x.asTerms(), y.asTerms()) }
	}
	return n
}

func (b *backend) multiply(s shape, x, y *node) *node {
	if x.constant != nil {
		x, y = y, x
	}
	n := b.newNode(s, recipe{operands: []*node{x, y}})
	if n.zeroIfDead = x.zeroIfDead || y.zeroIfDead; y.constant != nil {
		n.compute = func() share.Fixed { return x.get().Times(y.constant...) }
	} else {
		n.terms = func() share.Terms { return b.party.Multiply(x.get(), y.get()) }
	}
	return n
}

// clamp takes a floor, a ceiling or both.
func (b *backend) clamp(s shape, x, floor, ceiling *node) *node {
	limits := slices.DeleteFunc([]*node{floor, ceiling}, func(limit *node) bool { return limit == nil })
	n := b.newNode(s, recipe{operands: append([]*node{x}, limits...)})
	if ceiling == nil {
		n.floor = floor
	}
	n.compute = func() share.Fixed {
		var values [2]*share.Fixed
		for side, limit := range []*node{floor, ceiling} {
			if limit != nil {
				values[side] = new(limit.like(x))
			}
		}
		return b.party.Reshare(b.party.Clamp(x.like(limits[0]), values[0], values[1]), n.bound())
	}
	return n
}

// divide saturates first, beside the work on the inverse. Afterwards the quotient could be too large to hold.
func (b *backend) divide(s shape, x, y *node) *node {
	limit := func(quotient float64, passed bool) *node {
		if !passed {
			return nil
		}
		low, high := min(quotient*y.low, quotient*y.high), max(quotient*y.low, quotient*y.high)
		return b.widen(b.apply(vec.Multiply, y.within(low, high), y, b.constant(s.index, quotient)), s.width)
	}
	floor, ceiling := limit(s.low, s.low > min(x.low/y.low, x.low/y.high)), limit(s.high, s.high < max(x.high/y.low, x.high/y.high))
	if x = b.widen(x, s.width); floor != nil || ceiling != nil {
		zeroIfDead := x.zeroIfDead && s.low <= 0 && s.high >= 0
		x = b.clamp(x.within(min(x.low, 0), max(x.high, 0)), x, floor, ceiling)
		x.zeroIfDead = zeroIfDead
	}
	return b.multiply(s, x, b.widen(b.inverse(y), s.width))
}

func (b *backend) inverse(y *node) *node {
	if y.constant != nil {
		inverses := slices.Clone(y.constant)
		for i := range inverses {
			inverses[i] = 1 / inverses[i]
		}
		return b.constant(y.index, inverses...)
	}
	if y.inverse == nil {
		y.inverse = b.hoist(y.within(1/y.high, 1/y.low), true, func(s shape, of ...*node) *node {
			if of[0].inverse == nil {
				of[0].inverse = b.newNode(s, recipe{operands: of, compute: func() share.Fixed { return b.party.Inverse(of[0].get(), of[0].low, precisionAt(s.index)) }})
			}
			return of[0].inverse
		}, y)
	}
	return y.inverse
}

func (b *backend) across(op vec.Operation, s shape, x *node) *node {
	rows := b.sizes[s.index]
	if op == vec.Add {
		n := b.mapped(s, x, share.Stretches(share.Even(rows, x.width), 1))
		n.zeroIfDead = x.zeroIfDead
		return n
	}
	return b.newNode(s, recipe{operands: []*node{x}, compute: func() share.Fixed {
		best := x.get()
		for width := x.width; width > 1; width = (width + 1) / 2 {
			// The halves share the middle column of an odd number.
			half := (width + 1) / 2
			columns := func(first int) share.Fixed {
				return best.Map(share.Gather(rows*half, func(i int) int { return i/half*width + first + i%half }))
			}
			best = b.party.Reshare(b.party.Clamp(columns(0), new(columns(width-half)), nil), x.bound())
		}
		return best
	}})
}

// mapped is for a map that adds entries up.
func (b *backend) mapped(s shape, x *node, m share.Map) *node {
	return b.newNode(s, recipe{
		operands: []*node{x},
		compute:  func() share.Fixed { return x.get().Map(m) },
		terms:    func() share.Terms { return x.asTerms().Map(m) },
	})
}
