package mpc

import (
	"slices"

	"github.com/soothsum/soothsum/internal/fixed"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/vec"
)

// node is a vector's entries. They are worked out only when an opening needs them, and then
// side by side with all else that it needs. So a step that nothing uses costs nothing.
type node struct {
	shape
	b *backend
	// constant has one row of public numbers, which stands for all the rows. It is nil for a secret.
	constant []float64
	// zeroIfDead says that padding, and withheld objects and their readings, have zeros, but for rounding.
	zeroIfDead bool
	// coarse has the same values, once for each entry of a coarser index. spreadIt says
	// that spreading it to the readings costs less than working them out there.
	coarse   *node
	spreadIt bool
	// copies marks a node that only repeats its operand. It is made anew for each use, since it is large and cheap.
	copies bool
	// square is the node that this one is the root of, if it is one.
	square *node
	// These are kept so that each is worked out once.
	inverse []*node
	masked  *node

	recipe
	uses  int
	task  *share.Task
	value fixed.Vector
}

// recipe is how to work a node out. It is dropped afterwards, which frees the operands.
type recipe struct {
	operands []*node
	// A node has compute, or else it is the sum of its terms.
	compute func() fixed.Vector
	terms   []term
	// floor is set for the larger of the first operand and this, so that a ceiling can be tested beside it.
	floor *node
}

func (b *backend) newNode(s shape, r recipe) *node {
	for _, operand := range r.operands {
		operand.uses++
	}
	return &node{shape: s, b: b, recipe: r}
}

// computed is a node that is worked out from some others.
func (b *backend) computed(s shape, compute func() fixed.Vector, operands ...*node) *node {
	return b.newNode(s, recipe{operands: operands, compute: compute})
}

func (b *backend) known(s shape, value fixed.Vector) *node {
	return b.computed(s, func() fixed.Vector { return value })
}

func (b *backend) constant(index vec.Index, values ...float64) *node {
	n := &node{shape: shape{index, len(values), slices.Min(values), slices.Max(values), 0}, b: b, constant: values, copies: true}
	n.compute = func() fixed.Vector { return n.like(n.shape) }
	return n
}

// Len implements [vec.Entries].
func (n *node) Len() int { return n.b.sizes[n.index] * n.width }

// start has the node worked out beside whatever else is under way.
func (n *node) start() {
	switch {
	case n.copies:
		startAll(n.operands)
	case n.task == nil:
		n.task = n.b.party.Go(func() {
			if n.terms != nil {
				n.value = n.b.addUp(n.expand(), n.frac(), n.bound(), nil)
			} else {
				await(n.operands)
				n.value = n.compute()
			}
			n.recipe = recipe{}
		})
	}
}

func startAll(nodes []*node) {
	for _, n := range nodes {
		n.start()
	}
}

// await has some nodes worked out side by side. It makes no copies, so that a step holds none while it waits.
func await(nodes []*node) {
	startAll(nodes)
	for _, n := range nodes {
		if n.copies {
			await(n.operands)
		} else {
			n.b.party.Wait(n.task)
		}
	}
}

// get waits for the values.
func (n *node) get() fixed.Vector {
	await([]*node{n})
	if n.copies {
		return n.compute().Within(n.bound())
	}
	return n.value.Within(n.bound())
}

// like is get, but gives a constant the precision of the step that it is for.
func (n *node) like(s shape) fixed.Vector {
	if n.constant != nil {
		return fixed.Public(n.b.party, n.Len(), s.frac(), n.constant...)
	}
	return n.get()
}

// asLimit is like, but does not repeat a single public number.
func (n *node) asLimit(s shape) *fixed.Vector {
	if len(n.constant) == 1 {
		return new(fixed.Public(n.b.party, 1, s.frac(), n.constant...))
	}
	return new(n.like(s))
}

// tighten takes the bounds and the power that the method has stated. They are facts, whoever uses the node.
func (n *node) tighten(stated shape) *node {
	n.low, n.high, n.power = max(n.low, stated.low), min(n.high, stated.high), max(n.power, stated.power)
	if n.coarse != nil {
		n.coarse.tighten(stated)
	}
	return n
}
