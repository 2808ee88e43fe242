package share

import (
	"math"
	"math/bits"
	"slices"
)

// Grouping is a secret assignment of rows to groups. In its secret order each group's rows are
// followed by an entry for the group, so a prefix sum adds them up. Rows in no group come last.
type Grouping struct {
	party        *Party
	order        *Permutation // of the rows, and then the groups
	rows, groups int
}

// KeyBits is the size of the field that names one of so many groups. All ones names none.
func KeyBits(groups int) int { return bits.Len(uint(groups)) }

// Group assigns each record to the group that its low bits name. It also returns a 1 for
// each record that names the same group as an earlier one in its stretch. ends has where each stretch ends.
func (p *Party) Group(r Records, groups int, ends []int) (g *Grouping, repeats Fixed) {
	keyBits, stretchBits := KeyBits(groups), KeyBits(len(ends))
	keys, stretch := Records{make([]word, r.Len()+groups), bytesFor(keyBits + stretchBits)}, 0
	for i := range keys.words {
		public := word{uint64(i - r.Len()), 0}
		if i < r.Len() {
			for ends[stretch] <= i {
				stretch++
			}
			keys.words[i], public = r.words[i].low(uint(keyBits)), word{uint64(stretch + 1), 0}.left(uint(keyBits))
		}
		if p.role == First {
			keys.words[i] = keys.words[i].xor(public)
		}
	}
	g = &Grouping{p, p.Sort(keys, keyBits), r.Len(), groups}
	// The sort is stable, so a repeat follows straight on the row that it repeats.
	keys.words = p.inOrder(g.order, keys.words, keys.group(), false, func(x []word) []word {
		for i := len(x) - 1; i > 0; i-- {
			x[i] = x[i].xor(x[i-1])
		}
		return x
	})[:r.Len()]
	return g, p.Number(p.Equals(p.Bits(keys, 0, keyBits+stretchBits), 0))
}

func (g *Grouping) inOrder(t Terms, f func([]word) []word) Terms {
	t.length = max(t.length, g.rows+g.groups)
	return t.then(true, func(x []word, size int) []word { return g.party.inOrder(g.order, x, group{size: size}, t.paired, f) })
}

// Sum adds up each group's rows, of so many columns. No sum may pass the bound, so that the rows can travel in few bits.
func (g *Grouping) Sum(rows Terms, width int, bound float64) Terms {
	// The rows' rounding errors add up too.
	return g.party.narrowly(g.sum(rows, width), func(frac int) int { return valueBits(bound+math.Ldexp(2*float64(g.rows), -frac), frac) })
}

// narrowly works paired terms out in just the bits that their sum needs, and then extends them. Offset
// to lie in the lower half of its ring, a sum has wrapped round just if either term's top bit is set.
func (p *Party) narrowly(t Terms, bits func(frac int) int) Terms {
	return Terms{frac: t.frac, exact: t.exact, paired: true, length: t.length, words: func(frac, size int) []word {
		narrow := bytesFor(bits(frac) + 2)
		words, top := t.words(frac, narrow), uint(8*narrow-1)
		var offset word
		if p.role == First {
			offset = word{1, 0}.left(top - 1)
		}
		for i, w := range words {
			words[i] = w.add(offset).low(top + 1)
		}
		// Twice the OR of two bits is their sum plus their XOR.
		differ := p.number(Bit{a: planes(words, int(top), 1)[0], n: len(words), paired: true}).words(int(top), size)
		for i, w := range words {
			words[i] = w.low(top).sub(differ[i]).sub(offset)
		}
		return words
	}}
}

func (g *Grouping) sum(rows Terms, width int) Terms {
	return g.inOrder(g.padded(rows, width), func(x []word) []word { return prefixSums(x, width) }).Map(Map{apply: func(x []word) []word {
		sums := slices.Clone(x[g.rows*width:])
		for i := len(sums) - 1; i >= width; i-- {
			sums[i] = sums[i].sub(sums[i-width])
		}
		return sums
	}})
}

// Spread gives each row its group's numbers, or zeros if it is in none.
func (g *Grouping) Spread(groups Terms, width int) Terms {
	all := groups.Map(Map{apply: func(x []word) []word {
		return append(make([]word, g.rows*width, g.rows*width+len(x)), differences(x, width)...)
	}})
	return g.inOrder(all, func(x []word) []word { return suffixSums(x, width) }).Map(head(g.rows * width))
}

