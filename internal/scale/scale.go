// Package scale puts numbers on the scale that the methods work in, and takes them back.
package scale

import (
	"math"
)

// Range maps numbers to the unit scale, from −½ to ½.
type Range struct {
	Low, High   float64
	Logarithmic bool
	// Margin has the scale reach past each end, by so many times the range's width.
	Margin float64
}

// Reach is how far the range itself goes on the unit scale, either way.
func (r Range) Reach() float64 { return 0.5 / (1 + 2*r.Margin) }

// ToUnit takes a number that is beyond the scale to its edge.
func (r Range) ToUnit(value float64) float64 {
	share := (value - r.Low) / (r.High - r.Low)
	if r.Logarithmic {
		share = math.Log1p(max(share*r.span(), -1)) / math.Log1p(r.span())
	}
	return (min(max(share, -r.Margin), 1+r.Margin) - 0.5) / (1 + 2*r.Margin)
}

// FromUnit reverses [Range.ToUnit] for a number and its standard error.
func (r Range) FromUnit(value, deviation float64) (float64, float64) {
	share := value*(1+2*r.Margin) + 0.5
	deviation *= 1 + 2*r.Margin
	if r.Logarithmic {
		logs := math.Log1p(r.span())
		share, deviation = math.Expm1(share*logs)/r.span(), deviation*logs*math.Exp(share*logs)/r.span()
	}
	if r.Logarithmic && value <= r.Reach() { // rounding must not take it out of the range
		share = min(share, 1)
	}
	return r.Low + share*(r.High-r.Low), deviation * (r.High - r.Low)
}

// span is how many times the range's start fits in its width. A range from zero is logarithmic from a thousandth of its top.
func (r Range) span() float64 {
	if r.Low <= 0 {
		return 1000
	}
	return r.High/r.Low - 1
}
