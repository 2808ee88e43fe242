package share

import (
	"sort"

	"github.com/soothsum/soothsum/internal/field"
)

// Factors are two vectors to multiply.
type Factors struct{ X, Y Numbers }

// A Pattern says which entries of two factors are multiplied, and which sum each product goes to.
// It has parts, no two of which touch the same entry.
type Pattern struct {
	// Terms is the most products in one sum.
	Terms int
	parts int
	// start is where a part begins in each vector.
	start func(part int) [vectors]int
	// runs gives the products of some parts. In a run, a span of one entry stands for it again and again.
	runs func(parts span, visit func(run [vectors]span))
}

// The vectors of a pattern.
const (
	ofSums = iota
	ofX
	ofY
	vectors
)

// partAt is the first part that has at least so many entries of the two factors before it.
func (pattern Pattern) partAt(entry int) int {
	return sort.Search(pattern.parts, func(part int) bool {
		at := pattern.start(part)
		return at[ofX]+at[ofY] >= entry
	})
}

// Entrywise is the plain product of n numbers.
func Entrywise(n int) Pattern {
	return Pattern{
		Terms: 1, parts: n,
		start: func(i int) [vectors]int { return [vectors]int{i, i, i} },
		runs:  func(parts span, visit func([vectors]span)) { visit([vectors]span{parts, parts, parts}) },
	}
}

func rowOf(row, width int) span { return span{row * width, (row + 1) * width} }

// Summed multiplies entry by entry, and adds up the rows of each stretch.
func Summed(over Stretches, width int) Pattern {
	start := func(i int) [vectors]int { return [vectors]int{i * width, over.Start(i) * width, over.Start(i) * width} }
	runs := func(parts span, visit func([vectors]span)) {
		for i := parts.from; i < parts.to; i++ {
			rows := span{over.Start(i), over.Start(i + 1)}
			if width == 1 {
				visit([vectors]span{rowOf(i, 1), rows, rows})
				continue
			}
			for row := rows.from; row < rows.to; row++ {
				visit([vectors]span{rowOf(i, width), rowOf(row, width), rowOf(row, width)})
			}
		}
	}
	return Pattern{over.longest, over.count, start, runs}
}

// ToMatrices gives each stretch a matrix of so many rows and columns: the sum of its rows' outer products.
func ToMatrices(over Stretches, height, width int) Pattern {
	start := func(i int) [vectors]int {
		return [vectors]int{i * height * width, over.Start(i) * height, over.Start(i) * width}
	}
	runs := func(parts span, visit func([vectors]span)) {
		for i := parts.from; i < parts.to; i++ {
			for row := over.Start(i); row < over.Start(i+1); row++ {
				for k := range height {
					visit([vectors]span{rowOf(i*height+k, width), rowOf(row*height+k, 1), rowOf(row, width)})
				}
			}
		}
	}
	return Pattern{over.longest, over.count, start, runs}
}

// FromMatrices multiplies each row of x by its stretch's matrix in y. It is the transpose of [ToMatrices].
func FromMatrices(over Stretches, height, width int) Pattern {
	to := ToMatrices(over, height, width)
	start := func(i int) [vectors]int {
		at := to.start(i)
		return [vectors]int{at[ofY], at[ofX], at[ofSums]}
	}
	runs := func(parts span, visit func([vectors]span)) {
		to.runs(parts, func(run [vectors]span) { visit([vectors]span{run[ofY], run[ofX], run[ofSums]}) })
	}
	return Pattern{height, over.count, start, runs}
}

// Mul is x·y, entry by entry.
func (x Numbers) Mul(y Numbers) Numbers { return Multiply(Entrywise(x.n), Factors{x, y}) }

// Multiply adds up the products of some pairs of factors. Each sum costs one message, however many products it has.
func Multiply(pattern Pattern, pairs ...Factors) Numbers {
	p, end := pairs[0].X.p, pattern.start(pattern.parts)
	sums := p.Zeros(end[ofSums])
	// Each block takes the parts that begin in it.
	p.inBlocks(end[ofX]+end[ofY], 2*blockSize, func(from, to int) {
		parts := span{pattern.partAt(from), pattern.partAt(to)}
		if parts.len() == 0 {
			return
		}
		first, last := pattern.start(parts.from), pattern.start(parts.to)
		block := &product{pattern: pattern, parts: parts, first: first, sums: sums.Slice(first[ofSums], last[ofSums])}
		for _, pair := range pairs {
			block.pairs = append(block.pairs, Factors{pair.X.Slice(first[ofX], last[ofX]), pair.Y.Slice(first[ofY], last[ofY])})
		}
		p.take(block)
	})
	return sums
}

// product is the step for some parts of a pattern. Both holders multiply like components, and server i deals the sums
// of x[i]·y[i+1] + y[i]·x[i+1]. So v is component i+1 of x and y, and u has what each entry of that is multiplied by.
type product struct {
	pattern Pattern
	parts   span
	first   [vectors]int
	pairs   []Factors
	sums    Numbers
}

func (s *product) output() Numbers { return s.sums }
func (s *product) terms(int) int   { return len(s.pairs) * (s.pairs[0].X.n + s.pairs[0].Y.n) }

func (s *product) prepare() {
	for side := range sides {
		for _, pair := range s.pairs {
			s.accumulate(ofSums, s.sums.parts[side], pair.X.parts[side], pair.Y.parts[side])
		}
	}
}

func (s *product) values(cross []field.Element) {
	for _, pair := range s.pairs {
		s.accumulate(ofSums, cross, pair.X.parts[before], pair.Y.parts[after])
		s.accumulate(ofSums, cross, pair.X.parts[after], pair.Y.parts[before])
	}
}

func (s *product) u(_, side int, u, weights []field.Element) {
	clear(u)
	for _, pair := range s.pairs {
		s.accumulate(ofX, weights, u, pair.Y.parts[side])
		s.accumulate(ofY, weights, pair.X.parts[side], u[pair.X.n:])
		u = u[pair.X.n+pair.Y.n:]
	}
}

func (s *product) v(_, side int, v, _ []field.Element) {
	for _, pair := range s.pairs {
		v = v[copy(v, pair.X.parts[side]):]
		v = v[copy(v, pair.Y.parts[side]):]
	}
}

// accumulate adds to one of the pattern's vectors the products of the other two.
func (s *product) accumulate(target int, sums, x, y []field.Element) {
	all := [vectors][]field.Element{sums, x, y}
	s.pattern.runs(s.parts, func(run [vectors]span) {
		of := func(vector int) []field.Element {
			vector %= vectors
			return all[vector][run[vector].from-s.first[vector] : run[vector].to-s.first[vector]]
		}
		addProducts(of(target), of(target+1), of(target+2))
	})
}

func addProducts(sums, a, b []field.Element) {
	switch {
	case len(a) < len(b):
		field.AddMultiple(sums, sums, a[0], b)
	case len(b) < len(a):
		field.AddMultiple(sums, sums, b[0], a)
	case len(sums) == len(a):
		field.AddProducts(sums, a, b)
	default:
		sums[0] = sums[0].Add(field.Dot(a, b))
	}
}
