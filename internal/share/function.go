package share

import (
	"math"
	"math/bits"
	"sync"

	"gonum.org/v1/gonum/mat"
)

// Precision is how well a function is approximated.
type Precision int

const (
	// Rough is good to about 11 bits.
	Rough Precision = iota
	// Fine is good to about 17.
	Fine
)

// working is the bits after the point inside an approximation.
func (c Precision) working() int { return [...]int{Rough: 19, Fine: 27}[c] }

// A curve is a function on an interval, as polynomials in a variable that runs from −1 to 1 over it.
type curve struct {
	centre, radius, most float64
	coefficients         [Fine + 1]func() []float64
}

func newCurve(from, to float64, f func(float64) float64) *curve {
	c := &curve{centre: (from + to) / 2, radius: (to - from) / 2, most: max(math.Abs(f(from)), math.Abs(f(to)))}
	for precision, n := range [...]int{Rough: 8, Fine: 12} {
		// Interpolating at Chebyshev's points comes close to the best polynomial.
		c.coefficients[precision] = sync.OnceValue(func() []float64 {
			powers, values, found := mat.NewDense(n, n, nil), mat.NewVecDense(n, nil), mat.VecDense{}
			for i := range n {
				t := math.Cos(math.Pi * (float64(i) + 0.5) / float64(n))
				for j := range n {
					powers.Set(i, j, math.Pow(t, float64(j)))
				}
				values.SetVec(i, f(c.centre+c.radius*t))
			}
			if err := found.SolveVec(powers, values); err != nil {
				panic(err) // the points are distinct
			}
			return found.RawVector().Data
		})
	}
	return c
}

var (
	inverseCurve = newCurve(1, 4, func(x float64) float64 { return 1 / x })
	rootCurve    = newCurve(1, 4, math.Sqrt)
	logCurve     = newCurve(1, 4, math.Log)
	powerCurve   = newCurve(0, 3, math.Exp2)
)

// evaluate sums cubics times powers of t⁴, so that only a few powers are reshared.
func (p *Party) evaluate(c *curve, x Fixed, precision Precision) Fixed {
	frac, coefficients := precision.working(), c.coefficients[precision]()
	times := func(x, y Fixed) Fixed { return p.reshare(p.Multiply(x, y), 1, frac) }
	t := x.Sub(p.Constant(x, c.centre)).Times(1 / c.radius).Within(1).at(frac)
	low := [...]Fixed{t, times(t, t), {}, {}}
	p.Together(2, func(i int) { low[2+i] = times(low[i], low[1]) })
	sum, power := p.Terms(p.cubic(coefficients, low[:3])), low[3]
	for first := 4; first < len(coefficients); first += 4 {
		if first > 4 {
			power = times(power, low[3])
		}
		sum = sum.Add(p.Multiply(power, p.cubic(coefficients[first:], low[:3])))
	}
	return p.reshare(sum, c.most, frac)
}

func (p *Party) cubic(coefficients []float64, powers []Fixed) Fixed {
	frac := powers[0].frac
	factors := wordsOf(coefficients[1:4], constantBits)
	sum := Fixed{a: make([]word, powers[0].Len()), b: make([]word, powers[0].Len()), frac: frac + constantBits}
	var constant word
	if p.role != Dealer {
		constant = wordOf(math.Ldexp(coefficients[0], sum.frac))
	}
	x, y, z := powers[0], powers[1], powers[2]
	for i := range sum.a {
		sum.a[i] = x.a[i].mul(factors[0]).add(y.a[i].mul(factors[1])).add(z.a[i].mul(factors[2])).add(constant)
		sum.b[i] = x.b[i].mul(factors[0]).add(y.b[i].mul(factors[1])).add(z.b[i].mul(factors[2]))
	}
	return sum
}

// normalised calls finish with x as mantissa·2^e, for a mantissa from 1 to 4. It also gives
// 2^−e, and the entry for e of any table that tabulate makes. No x may be under least.
func (p *Party) normalised(x Fixed, least float64, precision Precision, tabulate func(n int, exponent func(k int) int) []Fixed, finish func(mantissa Fixed, entries []Fixed) Fixed) Fixed {
	if margin := math.Ldexp(4, -x.frac); !x.exact && least < 2*margin { // or rounding could take it to zero
		x, least = x.Add(p.Constant(x, margin)), margin/4
	}
	// The leading one needs a place below it.
	shift := max(0, 2-magnitude(math.Ldexp(least/leeway, x.frac)))
	x = x.at(x.frac + shift)
	lowest, highest := magnitude(math.Ldexp(least/leeway, x.frac))-1, valueBits(x.bound, x.frac)
	exponent := func(k int) int { return highest - k - 1 - x.frac }
	n := highest - lowest + 1
	tables := append(tabulate(n, exponent), tableOf(n, exponent(0), func(k int) float64 { return math.Ldexp(1, -exponent(k)) }))
	return p.inBlocks(x, func(x Fixed) Fixed {
		entries := p.lookUp(p.leadingOne(x, lowest, highest), tables...)
		return finish(p.reshare(p.Multiply(x, entries[len(entries)-1]), 4, precision.working()), entries)
	})
}

