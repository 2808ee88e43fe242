package mpc

import (
	"math"
	"slices"

	"github.com/soothsum/soothsum/internal/fixed"
	"github.com/soothsum/soothsum/internal/vec"
)

// divide saturates first, beside the work on the inverse. Afterwards the quotient could be too large to hold.
func (b *backend) divide(s shape, x, y *node) *node {
	if b.canSaturateLast(s, x, y) {
		return b.divideAndSaturate(s, x, y)
	}
	least := y.low
	limit := func(quotient float64, isPassed bool) *node {
		if !isPassed {
			return nil
		}
		exact := y.within(min(quotient*y.low, quotient*y.high), max(quotient*y.low, quotient*y.high))
		exact.power = finestPower
		return b.widen(b.apply(vec.Multiply, exact, y, b.constant(s.index, quotient)), s.width)
	}
	floor := limit(s.low, s.low > min(x.low/y.low, x.low/y.high))
	ceiling := limit(s.high, s.high < max(x.high/y.low, x.high/y.high))
	x = b.widen(x, s.width)
	if floor != nil || ceiling != nil {
		// Over a smaller divisor, its own rounding or that of the limits would take the quotient past its bounds.
		least = max(least, roundingOf(y.high), roundingOf(max(x.bound(), s.bound()*y.high))/s.bound())

		zeroIfDead := x.zeroIfDead && s.low <= 0 && s.high >= 0
		x = b.clamp(x.within(min(x.low, 0), max(x.high, 0)), x, floor, ceiling)
		x.zeroIfDead = zeroIfDead
	}

	factors := b.inverse(y, least)
	if len(factors) == 2 { // the second is from ¼ to 1
		x = b.multiply(s.within(min(4*s.low, s.low), max(4*s.high, s.high)), x, b.widen(factors[0], s.width))
	}
	return b.multiply(s, x, b.widen(factors[len(factors)-1], s.width))
}

// The factors of a quotient that is saturated last keep so many bits, below the least divisor and after the point.
// Their product then takes only two messages. It is compared with its limits to about as many bits as it has right.
const dividendBits, inverseBits, limitBits = 7, 19, 14

// canSaturateLast picks out residuals in their objects' standard deviations: readings over a figure that is spread from
// the objects, and is small. Any quotient must fit a vector, and so must the inverse.
func (b *backend) canSaturateLast(s shape, x, y *node) bool {
	const largestDivisor = 64 // its inverse keeps 13 bits
	isSpread := isRows(s.index) && y.coarse != nil && y.coarse.index == vec.Object && s.width == 1
	saturates := s.low > x.low/y.low && s.high < x.high/y.low && s.bound() >= 1
	return isSpread && saturates && y.high <= largestDivisor && fixed.MostFrac(x.bound()/y.low) >= s.frac() && len(b.inverse(y, y.low)) == 1
}

// divideAndSaturate spreads only the inverse to the readings, and not the divisor too.
func (b *backend) divideAndSaturate(s shape, x, y *node) *node {
	wide := s.within(x.low/y.low, x.high/y.low)
	inverse := b.inverse(y, y.low)[0]
	saturated := b.computed(s, func() fixed.Vector {
		quotient := x.get().Rounded(fracOf(y.low)+dividendBits).Mul(inverse.get().Rounded(inverseBits), s.frac(), wide.bound())
		low, high := b.constant(s.index, s.low).asLimit(s), b.constant(s.index, s.high).asLimit(s)
		return quotient.ClampRoughly(fixed.Limits{Low: low, High: high, Bound: s.bound()}, limitBits)
	}, x, inverse)
	saturated.zeroIfDead = x.zeroIfDead && s.low <= 0 && s.high >= 0
	return saturated
}

// roundingOf is well above the error of a vector that has all the bits that its bound leaves room for.
func roundingOf(bound float64) float64 {
	return math.Ldexp(16, -min(fixed.MostFrac(bound), fixed.Finest))
}

// inverse gives 1/y, for a y that is taken to be at least so large. That is one factor, or two if one would be too wide.
func (b *backend) inverse(y *node, least float64) (factors []*node) {
	switch {
	case y.constant != nil:
		inverses := slices.Clone(y.constant)
		for i := range inverses {
			inverses[i] = 1 / inverses[i]
		}
		return []*node{b.constant(y.index, inverses...)}
	case least > y.low:
		return b.newInverse(y, least)
	case y.inverse == nil:
		y.inverse = b.newInverse(y, least)
	}
	return y.inverse
}

func (b *backend) newInverse(y *node, least float64) (factors []*node) {
	if y.coarse != nil {
		for _, factor := range b.inverse(y.coarse.tighten(y.shape), least) {
			spread := b.spread(factor, y.index)
			spread.spreadIt = factor.index == vec.Object
			factors = append(factors, spread)
		}
		return factors
	}
	var rest fixed.Vector
	s := y.within(1/y.high, 1/least)
	frac := fixed.Spanning(s.low, s.precision())
	fits := frac <= fixed.MostFrac(s.high)
	if square := y.square; square != nil && fits { // the inverse then need not wait for the root
		return []*node{b.computed(s, func() fixed.Vector { return square.get().InverseSqrt(least*least, frac, s.precision()) }, square)}
	}
	divisor, values := y, y.get
	if y.isRaisedTo(least) { // the inverse does that for itself, and so need not wait
		divisor = y.operands[0]
		values = func() fixed.Vector { return divisor.get().Holding(least) }
	}
	power := b.computed(s.within(0, 4/least), func() (power fixed.Vector) {
		power, rest = values().InverseFactors(least, s.precision())
		return power
	}, divisor)
	if !fits {
		return []*node{power, b.computed(s.within(0, 1), func() fixed.Vector { return rest }, power)}
	}
	return []*node{b.computed(s, func() fixed.Vector { return power.get().Mul(rest, frac, s.high) }, power)}
}

// isRaisedTo reports whether a node is just its first operand, raised to a number. One that has been worked out has forgotten.
func (n *node) isRaisedTo(least float64) bool {
	return n.floor != nil && n.floor.constant != nil && n.floor.low == least && n.floor.high == least
}
