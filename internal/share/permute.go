package share

import (
	"math/bits"
	"math/rand/v2"
	"slices"
)

// Records are secret strings of a few bytes. Each party has one term of their XOR.
type Records struct {
	words []word
	size  int
}

// NewRecords takes a party's own terms, of size bytes each.
func NewRecords(terms []byte, size int) Records {
	r, all := Records{make([]word, len(terms)/size), size}, packed{slices.Concat(terms, zeros[:wordBytes]), size}
	for i := range r.words {
		r.words[i] = all.at(i)
	}
	return r
}

// Len counts them.
func (r Records) Len() int { return len(r.words) }

// Map takes one that only moves them.
func (r Records) Map(m Map) Records { return Records{m.apply(r.words), r.size} }

// Xor combines two lists of records.
func (r Records) Xor(other Records) Records {
	sum := Records{slices.Clone(r.words), r.size}
	for i, w := range other.words {
		sum.words[i] = sum.words[i].xor(w)
	}
	return sum
}

// Inverted is the complement of each record, from a bit on.
func (p *Party) Inverted(r Records, from int) Records {
	inverted := Records{make([]word, r.Len()), r.size}
	for i, w := range r.words {
		if inverted.words[i] = w.right(uint(from)); p.role == First {
			inverted.words[i].lo = ^inverted.words[i].lo
		}
	}
	return inverted
}

func (r Records) group() group { return group{r.size, true} }

// Bits are those of a field in every record.
func (p *Party) Bits(r Records, from, count int) (field []Bit) {
	for _, plane := range planes(r.words, from, count) {
		field = append(field, Bit{a: plane, n: r.Len()})
	}
	p.reshareBits(pointers(field)...)
	return field
}

// RevealBytes opens each record's first byte to all three.
func (p *Party) RevealBytes(r Records) []uint64 {
	return p.open(slices.Clone(r.words), group{1, true}, true)
}

// order is a permutation that a party knows, or nil for one that it does not. Entry i is where row i comes from.
type order []int32

func (o order) gather(x []word) []word {
	if o == nil {
		return x
	}
	moved, width := make([]word, len(x)), len(x)/len(o)
	for i, from := range o {
		for column := range width {
			moved[i*width+column] = x[int(from)*width+column]
		}
	}
	return moved
}

// scatter reverses gather.
func (o order) scatter(x []word) []word {
	if o == nil {
		return x
	}
	moved, width := make([]word, len(x)), len(x)/len(o)
	for i, to := range o {
		for column := range width {
			moved[int(to)*width+column] = x[i*width+column]
		}
	}
	return moved
}

// shuffle is a uniformly random order from each of the pair. Only the dealer knows both, and it never sees what they hide.
type shuffle [2]order

func (p *Party) newShuffle(n int) (s shuffle) {
	for _, owner := range []Role{First, Second} {
		if p.role == owner || p.role == Dealer {
			s[owner] = randomOrder(p.dealt(owner, 1, keyBytes), n)
		}
	}
	return s
}

func randomOrder(seed packed, n int) order {
	o := make(order, n)
	for i := range o {
		o[i] = int32(i)
	}
	rand.New(rand.NewChaCha8([keyBytes]byte(seed.bytes))).Shuffle(n, func(i, j int) { o[i], o[j] = o[j], o[i] })
	return o
}

// forward and backward use x up.
func (p *Party) forward(s shuffle, x []word, g group) []word {
	p.hand(x, g, First)
	x = s[First].gather(x)
	p.hand(x, g, Second)
	return s[Second].gather(x)
}

// backward takes terms that the second party has been handed.
func (p *Party) backward(s shuffle, x []word, g group) []word {
	x = s[Second].scatter(x)
	p.hand(x, g, First)
	return s[First].scatter(x)
}

// Shuffle puts n rows of records in an order that nobody knows. Each of the three lacks one of its three parts. It uses r up.
func (p *Party) Shuffle(r Records, n int) Records {
	return Records{p.permute(p.newOrder(n), r.words, r.group(), false), r.size}
}

func (p *Party) newOrder(n int) *Permutation {
	by := &Permutation{shuffle: p.newShuffle(n)}
	if p.role != Dealer {
		by.opened = randomOrder(p.links[p.other()].draw(1, keyBytes), n)
	}
	return by
}

// openOrder opens terms that have been through a fresh shuffle, and so are a uniformly random permutation to either of the pair.
func (p *Party) openOrder(x []word, g group) (o order) {
	seen := make([]bool, len(x))
	for _, v := range p.open(x, g, false) {
		if v >= uint64(len(x)) || seen[v] {
			p.fail(ErrInconsistent)
		}
		o, seen[v] = append(o, int32(v)), true
	}
	return o
}

