// Package truth holds the truth-discovery methods, for one quantity.
// Each method is a program in the arithmetic of package vec, with its equations above each step. It never says where
// a round ends: that is wherever it first reads a total over users. docs/methods.md has the equations together.
// Inside the package, numbers are on the unit scale: the range maps to [-½, ½].
package truth

import (
	"maps"
	"slices"

	"github.com/soothsum/soothsum/internal/scale"
)

// Setup is what every party knows of one quantity before a run.
type Setup struct {
	Method    string
	Labels    int     // how many there are; zero for numbers
	Low, High float64 // the range of numbers
	// Margin is as in [scale.Range].
	Margin float64
	// Ordered says that labels are ratings, and Logarithmic that numbers' errors grow with their size.
	Ordered, Logarithmic bool
	// Start, if set, has crh on numbers start from its values, and not from the mean.
	Start *Start
	// Objects are numbered by time, and Sites of them share each bucket of it.
	Objects, Sites int
	MinObservers   int
	// References are known answers, in the objects' order. A method uses those for labels. Numbers are corrected after it.
	References []Value
	// Users is at least the number in the cohort, and Readings the most that one has, if that is limited.
	Users, Readings int
	// SecretSums says that nobody sees a total, so a method can ask for more of them.
	SecretSums bool
	// UsersOnly says that the back end is the users' side of a run, which has no findings.
	UsersOnly bool

	// Tolerance is how far, as a share, the back end may move each term of a sum over users.
	Tolerance float64
	// Errors has, for [Clipped], the standard error of the totals in each of its [Releases].
	Errors [Releases]float64
}

// Start gives object j the value First + j·Step on the unit scale, less the nearest whole number.
type Start struct{ First, Step float64 }

// Value is a reading or a reference: a number in the quantity's own unit, or the index of a label.
type Value struct {
	Object int
	Value  float64
}

// The methods' names.
const (
	Robust    = "robust"
	Confusion = "confusion"
	CRH       = "crh"
	// Clipped is for a differentially private run.
	Clipped = "clipped"
)

// methods has those for numbers, and those for labels.
var methods = map[bool]map[string]func(*crowd) method{
	false: {Robust: newRobust, CRH: newCRH, Clipped: newClippedNumbers},
	true:  {Confusion: newConfusion, CRH: newVote, Clipped: newClippedLabels},
}

// Methods lists the names that [Setup.Method] takes, for labels or for numbers.
func Methods(labels bool) []string { return slices.Sorted(maps.Keys(methods[labels])) }

// MostIterations is the limit of a method that iterates until it settles. It is 1 for the others.
func (s *Setup) MostIterations() int {
	switch {
	case s.Method != CRH:
		return 1
	case s.Labels > 0:
		return voteIterations
	case s.SecretSums:
		return crhIterationsOnShares
	default:
		return crhIterations
	}
}

// Scale puts a value on the scale that the methods work in.
func (s *Setup) Scale(value float64) float64 {
	if s.Labels > 0 {
		return value
	}
	return s.Range().ToUnit(value)
}

// Range is that of numbers.
func (s *Setup) Range() scale.Range {
	return scale.Range{Low: s.Low, High: s.High, Logarithmic: s.Logarithmic, Margin: s.Margin}
}

// bounds are those of scaled values.
func (s *Setup) bounds() (low, high float64) {
	if s.Labels > 0 {
		return 0, float64(s.Labels - 1)
	}
	return -0.5, 0.5
}

// Reference is an object's, scaled.
func (s *Setup) Reference(object int) (value float64, known bool) {
	i, known := slices.BinarySearchFunc(s.References, object, func(r Value, object int) int { return r.Object - object })
	if !known {
		return 0, false
	}
	return s.Scale(s.References[i].Value), true
}
