// Package scale puts numbers on the scale that the methods work in, and takes them back.
package scale

import (
	"math"
)

// Range maps numbers to the unit scale, from −½ to ½.
type Range struct {
	Low, High   float64
	Logarithmic bool
}

// ToUnit takes a number outside the range to its edge.
func (r Range) ToUnit(value float64) float64 {
	share := max(value-r.Low, 0) / (r.High - r.Low)
	if r.Logarithmic {
		share = math.Log1p(share*r.span()) / math.Log1p(r.span())
	}
	return min(share, 1) - 0.5
}

// FromUnit reverses [Range.ToUnit] for a number and its standard error.
func (r Range) FromUnit(value, deviation float64) (float64, float64) {
	share := value + 0.5
	if r.Logarithmic {
		logs := math.Log1p(r.span())
		share, deviation = min(math.Expm1(share*logs)/r.span(), 1), deviation*logs*math.Exp(share*logs)/r.span()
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
