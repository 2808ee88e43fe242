// Package fixed is fixed-point arithmetic on the numbers of package share. Every vector has a public bound, from which
// its words are sized. Rounding sends nothing, and errs by up to 1.5 last places, in a way that depends on the shares.
package fixed

import (
	"math"
	"math/bits"
	"slices"

	"github.com/soothsum/soothsum/internal/share"
)

const (
	// widest is the most bits of a number that is rounded or compared. Each bit more doubles the chance that a lift
	// stops an honest run. A vector has two fewer, so that a difference or a mantissa fits.
	widest, room = 68, widest - 2
	// Finest is the most bits after the point that are kept. The methods' least variance is 2⁻⁵⁸.
	Finest = 64
	// A bound is that of exact arithmetic. Approximations may pass it by the leeway, and rounding by slack last places.
	leeway, slack = 1.5, 16
	// roundingError is in last places.
	roundingError = 1.5
)

// Vector has secret fixed-point numbers. It never changes.
type Vector struct {
	whole share.Numbers // the numbers times 2^frac
	frac  int
	bound float64 // of their size
	// floor is certain to be at or under every number, however they have been rounded.
	floor float64
}

var noFloor = math.Inf(-1)

// New has the numbers x / 2^frac, whose size must be at most the bound.
func New(x share.Numbers, frac int, bound float64) Vector { return Vector{x, frac, bound, noFloor} }

// Bits has numbers that are 0 or 1.
func Bits(x share.Numbers) Vector { return Vector{x, 0, 1, 0} }

// Len counts the numbers.
func (x Vector) Len() int { return x.whole.Len() }

// Frac is the number of bits after the point.
func (x Vector) Frac() int { return x.frac }

// Scaled has the numbers times 2^frac, rounded.
func (x Vector) Scaled(frac int) share.Numbers { return x.at(frac).whole }

func (x Vector) party() *share.Party { return x.whole.Party() }

// Within states that no number is larger in size than the bound.
func (x Vector) Within(bound float64) Vector {
	x.bound = min(x.bound, bound)
	return x
}

// magnitude is the least n with v < 2ⁿ.
func magnitude(v float64) int {
	_, n := math.Frexp(v)
	return n
}

func bitsFor(bound float64, frac int) int { return magnitude(math.Ldexp(bound*leeway, frac) + slack) }
func (x Vector) bits() int                { return bitsFor(x.bound, x.frac) }

// MostFrac is the most bits after the point that a bound leaves room for.
func MostFrac(bound float64) int { return room - magnitude(bound*leeway) }

// at scales up exactly, or rounds.
func (x Vector) at(frac int) Vector {
	switch {
	case frac > x.frac:
		x.whole = x.whole.Times(math.Ldexp(1, frac-x.frac))
	case frac < x.frac:
		x.whole = x.whole.Round(x.frac-frac, x.bits())
	}
	x.frac, x.floor = frac, x.floorAt(frac)
	return x
}

func (x Vector) floorAt(frac int) float64 {
	if frac < x.frac {
		return x.floor - math.Ldexp(roundingError, -frac)
	}
	return x.floor
}

// Rounded has at most so many bits after the point.
func (x Vector) Rounded(frac int) Vector { return x.at(min(frac, x.frac)) }

// Holding has the bits after the point that a public number needs, as far as there is room. Scaling up is exact.
func (x Vector) Holding(value float64) Vector {
	_, frac, _ := quantise([]float64{value}, x.frac)
	return x.at(max(x.frac, min(frac, MostFrac(x.bound))))
}

// cut parts the numbers into their rounded values and the rest.
func (x Vector) cut(frac int) (high, low Vector) {
	high = x.at(frac)
	low = New(x.whole.AddMultiple(-math.Ldexp(1, x.frac-frac), high.whole), x.frac, math.Ldexp(roundingError, -frac))
	high.bound += low.bound
	return high, low
}

// Moved has copies of the numbers, or zeros, in other places.
func (x Vector) Moved(move func(share.Numbers) share.Numbers) Vector {
	return Vector{move(x.whole), x.frac, x.bound, min(x.floor, 0)}
}

// Repeat copies each row to those of its stretch.
func (x Vector) Repeat(over share.Stretches, width int) Vector {
	x.whole = x.whole.Repeat(over, width)
	return x
}

// Columns has a stretch of each row's, of which there are so many.
func (x Vector) Columns(width, from, to int) Vector {
	x.whole = x.whole.Columns(width, from, to)
	return x
}

func (x Vector) slice(from, to int) Vector {
	x.whole = x.whole.Slice(from, to)
	return x
}

// Summed has sums of the numbers, whose size must be at most the bound.
func (x Vector) Summed(bound float64, sum func(share.Numbers) share.Numbers) Vector {
	x = x.Rounded(MostFrac(bound))
	frac := x.frac // so that x can be freed while it is summed
	return New(sum(x.whole), frac, bound)
}

