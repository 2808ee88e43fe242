package truth

import "github.com/soothsum/soothsum/internal/vec"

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
	// Review asks how the finished estimates compare with the readings.
	Review Phase = "review"
	// Converged ends a run whose estimates have settled.
	Converged Phase = "converged"
	// Unconverged ends one whose estimates were still moving.
	Unconverged Phase = "unconverged"
)

// Final reports whether the run is over.
func (p Phase) Final() bool { return p == Converged || p == Unconverged }

// A method is a program. Its functions are called in this order.
type method interface {
	// count asks for the sums that say how many observers each listed object has.
	count() (observers func() *vec.Vector)
	// open asks for the first values.
	open()
	// solve is the rest, for the objects that are kept. It calls [crowd.report] and then [crowd.end].
	solve()
}

// Run takes a method through its rounds on one back end. Each call asks for sums
// over users, whose totals the next one needs: [NewRun] for the counts, and
// [Run.Open] for the first values, which [Run.Keep] does not need yet.
type Run struct {
	crowd  *crowd
	method method
	counts func() *vec.Vector
}

// NewRun asks for the opening's counts.
func NewRun(setup Setup, backend vec.Backend) *Run {
	c := newCrowd(setup, backend)
	c.enter(Opening)
	r := &Run{crowd: c, method: methods[setup.Labels > 0][setup.Method](c)}
	r.counts = r.method.count()
	return r
}

// Observers has each listed object's, once the counts are in.
func (r *Run) Observers() *vec.Vector { return r.counts() }

// Open asks for the opening's values.
func (r *Run) Open() { r.method.open() }

// Keep withholds the objects that have too few observers. Nothing after it depends on their readings.
func (r *Run) Keep() {
	c, counts := r.crowd, r.counts()
	c.space.Backend.Keep(counts, float64(c.MinObservers)-0.5)
	c.takeKept(counts)
	if c.space.Backend.Decide(c.objects.Below(0.5)) {
		c.end(Converged)
	} else {
		c.space.Then(r.method.solve)
	}
}

// Next takes the totals that were asked for, and asks for the next, unless the run is over.
func (r *Run) Next() { r.crowd.space.Advance() }

// Phase is that of the sums that were asked for last, or else how the run ended.
func (r *Run) Phase() Phase {
	if r.crowd.ending != "" {
		return r.crowd.ending
	}
	return Phase(r.crowd.space.AskedPhase())
}

// Findings are a run's estimates on the unit scale, as vectors or in the clear.
// Numbers are the crowd's own: no reference has corrected them.
type Findings[T *vec.Vector | []float64] struct {
	// These have an entry for each kept object. Object is its number in the task.
	// Uncertainty is a standard error, or the chance that a label is wrong.
	Object, Value, Uncertainty, Observers, Tied, Disputed T
	// Typical is a typical user's squared error, or its share of wrong labels.
	Typical T
	// Level is for numbers with references. Uncertainty then leaves it out, since the references may settle it.
	Level Level[T]
}

// Level is how far the whole crowd may be off together: the variance of an offset at Centre, and of a gain about it.
type Level[T *vec.Vector | []float64] struct{ Centre, Offset, Gain T }

// Findings are the latest. There are some after the first [Run.Next], unless no object is kept.
// With [Setup.SecretSums] there are some only at the end.
func (r *Run) Findings() (f Findings[*vec.Vector], some bool) {
	r.crowd.unfinished.RunUntil(nil)
	return r.crowd.latest, r.crowd.latest.Value != nil
}

// Values are those of the latest findings, and cost less than all of them.
func (r *Run) Values() (v *vec.Vector, some bool) {
	v = r.crowd.latest.Value
	r.crowd.unfinished.RunUntil(v)
	return v, v != nil
}

// Space is that of the run's vectors.
func (r *Run) Space() *vec.Space { return r.crowd.space }
