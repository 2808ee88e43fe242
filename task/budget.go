package task

import (
	"fmt"
	"slices"

	"github.com/soothsum/soothsum/internal/truth"
)

// The limits of a privacy budget. Below them the noise outgrows its words, and
// above them it is too faint to stand in for dither.
const (
	minEpsilon, maxEpsilon = 0.01, 32
	maxTotalEpsilon        = 1000
	minDelta, maxDelta     = 1e-12, 1e-3
	// UsualDelta suits any crowd up to [MaxUsers].
	UsualDelta = 1e-6
)

// Private reports whether the task is differentially private.
func (t *Task) Private() bool { return t.Epsilon != 0 }

func (t *Task) checkBudget() *fieldError {
	if !t.Private() {
		return firstBroken(
			rule{t.Delta != 0, "delta", "needs an epsilon above 0"},
			rule{t.TotalEpsilon != 0, "total_epsilon", "needs an epsilon above 0"},
			rule{t.uses(truth.Clipped), "method", "clipped is for a task with an epsilon"},
		)
	}
	return firstBroken(
		rule{!(t.Epsilon >= minEpsilon && t.Epsilon <= maxEpsilon), "epsilon", fmt.Sprintf("must be from %v to %v", minEpsilon, maxEpsilon)},
		rule{t.TotalEpsilon != 0 && !(t.TotalEpsilon >= t.Epsilon && t.TotalEpsilon <= maxTotalEpsilon), "total_epsilon", fmt.Sprintf("must be from epsilon (%v) to %v", t.Epsilon, maxTotalEpsilon)},
		rule{t.Delta == 0, "epsilon", "needs a delta too, as in delta = 1e-6"},
		rule{!(t.Delta >= minDelta && t.Delta <= maxDelta), "delta", fmt.Sprintf("must be from %v to %v", minDelta, maxDelta)},
		rule{t.Dealt(), "epsilon", "the authority adds the noise to each round's key, so the keys cannot be dealt"},
		rule{t.Exact, "epsilon", "a task with noise cannot be exact"},
		rule{t.uses(truth.CRH), "epsilon", "crh has no private form: leave the method out"},
	)
}

func (t *Task) uses(method string) bool {
	return slices.ContainsFunc(t.Measured(), func(q Quantity) bool { return q.Method == method })
}
