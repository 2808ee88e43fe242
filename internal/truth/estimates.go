package truth

import (
	"errors"
	"fmt"
	"slices"
)

// Phase says what a round asks of users, or how the run ended.
type Phase uint8

const (
	// Opening asks which objects each user saw, and for first values.
	Opening Phase = iota
	// Spread asks robust's users how far they typically are from the estimates.
	Spread
	// Distance asks crh's users for their mean distance.
	Distance
	// Weigh asks for weighted readings.
	Weigh
	// Converged ends a run whose estimates have settled.
	Converged
	// Unconverged ends a run that ran out of rounds or of users.
	Unconverged
)

// String is the phase's name in progress lines.
func (p Phase) String() string {
	return [...]string{"opening", "spread", "distance", "weights", "converged", "unconverged"}[p]
}

// Final reports whether the run is over.
func (p Phase) Final() bool { return p == Converged || p == Unconverged }

// ValueBits is how many fractional bits an estimate has, at most.
const ValueBits = 52

// mostFade is over 1 for the one round in which crh lifts the opening's weights.
const mostFade = 2

// Estimates is all that the cloud tells users of a quantity before a round.
type Estimates struct {
	Round     int
	Phase     Phase
	Cohort    int     // users in the opening round
	Answering int     // users expected in this round
	Fade      float64 // how much of the carried totals remains, in (0, mostFade]
	// Spread is the crowd's typical error, in its method's terms; zero until measured.
	Spread float64

	// Observers has an entry for every object, from round 1 on.
	Observers []int32
	// Values has, for every object that is not withheld, its estimate or each
	// label's log-probability, up to a constant.
	Values []float64
	// Weights has, for each of those objects, its observers' mean weight. For
	// labels it ends as 1 for a tie and otherwise 0. Until then it is empty, or
	// the crowd's confusion table, which is never the longer.
	Weights []float64

	kept                    []int32 // the objects that are not withheld
	readings, mostObservers int     // of those
}

// Clone copies the vectors that are changed in place.
func (e *Estimates) Clone() Estimates {
	clone := *e
	clone.Values, clone.Weights = slices.Clone(e.Values), slices.Clone(e.Weights)
	return clone
}

// SetObservers records the opening's counts, which fix what is withheld.
func (e *Estimates) SetObservers(s Setup, observers []int32) {
	e.Observers, e.kept, e.readings, e.mostObservers = observers, make([]int32, 0, len(observers)), 0, 0
	for j, n := range observers {
		if s.Keeps(int(n)) {
			e.kept, e.readings, e.mostObservers = append(e.kept, int32(j)), e.readings+int(n), max(e.mostObservers, int(n))
		}
	}
}

// observers counts those of the i-th kept object.
func (e *Estimates) observers(i int) float64 { return float64(e.Observers[e.kept[i]]) }

// position finds an object among those kept.
func (e *Estimates) position(object int) (i int, kept bool) {
	return slices.BinarySearch(e.kept, int32(object))
}

// Check reports estimates that no cloud following the method would send.
// Estimates that pass are safe to give to a [User].
func (s Setup) Check(e *Estimates) error {
	_, known := s.method().stretch(e.Phase)
	if s.Private {
		known = e.onSchedule()
	}
	switch {
	case (e.Round == 0) != (e.Phase == Opening), !known && e.Phase != Opening && !e.Phase.Final():
		return fmt.Errorf("%s has no phase %d in round %d", s.Method, e.Phase, e.Round)
	case e.Answering < 1 && !e.Phase.Final() || e.Answering > e.Cohort || e.mostObservers > e.Cohort:
		return fmt.Errorf("%d of %d users cannot be answering", e.Answering, e.Cohort)
	case !(e.Fade > 0 && e.Fade <= mostFade), !within(e.Spread, 0, 1), e.Phase == Weigh && e.Spread < minSpread:
		return errors.New("the fade or the spread is out of bounds")
	case e.Phase == Opening:
		return nil
	case len(e.Observers) != s.Objects || len(e.kept) == 0 && !e.Phase.Final() || !s.method().check(s, e):
		return errors.New("the estimates do not match the task's objects and range")
	}
	return nil
}
