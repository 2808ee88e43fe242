package fixed

import (
	"math"

	"github.com/soothsum/soothsum/internal/share"
)

// The inverse, the root and the logarithm take the least that x would be in exact arithmetic. Rounding can take it
// lower, even below zero, and a polynomial would then break every bound. So they raise x themselves, unless its floor
// is certain.

// normalised is x = mantissa · 2^(top − k), for a secret k from 0 to most and a mantissa from 1 to 4.
type normalised struct {
	x         Vector
	top, most int
	least     float64
	// k has its bits, from the lowest.
	k []share.Bits
	// raised gives x, once that is at least its least.
	raised func() Vector
}

// normalise makes top even if it is asked to.
func normalise(x Vector, least float64, evenTop bool) normalised {
	mayBeUnder := x.floor <= 0.75*least
	if mayBeUnder {
		least = max(least, math.Ldexp(1, -x.frac))
	} else {
		least = x.floor
	}
	lowest := max(magnitude(math.Ldexp(least, x.frac))-1, 0)
	bits := max(x.bits(), lowest+1)
	if evenTop {
		bits += (bits - 1 - x.frac) & 1
	}
	n := normalised{x: x, top: bits - 1 - x.frac, most: bits - lowest, least: least, raised: func() Vector { return x }}
	if !mayBeUnder {
		n.k = x.whole.LeadingZeros(lowest, bits)
		return n
	}

	var isUnder share.Bits
	excess := x.whole.Plus(-math.Round(math.Ldexp(float64(float32(least)), x.frac)))
	x.party().Together(
		func() { n.k = x.whole.LeadingZeros(lowest, bits) },
		func() { isUnder = excess.Negative(bits) },
	)
	raising := x.party().Go(func() { x.whole = x.whole.Sub(share.Chosen(share.Choice{Bits: isUnder, Numbers: excess})) })
	n.raised = func() Vector {
		x.party().Wait(raising)
		return x
	}
	n.k = share.Choose(isUnder, n.most, n.k)
	return n
}

// power is 2^(k − top), by which x becomes its mantissa.
func (n normalised) power(k share.Numbers) Vector {
	return New(k.PowerOfTwo(), n.top, math.Ldexp(1, n.most-n.top))
}

func (n normalised) mantissa(power Vector, precision Precision) Vector {
	// It is multiplied out whole, since it is at most two bits wider than x.
	return New(n.raised().whole.Mul(power.whole), n.x.frac+power.frac, 4).at(precision.working())
}

// Spanning is the bits after the point with which a positive number keeps its relative precision, down to its least.
func Spanning(least float64, precision Precision) int {
	return precision.working() - 4 - magnitude(least)
}

// InverseFactors are a power of two and a number from ¼ to 1, whose product is 1/x. That may be too wide for one vector.
func (x Vector) InverseFactors(least float64, precision Precision) (power, rest Vector) {
	powers := x.party().InBlocksOfTwo(x.Len(), func(from, to int) [2]share.Numbers {
		n := normalise(x.slice(from, to), least, false)
		scale := n.power(share.Number(n.k))
		inverse := inverseCurve.at(n.mantissa(scale, precision), precision)
		power, rest = scale, inverse
		return [2]share.Numbers{scale.whole, inverse.whole}
	})
	power.whole, rest.whole = powers[0], powers[1]
	return power, rest
}

// rootFactors gives a root of the mantissa and, in the same trips, its scale from half of k. With only the even part
// of k, the mantissa is from ½ to 4.
func (n normalised) rootFactors(c *curve, precision Precision, scaleOf func(half share.Numbers) Vector) (root, scale Vector) {
	half := share.Number(n.k[1:])
	n.x.party().Together(
		func() { root = c.at(n.mantissa(n.power(half.Times(2)), precision), precision) },
		func() { scale = scaleOf(half) },
	)
	return root, scale
}

// Sqrt takes a least that may be zero.
func (x Vector) Sqrt(least float64, precision Precision) Vector {
	if least == 0 { // its root then comes out as a tiny positive number
		x = x.at(max(x.frac, min(Finest, MostFrac(x.bound))))
	}
	most := math.Sqrt(x.bound)
	return x.inBlocks(func(from, to int) Vector {
		n := normalise(x.slice(from, to), least, true)
		root, scale := n.rootFactors(rootCurve, precision, func(half share.Numbers) Vector {
			mostHalf := n.most / 2
			return New(half.Times(-1).Plus(float64(mostHalf)).PowerOfTwo(), mostHalf-n.top/2, math.Ldexp(1, n.top/2))
		})
		root = root.Mul(scale, Spanning(math.Sqrt(n.least), precision), most)
		root.floor = 0.99 * math.Sqrt(n.least)
		return root
	})
}

// InverseSqrt takes a least above zero. It keeps so many bits after the point, which there must be room for.
func (x Vector) InverseSqrt(least float64, frac int, precision Precision) Vector {
	return x.inBlocks(func(from, to int) Vector {
		n := normalise(x.slice(from, to), least, true)
		root, scale := n.rootFactors(inverseRootCurve, precision, func(half share.Numbers) Vector {
			return New(half.PowerOfTwo(), n.top/2, math.Ldexp(1, n.most/2-n.top/2))
		})
		return root.Mul(scale, frac, 1/math.Sqrt(n.least))
	})
}

// Log takes a least above zero. Its precision is absolute.
func (x Vector) Log(least float64, precision Precision) Vector {
	frac := precision.working()
	return x.inBlocks(func(from, to int) Vector {
		n := normalise(x.slice(from, to), least, false)
		k := share.Number(n.k)
		exponent := New(k.Times(-1).Plus(float64(n.top)), 0, math.Abs(float64(n.top))+float64(n.most))
		return logCurve.at(n.mantissa(n.power(k), precision), precision).Add(exponent.Times(frac, math.Ln2))
	})
}

// Exp takes an x from low to high, which may be up to 41 apart.
func (x Vector) Exp(low, high float64, precision Precision) Vector {
	// Rounding moves the exponent by up to 1.5, and the power of two must stay whole.
	first, last := math.Floor(low*math.Log2E)-2, math.Ceil(high*math.Log2E)+2
	frac := precision.working()
	return x.inBlocks(func(from, to int) Vector {
		exponent := x.slice(from, to).Times(frac, math.Log2E).at(frac)
		whole, fraction := exponent.cut(0)
		var power, rest Vector
		x.party().Together(
			func() { power = New(whole.whole.Plus(-first).PowerOfTwo(), -int(first), math.Exp2(last)) },
			func() { rest = powerCurve.at(fraction, precision) },
		)
		return power.Mul(rest, Spanning(math.Exp(low), precision), math.Exp(high))
	})
}
