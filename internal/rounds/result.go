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

// Moved is the root mean square of the change in the estimates since it was last called, as
// a share of the range. A label that changes moves by 1.
func (c *Cloud) Moved() float64 {
	var squares, count float64
	for q, run := range c.runs {
		var now []float64
		if found, some := run.Findings(); some {
			now = c.sides[q].Open(found.Value)
		}
		for i, last := range c.last[q] {
			if step := now[i] - last; c.plan.Quantities[q].Labels > 0 {
				squares += vec.Bit(step != 0)
			} else {
				squares += step * step
			}
		}
		count, c.last[q] = count+float64(len(now)), now
	}
	return math.Sqrt(squares / max(count, 1))
}
