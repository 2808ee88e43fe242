package share

import (
	"iter"
	"math"
	"slices"
)

// Terms is a vector of which each party can work out one term of a sum. A product is that, at no cost,
// and so is any sum of products. [Party.Reshare] then pays once, for only the bits that are wanted.
type Terms struct {
	// words gives a party's terms, which the caller may change. Only size bytes of each need be right.
	words func(frac, size int) []word
	frac  int // at which nothing is rounded
	exact bool
	// paired says that the dealer's terms are zero.
	paired bool
	// length is that of the longest vector on the way.
	length int
}

// Terms is x as a sum of terms.
func (p *Party) Terms(x Fixed) Terms {
	return Terms{frac: x.frac, exact: x.exact, paired: true, length: x.Len(), words: func(frac, _ int) []word {
		words := make([]word, x.Len())
		for i := range words {
			switch p.role {
			case First:
				words[i] = x.a[i].add(x.b[i]).scale(frac - x.frac)
			case Second:
				words[i] = x.b[i].scale(frac - x.frac)
			}
		}
		return words
	}}
}

// Own is the sum of what each party puts in, as multiples of 2^−frac.
func Own(values []int64, frac int) Terms {
	return Terms{frac: frac, words: func(wanted, _ int) []word {
		words := make([]word, len(values))
		for i, v := range values {
			words[i] = word{uint64(v), uint64(v >> 63)}.scale(wanted - frac)
		}
		return words
	}}
}

// cross adds a party's terms of the products x[i]·y[i] to sums. It takes
// each product whole, and then drops bits, so nothing can wrap. If the bits that are dropped and the
// size in bytes that is wanted fit one word, the product's lower word is enough.
func (p *Party) cross(sums []word, x, y Fixed, drop, size int) {
	xa, xb, ya, yb := x.a[:len(sums)], x.b[:len(sums)], y.a[:len(sums)], y.b[:len(sums)]
	// The first party has m·m′ + m·p′ + p·m′, the second m·q′ + q·m′, and the dealer the rest.
	var own uint64
	if p.role == First {
		own = math.MaxUint64
	}
	switch whole := drop > 0 && drop+8*size > 8*wordBytes; {
	case p.role == Dealer && whole:
		for i := range sums {
			sums[i] = sums[i].add(product(xa[i].add(xb[i]), ya[i].add(yb[i])).drop(uint(drop)))
		}
	case p.role == Dealer:
		for i := range sums {
			sums[i] = sums[i].add(xa[i].add(xb[i]).mul(ya[i].add(yb[i])).scale(-drop))
		}
	case whole:
		for i := range sums {
			sums[i] = sums[i].add(product(xa[i], yb[i].add(ya[i].and(own))).add(product(xb[i], ya[i])).drop(uint(drop)))
		}
	default:
		for i := range sums {
			sums[i] = sums[i].add(xa[i].mul(yb[i].add(ya[i].and(own))).add(xb[i].mul(ya[i])).scale(-drop))
		}
	}
}

// Multiply is x·y, number by number.
func (p *Party) Multiply(x, y Fixed) Terms {
	return Terms{frac: x.frac + y.frac, exact: x.exact && y.exact, length: x.Len(), words: func(frac, size int) []word {
		words := make([]word, x.Len())
		p.cross(words, x, y, x.frac+y.frac-frac, size)
		return words
	}}
}

// Product names a factor in x, and rows of y and of the sums. Each column's product goes to that column's sum.
type Product struct{ Sum, X, Y int }

// Dot is so many rows of sums of products.
func (p *Party) Dot(x, y Fixed, rows, width int, products iter.Seq[Product]) Terms {
	return Terms{frac: x.frac + y.frac, exact: x.exact && y.exact, length: x.Len(), words: func(frac, size int) []word {
		words, factor := make([]word, rows*width), Fixed{a: make([]word, width), b: make([]word, width)}
		for k := range products {
			for column := range width {
				factor.a[column], factor.b[column] = x.a[k.X], x.b[k.X]
			}
			p.cross(words[k.Sum*width:][:width], factor, Fixed{a: y.a[k.Y*width:], b: y.b[k.Y*width:]}, x.frac+y.frac-frac, size)
		}
		return words
	}}
}

// Add is t + u.
func (t Terms) Add(u Terms) Terms { return t.combine(u, word.add) }

// Sub is t − u.
func (t Terms) Sub(u Terms) Terms { return t.combine(u, word.sub) }

