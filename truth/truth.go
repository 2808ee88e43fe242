// Package truth holds the truth-discovery methods. Each is in two halves: a
// [User] turns estimates and its own readings into a contribution, and a
// [Cloud] turns the sum of contributions into the next estimates.
//
// The package knows nothing of masks or networks. Inside it, values are on
// the unit scale: the task's range maps to [-½, ½].
package truth

import (
	"maps"
	"math"
	"slices"
)

// Floors on squared errors keep identical readings from dividing by zero.
const (
	// minDistance is the square of a millionth of the range. crh's distances
	// travel in fixed point, which has no room for less.
	minDistance = 1e-12
	// minSpread is how much further robust can go, since its errors travel as
	// logarithms and ratios. Otherwise one 999999 would blur a whole task.
	minSpread = 1e-16
)

// ObjectWords is how many numbers a contribution holds for each object: a
// weight, and that weight times the reading.
const ObjectWords = 2

// Setup is what both halves must agree on before a run.
type Setup struct {
	Method       string
	Low, High    float64 // the range of readings
	RandomStart  bool    // crh only: start from a random truth, not the mean
	Exact        bool    // no dither
	Objects      int
	MaxUsers     int
	MinObservers int
}

// Reading is one user's value for one object, in the task's own unit.
type Reading struct {
	Object int
	Value  float64
}

// Truth is one line of a result, in the task's own unit.
type Truth struct {
	Value       float64
	Uncertainty float64 // a standard error; zero if the run ended before it was known
	Observers   int
	Withheld    bool
}

// Shape describes a round's contribution: some scalars, then Words numbers
// about objects. No honest user exceeds the bounds, in either direction.
type Shape struct {
	ScalarBounds []float64
	Words        int
	Bound        float64
}

// Len is the number of values in a contribution of this shape.
func (s Shape) Len() int { return len(s.ScalarBounds) + s.Words }

// A method keeps one vector on each side: its scalars, then ObjectWords for
// each object. A round carries a stretch of that vector.
type method interface {
	// scalarBounds and objectBound limit the vector's entries, before dither.
	scalarBounds(Setup) []float64
	objectBound(Setup) float64
	// stretch names the scalars [from, to) that a phase carries, and whether
	// the objects follow. It reports false for another method's phase.
	stretch(Phase) (s stretch, ok bool)
	// typicalWeight is an average user's weight. The opening uses it for all.
	typicalWeight(cohort int) float64
	// presume sets the scalars that both sides assume for n readings until a
	// user first sends them.
	presume(scalars []float64, n int)

	contribute(u *User, e *Estimates, d *dither)
	// misfit is one user's squared error, and typicalError an average user's.
	misfit(u *User, e *Estimates) float64
	typicalError(e *Estimates) float64

	// possibleScalars reports whether honest users could give these totals.
	possibleScalars(totals []float64, e *Estimates) bool
	begin(c *Cloud)
	advance(c *Cloud)
	variance(e *Estimates, object int) float64
}

type stretch struct {
	from, to int
	objects  bool
}

// of cuts the stretch out of a method's whole vector.
func (s stretch) of(vector []float64) []float64 {
	if s.objects {
		return vector[s.from:]
	}
	return vector[s.from:s.to]
}

var methods = map[string]method{"crh": crh{}, "robust": robust{}}

// Methods lists the names that [Setup.Method] accepts.
func Methods() []string { return slices.Sorted(maps.Keys(methods)) }

func (s Setup) method() method { return methods[s.Method] }

// Widest is a shape that holds every number the method ever sends.
func (s Setup) Widest() Shape {
	m := s.method()
	bounds := m.scalarBounds(s)
	for i := range bounds {
		bounds[i] *= 1 + ditherWidth
	}
	return Shape{ScalarBounds: bounds, Words: s.Objects * (1 + ObjectWords), Bound: m.objectBound(s) * ditherHeadroom}
}

// Shape describes what users send in answer to e. The opening holds a 0/1
// mark for every object, followed by every object's values.
func (s Setup) Shape(e *Estimates) Shape {
	shape := s.Widest()
	if e.Phase == Opening {
		shape.ScalarBounds = nil
		return shape
	}
	part, _ := s.method().stretch(e.Phase)
	shape.ScalarBounds = shape.ScalarBounds[part.from:part.to]
	shape.Words = 0
	if part.objects {
		shape.Words = len(e.Values) * ObjectWords
	}
	return shape
}

// Kept marks the objects that have enough observers to be unmasked.
func (s Setup) Kept(observers []int) []bool {
	kept := make([]bool, len(observers))
	for j, n := range observers {
		kept[j] = n >= s.MinObservers
	}
	return kept
}

// Truths turns final estimates into a result with one line for each object.
func (s Setup) Truths(e *Estimates) []Truth {
	truths := make([]Truth, len(e.Observers))
	m, next := s.method(), 0
	for j, kept := range s.Kept(e.Observers) {
		truths[j] = Truth{Observers: e.Observers[j], Withheld: !kept}
		if kept {
			truths[j].Value = s.fromUnit(e.Values[next])
			truths[j].Uncertainty = math.Sqrt(m.variance(e, next)) * (s.High - s.Low)
			next++
		}
	}
	return truths
}

func (s Setup) toUnit(x float64) float64   { return (x-s.Low)/(s.High-s.Low) - 0.5 }
func (s Setup) fromUnit(z float64) float64 { return s.Low + (z+0.5)*(s.High-s.Low) }

func clamp(x, low, high float64) float64 { return min(max(x, low), high) }
func square(x float64) float64           { return x * x }
