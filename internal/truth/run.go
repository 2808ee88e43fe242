package truth

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/soothsum/soothsum/internal/vec"
)

// Phase says what a round asks of users, or how a run ended.
type Phase string

const (
	// Opening asks which objects each user saw, and for first values.
	Opening Phase = "opening"
	// Spread asks how far users typically are from the estimates.
	Spread Phase = "spread"
	// Distance asks crh's users for their mean distance.
	Distance Phase = "distance"
	// Weights asks for weighted readings.
	Weights Phase = "weights"
	// Review asks how the finished estimates compare with the readings and the references.
	Review Phase = "review"
	// Converged ends a run whose estimates have settled.
	Converged Phase = "converged"
	// Unconverged ends one that ran out of rounds.
	Unconverged Phase = "unconverged"
)

// Final reports whether the run is over.
func (p Phase) Final() bool { return p == Converged || p == Unconverged }

func endingIf(settled bool) Phase {
	if settled {
		return Converged
	}
	return Unconverged
}

// A step has asked for some sums over users. Once they are in, next takes them and asks for more.
type step struct {
	phase Phase
	next  func() step
}

// A method is a program. Its functions are called in this order.
type method interface {
	// count asks for the sums that say how many observers each listed object has.
	count() (observers func() *vec.Vector)
	// open asks for the first values.
	open()
	// start takes them, for the objects that are kept.
	start() step
	// estimates can be read after any step.
	estimates() estimates
}

// estimates have an entry for each kept object, or one for all of them.
type estimates struct {
	// uncertainty is a standard error, or the chance that a label is wrong.
	value, uncertainty *vec.Vector
	tied, disputed     *vec.Vector
	// typical is a typical user's squared error, or its share of wrong labels.
	typical *vec.Vector
	// usedReferences is false if they have had no part in the values.
	usedReferences bool
}

// crowd is a quantity's readings, as a method has them.
type crowd struct {
	*Setup
	space *vec.Space
	// The rest is known once the objects are kept.
	x         *vec.Vector // the readings
	readings  *vec.Vector // how many each user has
	observers *vec.Vector // how many each object has
	// checked says that enough users saw references for those to be used.
	checked bool
	// referencesSeen counts those that any user saw.
	referencesSeen *vec.Vector
}

func (c *crowd) values(index vec.Index) *vec.Vector {
	low, high := c.bounds()
	v := c.space.New(index, 1, low, high)
	v.Entries = c.space.Backend.Values(index)
	return v
}

func (c *crowd) lookup(index vec.Index, low, high float64, figure func(object int) float64) *vec.Vector {
	v := c.space.New(index, 1, low, high)
	v.Entries = c.space.Backend.Lookup(index, figure)
	return v
}

func (c *crowd) constant(values ...float64) *vec.Vector { return c.space.Constant(values...) }
func (c *crowd) ones(index vec.Index) *vec.Vector       { return c.constant(1).To(index) }

// columns numbers n of them from zero.
func (c *crowd) columns(n int) *vec.Vector {
	return c.constant(floats.Span(make([]float64, n), 0, float64(n-1))...)
}

// references has zero where there is none, and hasReference says where that is.
func (c *crowd) references(index vec.Index) *vec.Vector {
	low, high := c.bounds()
	return c.lookup(index, low, high, func(object int) float64 { value, _ := c.reference(object); return value })
}

func (c *crowd) hasReference(index vec.Index) *vec.Vector {
	return c.lookup(index, 0, 1, func(object int) float64 { _, known := c.reference(object); return vec.Bit(known) })
}

// count is for the methods whose counts are exact.
func (c *crowd) count() (observers func() *vec.Vector) {
	counts := c.ones(vec.Submitted).Count(vec.Listed)
	return func() *vec.Vector { return counts }
}

// Run takes a method through its steps on one back end. Each call asks for sums
// over users, whose totals the next one needs: [NewRun] for the counts, and
// [Run.Open] for the first values, which [Run.Keep] does not need yet.
type Run struct {
	crowd    *crowd
	method   method
	counts   func() *vec.Vector
	checkers *vec.Vector // how many users saw a reference
	step     step
	empty    bool
}

