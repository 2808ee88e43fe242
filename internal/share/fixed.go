package share

import (
	"math"
	"math/bits"
)

const (
	// secrecy is how many bits longer a component is than the value that it hides. The components are
	// integers that never wrap, so each can be scaled by itself, and a truncation needs no message.
	secrecy = 40
	// finest is the most bits after the point. The methods' least variance is 2⁻⁶⁰.
	finest = 64
	// widest and longest are the most bits of a value and of a component. They leave room to add two.
	widest, longest = 82, 124
	// constantBits is the precision of a public number, unless it meets a finer secret.
	constantBits = 24
	// leeway allows for approximations that pass a bound.
	leeway = 1.01
)

// Fixed is a vector of secret fixed-point numbers. It never changes.
//
// Each is m + p + q. The first party holds m and p, the second m and q, and the dealer p and q.
type Fixed struct {
	a, b []word
	frac int // bits after the point
	// bound is above the size of the values, and reach that of their components.
	bound, reach float64
	exact        bool // it has never been rounded
}

// Len counts the numbers.
func (x Fixed) Len() int { return len(x.a) }

// Within states that no number is larger in size than the bound.
func (x Fixed) Within(bound float64) Fixed {
	x.bound = min(x.bound, bound)
	return x
}

func (x Fixed) slice(from, to int) Fixed {
	x.a, x.b = x.a[from:to], x.b[from:to]
	return x
}

// magnitude is the least n with v < 2ⁿ.
func magnitude(v float64) int {
	_, n := math.Frexp(v)
	return n
}

// valueBits holds a value's size, and its rounding errors.
func valueBits(bound float64, frac int) int { return magnitude(math.Ldexp(bound*leeway, frac) + 4) }

// fit lowers frac until the values and their components have room.
func fit(frac int, bound, reach float64) int {
	return min(frac, finest, widest-magnitude(bound*leeway), longest-magnitude(reach))
}

func (x Fixed) each(f func([]word) []word) Fixed {
	x.a, x.b = f(x.a), f(x.b)
	return x
}

func (x Fixed) at(frac int) Fixed {
	shift := frac - x.frac
	if shift == 0 {
		return x
	}
	x.frac, x.exact = frac, x.exact && shift > 0
	return x.each(func(words []word) []word {
		scaled := make([]word, len(words))
		for i, w := range words {
			scaled[i] = w.scale(shift)
		}
		return scaled
	})
}

// InSteps rounds to within half the step. Each component is rounded, so its last place is a quarter of that.
func (x Fixed) InSteps(step float64) Fixed { return x.at(min(x.frac, 3-magnitude(step))) }

// quantise finds the fewest bits after the point that hold public numbers exactly, or else well enough.
func quantise(values []float64, atLeast int) (frac int, bound float64, exact bool) {
	frac, exact = math.MinInt32, true
	for _, v := range values {
		if fraction, exponent := math.Frexp(math.Abs(v)); v != 0 {
			needed, enough := 53-exponent-bits.TrailingZeros64(uint64(fraction*(1<<53))), max(constantBits-exponent, atLeast)
			frac, bound, exact = max(frac, min(needed, enough)), max(bound, math.Abs(v)), exact && needed <= enough
		}
	}
	if bound == 0 {
		frac = 0
	}
	return frac, bound, exact
}

func wordsOf(values []float64, frac int) []word {
	words := make([]word, len(values))
	for i, v := range values {
		words[i] = wordOf(math.Ldexp(v, frac))
	}
	return words
}

// public repeats values to fill n numbers.
func (p *Party) public(values []float64, n, atLeast int) Fixed {
	frac, bound, exact := quantise(values, atLeast)
	zero := make([]word, n)
	x := Fixed{a: zero, b: zero, frac: fit(frac, bound, 0), bound: bound, reach: bound}
	if x.exact = exact && x.frac == frac; p.role != Dealer && n > 0 {
		x.a = make([]word, n)
		for filled := copy(x.a, wordsOf(values, x.frac)); filled < n; {
			filled += copy(x.a[filled:], x.a[:filled])
		}
	}
	return x
}

// Public repeats numbers that all three know, to fill n. They are finer than any reading.
func (p *Party) Public(values []float64, n int) Fixed { return p.public(values, n, 40) }

// Constant is [Party.Public], with the length and at least the precision of another vector.
func (p *Party) Constant(like Fixed, values ...float64) Fixed {
	return p.public(values, like.Len(), like.frac)
}

// Add is x + y.
func (x Fixed) Add(y Fixed) Fixed { return x.combine(y, false) }

