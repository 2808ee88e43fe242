package task

import (
	"fmt"
	"slices"

	"github.com/soothsum/soothsum/internal/noise"
)

// The limits of a privacy budget. Below them the noise outgrows its words, and
// above them it is too faint to stand in for dither and carry-over.
const (
	minEpsilon, maxEpsilon = 0.01, 32
	maxTotalEpsilon        = 1000
	minDelta, maxDelta     = 1e-12, 1e-3
	// UsualDelta suits any crowd up to [MaxUsers].
	UsualDelta = 1e-6
)

// Private reports whether the task is differentially private.
func (t *Task) Private() bool { return t.Epsilon != 0 }

// rho is the whole run's zCDP budget, or zero.
func (t *Task) rho() float64 {
	if !t.Private() {
		return 0
	}
	return noise.Rho(t.Epsilon, t.Delta)
}

func (t *Task) checkBudget() *fieldError {
	if !t.Private() {
		return firstBroken(rule{t.Delta != 0, "delta", "needs an epsilon above 0"}, rule{t.TotalEpsilon != 0, "total_epsilon", "needs an epsilon above 0"})
	}
	return firstBroken(
		rule{!(t.Epsilon >= minEpsilon && t.Epsilon <= maxEpsilon), "epsilon", fmt.Sprintf("must be from %v to %v", minEpsilon, maxEpsilon)},
		rule{t.TotalEpsilon != 0 && !(t.TotalEpsilon >= t.Epsilon && t.TotalEpsilon <= maxTotalEpsilon), "total_epsilon", fmt.Sprintf("must be from epsilon (%v) to %v", t.Epsilon, maxTotalEpsilon)},
		rule{t.Delta == 0, "epsilon", "needs a delta too, as in delta = 1e-6"},
		rule{!(t.Delta >= minDelta && t.Delta <= maxDelta), "delta", fmt.Sprintf("must be from %v to %v", minDelta, maxDelta)},
		rule{t.Dealt(), "epsilon", "the authority adds the noise to each round's key, so the keys cannot be dealt"},
		rule{t.Exact, "epsilon", "a task with noise cannot be exact"},
		rule{slices.ContainsFunc(t.Measured(), func(q Quantity) bool { return q.Method == "crh" }), "epsilon", "crh has no private form: leave the method out"},
	)
}

func (t *Task) describeBudget() string {
	total := ""
	if t.TotalEpsilon > t.Epsilon {
		total = fmt.Sprintf("; epsilon %g with the runs that revise it", t.TotalEpsilon)
	}
	return fmt.Sprintf("differentially private (epsilon %g and delta %g for the whole run, so counts of observers are noisy%s)", t.Epsilon, t.Delta, total)
}
