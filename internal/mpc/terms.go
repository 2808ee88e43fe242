package mpc

import (
	"slices"

	"github.com/soothsum/soothsum/internal/fixed"
	"github.com/soothsum/soothsum/internal/share"
)

// A sum of products costs one message, however many products it has. So a product that has only one use, in a sum,
// is never worked out by itself.

// A term is x·y, or just x if y is nil.
type term struct {
	x, y       *node
	isNegative bool
}

func (b *backend) sumOf(s shape, terms ...term) *node {
	r := recipe{terms: terms}
	for _, t := range terms {
		r.operands = append(r.operands, t.nodes()...)
	}
	return b.newNode(s, r)
}

func (t term) nodes() []*node {
	if t.y == nil {
		return []*node{t.x}
	}
	return []*node{t.x, t.y}
}

// isPending reports whether a node's terms can be taken in its place.
func (n *node) isPending() bool { return n.terms != nil && n.task == nil && n.uses <= 1 }

// expand gives a sum's terms, with those of its pending operands in their place.
func (n *node) expand() (terms []term) {
	for _, t := range n.terms {
		if t.y != nil || !t.x.isPending() {
			terms = append(terms, t)
			continue
		}
		for _, inner := range t.x.expand() {
			inner.isNegative = inner.isNegative != t.isNegative
			terms = append(terms, inner)
		}
	}
	return terms
}

// asTerms is for a sum that is one of the node's uses.
func (n *node) asTerms() []term {
	if n.isPending() {
		return n.expand()
	}
	return []term{{x: n}}
}

// rowSums says which of the terms' rows are added up, and how many columns they have.
type rowSums struct {
	over  share.Stretches
	width int
}

// addUp works out a sum of terms, which is within the bound. If rows is not nil, it adds those up too.
func (b *backend) addUp(terms []term, frac int, bound float64, rows *rowSums) fixed.Vector {
	var operands []*node
	for _, t := range terms {
		operands = append(operands, t.nodes()...)
	}
	await(operands)

	pattern, each := share.Entrywise(terms[0].x.Len()), 1.0
	if rows != nil {
		pattern, each = share.Summed(rows.over, rows.width), float64(rows.over.Longest())
	}
	var products []fixed.Factors
	var productsBound, plainBound float64
	for _, t := range terms {
		if t.y == nil {
			plainBound += each * t.x.bound()
			continue
		}
		x := t.x.get()
		if t.isNegative {
			x = x.Times(x.Frac(), -1)
		}
		products = append(products, fixed.Factors{X: x, Y: t.y.get()})
		productsBound += each * t.x.bound() * t.y.bound()
	}

	var parts []fixed.Vector
	var isNegative []bool
	if products != nil {
		parts = append(parts, fixed.Multiply(pattern, frac, min(productsBound, bound+plainBound), products...))
		isNegative = append(isNegative, false)
	}
	for _, t := range slices.DeleteFunc(slices.Clone(terms), func(t term) bool { return t.y != nil }) {
		part := t.x.get()
		if rows != nil {
			part = part.Summed(each*t.x.bound(), func(x share.Numbers) share.Numbers { return x.Sum(rows.over, rows.width) })
		}
		parts, isNegative = append(parts, part), append(isNegative, t.isNegative)
	}
	sum := parts[0] // the first term is never negative
	for i, part := range parts[1:] {
		if isNegative[i+1] {
			sum = sum.Sub(part)
		} else {
			sum = sum.Add(part)
		}
	}
	return sum
}
