package rounds

import (
	"math"

	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
	"github.com/soothsum/soothsum/task"
)

// Result is [plan.Plan.Result], for the run's latest estimates.
func (c *Cloud) Result() (result *task.Result, typical []float64) {
	var findings []plan.Findings
	for q, run := range c.runs {
		findings = append(findings, plan.Open(run, c.sides[q].Open))
	}
	result, typical = c.plan.Result(findings)
	result.Converged, result.Rounds, result.Users, result.Stayed = !c.halted && c.Phase() == truth.Converged, c.round, c.cohort, c.stayed
	return result, typical
}

// Moved is how far the estimates have moved since it was last called, in the quantity that has moved most.
func (c *Cloud) Moved() (most float64) {
	for q, run := range c.runs {
		var now []float64
		if values, some := run.Values(); some {
			now = c.sides[q].Open(values)
		}
		most = max(most, moved(c.last[q], now, c.plan.Quantities[q].Labels > 0))
		c.last[q] = now
	}
	return most
}

// moved is the share of labels that have changed, or the root mean square of the change in numbers on the unit scale.
func moved(last, now []float64, areLabels bool) float64 {
	var changed, squares float64
	for i := range last {
		step := now[i] - last[i]
		changed += vec.Bit(step != 0)
		squares += step * step
	}
	count := float64(max(len(now), 1))
	if areLabels {
		return changed / count
	}
	return math.Sqrt(squares / count)
}
