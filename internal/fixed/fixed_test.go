package fixed_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/soothsum/soothsum/internal/fixed"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/share/sharetest"
)

// plain is a vector in the clear. Its values are multiples of 2^−frac.
type plain struct {
	values []float64
	frac   int
	bound  float64
}

func newPlain(frac int, bound float64, values ...float64) plain {
	for i, v := range values {
		values[i] = math.Ldexp(math.Round(math.Ldexp(v, frac)), -frac)
	}
	return plain{values, frac, bound}
}

// spanning has values of every size up to the bound, and of both signs.
func spanning(random *rand.Rand, frac int, bound float64) plain {
	values := []float64{0, bound, -bound}
	for range 100 {
		values = append(values, (2*random.Float64()-1)*math.Ldexp(bound, -random.IntN(2)*random.IntN(64)))
	}
	random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	return newPlain(frac, bound, values...)
}

func (x plain) on(p *share.Party) fixed.Vector {
	var whole []float64
	for _, v := range x.values {
		whole = append(whole, math.Ldexp(v, x.frac))
	}
	return fixed.New(sharetest.Secret(p, whole...), x.frac, x.bound)
}

// run also checks that the lifts are not too wide.
func run(t *testing.T, program func(*share.Party) fixed.Vector) (values []float64, lastPlace float64) {
	t.Helper()
	var frac int
	share.DryRun(func(p *share.Party) share.Numbers {
		frac = program(p).Frac()
		return p.Zeros(0)
	})
	values, cost := sharetest.Honestly(t, func(p *share.Party) share.Numbers { return program(p).Scaled(frac) })
	if lifts := cost.Risk / 0x1p-57 / float64(len(values)); lifts > 16 {
		t.Errorf("each number has the risk of %g lifts of 68 bits", lifts)
	}
	for i := range values {
		values[i] = math.Ldexp(values[i], -frac)
	}
	return values, math.Ldexp(1, -frac)
}

// offBy allows for the float that the result is read as.
func offBy(got, x, y float64) float64 {
	exact := new(big.Float).SetPrec(200).Mul(big.NewFloat(x), big.NewFloat(y))
	off, _ := exact.Sub(exact, big.NewFloat(got)).Float64()
	return math.Abs(off) - 0x1p-51*math.Abs(got)
}

func TestProductsOfAnyWidthsAreRightToAFewLastPlaces(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	vector := func() plain {
		bound := math.Ldexp(1, random.IntN(30)-5)
		return spanning(random, min(fixed.MostFrac(bound), 64)-random.IntN(2)*random.IntN(30), bound)
	}
	for range 150 {
		x, y, frac, k := vector(), vector(), 20+random.IntN(45), float64(float32(random.NormFloat64()))
		products, lastPlace := run(t, func(p *share.Party) fixed.Vector { return x.on(p).Mul(y.on(p), frac, math.Inf(1)) })
		multiples, ownPlace := run(t, func(p *share.Party) fixed.Vector { return x.on(p).Times(frac, k) })
		if due := min(frac, x.frac+y.frac, fixed.MostFrac(x.bound*y.bound)); lastPlace > math.Ldexp(1, -due) {
			t.Fatalf("the last place is %g, and %d bits are due", lastPlace, due)
		}
		for i := range products {
			if offBy(products[i], x.values[i], y.values[i]) > 12*lastPlace || offBy(multiples[i], x.values[i], k) > 4*ownPlace {
				t.Fatalf("%g times %g is %g, and times %g is %g", x.values[i], y.values[i], products[i], k, multiples[i])
			}
		}
	}
}

func TestAClampedProductKeepsTheBitsThatItsBoundHasNoRoomFor(t *testing.T) {
	x, y := newPlain(30, 0x1p30, 0x1p30, 3, 0.25, 0), newPlain(64, 1, 0.5, 0x1p-58, 0x1p-50, 1)
	got, _ := run(t, func(p *share.Party) fixed.Vector {
		return fixed.ClampProduct(x.on(p), y.on(p), 64, fixed.Limits{High: new(fixed.Public(p, 4, 0, 1)), Bound: 1})
	})
	for i, want := range []float64{1, 3 * 0x1p-58, 0x1p-52, 0} {
		if math.Abs(got[i]-want) > 0x1p-60 {
			t.Errorf("got %g, and want %g", got[i], want)
		}
	}
}

