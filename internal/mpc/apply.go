package mpc

import (
	"math"
	"slices"

	"github.com/soothsum/soothsum/internal/fixed"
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
	return v.Entries.(*node).tighten(shapeOf(v))
}

func (n *node) entries() vec.Entries {
	if n.constant != nil {
		return vec.Floats(n.constant)
	}
	return n
}

// Apply implements [vec.Backend].
func (b *backend) Apply(op vec.Operation, result, x, y *vec.Vector) vec.Entries {
	switch {
	case op == vec.Round && isPublic(x):
		return x.Entries
	case isPublic(x) && isPublic(y):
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
	s := x.shape
	s.width = 1
	if op == vec.Max {
		return b.hoist(s, true, func(s shape, of ...*node) *node { return b.top(s, of[0]) }, x)
	}
	s = s.within(s.low*float64(x.width), s.high*float64(x.width))
	return b.hoist(s, false, func(s shape, of ...*node) *node {
		total := b.sumRows(s, of[0], rowSums{share.Even(b.sizes[s.index], x.width), 1})
		total.zeroIfDead = of[0].zeroIfDead
		return total
	}, x)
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

// roundingBits are kept below a step that the method allows, so that the result is that of exact arithmetic.
const roundingBits = 6

func (b *backend) apply(op vec.Operation, s shape, x, y *node) *node {
	switch {
	case s.low == s.high:
		return b.constant(s.index, slices.Repeat([]float64{s.low}, s.width)...)
	case op == vec.Round: // only the step's public bound can make anything cheaper
		frac := fracOf(y.low) + roundingBits
		rounded := b.computed(s, func() fixed.Vector { return x.get().Rounded(frac) }, x)
		rounded.square = x.square
		return rounded
	case op == vec.Max && x.low >= y.high, op == vec.Min && x.high <= y.low:
		return b.widen(x, s.width)
	case op == vec.Divide:
		return b.hoist(s, true, func(s shape, of ...*node) *node { return b.divide(s, of[0], of[1]) }, x, y)
	}
	return b.hoist(s, op > vec.Multiply, func(s shape, of ...*node) *node { return b.step(op, s, of[0], of[1]) }, x, y)
}

func (b *backend) step(op vec.Operation, s shape, x, y *node) *node {
	x, y = b.widen(x, s.width), b.widen(y, s.width)
	function := func(f func(fixed.Vector) fixed.Vector) *node {
		return b.computed(s, func() fixed.Vector { return f(x.get()) }, x)
	}
	switch op {
	case vec.Add, vec.Subtract:
		return b.add(s, x, y, op == vec.Subtract)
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
		less := func() fixed.Vector { return x.like(y.shape).Less(y.like(x.shape), largest(x.low-y.high, x.high-y.low)) }
		return b.computed(s, less, x, y)
	case vec.Sqrt:
		root := function(func(v fixed.Vector) fixed.Vector { return v.Sqrt(x.low, s.precision()) })
		root.square = x
		return root
	case vec.Log:
		return function(func(v fixed.Vector) fixed.Vector { return v.Log(x.low, s.precision()) })
	case vec.Exp:
		return function(func(v fixed.Vector) fixed.Vector { return v.Exp(x.low, x.high, s.precision()) })
	default:
		return function(fixed.Vector.Nearest)
	}
}

// widen repeats a single column.
func (b *backend) widen(x *node, width int) *node {
	switch {
	case x.width == width:
		return x
	case x.constant != nil:
		return b.constant(x.index, slices.Repeat(x.constant, width)...)
	}
	s := x.shape
	s.width = width
	wide := b.computed(s, func() fixed.Vector { return x.get().Repeat(share.Even(x.Len(), width), 1) }, x)
	wide.copies, wide.zeroIfDead = true, x.zeroIfDead
	return wide
}

func (b *backend) add(s shape, x, y *node, subtracts bool) *node {
	sign := 1 - 2*vec.Bit(subtracts)
	switch {
	case y.constant != nil:
		terms := slices.Clone(y.constant)
		for i := range terms {
			terms[i] *= sign
		}
		return b.computed(s, func() fixed.Vector { return x.get().Plus(s.frac(), terms...) }, x)
	case x.constant != nil:
		return b.computed(s, func() fixed.Vector { return y.get().Times(math.MaxInt16, sign).Plus(s.frac(), x.constant...) }, y)
	}
	sum := b.sumOf(s, term{x: x}, term{x: y, isNegative: subtracts})
	sum.zeroIfDead = x.zeroIfDead && y.zeroIfDead
	return sum
}

func (b *backend) multiply(s shape, x, y *node) (product *node) {
	if x.constant != nil {
		x, y = y, x
	}
	if y.constant == nil {
		product = b.sumOf(s, term{x: x, y: y})
	} else {
		product = b.computed(s, func() fixed.Vector { return x.get().Times(s.frac(), y.constant...) }, x)
	}
	product.zeroIfDead = x.zeroIfDead || y.zeroIfDead
	return product
}

// clamp takes a floor, a ceiling or both.
func (b *backend) clamp(s shape, x, floor, ceiling *node) *node {
	limits := slices.DeleteFunc([]*node{floor, ceiling}, func(limit *node) bool { return limit == nil })
	to := func() fixed.Limits {
		values := fixed.Limits{Bound: s.bound()}
		if floor != nil {
			values.Low = floor.asLimit(s)
		}
		if ceiling != nil {
			values.High = ceiling.asLimit(s)
		}
		return values
	}
	room := fixed.MostFrac(x.bound())
	if len(x.terms) == 1 && room < min(x.frac(), fixed.MostFrac(s.bound())) { // a product that would lose bits it needs
		product := x.terms[0]
		compute := func() fixed.Vector { return fixed.ClampProduct(product.x.get(), product.y.get(), s.frac(), to()) }
		return b.computed(s, compute, append(product.nodes(), limits...)...)
	}
	clamped := b.computed(s, func() fixed.Vector { return x.like(s).Clamp(to()) }, append([]*node{x}, limits...)...)
	if ceiling == nil {
		clamped.floor = floor
	}
	return clamped
}

// top is the largest of each row's columns.
func (b *backend) top(s shape, x *node) *node {
	return b.computed(s, func() fixed.Vector {
		best := x.get()
		for width := x.width; width > 1; width = (width + 1) / 2 {
			// The halves share the middle column of an odd number.
			half := (width + 1) / 2
			best = best.Columns(width, 0, half).Clamp(fixed.Limits{Low: new(best.Columns(width, width-half, width)), Bound: x.bound()})
		}
		return best
	}, x)
}
