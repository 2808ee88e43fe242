// Package truth holds the truth-discovery methods, for one quantity. Each is in
// two halves: a [User] turns estimates and its own readings into a
// contribution, and a [Cloud] turns the sum of contributions into the next
// estimates.
//
// The package knows nothing of masks or networks. Inside it, numbers are on
// the unit scale: the quantity's range maps to [-½, ½].
package truth

import (
	"maps"
	"math"
	"slices"
)

// Setup is what both halves must agree on before a run.
type Setup struct {
	Method       string
	Labels       int     // how many there are; zero for numbers
	Low, High    float64 // the range of numbers
	RandomStart  bool    // crh on numbers only: start from a random truth, not the mean
	Exact        bool    // no dither
	Private      bool    // the sums are noisy: see private.go
	Objects      int
	MinObservers int
	References   []Reading // known answers, in the objects' order
}

// Reading is one value for one object: a number in the quantity's own unit, or
// the index of a label.
type Reading struct {
	Object int
	Value  float64
}

// Status says where a truth comes from.
type Status uint8

const (
	// Found is the crowd's answer.
	Found Status = iota
	// Withheld has too few observers, and no value.
	Withheld
	// Tied is a label that neither the votes nor the weights set apart from another.
	Tied
	// Reference is the task's own known answer.
	Reference
	// Own is a user's reading of a withheld object, in its own copy of the result.
	Own
)

// Truth is one line of a result.
type Truth struct {
	Value float64 // as in a Reading
	// Uncertainty is a standard error, or the chance that a label is wrong. It
	// is zero if it is not known.
	Uncertainty float64
	Observers   int
	Status      Status
}

// Shape describes a round's contribution: some scalars, then Words numbers
// about objects. No sum of honest users' changes exceeds the bounds, either way.
type Shape struct {
	ScalarBounds []float64
	Words        int
	Bound        float64
	// Step is the most that the objects' words may be rounded to. Zero asks for
	// all the precision there is.
	Step float64
}

// Len is the number of values in a contribution of this shape.
func (s Shape) Len() int { return len(s.ScalarBounds) + s.Words }

// rules are what sets one method apart from another for the same kind of value.
// Each side keeps one vector: the scalars, then the same number of words for
// each object. A round carries a stretch of that vector.
type rules interface {
	// scalarBounds limit the whole cohort's sum of each scalar, before dither.
	scalarBounds(*Estimates) []float64
	// heaviest limits what one reading puts in a word, before dither.
	heaviest(Setup, *Estimates) float64
	// stretch names the scalars [from, to) that a phase carries, and whether
	// the objects follow. It reports false for another method's phase.
	stretch(Phase) (s stretch, ok bool)
	// typicalWeight is an average user's weight. The opening uses it for all.
	typicalWeight(cohort int) float64
	// presume sets the scalars that both sides assume for n readings until a
	// user first sends them.
	presume(scalars []float64, n int)

	// contribute sets the stretch's scalars, and adds to its objects.
	contribute(u *User, e *Estimates, scalars, objects []float64, d *dither)
	// possibleScalars reports whether honest users could give these totals.
	possibleScalars(totals []float64, e *Estimates) bool
	begin(c *Cloud)
	advance(c *Cloud)
}

