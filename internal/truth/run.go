package truth

import (
	"cmp"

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
	line           *line // the references', if one is ready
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
	// A look-up is costly on shares, so each is made once.
	known, hasKnown [vec.Indexes]*vec.Vector
}

func newCrowd(setup Setup, backend vec.Backend) *crowd {
	c := &crowd{Setup: &setup, space: &vec.Space{Backend: backend, Users: setup.Users, Objects: setup.Objects, References: len(setup.References), Tolerance: setup.Tolerance}}
	c.space.Readings = cmp.Or(setup.Readings, setup.Objects)
	return c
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
	if low, high := c.bounds(); c.known[index] == nil {
		c.known[index] = c.lookup(index, low, high, func(object int) float64 { value, _ := c.Reference(object); return value })
	}
	return c.known[index]
}

func (c *crowd) hasReference(index vec.Index) *vec.Vector {
	if c.hasKnown[index] == nil {
		c.hasKnown[index] = c.lookup(index, 0, 1, func(object int) float64 { _, known := c.Reference(object); return vec.Bit(known) })
	}
	return c.hasKnown[index]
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
	c := newCrowd(setup, backend)
	r := &Run{crowd: c, method: methods[setup.Labels > 0][setup.Method](c)}
	r.counts, r.step = r.method.count(), step{Opening, r.start}
	if len(setup.References) > 0 && setup.Method != Clipped {
		r.checkers = c.ones(vec.Check).Sum(vec.User).AtMost(1).Count(vec.Everyone)
	}
	return r
}

// Observers has each listed object's, once the counts are in.
func (r *Run) Observers() *vec.Vector { return r.counts() }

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

// Findings are a run's estimates on the unit scale, as vectors or in the clear. Typical has
// one entry, and the others one for each kept object. Object is its number in the task.
type Findings[T *vec.Vector | []float64] struct {
	Object, Value, Uncertainty, Observers, Tied, Disputed T
	// Typical is a typical user's squared error, or its share of wrong labels.
	Typical T
	// UsedReferences is false if they have had no part in the values.
	UsedReferences bool
	// Checks, with [Setup.Uncorrected], sum up the references in two points: where each is,
	// what the crowd reads there, and that figure's standard error.
	Checks []T
}

// Findings are the latest. There are some after the first [Run.Next], unless no object is kept.
func (r *Run) Findings() (f Findings[*vec.Vector], some bool) {
	if r.empty {
		return f, false
	}
	c, e := r.crowd, r.method.estimates()
	objects := c.lookup(vec.Object, 0, float64(c.Objects), func(object int) float64 { return float64(object) })
	return Findings[*vec.Vector]{objects, e.value.To(vec.Object), e.uncertainty.To(vec.Object), c.observers, e.tied.To(vec.Object), e.disputed.To(vec.Object), e.typical, e.usedReferences, e.line.checks()}, true
}

// Space is that of the run's vectors.
func (r *Run) Space() *vec.Space { return r.crowd.space }