func (t Terms) combine(u Terms, op func(a, b word) word) Terms {
	return Terms{frac: max(t.frac, u.frac), exact: t.exact && u.exact, paired: t.paired && u.paired, length: max(t.length, u.length), words: func(frac, size int) []word {
		words := t.words(frac, size)
		for i, w := range u.words(frac, size) {
			words[i] = op(words[i], w)
		}
		return words
	}}
}

// Map applies one.
func (t Terms) Map(m Map) Terms {
	return t.then(t.paired, func(words []word, _ int) []word { return m.apply(words) })
}

func (t Terms) then(paired bool, f func(words []word, size int) []word) Terms {
	return Terms{frac: t.frac, exact: t.exact, paired: paired, length: t.length, words: func(frac, size int) []word { return f(t.words(frac, size), size) }}
}

// InSteps rounds each term to a multiple of a power of two that is at most the step, if that is above zero.
func (t Terms) InSteps(step float64) Terms {
	if frac := 1 - magnitude(step); step > 0 && frac < t.frac {
		t.frac, t.exact = frac, false
	}
	return t
}

// Reshare makes numbers of terms. It keeps all the precision that the bound leaves room for.
// A number that is past the bound still comes out right, but is less well hidden.
func (p *Party) Reshare(t Terms, bound float64) Fixed {
	return p.reshare(t, bound, fit(t.frac, bound, 0))
}

// reshare draws p and q, and shows the pair m = x − p − q.
func (p *Party) reshare(t Terms, bound float64, frac int) Fixed {
	// Three bits more keep m from wrapping.
	length := uint(valueBits(bound, frac) + secrecy + 3)
	g := group{size: bytesFor(int(length))}
	if t.length > 4*blockSize {
		defer p.takeTurn()()
	}
	words := t.words(frac, g.size)
	x := Fixed{a: words, b: make([]word, len(words)), frac: frac, bound: bound, reach: math.Ldexp(leeway, int(length)-2-frac), exact: t.exact && frac >= t.frac}
	for from := 0; from < len(words); from += chunkSize {
		chunk := x.slice(from, min(from+chunkSize, len(words)))
		if !t.paired {
			p.fold(chunk.a, g)
		}
		if p.role == Dealer {
			p.dealt(First, chunk.Len(), g.size).unpack(chunk.a, length-2)
			p.dealt(Second, chunk.Len(), g.size).unpack(chunk.b, length-2)
			continue
		}
		p.dealt(p.role, chunk.Len(), g.size).unpack(chunk.b, length-2)
		message := p.send(p.other(), chunk.Len(), g.size)
		for i, w := range chunk.a {
			chunk.a[i] = w.sub(chunk.b[i])
			message.set(i, chunk.a[i])
		}
	}
	if p.exchange(); p.role != Dealer {
		for chunk := range slices.Chunk(words, chunkSize) {
			theirs := p.receive(p.other(), len(chunk), g.size)
			for i, w := range chunk {
				chunk[i] = w.add(theirs.at(i)).signed(length)
			}
		}
	}
	return x
}

// Reveal opens a bit to all three.
func (p *Party) Reveal(bit Fixed) bool {
	opened := p.open(p.Terms(bit).words(0, 1), group{size: 1}, true)[0]
	if opened > 1 {
		p.fail(ErrInconsistent)
	}
	return opened == 1
}

// OutputBytes is the size of each number that [Party.Output] gives a share of.
const OutputBytes = 5

// Output is a party's share of whole numbers. Any two are uniformly random, and [Combine] needs all three.
func (p *Party) Output(t Terms) []byte {
	g := group{size: OutputBytes}
	words := t.words(0, g.size)
	if p.role == Dealer {
		g.subtract(words, p.dealt(First, len(words), g.size))
		g.subtract(words, p.dealt(Second, len(words), g.size))
	} else {
		g.add(words, p.dealt(p.role, len(words), g.size))
	}
	share := packed{make([]byte, len(words)*g.size+wordBytes), g.size}
	share.fill(words)
	return share.bytes[:len(words)*g.size]
}

// Combine adds up shares of equal length.
func Combine(shares [Parties][]byte) []int64 {
	g, words := group{size: OutputBytes}, make([]word, len(shares[0])/OutputBytes)
	for _, share := range shares {
		g.add(words, packed{slices.Concat(share, zeros[:wordBytes]), g.size})
	}
	values := make([]int64, len(words))
	for i, w := range words {
		values[i] = int64(w.signed(8 * OutputBytes).lo)
	}
	return values
}
