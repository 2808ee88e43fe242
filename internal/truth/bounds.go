package truth

import "github.com/soothsum/soothsum/internal/vec"

// This file has what fixed-point words add to the methods for numbers: bounds, rounding, and care with quotients.
// None of it is part of a formula. On any crowd that a method suits, it moves no estimate by more than a small part
// of its standard error.

// leastVariance keeps identical readings from dividing by zero. It is the square of about two billionths of the
// range, so a range that is a million times too wide costs nothing. Shares could not tell a smaller one from zero.
const leastVariance = 0x1p-58

// Where robust's figures saturate. The residuals and the terms are in standard deviations.
const (
	// A reading this far out has no weight under any variance that a user can reach.
	mostResidual = 256
	mostTerm     = 256
	// mostLeverage is that of an object which is far from all the others.
	mostLeverage = 16
	mostGain     = 64
	// A user's variance is within these multiples of the objects' scale.
	leastUserVariance, mostUserVariance = 0x1p-12, 0x1p12
	// mostPrecision is reached only by a user with a gain near zero, whose weight is small anyway.
	mostPrecision = 32
	// mostWeight is above any precision times a gain, and times that gain's square.
	mostWeight = 16
	// mostExcess limits the last variance of a user against its new one.
	mostExcess = 256
)

// The precision of sums over users. A word has just the bits that its sum needs.
const (
	// openingStep is enough for a first look at the result, and for crh to start from.
	openingStep = 0x1p-20
	// meanStep lets the first mean resolve readings whose range is a million times too wide.
	meanStep = 0x1p-28
	// shedStep, and squaresStep for sums of squares, let one pass narrow an object's spread a hundredfold.
	shedStep, squaresStep = 0x1p-22, 0x1p-26
	// sweepStep is for sums of weights, and of residuals in standard deviations, that are typically over 1.
	sweepStep = 0x1p-7
	// blurShare of a window's square is above what rounding adds to the variance of identical readings.
	blurShare = 0x1p-26
	// leastObjectWeight is above the rounding of a sum in steps of shedStep.
	leastObjectWeight = 0x1p-20
)

// roundWithin rounds what users will be told, to a small part of a standard deviation.
func roundWithin(v, deviation *vec.Vector) *vec.Vector { return v.Round(deviation.Times(0x1p-8)) }

// roundPositive keeps three digits of what users will be told.
func roundPositive(v *vec.Vector) *vec.Vector { return roundWithin(v, v) }

// roundToStep is for figures that are of the order of 1.
func (c *crowd) roundToStep(v *vec.Vector) *vec.Vector { return v.Round(c.constant(0x1p-10)) }

func saturate(v *vec.Vector, most float64) *vec.Vector { return v.Clamp(-most, most) }

// exactRatio is [vec.Vector.Ratio] with twice the good bits. A back end's quotient may have only 17, and a mean of
// readings needs more if the range is far too wide. It can pass most by a thousandth.
func exactRatio(total, weight *vec.Vector, most float64) *vec.Vector {
	first := total.Ratio(weight, most)
	rest := total.Sub(first.Mul(weight)).Ratio(weight, most*0x1p-10)
	return first.Add(rest)
}

func onUnitScale(v *vec.Vector) *vec.Vector { return saturate(v, 0.5) }

func asVariance(v *vec.Vector) *vec.Vector { return v.Clamp(leastVariance, 1) }
