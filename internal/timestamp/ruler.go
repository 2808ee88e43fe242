package timestamp

import (
	"sync/atomic"
	"time"
)

const day = 24 * time.Hour

// Ruler marks time off in steps from an origin.
type Ruler struct {
	origin time.Time
	// clock is what the clocks read at the origin or, if they skipped it, would have.
	clock time.Time
	step  time.Duration
	// Format1 keeps the edges of terms that were stored in that format.
	Format1 bool
	// named is the last edge that was, since a result names each many times over.
	named *atomic.Pointer[namedEdge]
}

type namedEdge struct {
	at   time.Time
	name string
}

// NewRuler starts at the origin, in a zone.
func NewRuler(origin Stamp, zone *time.Location, step time.Duration) Ruler {
	r := Ruler{origin: origin.Time.In(zone), clock: origin.Clock, step: step, named: new(atomic.Pointer[namedEdge])}
	if !origin.Local {
		r.clock = ClockOf(r.origin)
	}
	return r
}

// followsClocks reports whether the edges keep their times of day when the clocks
// change. Steps of up to an hour go by elapsed time, so that an hour that is
// repeated has steps of its own.
func (r Ruler) followsClocks() bool {
	return r.step > time.Hour && (r.step%day == 0 || day%r.step == 0)
}

// Edge is where a step starts.
func (r Ruler) Edge(i int) time.Time {
	elapsed := time.Duration(i) * r.step
	switch {
	case r.Format1 && r.step%day == 0:
		return r.origin.AddDate(0, 0, int(elapsed/day))
	case r.Format1, i == 0, !r.followsClocks():
		return r.origin.Add(elapsed)
	}
	at, _ := Resolve(r.clock.Add(elapsed), r.origin.Location())
	return at
}

// Name is an edge in RFC 3339.
func (r Ruler) Name(i int) string {
	edge, last := r.Edge(i), r.named.Load()
	if last == nil || !last.at.Equal(edge) {
		last = &namedEdge{edge, edge.Format(time.RFC3339Nano)}
		r.named.Store(last)
	}
	return last.name
}

// Text writes an edge so that a ruler that starts from it has the same later edges.
func (r Ruler) Text(i int) string {
	edge, clock := r.Edge(i), r.clock.Add(time.Duration(i)*r.step)
	if r.followsClocks() && !ClockOf(edge).Equal(clock) { // the clocks skipped it
		return clock.Format("2006-01-02T15:04:05.999999999")
	}
	return edge.Format(time.RFC3339Nano)
}

// Index numbers the step that holds a time.
func (r Ruler) Index(at time.Time) int {
	i := int(at.Sub(r.origin) / r.step)
	for at.Before(r.Edge(i)) {
		i--
	}
	for !at.Before(r.Edge(i + 1)) {
		i++
	}
	return i
}

// SkipTo moves the origin up to the step that holds a time, if it can. That keeps the
// steps' numbers within a small device's int.
func (r *Ruler) SkipTo(at time.Time) {
	if !r.followsClocks() {
		r.origin = r.origin.Add(at.Sub(r.origin).Truncate(r.step))
	}
}
