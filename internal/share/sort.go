package share

import (
	"math"
	"math/bits"
)

// digitBits of a key are sorted on in each pass. One would cost half as much again, and three no less.
const digitBits = 2

// indices count from zero.
func (p *Party) indices(n int) Numbers { return p.Public(n, func(i int) float64 { return float64(i) }) }

// sortedBy is the order of keys from 0 to under 2^keyBits. Rows with equal keys keep their order.
func sortedBy(keys Numbers, keyBits int) Order {
	// Each row carries where it came from, above what is left of its key.
	rows := keys.AddMultiple(math.Ldexp(1, keyBits), keys.p.indices(keys.n))
	for left := keyBits; left > 0; left -= digitBits {
		count, size := min(left, digitBits), left+bits.Len(uint(keys.n))
		marks := digitMarks(rows.lowBits(count, size))
		for i, mark := range marks {
			rows = rows.AddMultiple(-float64(i+1), mark)
		}
		// The digit is now zero, and the positions take its place.
		_, rows = newOrder(positionsBy(marks...).AddMultiple(math.Ldexp(1, positionBits(keys.n)-count), rows), size-count, ascending)
	}
	back, _ := newOrder(rows, 0, descending)
	return back.reversed()
}

// digitMarks has a 1 where a digit is 1, where it is 2, and so on.
func digitMarks(digit []Bits) []Numbers {
	values := []int{1, 2, 3}[:1<<len(digit)-1]
	marks, isValue := make([]Numbers, len(values)), Equals(digit, values...)
	digit[0].p.Each(len(marks), func(i int) { marks[i] = isValue[i].Number() })
	return marks
}

// positionsBy puts first the rows with no mark, then those with the first mark, and so on. Rows keep their order
// otherwise. A mark is 1 or 0, and no row has two.
func positionsBy(marks ...Numbers) Numbers {
	p, n := marks[0].p, marks[0].n
	last := func(x Numbers) Numbers { return x.Slice(n-1, n).Repeat(Even(1, n), 1) }
	// A row's position is how many come before it, itself included, less one.
	counts := make([]Numbers, len(marks))
	ifUnmarked := p.indices(n)
	for i, mark := range marks {
		counts[i] = mark.RunningSum()
		ifUnmarked = ifUnmarked.Sub(counts[i])
	}
	var moves []Factors
	earlier := last(ifUnmarked)
	for i, mark := range marks {
		moves = append(moves, Factors{mark, earlier.Add(counts[i]).Sub(ifUnmarked)})
		earlier = earlier.Add(last(counts[i]))
	}
	return ifUnmarked.Add(Multiply(Entrywise(n), moves...))
}

// OnesFirst is the order that puts the rows with a 1 before those with a 0.
func OnesFirst(bits Numbers) Order {
	o, _ := newOrder(positionsBy(bits.Complement()), 0, descending)
	return o
}
