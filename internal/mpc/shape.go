package mpc

import (
	"math"

	"github.com/soothsum/soothsum/internal/fixed"
	"github.com/soothsum/soothsum/internal/vec"
)

// shape is what is public of a vector.
type shape struct {
	index     vec.Index
	width     int
	low, high float64
	power     float64 // as in [vec.Vector]
}

const (
	// The bits after the point of figures that are near 1. Readings are many, and their errors average out.
	fineBits, roughBits = 30, 26
	// bitsPerPower allows for a range that is a million times too wide.
	bitsPerPower = 20
	// finestPower keeps all the bits that there is room for.
	finestPower = 2
)

func shapeOf(v *vec.Vector) shape { return shape{v.Index, v.Width, v.Low, v.High, v.Power} }

func bit(index vec.Index) shape { return whole(index, 1) }

// whole is that of whole numbers from zero up.
func whole(index vec.Index, most int) shape {
	return shape{index: index, width: 1, high: float64(most)}
}

func (s shape) over(index vec.Index) shape {
	s.index = index
	return s
}

func (s shape) within(low, high float64) shape {
	s.low, s.high = low, high
	return s
}

func largest(low, high float64) float64 { return max(math.Abs(low), math.Abs(high)) }
func (s shape) bound() float64          { return largest(s.low, s.high) }

// precision is that of functions.
func (s shape) precision() fixed.Precision {
	if s.index > vec.User {
		return fixed.Rough
	}
	return fixed.Fine
}

// frac is the bits after the point that the values need.
func (s shape) frac() int {
	frac := fineBits
	if isRows(s.index) {
		frac = roughBits
	}
	return min(frac+int(bitsPerPower*max(s.power, 0)), fixed.Finest)
}

// fracOf is the bits after the point whose last place is at most a step.
func fracOf(step float64) int {
	_, exponent := math.Frexp(step)
	return 1 - exponent
}
