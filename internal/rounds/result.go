package rounds

import (
	"math"

	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
	"github.com/soothsum/soothsum/task"
)

// Result is the run's latest estimates. typical has each quantity's typical error, for [Plan.Scores].
func (c *Cloud) Result() (result *task.Result, typical []float64) {
	result = task.Withheld(c.plan.Task)
	result.Converged, result.Rounds, result.Users, result.Stayed = !c.halted && c.Phase() == truth.Converged, c.round, c.cohort, c.stayed
	for q, run := range c.runs {
		found, truths := run.Result(), result.Truths[c.plan.firstObject(q):]
		for _, e := range found.Estimates {
			truths[e.Object] = task.Truth{Value: e.Value, Uncertainty: e.Uncertainty, Observers: e.Observers, Status: statusOf(e)}
		}
		references := c.plan.Quantities[q].References
		for _, r := range references {
			truths[r.Object] = task.Truth{Value: r.Value, Observers: truths[r.Object].Observers, Status: task.StatusReference}
		}
		result.UnusedReferences = result.UnusedReferences || len(references) > 0 && !found.UsedReferences
		typical = append(typical, found.Typical)
	}
	return result, typical
}

func statusOf(e truth.Estimate) task.Status {
	switch {
	case e.Tied:
		return task.StatusTie
	case e.Disputed:
		return task.StatusDisputed
	default:
		return task.StatusOK
	}
}

// Moved is the root mean square of the change in the estimates since it was last called, as
// a share of the range. A label that changes moves by 1.
func (c *Cloud) Moved() float64 {
	var squares, count float64
	for q, run := range c.runs {
		setup, now := &c.plan.Quantities[q], run.Result().Estimates
		for i, last := range c.last[q] {
			if step := now[i].Value - last.Value; setup.Labels > 0 {
				squares += vec.Bit(step != 0)
			} else {
				squares += step * step / ((setup.High - setup.Low) * (setup.High - setup.Low))
			}
		}
		count, c.last[q] = count+float64(len(now)), now
	}
	return math.Sqrt(squares / max(count, 1))
}
