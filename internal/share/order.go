package share

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/soothsum/soothsum/internal/field"
)

// Order is a secret permutation of some rows. Each pair in turn moves them in a way that the third server does not know.
// It can be used, and reversed, any number of times within one attempt.
type Order struct {
	p     *Party
	n     int
	pairs [Servers]int
	// sources has, for each pair, the row that it takes to each place. It is nil for the pair that this server is not in.
	sources [Servers][]int32
}

// The pairs take their turns in one of two sequences. One that ends with a pair can share that turn with one that begins so.
var (
	ascending  = [Servers]int{0, 1, 2}
	descending = [Servers]int{2, 1, 0}
)

// newShuffle is a fresh, random order.
func (p *Party) newShuffle(n int, pairs [Servers]int) Order {
	o := Order{p: p, n: n, pairs: pairs}
	for side, seed := range p.CommonSeeds() {
		if p.isDry {
			break
		}
		sources, random := make([]int32, n), rand.New(rand.NewChaCha8(seed))
		for i := range sources {
			j := random.IntN(i + 1)
			sources[i] = sources[j]
			sources[j] = int32(i)
		}
		o.sources[p.component(side)] = sources
	}
	return o
}

// maps move rows of so many columns, and keep the first few.
func (o Order) maps(width, kept int) (maps []linear) {
	for i, pair := range o.pairs {
		rows, sources := o.n, o.sources[pair]
		if i == Servers-1 {
			rows = kept
		}
		apply := func(to, from []field.Element) {
			inStretches(rows, func(places span) {
				gather(to[places.from*width:], from, sources[places.from:places.to], width)
			})
		}
		transpose := func(to, from []field.Element) {
			if rows < o.n {
				clear(to)
			}
			inStretches(rows, func(places span) { // no two places have one source
				scatter(to, from[places.from*width:], sources[places.from:places.to], width)
			})
		}
		maps = append(maps, linear{pair, o.n * width, rows * width, apply, transpose})
	}
	return maps
}

// gather gives each place the row that is its source.
func gather(to, from []field.Element, sources []int32, width int) {
	if width == 1 {
		for place, row := range sources {
			to[place] = from[row]
		}
		return
	}
	for place, row := range sources {
		copy(to[place*width:][:width], from[int(row)*width:])
	}
}

// scatter takes each place's row back to its source.
func scatter(to, from []field.Element, sources []int32, width int) {
	if width == 1 {
		for place, row := range sources {
			to[row] = from[place]
		}
		return
	}
	for place, row := range sources {
		copy(to[int(row)*width:][:width], from[place*width:])
	}
}

func transposed(maps []linear) (back []linear) {
	for _, m := range slices.Backward(maps) {
		back = append(back, m.transposed())
	}
	return back
}

// First puts rows of so many columns in the order, and keeps the first few.
func (o Order) First(kept int, x Numbers, width int) Numbers {
	return x.through(o.maps(width, kept)...)
}

func (o Order) apply(x Numbers) Numbers { return o.First(o.n, x, 1) }
func (o Order) undo(x Numbers) Numbers  { return x.through(transposed(o.maps(1, o.n))...) }

// reversed takes the rows back.
func (o Order) reversed() Order {
	slices.Reverse(o.pairs[:])
	for pair, sources := range o.sources {
		o.sources[pair] = inverse(sources)
	}
	return o
}

func inverse(sources []int32) []int32 {
	places := make([]int32, len(sources))
	for place, row := range sources {
		places[row] = int32(place)
	}
	return places
}

// positionBits is the size of a position among n rows. It has room for a digit too, which the sort needs.
func positionBits(n int) int { return max(bits.Len(uint(n)), digitBits) }

// carrying puts other numbers above some positions, so that one shuffle moves both.
func (x Numbers) carrying(others Numbers) Numbers {
	return x.AddMultiple(math.Ldexp(1, positionBits(x.n)), others)
}

// newOrder takes each row to its position. It also gives what the positions are [Numbers.carrying], in that order, which
// must be from 0 to under 2^carriedBits. It opens the positions after a fresh shuffle, so they must be a permutation
// whatever users have sent. Two openings under one shuffle could be matched.
func newOrder(positions Numbers, carriedBits int, pairs [Servers]int) (o Order, carried Numbers) {
	p, n := positions.p, positions.n
	o = p.newShuffle(n, pairs)
	opened, shuffled := o.apply(positions).openLowBits(positionBits(n), positionBits(n)+carriedBits)
	sources := slices.Repeat([]int32{-1}, len(opened))
	for row, position := range opened {
		p.require(int(position) < n && sources[position] < 0, "the opened positions are not a permutation")
		sources[position] = int32(row)
	}
	carried = shuffled.Gather(n, func(position int) int { return int(sources[position]) })
	// The last pair also makes the move that all know.
	if last := o.sources[pairs[Servers-1]]; last != nil {
		for position, row := range sources {
			sources[position] = last[row]
		}
		o.sources[pairs[Servers-1]] = sources
	}
	return o, carried
}
