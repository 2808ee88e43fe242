package task

import (
	"time"

	"github.com/soothsum/soothsum/internal/timestamp"
)

const day = 24 * time.Hour

// A ruler marks time off in steps from an origin.
type ruler struct {
	origin time.Time
	// clock is what the clocks read at the origin or, if they skipped it, would have.
	clock   time.Time
	step    time.Duration
	format1 bool
}

func newRuler(origin timestamp.Stamp, zone *time.Location, step time.Duration) ruler {
	r := ruler{origin: origin.Time.In(zone), clock: origin.Clock, step: step}
	if !origin.Local {
		r.clock = timestamp.ClockOf(r.origin)
	}
	return r
}

// followsClocks reports whether the edges keep their times of day when the clocks
// change. Steps of up to an hour go by elapsed time, so that an hour that is
// repeated has steps of its own.
func (r ruler) followsClocks() bool {
	return r.step > time.Hour && (r.step%day == 0 || day%r.step == 0)
}

func (r ruler) edge(i int) time.Time {
	elapsed := time.Duration(i) * r.step
	switch {
	case r.format1 && r.step%day == 0:
		return r.origin.AddDate(0, 0, int(elapsed/day))
	case r.format1, i == 0, !r.followsClocks():
		return r.origin.Add(elapsed)
	}
	at, _ := timestamp.Resolve(r.clock.Add(elapsed), r.origin.Location())
	return at
}

// moment writes an edge so that a ruler that starts from it has the same later edges.
func (r ruler) moment(i int) Moment {
	edge, clock := r.edge(i), r.clock.Add(time.Duration(i)*r.step)
	if r.followsClocks() && !timestamp.ClockOf(edge).Equal(clock) { // the clocks skipped it
		return Moment(clock.Format("2006-01-02T15:04:05.999999999"))
	}
	return MomentOf(edge)
}

// index numbers the step that holds a time.
func (r ruler) index(at time.Time) int {
	i := int(at.Sub(r.origin) / r.step)
	for at.Before(r.edge(i)) {
		i--
	}
	for !at.Before(r.edge(i + 1)) {
		i++
	}
	return i
}
