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
}

// Terms is x as a sum of terms.
func (p *Party) Terms(x Fixed) Terms {
	return Terms{frac: x.frac, exact: x.exact, paired: true, words: func(frac, _ int) []word {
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

// cross is a party's term of one product. It takes the product whole, and then drops bits, so nothing can wrap.
func (p *Party) cross(xa, xb, ya, yb word, drop int) word {
	switch p.role {
	case First:
		yb = yb.add(ya)
	case Dealer:
		if xa, yb = xa.add(xb), ya.add(yb); drop > 0 {
			return product(xa, yb).drop(uint(drop))
		}
		return xa.mul(yb).left(uint(-drop))
	}
	if drop > 0 {
		return product(xa, yb).add(product(xb, ya)).drop(uint(drop))
	}
	return xa.mul(yb).add(xb.mul(ya)).left(uint(-drop))
}

// Multiply is x·y, number by number.
func (p *Party) Multiply(x, y Fixed) Terms {
	return Terms{frac: x.frac + y.frac, exact: x.exact && y.exact, words: func(frac, _ int) []word {
		words := make([]word, x.Len())
		for i := range words {
			words[i] = p.cross(x.a[i], x.b[i], y.a[i], y.b[i], x.frac+y.frac-frac)
		}
		return words
	}}
}

// Product names two factors, and the sum that their product goes to.
type Product struct{ Sum, X, Y int }

// Dot is n sums of products.
func (p *Party) Dot(x, y Fixed, n int, products iter.Seq[Product]) Terms {
	return Terms{frac: x.frac + y.frac, exact: x.exact && y.exact, words: func(frac, _ int) []word {
		words := make([]word, n)
		for k := range products {
			words[k.Sum] = words[k.Sum].add(p.cross(x.a[k.X], x.b[k.X], y.a[k.Y], y.b[k.Y], x.frac+y.frac-frac))
		}
		return words
	}}
}

// Add is t + u.
func (t Terms) Add(u Terms) Terms { return t.combine(u, word.add) }

// Sub is t − u.
func (t Terms) Sub(u Terms) Terms { return t.combine(u, word.sub) }

func (t Terms) combine(u Terms, op func(a, b word) word) Terms {
	return Terms{frac: max(t.frac, u.frac), exact: t.exact && u.exact, paired: t.paired && u.paired, words: func(frac, size int) []word {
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
	return Terms{frac: t.frac, exact: t.exact, paired: paired, words: func(frac, size int) []word { return f(t.words(frac, size), size) }}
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
	words := t.words(frac, g.size)
	x := Fixed{a: words, b: make([]word, len(words)), frac: frac, bound: bound, reach: math.Ldexp(leeway, int(length)-2-frac), exact: t.exact && frac >= t.frac}
	if !t.paired {
		p.fold(words, g)
	}
	if p.role == Dealer {
		for peer, component := range [...][]word{First: x.a, Second: x.b} {
			drawn := p.dealt(Role(peer), len(words), g.size)
			for i := range component {
				component[i] = drawn.at(i).signed(length - 2)
			}
		}
		p.exchange()
		return x
	}
	drawn, message := p.dealt(p.role, len(words), g.size), p.send(p.other(), len(words), g.size)
	for i, w := range words {
		x.b[i] = drawn.at(i).signed(length - 2)
		words[i] = w.sub(x.b[i])
		message.set(i, words[i])
	}
	p.exchange()
	theirs := p.receive(p.other(), len(words), g.size)
	for i, w := range words {
		words[i] = w.add(theirs.at(i)).signed(length)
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