// A Summand is some rows of so many columns, with a bound on the size of their sums.
type Summand struct {
	Rows  Vector
	Width int
	Bound float64
}

// PackedSums is [share.PackedSums].
func PackedSums(summands []Summand, sum func(column share.Numbers) share.Numbers) []Vector {
	whole, sums := make([]share.Summand, len(summands)), make([]Vector, len(summands))
	for i, s := range summands {
		rows := s.Rows.Rounded(MostFrac(s.Bound))
		sums[i] = New(share.Numbers{}, rows.frac, s.Bound)
		whole[i] = share.Summand{Rows: rows.whole, Width: s.Width, Bits: sums[i].bits()}
	}
	for i, totals := range share.PackedSums(whole, sum) {
		sums[i].whole = totals
	}
	return sums
}

// inBlocks maps a long vector a stretch at a time. The work must give every stretch the same form.
func (x Vector) inBlocks(work func(from, to int) Vector) (all Vector) {
	whole := x.party().InBlocks(x.Len(), func(from, to int) share.Numbers {
		all = work(from, to)
		return all.whole
	})
	all.whole = whole
	return all
}

// The significant bits of a public number that cannot be held exactly. Servers may differ in a float's last ones.
const leastConstantBits, mostConstantBits = 12, 30

// quantise turns public numbers into whole ones, with the bits after the point that are wanted if it takes that many.
func quantise(values []float64, wanted int) (whole []float64, frac int, bound float64) {
	frac = math.MinInt32
	for _, v := range values {
		if v == 0 {
			continue
		}
		fraction, exponent := math.Frexp(math.Abs(v))
		rounded := uint64(math.Round(math.Ldexp(fraction, mostConstantBits)))
		exact := mostConstantBits - exponent - bits.TrailingZeros64(rounded)
		frac = max(frac, min(exact, max(wanted, leastConstantBits-exponent)))
		bound = max(bound, math.Abs(v))
	}
	if bound == 0 {
		frac = 0
	}
	frac = min(frac, MostFrac(bound))
	for _, v := range values {
		fraction, exponent := math.Frexp(v)
		significant := math.Round(math.Ldexp(fraction, mostConstantBits))
		whole = append(whole, math.Round(math.Ldexp(significant, exponent-mostConstantBits+frac)))
	}
	return whole, frac, bound
}

// Public repeats numbers that all three know, to fill n. It rounds them to no finer than about frac.
func Public(p *share.Party, n, frac int, values ...float64) Vector {
	whole, frac, bound := quantise(values, frac)
	return Vector{p.Zeros(n).Plus(whole...), frac, bound, math.Ldexp(slices.Min(whole), -frac)}
}

// Add is x + y.
func (x Vector) Add(y Vector) Vector { return x.combine(1, y) }

// Sub is x − y.
func (x Vector) Sub(y Vector) Vector { return x.combine(-1, y) }

func (x Vector) combine(sign float64, y Vector) Vector {
	bound := x.bound + y.bound
	frac := min(max(x.frac, y.frac), MostFrac(bound))
	x, y = x.at(frac), y.Rounded(frac)
	sum := New(x.whole.AddMultiple(math.Ldexp(sign, frac-y.frac), y.whole), frac, bound)
	if sign > 0 {
		sum.floor = x.floor + y.floor
	}
	return sum
}

// Plus adds public numbers, which are repeated to the vector's length. It rounds them as [Public] does.
func (x Vector) Plus(frac int, values ...float64) Vector {
	whole, own, most := quantise(values, max(frac, x.frac))
	bound := x.bound + most
	x = x.at(min(max(x.frac, own), MostFrac(bound)))
	for i, term := range whole {
		whole[i] = math.Round(math.Ldexp(term, x.frac-own))
	}
	return Vector{x.whole.Plus(whole...), x.frac, bound, x.floor + math.Ldexp(slices.Min(whole), -x.frac)}
}

// Times multiplies by public numbers, which are repeated to the vector's length. It keeps at most frac bits after the point.
func (x Vector) Times(frac int, values ...float64) Vector {
	factors, own, most := quantise(values, math.MaxInt32)
	times := func(x Vector) Vector {
		product := New(x.whole.Times(factors...), x.frac+own, x.bound*most)
		if least := slices.Min(factors); least > 0 && x.floor >= 0 {
			product.floor = x.floor * math.Ldexp(least, -own)
		}
		return product
	}
	frac = min(frac, MostFrac(x.bound*most))
	if bitsFor(x.bound*most, x.frac+own) > widest {
		x = x.Rounded(frac + magnitude(most))
	}
	if bitsFor(x.bound*most, x.frac+own) <= widest {
		return times(x).Rounded(frac)
	}
	// The high part's product needs no rounding, and the rest is small.
	high, low := x.cut(frac - own)
	return New(times(high).whole.Add(times(low).Scaled(frac)), frac, x.bound*most)
}
