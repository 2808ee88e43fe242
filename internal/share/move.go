package share

import "github.com/soothsum/soothsum/internal/field"

// This file moves and adds numbers in ways that are public. A vector with several columns lies row by row.

// Stretches cut some rows in a public way.
type Stretches struct {
	count, longest int
	ends           []int // nil if all are of one length
}

// Ending has where each stretch ends.
func Ending(ends []int) Stretches {
	s, start := Stretches{count: len(ends), ends: ends}, 0
	for _, end := range ends {
		s.longest = max(s.longest, end-start)
		start = end
	}
	return s
}

// Even is so many stretches of one length.
func Even(count, length int) Stretches { return Stretches{count: count, longest: length} }

// Count is how many stretches there are.
func (s Stretches) Count() int { return s.count }

// Longest is the most rows in one.
func (s Stretches) Longest() int { return s.longest }

// Rows counts those of all of them.
func (s Stretches) Rows() int { return s.Start(s.count) }

// Start is the first row of a stretch.
func (s Stretches) Start(stretch int) int {
	if s.ends == nil || stretch == 0 {
		return stretch * s.longest
	}
	return s.ends[stretch-1]
}

// Gather makes n numbers, each a copy of the one that from names.
func (x Numbers) Gather(n int, from func(i int) int) Numbers {
	return x.p.local(n, x.multiple, func(side int, gathered []field.Element) {
		for i := range gathered {
			gathered[i] = x.parts[side][from(i)]
		}
	})
}

// Columns has a stretch of each row's, of which there are so many.
func (x Numbers) Columns(width, from, to int) Numbers {
	if to-from == width {
		return x
	}
	rows := x.n / width
	return x.p.local(rows*(to-from), x.multiple, func(side int, part []field.Element) {
		copyColumns(part, to-from, x.parts[side][from:], width, rows, to-from)
	})
}

// SideBySide joins vectors that each have so many rows.
func SideBySide(rows int, all ...Numbers) Numbers {
	if len(all) == 1 {
		return all[0]
	}
	width, multiple := 0, 1.0
	for _, x := range all {
		width, multiple = width+x.n/rows, max(multiple, x.multiple)
	}
	return all[0].p.local(rows*width, multiple, func(side int, part []field.Element) {
		for _, x := range all {
			copyColumns(part, width, x.parts[side], x.n/rows, rows, x.n/rows)
			part = part[x.n/rows:]
		}
	})
}

// copyColumns copies the first few of each row.
func copyColumns(to []field.Element, toWidth int, from []field.Element, fromWidth, rows, columns int) {
	for row := range rows {
		for column := range columns {
			to[row*toWidth+column] = from[row*fromWidth+column]
		}
	}
}

// Repeat copies each row to those of its stretch.
func (x Numbers) Repeat(over Stretches, width int) Numbers {
	return x.p.local(over.Rows()*width, x.multiple, func(side int, repeated []field.Element) {
		for i := range over.count {
			stretch := repeated[over.Start(i)*width : over.Start(i+1)*width]
			for filled := copy(stretch, x.parts[side][i*width:][:width]); filled < len(stretch); {
				filled += copy(stretch[filled:], stretch[:filled])
			}
		}
	})
}

// Sum adds up the rows of each stretch.
func (x Numbers) Sum(over Stretches, width int) Numbers {
	return x.p.local(over.count*width, x.multiple, func(side int, sums []field.Element) {
		for i := range over.count {
			stretch := x.parts[side][over.Start(i)*width : over.Start(i+1)*width]
			if width == 1 {
				sums[i] = field.Total(stretch)
				continue
			}
			sum := sums[i*width:][:width]
			for from := 0; from < len(stretch); from += width {
				field.Add(sum, sum, stretch[from:])
			}
		}
	})
}

// RunningSum adds to each number all those before it.
func (x Numbers) RunningSum() Numbers {
	return x.p.local(x.n, x.multiple, func(side int, sums []field.Element) {
		copy(sums, x.parts[side])
		addEarlier(sums, 1)
	})
}

// addEarlier adds to each row all those before it.
func addEarlier(x []field.Element, width int) {
	for i := width; i < len(x); i++ {
		x[i] = x[i].Add(x[i-width])
	}
}

// addLater adds to each row all those after it. It is the transpose of [addEarlier].
func addLater(x []field.Element, width int) {
	for i := len(x) - 1; i >= width; i-- {
		x[i-width] = x[i-width].Add(x[i])
	}
}