// NewRun asks for the opening's counts.
func NewRun(setup Setup, backend vec.Backend) *Run {
	c := &crowd{Setup: &setup, space: &vec.Space{Backend: backend, Users: setup.Users, Objects: setup.Objects, References: len(setup.References), Tolerance: setup.Tolerance}}
	r := &Run{crowd: c, method: methodsFor(setup.Labels > 0)[setup.Method](c)}
	r.counts, r.step = r.method.count(), step{Opening, r.start}
	if len(setup.References) > 0 && setup.Method != Clipped {
		r.checkers = c.ones(vec.Check).Sum(vec.User).AtMost(1).Count(vec.Everyone)
	}
	return r
}

// Open asks for the opening's values.
func (r *Run) Open() { r.method.open() }

// Keep withholds the objects that have too few observers.
func (r *Run) Keep() {
	c, counts := r.crowd, r.counts()
	c.space.Backend.Keep(counts, float64(c.MinObservers)-0.5)
	c.x, c.readings, c.observers = c.values(vec.Reading), c.ones(vec.Reading).Sum(vec.User), counts.To(vec.Object).AtLeast(1)
	r.empty = c.space.Backend.Decide(c.ones(vec.Object).Sum(vec.Everyone).Below(0.5))
	switch {
	case len(c.References) == 0:
	case r.checkers == nil: // only those of kept objects can be used
		c.referencesSeen = c.hasReference(vec.Object).Sum(vec.Everyone)
		c.checked = c.space.Backend.Decide(c.referencesSeen.Above(0.5))
	default:
		c.referencesSeen = c.hasReference(vec.Listed).Mul(counts.AtMost(1)).Sum(vec.Everyone)
		c.checked = c.space.Backend.Decide(r.checkers.Above(float64(c.MinObservers) - 0.5))
	}
}

func (r *Run) start() step {
	if r.empty {
		return step{phase: Converged}
	}
	return r.method.start()
}

// Next takes the totals that were asked for, and asks for the next, unless the run is over.
func (r *Run) Next() {
	if !r.step.phase.Final() {
		r.step = r.step.next()
	}
}

// Phase is that of the sums that were asked for last.
func (r *Run) Phase() Phase { return r.step.phase }

// Estimate is what a run found for one object.
type Estimate struct {
	Object int
	Value  float64 // as in a [Value]
	// Uncertainty is a standard error, or the chance that a label is wrong. It is zero if it is not known.
	Uncertainty float64
	Observers   int
	// Tied is a label that neither the votes nor the weights set apart from another.
	Tied bool
	// Disputed says that a third or more of the observers agree with one another against the value.
	Disputed bool
}

// Result is a run's estimates, for the objects that it kept.
type Result struct {
	Estimates []Estimate
	// Typical is what [Setup.Reliability] compares a user with. It is zero if it is not known.
	Typical float64
	// UsedReferences is false if too few users saw any.
	UsedReferences bool
}

// Result opens the latest estimates. There are some after the first [Run.Next].
func (r *Run) Result() Result {
	if r.empty {
		return Result{}
	}
	c, e := r.crowd, r.method.estimates()
	open := func(v *vec.Vector) []float64 { return c.space.Backend.Open(v.To(vec.Object)) }
	objects := open(c.lookup(vec.Object, 0, float64(c.Objects), func(object int) float64 { return float64(object) }))
	values, uncertainties, observers, tied, disputed := open(e.value), open(e.uncertainty), open(c.observers), open(e.tied), open(e.disputed)
	result := Result{Estimates: make([]Estimate, len(objects)), Typical: c.space.Backend.Open(e.typical)[0], UsedReferences: e.usedReferences}
	for i, object := range objects {
		value, uncertainty := values[i], uncertainties[i]
		if c.Labels == 0 {
			value, uncertainty = c.Low+(value+0.5)*(c.High-c.Low), uncertainty*(c.High-c.Low)
		}
		result.Estimates[i] = Estimate{int(object), value, uncertainty, int(math.Round(observers[i])), tied[i] != 0, disputed[i] != 0}
	}
	return result
}

// Solve runs a method to its end, on a back end whose totals are in at once.
func Solve(setup Setup, backend vec.Backend) (Result, Phase) {
	r := NewRun(setup, backend)
	r.Open()
	for r.Keep(); !r.Phase().Final(); {
		r.Next()
	}
	return r.Result(), r.Phase()
}
