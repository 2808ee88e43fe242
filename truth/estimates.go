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
	// Distance asks crh's users for their mean squared distance.
	Distance
	// Weigh asks for weights and weighted readings.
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
func (p Phase) Final() bool { return p >= Converged }

// Estimates is all that the cloud tells users before a round.
type Estimates struct {
	Round     int
	Phase     Phase
	Cohort    int     // users in the opening round
	Answering int     // users expected in this round
	Fade      float64 // how much of the carried totals remains, in (0, 1]
	Spread    float64 // robust's H, or crh's D for each user; zero until measured

	// Observers has an entry for every object, from round 1 on.
	Observers []int
	// Values and Weights have an entry for every object that is not withheld.
	Values, Weights []float64

	keptObservers []int
}

// Clone copies the vectors that a [Cloud] changes in place.
func (e *Estimates) Clone() Estimates {
	clone := *e
	clone.Values, clone.Weights = slices.Clone(e.Values), slices.Clone(e.Weights)
	return clone
}

// SetObservers records the opening's counts, which fix what is withheld.
func (e *Estimates) SetObservers(s Setup, observers []int) {
	e.Observers, e.keptObservers = observers, make([]int, 0, len(observers))
	for j, kept := range s.Kept(observers) {
		if kept {
			e.keptObservers = append(e.keptObservers, observers[j])
		}
	}
}

// readings counts the cohort's readings of kept objects.
func (e *Estimates) readings() (n int) {
	for _, observers := range e.keptObservers {
		n += observers
	}
	return n
}

// Check reports estimates that no cloud following the method would send.
// Estimates that pass are safe to give to a [User].
func (s Setup) Check(e *Estimates) error {
	_, known := s.method().stretch(e.Phase)
	switch {
	case (e.Round == 0) != (e.Phase == Opening), !known && e.Phase != Opening && e.Phase != Converged && e.Phase != Unconverged:
		return fmt.Errorf("%s has no phase %d in round %d", s.Method, e.Phase, e.Round)
	case e.Answering < 1 && !e.Phase.Final() || e.Answering > e.Cohort || e.Cohort > s.MaxUsers:
		return fmt.Errorf("%d of %d users cannot be answering", e.Answering, e.Cohort)
	case !(e.Fade > 0 && e.Fade <= 1), !(e.Spread >= 0 && e.Spread <= 1), e.Phase == Weigh && e.Spread < minSpread:
		return errors.New("the fade or the spread is out of bounds")
	case e.Phase == Opening:
		return nil
	case len(e.Observers) != s.Objects || len(e.Values) != len(e.keptObservers) || len(e.Weights) != len(e.Values):
		return errors.New("the estimates do not match the task's objects")
	}
	for j, t := range e.Values {
		if !(t >= -0.5 && t <= 0.5 && e.Weights[j] > 0) {
			return errors.New("an estimate is outside the task's range, or has no weight")
		}
	}
	return nil
}