// spanning is the bits after the point for positive results that keep their relative precision.
func spanning(least, most float64, precision Precision) int {
	return fit(precision.working()-4-magnitude(least), most, 0)
}

// Inverse is 1/x, for an x of at least least, which is above zero.
func (p *Party) Inverse(x Fixed, least float64, precision Precision) Fixed {
	most := 1 / max(least, math.Ldexp(1, -x.frac))
	return p.normalised(x, least, precision, func(int, func(int) int) []Fixed { return nil }, func(mantissa Fixed, scale []Fixed) Fixed {
		return p.reshare(p.Multiply(p.evaluate(inverseCurve, mantissa, precision), scale[0]), most, spanning(1/x.bound, most, precision))
	})
}

// Sqrt takes an x of at least least, which may be zero.
func (p *Party) Sqrt(x Fixed, least float64, precision Precision) Fixed {
	if least == 0 { // it then comes out as a tiny positive number
		x = x.at(fit(finest, x.bound, x.reach))
		x.exact = false
	}
	most := math.Sqrt(x.bound)
	frac := spanning(math.Sqrt(max(least, math.Ldexp(1, -x.frac))), 2*most, precision)
	return p.normalised(x, least, precision, func(n int, exponent func(int) int) []Fixed {
		return []Fixed{tableOf(n, frac, func(k int) float64 { return math.Exp2(float64(exponent(k)) / 2) })}
	}, func(mantissa Fixed, entries []Fixed) Fixed {
		return p.reshare(p.Multiply(p.evaluate(rootCurve, mantissa, precision), entries[0]), most, frac)
	})
}

// Log takes an x of at least least, which is above zero. Its precision is absolute.
func (p *Party) Log(x Fixed, least float64, precision Precision) Fixed {
	return p.normalised(x, least, precision, func(n int, exponent func(int) int) []Fixed {
		return []Fixed{tableOf(n, precision.working(), func(k int) float64 { return float64(exponent(k)) * math.Ln2 })}
	}, func(mantissa Fixed, entries []Fixed) Fixed {
		return p.evaluate(logCurve, mantissa, precision).Add(entries[0])
	})
}

// Exp takes an x from low to high. The two may be up to 80 apart.
func (p *Party) Exp(x Fixed, low, high float64, precision Precision) Fixed {
	// Each component is split at the point, so the whole parts can add up to 2 less than the number's.
	first := int(math.Floor(low*math.Log2E)) - 3
	n, most, working := int(math.Ceil(high*math.Log2E))-first+2, math.Exp(high), uint(precision.working())
	frac := spanning(math.Exp(low)/8, 4*most, precision)
	powers := tableOf(n, frac, func(k int) float64 { return math.Ldexp(1, first+k) })
	return p.inBlocks(x, func(x Fixed) Fixed {
		x = x.at(fit(max(x.frac, int(working)), x.bound, x.reach)).Times(math.Log2E)
		x = x.Sub(p.Constant(x, float64(first))).at(int(working))
		fraction := x.each(func(words []word) []word {
			kept := make([]word, len(words))
			for i, w := range words {
				kept[i] = w.low(working)
			}
			return kept
		})
		fraction.bound, fraction.reach, fraction.exact = 3, 1, false
		var factors [2]Fixed
		p.Together(2, func(i int) {
			if i == 0 {
				factors[i] = p.evaluate(powerCurve, fraction, precision)
			} else {
				factors[i] = p.lookUp(p.markWhole(x, n), powers)[0]
			}
		})
		return p.reshare(p.Multiply(factors[0], factors[1]), most, frac)
	})
}

// markWhole marks the sum of the components' whole parts, which is under n.
// The dealer marks its own two, and the pair rotate that by theirs.
func (p *Party) markWhole(x Fixed, n int) []word {
	size := uint(max(8, 1<<bits.Len(uint(n-1))))
	whole := func(w word) uint { return uint(w.right(uint(x.frac)).lo) % size }
	marks := make([]word, x.Len())
	for i := 0; i < len(marks) && p.role == Dealer; i++ {
		marks[i] = word{1, 0}.left((whole(x.a[i]) + whole(x.b[i])) % size)
	}
	p.fold(marks, group{size: int(size / 8), xor: true})
	for i, mark := range marks {
		by := whole(x.a[i])
		marks[i] = mark.left(by).xor(mark.right(size - by).low(by)).low(uint(n))
	}
	return marks
}