// Sub is x − y.
func (x Fixed) Sub(y Fixed) Fixed { return x.combine(y, true) }

func (x Fixed) combine(y Fixed, subtract bool) Fixed {
	frac := fit(max(x.frac, y.frac), max(x.bound, y.bound), max(x.reach, y.reach))
	up, otherUp := frac-x.frac, frac-y.frac
	combine := func(a, b []word) []word {
		sum := make([]word, len(a))
		for i, v := range b[:len(a)] {
			u := a[i]
			if up != 0 {
				u = u.scale(up)
			}
			if otherUp != 0 {
				v = v.scale(otherUp)
			}
			if sum[i] = u.add(v); subtract {
				sum[i] = u.sub(v)
			}
		}
		return sum
	}
	return Fixed{combine(x.a, y.a), combine(x.b, y.b), frac, x.bound + y.bound, x.reach + y.reach, x.exact && y.exact && min(up, otherUp) >= 0}
}

// Times multiplies by public numbers, which are repeated to the vector's length.
func (x Fixed) Times(values ...float64) Fixed {
	own, most, exact := quantise(values, math.MinInt32)
	whole, factors := x.frac+own, wordsOf(values, own)
	frac := whole
	if !x.exact { // more bits would only spell out its rounding error
		frac = min(frac, x.frac-magnitude(most)+2)
	}
	x.bound, x.reach = x.bound*most, x.reach*most
	x.frac = fit(frac, x.bound, x.reach)
	x.exact = x.exact && exact && x.frac == whole
	drop := uint(whole - x.frac)
	if len(factors) == 1 && factors[0] == (word{1, 0}) && drop == 0 {
		return x
	}
	return x.each(func(words []word) []word {
		scaled, column := make([]word, len(words)), 0
		for i, w := range words {
			if drop == 0 {
				scaled[i] = w.mul(factors[column])
			} else {
				scaled[i] = product(w, factors[column]).drop(drop)
			}
			if column++; column == len(factors) {
				column = 0
			}
		}
		return scaled
	})
}

// Concat puts vectors end to end.
func Concat(parts ...Fixed) Fixed {
	all := Fixed{frac: math.MinInt32, exact: true}
	for _, x := range parts {
		all.frac, all.bound, all.reach, all.exact = max(all.frac, x.frac), max(all.bound, x.bound), max(all.reach, x.reach), all.exact && x.exact
	}
	for _, x := range parts {
		x = x.at(all.frac)
		all.a, all.b = append(all.a, x.a...), append(all.b, x.b...)
	}
	return all
}

// Map moves and adds numbers in a way that is public.
type Map struct {
	apply func([]word) []word
	// most is how many numbers go into one.
	most int
}

// Map applies one.
func (x Fixed) Map(m Map) Fixed {
	if m.most > 1 {
		x.bound, x.reach = x.bound*float64(m.most), x.reach*float64(m.most)
		x = x.at(fit(x.frac, 0, x.reach))
	}
	return x.each(m.apply)
}

// Gather makes n numbers, each a copy of the one that from names.
func Gather(n int, from func(i int) int) Map {
	return Map{most: 1, apply: func(words []word) []word {
		gathered := make([]word, n)
		for i := range gathered {
			gathered[i] = words[from(i)]
		}
		return gathered
	}}
}

// Repeat copies each row of so many columns to a stretch of rows. ends has where each stretch ends.
func Repeat(ends []int, width int) Map {
	return Map{most: 1, apply: func(words []word) []word {
		repeated, at := make([]word, ends[len(ends)-1]*width), 0
		for row, end := range ends {
			stretch := repeated[at*width : end*width]
			for filled := copy(stretch, words[row*width:][:width]); filled < len(stretch); {
				filled += copy(stretch[filled:], stretch[:filled])
			}
			at = end
		}
		return repeated
	}}
}

// Stretches adds up each stretch of rows. It is the transpose of [Repeat].
func Stretches(ends []int, width int) Map {
	most, start := 0, 0
	for _, end := range ends {
		most, start = max(most, end-start), end
	}
	return Map{most: most, apply: func(words []word) []word {
		sums, at := make([]word, len(ends)*width), 0
		for row, end := range ends {
			for sum := sums[row*width:][:width]; at < end; at++ {
				for column, w := range words[at*width:][:width] {
					sum[column] = sum[column].add(w)
				}
			}
		}
		return sums
	}}
}

// Even is the ends of n stretches of one length.
func Even(n, length int) []int {
	ends := make([]int, n)
	for i := range ends {
		ends[i] = (i + 1) * length
	}
	return ends
}