func positionGroup(n int) group { return group{size: bytesFor(bits.Len(uint(n)))} }

// place moves each record to its secret position. It uses r up.
func (p *Party) place(r Records, positions Terms) Records {
	s, g := p.newShuffle(r.Len()), positionGroup(r.Len())
	var shuffled order
	p.Together(2, func(i int) {
		if i == 0 {
			shuffled = p.openOrder(p.forward(s, positions.words(0, g.size), g), g)
		} else {
			r.words = p.forward(s, r.words, r.group())
			p.fold(r.words, r.group())
		}
	})
	return Records{shuffled.scatter(r.words), r.size}
}

func prefixSums(x []word, width int) []word {
	for i := width; i < len(x); i++ {
		x[i] = x[i].add(x[i-width])
	}
	return x
}

func suffixSums(x []word, width int) []word {
	for i := len(x) - width - 1; i >= 0; i-- {
		x[i] = x[i].add(x[i+width])
	}
	return x
}

// counting gives each bit the number of ones before it, less that of all the ones if fromEnd is set.
func counting(n int, fromEnd bool) Map {
	return Map{most: n, apply: func(x []word) []word {
		counts := prefixSums(append(make([]word, 1, n+1), x...), 1)
		for i := 0; fromEnd && i < n; i++ {
			counts[i] = counts[i].sub(counts[n])
		}
		return counts[:n]
	}}
}

func (p *Party) positions(n, first int) Fixed {
	x := p.public([]float64{0}, n, 0)
	for i := 0; i < n && p.role != Dealer; i++ {
		x.a[i].lo = uint64(first + i)
	}
	x.bound, x.reach = float64(first+n), float64(first+n)
	return x
}

// zerosFirst is each bit's position in a stable sort.
func (p *Party) zerosFirst(bit Fixed) Terms {
	n := bit.Len()
	ifZero, fromEnd := p.positions(n, 0).Sub(bit.Map(counting(n, false))), bit.Map(counting(n, true))
	return p.Terms(ifZero).Add(p.Multiply(bit, fromEnd.Add(p.Constant(bit, float64(n))).Sub(ifZero)))
}

// Permutation is a secret order that can be applied many times. It is one that the pair know, followed by a shuffle.
type Permutation struct {
	opened order
	shuffle
}

// numbered has each record's own position, shifted left by some bits, in place of what it had there.
func (p *Party) numbered(r Records, shift int) Records {
	numbered := Records{make([]word, r.Len()), bytesFor(shift + bits.Len(uint(r.Len())))}
	for i, w := range r.words {
		if numbered.words[i] = w.low(uint(shift)); p.role == First {
			numbered.words[i] = numbered.words[i].xor(word{uint64(i), 0}.left(uint(shift)))
		}
	}
	return numbered
}

// remember takes records that hold where each came from, and uses them up.
func (p *Party) remember(sources Records) *Permutation {
	s, g := p.newShuffle(sources.Len()), sources.group()
	p.hand(sources.words, g, Second)
	return &Permutation{p.openOrder(p.backward(s, sources.words, g), g), s}
}

func (p *Party) permutationTo(positions Terms, n int) *Permutation {
	return p.remember(p.place(p.numbered(Records{words: make([]word, n)}, 0), positions))
}

// Sort finds the stable order of the records' low bits, one bit at a time.
func (p *Party) Sort(keys Records, keyBits int) *Permutation {
	r := p.numbered(keys, keyBits)
	for left := keyBits; left > 0; left-- {
		bit := Bit{a: make([]uint64, limbs(r.Len())), n: r.Len()}
		for i, w := range r.words {
			bit.a[i/64] |= w.lo & 1 << (i % 64)
			r.words[i] = w.low(uint(8 * r.size)).right(1)
		}
		r.size = bytesFor(left - 1 + bits.Len(uint(r.Len())))
		r = p.place(r, p.zerosFirst(p.Number(bit)))
	}
	return p.remember(r)
}

// permute uses x up. paired says that the dealer has no terms in it.
func (p *Party) permute(by *Permutation, x []word, g group, paired bool) []word {
	if !paired {
		p.fold(x, g)
	}
	return p.forward(by.shuffle, by.opened.gather(x), g)
}

// inOrder permutes x, applies a linear function, and puts the result back in x's order. The dealer has no terms in that.
func (p *Party) inOrder(by *Permutation, x []word, g group, paired bool, f func([]word) []word) []word {
	x = p.backward(by.shuffle, f(p.permute(by, x, g, paired)), g)
	p.fold(x, g)
	return by.opened.scatter(x)
}
