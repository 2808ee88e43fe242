package share

import (
	"math"

	"github.com/soothsum/soothsum/internal/field"
)

// Numbers is a server's two components of a vector of whole numbers. It never changes.
type Numbers struct {
	p     *Party
	n     int
	parts [sides][]field.Element
	// multiple is the most that anything in it has been multiplied by since its last step or rounding. The components
	// of a rounded number are not uniform, so a lift's chance to fail counts this even if the values cancel.
	multiple float64
}

// Len counts the numbers.
func (x Numbers) Len() int { return x.n }

// Party is the server that holds them.
func (x Numbers) Party() *Party { return x.p }

// Zeros are n of them.
func (p *Party) Zeros(n int) Numbers {
	x := Numbers{p: p, n: n, multiple: 1}
	for side := 0; side < sides && !p.isDry; side++ {
		x.parts[side] = make([]field.Element, n)
	}
	return x
}

// local makes n numbers with no message. Both holders of a component must fill in the same.
func (p *Party) local(n int, multiple float64, fill func(side int, part []field.Element)) Numbers {
	x := Numbers{p: p, n: n, multiple: multiple}
	if !p.isDry {
		onCoresFor(n, sides, func(side int) {
			x.parts[side] = make([]field.Element, n)
			fill(side, x.parts[side])
		})
	}
	return x
}

// Public shares n whole numbers that all three know.
func (p *Party) Public(n int, value func(i int) float64) Numbers {
	x := p.Zeros(n)
	if side, holds := p.sideOf(0); holds {
		for i := range n {
			x.parts[side][i] = field.FromFloat(value(i))
		}
	}
	return x
}

// FromPairs has, as each component, n small numbers that both its holders draw alike. No server knows their sum.
func (p *Party) FromPairs(n int, draw func(side int) []int64) Numbers {
	return p.local(n, 1, func(side int, part []field.Element) {
		for i, v := range draw(side) {
			part[i] = field.FromInt(v)
		}
	})
}

func elementsOf(values []float64) []field.Element {
	elements := make([]field.Element, len(values))
	for i, v := range values {
		elements[i] = field.FromFloat(v)
	}
	return elements
}

// Add is x + y.
func (x Numbers) Add(y Numbers) Numbers {
	return x.p.local(x.n, max(x.multiple, y.multiple), func(side int, sum []field.Element) {
		field.Add(sum, x.parts[side], y.parts[side])
	})
}

// Sub is x − y.
func (x Numbers) Sub(y Numbers) Numbers {
	return x.p.local(x.n, max(x.multiple, y.multiple), func(side int, difference []field.Element) {
		field.Sub(difference, x.parts[side], y.parts[side])
	})
}

// AddMultiple is x + k·y, for a public whole number k.
func (x Numbers) AddMultiple(k float64, y Numbers) Numbers {
	factor := field.FromFloat(k)
	return x.p.local(x.n, max(x.multiple, math.Abs(k)*y.multiple), func(side int, sum []field.Element) {
		field.AddMultiple(sum, x.parts[side], factor, y.parts[side])
	})
}

// Plus adds public whole numbers, which are repeated to the vector's length.
func (x Numbers) Plus(values ...float64) Numbers { return x.plus(elementsOf(values)...) }

func (x Numbers) plus(terms ...field.Element) Numbers {
	side, holds := x.p.sideOf(0)
	if !holds {
		return x
	}
	sum := make([]field.Element, x.n)
	for column, term := range terms {
		for i := column; i < x.n; i += len(terms) {
			sum[i] = x.parts[side][i].Add(term)
		}
	}
	x.parts[side] = sum
	return x
}

// Times multiplies by public whole numbers, which are repeated to the vector's length.
func (x Numbers) Times(values ...float64) Numbers {
	most := 1.0
	for _, v := range values {
		most = max(most, math.Abs(v))
	}
	if len(values) == 1 && values[0] == 1 {
		return x
	}
	factors := elementsOf(values)
	return x.p.local(x.n, most*x.multiple, func(side int, product []field.Element) {
		if len(factors) == 1 {
			field.AddMultiple(product, product, factors[0], x.parts[side])
			return
		}
		for from := 0; from < x.n; from += len(factors) {
			field.AddProducts(product[from:][:len(factors)], x.parts[side][from:], factors)
		}
	})
}

// Complement is 1 − x, which for bits is their negation.
func (x Numbers) Complement() Numbers { return x.Times(-1).Plus(1) }

// Slice is a stretch of the numbers.
func (x Numbers) Slice(from, to int) Numbers {
	x.n = to - from
	for side := 0; side < sides && !x.p.isDry; side++ {
		x.parts[side] = x.parts[side][from:to]
	}
	return x
}

// set copies numbers into a vector that is still being made.
func (x *Numbers) set(from int, part Numbers) {
	x.multiple = max(x.multiple, part.multiple)
	for side := 0; side < sides && !x.p.isDry; side++ {
		copy(x.parts[side][from:], part.parts[side])
	}
}

// Concat puts vectors end to end.
func Concat(first Numbers, others ...Numbers) Numbers {
	n := first.n
	for _, x := range others {
		n += x.n
	}
	all, from := first.p.Zeros(n), first.n
	all.set(0, first)
	for _, x := range others {
		all.set(from, x)
		from += x.n
	}
	return all
}

// InBlocks makes n numbers a stretch at a time, so that long work needs little memory.
func (p *Party) InBlocks(n int, work func(from, to int) Numbers) Numbers {
	return p.assemble(n, blockSize, work)
}

// InBlocksOfTwo is [Party.InBlocks] for two vectors.
func (p *Party) InBlocksOfTwo(n int, work func(from, to int) [2]Numbers) [2]Numbers {
	second := p.Zeros(n)
	first := p.InBlocks(n, func(from, to int) Numbers {
		both := work(from, to)
		second.set(from, both[1])
		return both[0]
	})
	return [2]Numbers{first, second}
}

func (p *Party) assemble(n, size int, work func(from, to int) Numbers) Numbers {
	if n <= size {
		return work(0, n)
	}
	all := p.Zeros(n)
	p.inBlocks(n, size, func(from, to int) { all.set(from, work(from, to)) })
	return all
}
