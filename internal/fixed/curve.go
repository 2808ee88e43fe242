package fixed

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/soothsum/soothsum/internal/share"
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

// newCurve has so many coefficients for each precision, which must be a multiple of four.
func newCurve(from, to float64, f func(float64) float64, sizes ...int) *curve {
	c := &curve{centre: (from + to) / 2, radius: (to - from) / 2, most: max(math.Abs(f(from)), math.Abs(f(to)))}
	for precision, n := range sizes {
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
	inverseCurve     = newCurve(1, 4, func(x float64) float64 { return 1 / x }, 8, 12)
	logCurve         = newCurve(1, 4, math.Log, 8, 12)
	rootCurve        = newCurve(0.5, 4, math.Sqrt, 8, 12)
	inverseRootCurve = newCurve(0.5, 4, func(x float64) float64 { return 1 / math.Sqrt(x) }, 12, 16)
	powerCurve       = newCurve(-1.5, 1.5, math.Exp2, 8, 8)
)

// at sums cubics times powers of t⁴, so that only a few powers cost a message.
func (c *curve) at(x Vector, precision Precision) Vector {
	frac, coefficients := precision.working(), c.coefficients[precision]()
	t := x.Plus(frac, -c.centre).Times(frac, 1/c.radius).Within(1).at(frac)
	powers := [...]Vector{t, t.Mul(t, frac, 1), {}, {}}
	x.party().Each(2, func(i int) { powers[2+i] = powers[i].Mul(powers[1], frac, 1) })

	var terms []Factors
	power := powers[3]
	for first := 4; first < len(coefficients); first += 4 {
		if first > 4 {
			power = power.Mul(powers[3], frac, 1)
		}
		terms = append(terms, Factors{power, cubic(coefficients[first:], powers[:3]).at(frac)})
	}
	higher := Multiply(share.Entrywise(x.Len()), frac, 2*c.most, terms...)
	return cubic(coefficients, powers[:3]).at(frac).Add(higher).Within(c.most)
}

func cubic(coefficients []float64, powers []Vector) Vector {
	const coefficientFrac = 24
	whole := func(i int) float64 { return math.Round(math.Ldexp(coefficients[i], coefficientFrac)) }
	frac := powers[0].frac
	sum := powers[0].whole.Times(whole(1)).AddMultiple(whole(2), powers[1].whole).AddMultiple(whole(3), powers[2].whole)
	var bound float64
	for _, coefficient := range coefficients[:4] {
		bound += math.Abs(coefficient)
	}
	return New(sum.Plus(math.Ldexp(whole(0), frac)), frac+coefficientFrac, bound)
}
