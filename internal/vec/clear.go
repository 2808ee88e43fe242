package vec

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Clear does a back end's arithmetic on [Floats].
type Clear struct {
	Sizes [Indexes]int
	// Parents has, for a finer and a coarser index, the entry that each of the finer belongs to.
	Parents [Indexes][Indexes][]int32
}

// Parent is the entry of a coarser index that entry i of a finer one belongs to.
func (c *Clear) Parent(finer, coarser Index, i int) int {
	switch coarser {
	case finer:
		return i
	case Everyone:
		return 0
	default:
		return int(c.Parents[finer][coarser][i])
	}
}

// Numbers implements [Backend].
func (c *Clear) Numbers() Entries {
	numbers := make(Floats, c.Sizes[Object])
	for i := range numbers {
		numbers[i] = float64(c.Parent(Object, Listed, i))
	}
	return numbers
}

// Lookup implements [Backend].
func (c *Clear) Lookup(table map[int]float64) Entries {
	figures := make(Floats, c.Sizes[Object])
	for i := range figures {
		figures[i] = table[c.Parent(Object, Listed, i)]
	}
	return figures
}

// Open gives all of a vector's entries.
func (c *Clear) Open(v *Vector) []float64 { return v.expand(c.Sizes[v.Index], v.Width) }

// Lend is [Clear.Open] for entries that are read once, before done is called. Long ones then need no memory of their own.
func (c *Clear) Lend(v *Vector) (entries []float64, done func()) {
	n := c.Sizes[v.Index] * v.Width
	if n <= blockSize || v.Entries.Len() != n {
		return c.Open(v), func() {}
	}
	buffer := borrow(n)
	return part(use(v.Entries), 0, *buffer), func() { scratch.Put(buffer) }
}

// Decide implements [Backend].
func (c *Clear) Decide(bit *Vector) bool { return c.Open(bit)[0] != 0 }

// Apply implements [Backend].
func (c *Clear) Apply(op Operation, result, a, b *Vector) Entries {
	rows := c.Sizes[result.Index]
	if a.Entries.Len() == a.Width && b.Entries.Len() == b.Width {
		rows = 1
	}
	n := rows * result.Width
	operand := func(v *Vector) Entries {
		if v.Entries.Len() == 1 || v.Entries.Len() == n && v.Width == result.Width {
			return use(v.Entries)
		}
		return v.expand(rows, result.Width)
	}
	if n <= blockSize {
		entries := make(Floats, n)
		compute(op, entries, floatsOf(operand(a)), floatsOf(operand(b)), result.Low, result.High)
		return entries
	}
	d := &deferred{op: op, a: operand(a), length: n, low: result.Low, high: result.High}
	if b != a {
		d.b = operand(b)
	}
	return d
}

// Across implements [Backend].
func (c *Clear) Across(op Operation, v *Vector) Entries {
	folded := make(Floats, 0, v.Entries.Len()/v.Width)
	for row := range slices.Chunk(floatsOf(v.Entries), v.Width) {
		if op == Max {
			folded = append(folded, slices.Max(row))
		} else {
			folded = append(folded, floats.Sum(row))
		}
	}
	return folded
}

// Spread implements [Backend].
func (c *Clear) Spread(v *Vector, to Index) Entries {
	given := floatsOf(v.Entries)
	if len(given) == v.Width {
		return given
	}
	spread := make(Floats, 0, c.Sizes[to]*v.Width)
	for _, parent := range c.Parents[to][v.Index] {
		for i := int(parent) * v.Width; i < int(parent+1)*v.Width; i++ { // a copy of so few would cost more
			spread = append(spread, given[i])
		}
	}
	return spread
}

// Sum implements [Backend].
func (c *Clear) Sum(total, v *Vector, _ float64) Entries {
	totals := make(Floats, c.Sizes[total.Index]*v.Width)
	terms, done := c.Lend(v)
	defer done()
	parents, width := c.Parents[v.Index][total.Index], v.Width
	for first, end := 0, 0; first < c.Sizes[v.Index]; first = end {
		// Neighbours with one parent are added in a register.
		parent := c.Parent(v.Index, total.Index, first)
		if end = first + 1; total.Index == Everyone {
			end = c.Sizes[v.Index]
		}
		for end < len(parents) && int(parents[end]) == parent {
			end++
		}
		for column := range width {
			sum := totals[parent*width+column]
			for i := first*width + column; i < end*width; i += width {
				sum += terms[i]
			}
			totals[parent*width+column] = sum
		}
	}
	return totals
}
