package fixed

import (
	"math"

	"github.com/soothsum/soothsum/internal/share"
)

// Factors are two vectors to multiply.
type Factors struct{ X, Y Vector }

func (f Factors) frac() int { return f.X.frac + f.Y.frac }

// Mul is x·y, entry by entry, as [Multiply] gives it.
func (x Vector) Mul(y Vector, frac int, bound float64) Vector {
	return Multiply(share.Entrywise(x.Len()), frac, min(bound, x.bound*y.bound), Factors{x, y})
}

// Multiply adds up products, whose sums must be within the bound. It keeps about frac bits after the point, if there is
// room. A product with a whole number keeps all its bits, so that one with a bit is an exact choice.
func Multiply(pattern share.Pattern, frac int, bound float64, pairs ...Factors) Vector {
	for _, pair := range pairs {
		if pair.X.frac == 0 || pair.Y.frac == 0 {
			frac = max(frac, pair.frac())
		}
	}
	return multiply(pattern, min(frac, MostFrac(bound)), bound, pairs...)
}

// multiply keeps frac bits even if the bound has no room for them. Its sums may then be added, and not lifted.
func multiply(pattern share.Pattern, frac int, bound float64, pairs ...Factors) (sums Vector) {
	whole := pairs[0].X.party().InWaves(pattern, func(wave share.Pattern, x, y [2]int) share.Numbers {
		own := make([]Factors, len(pairs))
		for i, pair := range pairs {
			own[i] = Factors{pair.X.slice(x[0], x[1]), pair.Y.slice(y[0], y[1])}
		}
		sums = multiplyWave(wave, frac, bound, own) // every wave has the same form
		return sums.whole
	})
	sums.whole = whole
	return sums
}

func multiplyWave(pattern share.Pattern, frac int, bound float64, pairs []Factors) Vector {
	sum := &partialSum{pairs: pairs, bound: bound}
	s := &splitter{terms: float64(pattern.Terms), frac: frac}
	if !sum.fits() {
		sum.pairs = nil
		for _, pair := range pairs {
			sum.pairs = append(sum.pairs, s.trim(pair))
		}
	}
	if sum.fits() {
		return sum.multiply(pattern).Rounded(frac)
	}

	for _, pair := range sum.pairs {
		s.split(pair)
	}
	parts := s.rounded
	if s.exact.pairs != nil {
		parts = append(parts, &s.exact)
	}
	values := make([]share.Numbers, len(parts))
	pairs[0].X.party().Each(len(parts), func(i int) { values[i] = parts[i].multiply(pattern).Scaled(frac) })
	for _, value := range values[1:] {
		values[0] = values[0].Add(value)
	}
	return New(values[0], frac, bound)
}

// A partialSum is some products that share a message, and are rounded together.
type partialSum struct {
	pairs []Factors
	bound float64
}

func (s *partialSum) frac() int {
	frac := math.MinInt32
	for _, pair := range s.pairs {
		frac = max(frac, pair.frac())
	}
	return frac
}

func (s *partialSum) fits() bool { return bitsFor(s.bound, s.frac()) <= widest }

func (s *partialSum) multiply(pattern share.Pattern) Vector {
	frac := s.frac()
	var pairs []share.Factors
	for _, pair := range s.pairs {
		pairs = append(pairs, share.Factors{X: pair.X.Scaled(frac - pair.Y.frac), Y: pair.Y.whole})
	}
	return New(share.Multiply(pattern, pairs...), frac, s.bound)
}

// A splitter cuts the factors of products that are too wide to round. Products of high parts need no rounding, and so
// may be of any size. Those of low parts are small enough.
type splitter struct {
	terms   float64 // in one sum
	frac    int
	exact   partialSum
	rounded []*partialSum
}

// trim drops the bits of each factor that move a sum by less than its last place.
func (s *splitter) trim(pair Factors) Factors {
	matters := func(other Vector) int { return s.frac + magnitude(other.bound*math.Sqrt(s.terms)) }
	return Factors{pair.X.Rounded(matters(pair.Y)), pair.Y.Rounded(matters(pair.X))}
}

func (s *splitter) split(pair Factors) {
	own := &partialSum{[]Factors{pair}, pair.X.bound * pair.Y.bound * s.terms}
	switch {
	case pair.frac() <= s.frac:
		s.exact.pairs = append(s.exact.pairs, pair)
	case own.fits():
		s.round(own)
	default:
		for _, part := range s.cut(pair) {
			s.split(s.trim(part))
		}
	}
}

// round puts a product with others, if they fit together.
func (s *splitter) round(own *partialSum) {
	for _, others := range s.rounded {
		if both := (partialSum{append(own.pairs[:1:1], others.pairs...), own.bound + others.bound}); both.fits() {
			*others = both
			return
		}
	}
	s.rounded = append(s.rounded, own)
}

// cut takes off a factor the part whose product is exact. If neither has one, it halves the wider.
func (s *splitter) cut(pair Factors) [2]Factors {
	// exactBits is how many bits that part of the first would have.
	exactBits := func(x, y Vector) int { return s.frac - y.frac + magnitude(x.bound) }
	x, y := pair.X, pair.Y
	// A few bits would only be the error of an earlier cut.
	const few = 3
	cutsY, halves := exactBits(y, x) > exactBits(x, y), max(exactBits(y, x), exactBits(x, y)) <= few
	if halves {
		cutsY = y.bits() > x.bits()
	}
	if cutsY {
		x, y = y, x
	}
	at := s.frac - y.frac
	if halves {
		at = x.frac - x.bits()/2
	}
	high, low := x.cut(at)
	if cutsY {
		return [2]Factors{{y, high}, {y, low}}
	}
	return [2]Factors{{high, y}, {low, y}}
}
