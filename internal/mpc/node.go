package mpc

import (
	"slices"

	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/vec"
)

// shape is what is public of a vector.
type shape struct {
	index     vec.Index
	width     int
	low, high float64
}

func shapeOf(v *vec.Vector) shape { return shape{v.Index, v.Width, v.Low, v.High} }

func (s shape) over(index vec.Index) shape {
	s.index = index
	return s
}

func (s shape) within(low, high float64) shape {
	s.low, s.high = low, high
	return s
}

func (s shape) bound() float64 { return largest(s.low, s.high) }

// node is a vector's entries. They are worked out only when an opening needs them, and then
// side by side with all else that it needs. So a step that nothing uses costs nothing.
type node struct {
	shape
	b *backend
	// constant has one row of public numbers, which stands for all the rows. It is nil for a secret.
	constant []float64
	// zeroIfDead says that padding, and withheld objects and their readings, have zeros.
	zeroIfDead bool
	// coarse has the same values, once for each entry of a coarser index. spreadIt says
	// that spreading it to the readings costs less than working them out there.
	coarse   *node
	spreadIt bool
	// copies marks a node that only repeats its operand. It is made anew for each use, since it is large and cheap.
	copies bool
	// These are kept so that each is worked out once.
	inverse, masked *node

	recipe
	uses  int
	task  *share.Task
	value share.Fixed
}

// recipe is how to work a node out. It is dropped afterwards, which frees the operands.
type recipe struct {
	operands []*node
	// A node has compute, or terms, or both if it is linear.
	compute func() share.Fixed
	terms   func() share.Terms
	// floor is set for the larger of the first operand and this, so that a ceiling can be tested beside it.
	floor *node
}

func (b *backend) newNode(s shape, r recipe) *node {
	for _, operand := range r.operands {
		operand.uses++
	}
	return &node{shape: s, b: b, recipe: r}
}

func (b *backend) known(s shape, value share.Fixed) *node {
	return b.newNode(s, recipe{compute: func() share.Fixed { return value }})
}

func (b *backend) constant(index vec.Index, values ...float64) *node {
	n := b.newNode(shape{index, len(values), slices.Min(values), slices.Max(values)}, recipe{})
	n.constant, n.compute = values, func() share.Fixed { return b.party.Public(values, n.Len()) }
	return n
}

// Len implements [vec.Entries].
func (n *node) Len() int { return n.b.sizes[n.index] * n.width }

func (n *node) linear() bool { return n.compute != nil && n.terms != nil }

// pending reports whether a node is a product, or a sum with one in it, that has only one use. If that
// use is a sum, it can take the terms as they are, and save resharing them.
func (n *node) pending() bool {
	return n.task == nil && n.uses <= 1 && n.terms != nil && (!n.linear() || slices.ContainsFunc(n.operands, (*node).pending))
}

// prepare starts on the operands.
func (n *node) prepare() {
	for _, operand := range n.operands {
		switch {
		case operand.constant != nil:
		case n.linear() && operand.pending():
			operand.prepare()
		default:
			operand.start()
		}
	}
}

// awaitOperands keeps a step from holding copies while it waits.
func (n *node) awaitOperands() {
	for _, operand := range n.operands {
		if operand.task != nil {
			n.b.party.Wait(operand.task)
		} else {
			operand.awaitOperands()
		}
	}
}

func (n *node) start() {
	if n.copies {
		n.prepare()
	}
	if n.copies || n.task != nil {
		return
	}
	n.task = n.b.party.Go(func() {
		n.prepare()
		n.awaitOperands()
		if n.terms == nil || n.linear() && !slices.ContainsFunc(n.operands, (*node).pending) {
			n.value = n.compute()
		} else {
			n.value = n.b.party.Reshare(n.terms(), n.bound())
		}
		n.recipe = recipe{}
	})
}

// get waits for the values.
func (n *node) get() share.Fixed {
	if n.copies {
		return n.compute().Within(n.bound())
	}
	n.start()
	n.b.party.Wait(n.task)
	return n.value.Within(n.bound())
}

// like is get, but gives a constant the length and the precision of another vector.
func (n *node) like(other *node) share.Fixed {
	if n.constant != nil {
		return n.b.party.Constant(other.get(), n.constant...)
	}
	return n.get()
}

func (n *node) asTerms() share.Terms {
	if !n.pending() {
		return n.b.party.Terms(n.get())
	}
	n.prepare()
	return n.terms()
}

// tighten takes bounds that the method has stated. They are facts, whoever uses the node.
func (n *node) tighten(low, high float64) *node {
	if n.low, n.high = max(n.low, low), min(n.high, high); n.coarse != nil {
		n.coarse.tighten(low, high)
	}
	return n
}