func TestClampingAndRoundingAreExact(t *testing.T) {
	x := spanning(rand.New(rand.NewPCG(2, 1)), 40, 64)
	x.values = append(x.values, 0.5, -0.5, 2.5, 0.5-0x1p-40, -3, 7)
	clamped, _ := run(t, func(p *share.Party) fixed.Vector {
		low, high := fixed.Public(p, len(x.values), 0, -3), fixed.Public(p, len(x.values), 0, 7)
		return x.on(p).Clamp(fixed.Limits{Low: &low, High: &high, Bound: 7})
	})
	nearest, _ := run(t, func(p *share.Party) fixed.Vector { return x.on(p).Nearest() })
	for i, v := range x.values {
		if clamped[i] != min(max(v, -3), 7) || nearest[i] != math.Floor(v+0.5) {
			t.Errorf("%g is clamped to %g, and rounded to %g", v, clamped[i], nearest[i])
		}
	}
}

// Rounding can take an operand under its least, or below zero. The functions must then keep to their bounds all the same.
func TestFunctionsAreAccurateAndTakeAnyOperand(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 1))
	for precision, tolerance := range map[fixed.Precision]float64{fixed.Rough: 0x1p-10, fixed.Fine: 0x1p-16} {
		for _, c := range []struct {
			frac         int
			least, bound float64
		}{{64, 0x1p-58, 1}, {56, 0x1p-55, 508}, {0, 1, 1000}, {30, 0.001, 3}, {15, 0.3, 1e9}, {31, 1.5, 2}} {
			x := spanning(random, c.frac, c.bound)
			inverses, _ := run(t, func(p *share.Party) fixed.Vector {
				// The inverse times x itself has room, whatever the range.
				power, rest := x.on(p).InverseFactors(c.least, precision)
				raised := x.on(p).Clamp(fixed.Limits{Low: new(fixed.Public(p, len(x.values), c.frac, c.least)), Bound: c.bound})
				return raised.Mul(power, 30, 4).Mul(rest, 30, 1)
			})
			roots, _ := run(t, func(p *share.Party) fixed.Vector { return x.on(p).Sqrt(c.least, precision) })
			logs, _ := run(t, func(p *share.Party) fixed.Vector { return x.on(p).Log(c.least, precision) })
			inverseRoots, _ := run(t, func(p *share.Party) fixed.Vector {
				return x.on(p).InverseSqrt(c.least, fixed.Spanning(1/math.Sqrt(c.bound), precision), precision)
			})
			for i, v := range x.values {
				v = max(v, newPlain(c.frac, 0, c.least).values[0])
				if math.Abs(inverseRoots[i]*math.Sqrt(v)-1) > tolerance {
					t.Fatalf("%+v: %g has the inverse root %g", c, v, inverseRoots[i])
				}
				if max(math.Abs(inverses[i]-1), math.Abs(roots[i]/math.Sqrt(v)-1), math.Abs(logs[i]-math.Log(v))) > tolerance {
					t.Fatalf("%+v: %g has an inverse of %g times the true one, the root %g and the logarithm %g", c, v, inverses[i], roots[i], logs[i])
				}
			}
		}
		for _, reach := range []float64{0.1, 8, 15} {
			x := spanning(random, 30, reach)
			powers, _ := run(t, func(p *share.Party) fixed.Vector { return x.on(p).Exp(-reach, reach, precision) })
			for i, v := range x.values {
				if math.Abs(powers[i]/math.Exp(v)-1) > tolerance {
					t.Fatalf("e to the %g is %g", v, powers[i])
				}
			}
		}
	}
}
