package mpc

import (
	"maps"
	"slices"

	"github.com/soothsum/soothsum/internal/fixed"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/vec"
)

// Listed has an entry for each object that a row names, and then empty ones up to a public number. So an object that
// nobody saw costs nothing. With epsilon it has every object, since noise could keep any.

// groups are the rows, by object.
type groups struct {
	*share.Grouping
	// blanks is how many rows of zeros come first: with epsilon, one for each object.
	blanks int
}

func (g groups) sumWhole(rows share.Numbers, width int) share.Numbers {
	if g.blanks > 0 {
		rows = share.Concat(rows.Party().Zeros(g.blanks*width), rows)
	}
	return g.Sum(rows, width)
}

func (g groups) sum(rows fixed.Vector, width int, bound float64) fixed.Vector {
	return rows.Summed(bound, func(rows share.Numbers) share.Numbers { return g.sumWhole(rows, width) })
}

func (g groups) spread(values fixed.Vector, width int) fixed.Vector {
	return values.Moved(func(values share.Numbers) share.Numbers {
		rows := g.Spread(values, width)
		return rows.Slice(g.blanks*width, rows.Len())
	})
}

// group sorts the rows by the objects that their keys name. Of a user's rows for one object, only the first is live.
func (b *backend) group(keys share.Numbers) {
	p, objects, stretches := b.party, b.setup.Objects, b.users
	b.keys, b.sizes[vec.Listed] = keys, min(objects, keys.Len())
	if b.budget != nil {
		b.byListed.blanks, b.sizes[vec.Listed] = objects, objects
		ends := make([]int, 1+b.users.Count())
		for i := range ends {
			ends[i] = objects + b.users.Start(i)
		}
		keys, stretches = share.Concat(counting(p, objects), keys), share.Ending(ends)
	}
	b.sorted = share.Sort(keys, objects, stretches)
	p.Together(
		func() { b.byListed.Grouping = b.sorted.Groups(b.sizes[vec.Listed]) },
		func() { b.setLive(vec.Submitted, b.sorted.Counted().Slice(b.byListed.blanks, keys.Len())) },
	)
}

func counting(p *share.Party, n int) share.Numbers {
	return p.Public(n, func(i int) float64 { return float64(i) })
}

func (b *backend) setLive(index vec.Index, bits share.Numbers) {
	b.live[index] = b.known(bit(index), fixed.Bits(bits))
	b.live[index].zeroIfDead = true
}

// Keep implements [vec.Backend]. All three learn how many objects it keeps, as the result's length would tell them,
// but not which. With epsilon they learn nothing.
func (b *backend) Keep(observers *vec.Vector, least float64) {
	defer b.dropSubmitted()
	isKept := b.step(vec.Less, bit(vec.Listed), b.constant(vec.Listed, least), b.node(observers, vec.Listed))
	kept := isKept.get().Scaled(0)
	liveReadings := func() share.Numbers {
		return b.spread(isKept, vec.Reading).get().Scaled(0).Mul(b.live[vec.Submitted].get().Scaled(0))
	}
	if b.budget != nil {
		b.sizes[vec.Object], b.byObject = b.setup.Objects, b.byListed
		b.kept = func(listed share.Numbers, _ int) share.Numbers { return listed }
		b.setLive(vec.Object, kept)
		b.setLive(vec.Reading, liveReadings())
		return
	}

	most := min(b.setup.Objects, b.sizes[vec.Submitted]/b.setup.MinObservers)
	count := b.open(kept.Sum(share.Even(1, kept.Len()), 1), most, most)[0]
	if count == 0 {
		b.setLive(vec.Reading, b.party.Zeros(b.sizes[vec.Reading]))
		return
	}
	b.sizes[vec.Object] = count
	b.party.Together(
		func() {
			live := liveReadings()
			b.setLive(vec.Reading, live)
			b.byObject.Grouping = b.sorted.Only(live, count)
		},
		func() {
			order := share.OnesFirst(kept)
			b.kept = func(listed share.Numbers, width int) share.Numbers { return order.First(count, listed, width) }
		},
	)
	b.byListed = groups{}
	b.Numbers().(*node).start() // while there are keys
}

// dropSubmitted frees the vectors that no method can use once the objects are kept. Each is as long as the rows.
func (b *backend) dropSubmitted() {
	b.values = b.multiply(b.values.over(vec.Reading), b.values, b.live[vec.Reading])
	b.live[vec.Submitted] = &node{} // nil would say that every row is live
	b.givenIn[vec.Submitted], b.sorted, b.keys = nil, nil, share.Numbers{}
}

// Numbers implements [vec.Backend].
func (b *backend) Numbers() vec.Entries {
	if b.numbers == nil {
		s, keys := whole(vec.Object, b.setup.Objects), b.keys
		b.numbers = b.computed(s, func() fixed.Vector {
			if b.budget != nil {
				return fixed.New(counting(b.party, b.setup.Objects), 0, s.high)
			}
			return fixed.New(b.byObject.Firsts(keys), 0, s.high)
		})
	}
	return b.numbers
}

// Lookup implements [vec.Backend]. It groups the kept objects with a row for each entry of the table, whose figures must
// be whole.
func (b *backend) Lookup(table map[int]float64) vec.Entries {
	p, numbers := b.party, b.Numbers().(*node)
	listed := slices.Sorted(maps.Keys(table))
	s := whole(vec.Object, int(slices.Max(slices.Collect(maps.Values(table)))))
	return b.computed(s, func() fixed.Vector {
		kept := b.sizes[vec.Object]
		keys := share.Concat(numbers.get().Scaled(0), p.Public(len(listed), func(i int) float64 { return float64(listed[i]) }))
		figures := share.Concat(p.Zeros(kept), p.Public(len(listed), func(i int) float64 { return table[listed[i]] }))
		alike := share.Sort(keys, b.setup.Objects, share.Even(1, keys.Len())).Repeats()
		return fixed.New(alike.Spread(alike.Sum(figures, 1), 1).Slice(0, kept), 0, s.high)
	}, numbers)
}