// Choose gives each row one of two public words of its group, by the group's bit. A row in no group gets zero.
func (g *Grouping) Choose(bit Fixed, ifSet, otherwise []uint64) Records {
	p, r := g.party, Records{make([]word, g.rows+g.groups), 8}
	for j, term := range p.Terms(bit).words(0, 1) { // the lowest bit of a sum is the XOR of its terms'
		if r.words[g.rows+j].lo = -(term.lo & 1) & (ifSet[j] ^ otherwise[j]); p.role == First {
			r.words[g.rows+j].lo ^= otherwise[j]
		}
		if j > 0 {
			r.words[g.rows+j-1].lo ^= r.words[g.rows+j].lo
		}
	}
	r.words = p.inOrder(g.order, r.words, r.group(), true, func(x []word) []word {
		for i := len(x) - 2; i >= 0; i-- {
			x[i] = x[i].xor(x[i+1])
		}
		return x
	})[:g.rows]
	return r
}

// Merger returns what adds each row's repeats to it, given what [Party.Group] said of them. A
// row that is itself a repeat, or is in no group, gets a figure of up to all the rows' sum.
func (g *Grouping) Merger(repeats Fixed) func(rows Terms, width int) Terms {
	p, n := g.party, g.rows+g.groups
	// Rows that are not repeats, and the groups' own entries, go first, so each is next to the one after its repeats.
	starts := Concat(p.Constant(repeats, 1).Sub(repeats), p.Public([]float64{1}, g.groups))
	neighbours := &Grouping{p, p.permutationTo(p.onesFirst(starts, g.ranks(starts)), n), g.rows, g.groups}
	return func(rows Terms, width int) Terms {
		rest := g.inOrder(g.padded(rows, width), func(x []word) []word { return suffixSums(x, width) })
		return neighbours.inOrder(rest, func(x []word) []word { return differences(x, width) }).Map(head(g.rows * width))
	}
}

func (g *Grouping) padded(rows Terms, width int) Terms {
	return rows.Map(Map{apply: func(x []word) []word { return append(x, make([]word, g.groups*width)...) }})
}

// differences reverses [suffixSums].
func differences(x []word, width int) []word {
	for i := range len(x) - width {
		x[i] = x[i].sub(x[i+width])
	}
	return x
}

// ranks counts the ones up to each entry, in the grouping's order.
func (g *Grouping) ranks(bits Fixed) Fixed {
	return g.party.Reshare(g.inOrder(g.party.Terms(bits), func(x []word) []word { return prefixSums(x, 1) }), float64(bits.Len()))
}

// onesFirst is the positions that put the ones in the order of their ranks, and the others after them.
func (p *Party) onesFirst(bits, ranks Fixed) Terms {
	ifNot := p.positions(bits.Len(), 0).Sub(bits.Map(counting(bits.Len(), true)))
	return p.Terms(ifNot).Add(p.Multiply(bits, ranks.Sub(p.Constant(bits, 1)).Sub(ifNot)))
}

func head(n int) Map { return Map{apply: func(x []word) []word { return x[:n] }} }

// Selection picks some groups, in their order, and pads them with others to a public number.
type Selection struct {
	party *Party
	order *Permutation
	n     int
}

// Select picks the groups that have a 1, of which there must be at most n.
func (p *Party) Select(picked Fixed, n int) *Selection {
	return &Selection{p, p.permutationTo(p.zerosFirst(p.Constant(picked, 1).Sub(picked)), picked.Len()), n}
}

// Of takes numbers for all the groups, in so many columns.
func (s *Selection) Of(all Terms, width int) Terms {
	return all.then(false, func(x []word, size int) []word {
		return slices.Clone(s.party.permute(s.order, x, group{size: size}, all.paired)[:s.n*width])
	})
}

// Narrow is the grouping of the rows that have a 1 into a selection's groups, whose padding gets no rows.
// picked is what the selection was made from, and those rows' groups must be among them.
func (g *Grouping) Narrow(rows, picked Fixed, s *Selection) *Grouping {
	p, n := g.party, g.rows+s.n
	// Those that stay keep their order. The padding follows them, and then the other rows.
	ranks := g.ranks(Concat(rows, picked))
	var selected [2]Fixed
	p.Together(2, func(i int) {
		selected[i] = p.Reshare(s.Of(p.Terms([]Fixed{picked, ranks.slice(g.rows, ranks.Len())}[i]), 1), float64(n))
	})
	positions := p.onesFirst(Concat(selected[0].Within(1), rows), Concat(selected[1], ranks.slice(0, g.rows))).Map(Gather(n, func(i int) int { return (i + s.n) % n }))
	return &Grouping{p, p.permutationTo(positions, n), g.rows, s.n}
}