// A method is its rules, and what it shares with all methods for its kind of value.
type method interface {
	rules
	// observe puts a reading on the scale that the method works in.
	observe(s Setup, value float64) float64
	// weigh adds a reading with a weight to its object's words.
	weigh(words []float64, value, weight float64)
	// cover sets the objects' words to one user's share of the cover noise.
	cover(objects []float64, s Setup, e *Estimates, d *dither)
	// coverSigmas are the least and the most noise on any word, from all users.
	coverSigmas(Setup, *Estimates) (least, most float64)
	reliability(u *User, e *Estimates) float64

	// possibleObject checks one object's totals, given bounds on their weight.
	possibleObject(totals []float64, lightest, heaviest, slack float64) bool
	// open makes the first estimates.
	open(c *Cloud)
	// coarsen rounds fresh estimates to what users need, so that they pack small.
	coarsen(c *Cloud)
	// check reports whether the vectors are safe to work from.
	check(Setup, *Estimates) bool
	// truths returns one for each kept object, without its observers.
	truths(Setup, *Estimates) []Truth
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

var (
	numberMethods = map[string]method{"crh": numbers{crh{}}, "robust": numbers{robust{}}}
	labelMethods  = map[string]method{"crh": labels{vote{}}, "confusion": labels{confusion{}}}
)

// NumberMethods lists the names that [Setup.Method] accepts for numbers.
func NumberMethods() []string { return slices.Sorted(maps.Keys(numberMethods)) }

// LabelMethods lists the names that [Setup.Method] accepts for labels.
func LabelMethods() []string { return slices.Sorted(maps.Keys(labelMethods)) }

func (s Setup) method() method {
	if s.Labels > 0 {
		return labelMethods[s.Method]
	}
	return numberMethods[s.Method]
}

// ObjectWords is how many numbers a contribution holds for each object: a
// weight and a weighted reading, or a score for each label.
func (s Setup) ObjectWords() int { return max(s.Labels, numberWords) }

// MaxScalars is the most that any method's contribution has.
const MaxScalars = 8

func (s Setup) scalars() int { return len(s.method().scalarBounds(&Estimates{})) }

const (
	// openingBits is the opening's precision, as a share of its one weight. An
	// outlier's error must not drown the others' in rounding.
	openingBits = 23
	// stepsInCover keeps the rounding well under each user's own cover noise, so
	// that it neither takes that noise off nor adds to it.
	stepsInCover = 4
)

// Shape describes what users send in answer to e. It is empty once e is final.
func (s Setup) Shape(e *Estimates) (shape Shape) {
	m, dither := s.method(), 1+s.ditherLevel()
	if e.Phase == Opening {
		weight := m.typicalWeight(e.Cohort)
		shape = Shape{Words: s.Objects * s.ObjectWords(), Bound: float64(e.Cohort) * weight * dither}
		if !s.Exact {
			shape.Step = math.Ldexp(weight, -openingBits)
		}
		if !s.Exact && s.Labels > 0 {
			shape.Step = math.Ldexp(weight, -labelOpeningBits)
		}
		return shape
	}
	part, ok := m.stretch(e.Phase)
	if !ok {
		return shape
	}
	// A change is at most a new contribution and an old one.
	for _, bound := range m.scalarBounds(e)[part.from:part.to] {
		shape.ScalarBounds = append(shape.ScalarBounds, 2*dither*(bound+1))
	}
	if part.objects {
		shape.Words, shape.Bound = len(e.kept)*s.ObjectWords(), 2*dither*m.heaviest(s, e)*float64(e.mostObservers)
	}
	if part.objects && !s.Exact {
		least, most := m.coverSigmas(s, e)
		shape.Bound += 2 * e.loudestCover(most)
		shape.Step = least * e.coverWidth() / stepsInCover
	}
	return shape
}

// Keeps reports whether an object has enough observers to be unmasked.
func (s Setup) Keeps(observers int) bool { return observers >= s.MinObservers }

// Truths turns final estimates into a result with one line for each object.
func (s Setup) Truths(e *Estimates) []Truth {
	truths := make([]Truth, len(e.Observers))
	for j := range truths {
		truths[j].Status = Withheld
	}
	for i, t := range s.method().truths(s, e) {
		truths[e.kept[i]] = t
	}
	for _, r := range s.References {
		truths[r.Object] = Truth{Value: r.Value, Status: Reference}
	}
	for j, n := range e.Observers {
		truths[j].Observers = int(n)
	}
	return truths
}

func clamp(x, low, high float64) float64 { return min(max(x, low), high) }
func square(x float64) float64           { return x * x }
func within(x, low, high float64) bool   { return x >= low && x <= high }

// roundTo rounds values to the largest power of two that is at most step.
func roundTo(values []float64, step float64) {
	_, exponent := math.Frexp(step)
	scale := math.Ldexp(1, min(1-exponent, ValueBits))
	for i, v := range values {
		values[i] = math.RoundToEven(v*scale) / scale
	}
}
