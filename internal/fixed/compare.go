package fixed

import (
	"math"
	"slices"

	"github.com/soothsum/soothsum/internal/share"
)

func (x Vector) negative() share.Bits { return x.whole.Negative(x.bits()) }

// Negative is 1 where x < 0, and otherwise 0.
func (x Vector) Negative() Vector {
	return x.inBlocks(func(from, to int) Vector { return Bits(x.slice(from, to).negative().Number()) })
}

// Less is 1 where x < y, and otherwise 0. The two must be at most so far apart.
func (x Vector) Less(y Vector, apart float64) Vector {
	frac := min(max(x.frac, y.frac), MostFrac(max(x.bound, y.bound)))
	return New(x.Scaled(frac).Sub(y.Scaled(frac)), frac, apart).Negative()
}

// Limits are what numbers are raised to, and lowered to. Either can be nil, or one number for all.
// Bound is that of the result.
type Limits struct {
	Low, High *Vector
	Bound     float64
}

// Clamp gives each number as exactly one of itself and its limits.
func (x Vector) Clamp(to Limits) Vector { return clamp(x, x, false, to) }

// ClampRoughly compares with only so many bits after the point. A number that near to a limit may become it, or pass it.
func (x Vector) ClampRoughly(to Limits, frac int) Vector { return clamp(x.Rounded(frac), x, true, to) }

// ClampProduct is x·y, clamped. It keeps frac bits after the point, even if the product's own bound has no room for them.
func ClampProduct(x, y Vector, frac int, to Limits) Vector {
	var rough, fine Vector
	x.party().Together(
		func() { rough = x.Mul(y, frac, math.Inf(1)) },
		func() {
			fine = multiply(share.Entrywise(x.Len()), min(frac, MostFrac(to.Bound)), x.bound*y.bound, Factors{x, y})
		},
	)
	return clamp(rough, fine, true, to)
}

// clamp compares rough with the limits, and chooses among those and fine. That is rough, or the same with more bits.
func clamp(rough, fine Vector, differ bool, to Limits) Vector {
	limits := slices.DeleteFunc([]*Vector{to.Low, to.High}, func(limit *Vector) bool { return limit == nil })
	frac, largest := fine.frac, rough.bound
	for _, limit := range limits {
		frac, largest = max(frac, limit.frac), max(largest, limit.bound)
	}
	frac = min(frac, MostFrac(to.Bound))
	compared := min(frac, MostFrac(largest))
	if differ {
		compared = min(compared, rough.frac)
	}
	differ = differ || compared < frac

	clamped := fine.inBlocks(func(start, end int) Vector {
		own, moves := fine.slice(start, end).at(frac), make([]share.Choice, len(limits))
		own.party().Each(len(limits), func(i int) {
			limit := limits[i].forStretch(start, end)
			move := limit.Scaled(frac).Sub(own.whole)
			gap := move
			if differ {
				gap = limit.Scaled(compared).Sub(rough.slice(start, end).Scaled(compared))
			}
			isPast := New(gap, compared, rough.bound+limit.bound).negative()
			if limits[i] == to.Low {
				isPast = isPast.Not()
			}
			moves[i] = share.Choice{Bits: isPast, Numbers: move}
		})
		return Vector{own.whole.Add(share.Chosen(moves...)), frac, to.Bound, own.floor}
	})
	if to.Low != nil {
		floor := to.Low.floorAt(frac)
		if differ { // a number just under the limit may have passed
			floor -= math.Ldexp(slack, -compared)
		}
		clamped.floor = max(clamped.floor, floor)
	}
	if to.High != nil {
		clamped.floor = min(clamped.floor, to.High.floorAt(frac))
	}
	return clamped
}

// forStretch is a slice, or copies of a single number.
func (x Vector) forStretch(from, to int) Vector {
	if x.Len() == 1 {
		return x.Repeat(share.Even(1, to-from), 1)
	}
	return x.slice(from, to)
}

// Nearest rounds to a whole number with no error, and a half upward.
func (x Vector) Nearest() Vector {
	if x.frac <= 0 {
		return x.at(0)
	}
	return x.inBlocks(func(from, to int) Vector {
		rough, rest := x.slice(from, to).cut(0)
		// The rest is from −1.5 to under 1.5, and each threshold that it is under takes one off.
		isUnder := make([]share.Bits, 2)
		x.party().Each(len(isUnder), func(i int) { isUnder[i] = rest.Plus(1, float64(i)-0.5).negative() })
		return New(rough.whole.Plus(1).Sub(share.Weigh(isUnder, 1, 1)), 0, x.bound+1)
	})
}
