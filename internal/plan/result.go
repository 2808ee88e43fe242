package plan

import (
	"math"

	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
	"github.com/soothsum/soothsum/task"
)

// Findings are one quantity's, in the clear.
type Findings = truth.Findings[[]float64]

// Open gives a run's latest findings, on a back end that has them in the clear.
func Open(run *truth.Run, open func(*vec.Vector) []float64) Findings {
	f, some := run.Findings()
	if !some {
		return Findings{Typical: []float64{0}}
	}
	opened := Findings{
		Object: open(f.Object), Value: open(f.Value), Uncertainty: open(f.Uncertainty), Observers: open(f.Observers),
		Tied: open(f.Tied), Disputed: open(f.Disputed), Typical: open(f.Typical), UsedReferences: f.UsedReferences,
	}
	for _, v := range f.Checks {
		opened.Checks = append(opened.Checks, open(v))
	}
	return opened
}

// Result has the truths that each quantity's findings and references give. typical has each quantity's typical error, for [Plan.Scores].
func (p *Plan) Result(findings []Findings) (result *task.Result, typical []float64) {
	result = task.Withheld(p.Task)
	for q, found := range findings {
		setup, truths := &p.Quantities[q], result.Truths[p.FirstObject(q):]
		if setup.Uncorrected {
			found = p.Drift.correct(p, q, found)
		}
		for i, object := range found.Object {
			t := task.Truth{Value: found.Value[i], Uncertainty: found.Uncertainty[i], Observers: int(math.Round(found.Observers[i]))}
			if setup.Labels == 0 {
				t.Value, t.Uncertainty = setup.Range().FromUnit(t.Value, t.Uncertainty)
			}
			if found.Tied[i] != 0 {
				t.Status = task.StatusTie
			} else if found.Disputed[i] != 0 {
				t.Status = task.StatusDisputed
			}
			truths[int(object)] = t
		}
		for _, r := range setup.References {
			truths[r.Object] = task.Truth{Value: r.Value, Observers: truths[r.Object].Observers, Status: task.StatusReference}
		}
		result.UnusedReferences = result.UnusedReferences || len(setup.References) > 0 && !found.UsedReferences
		typical = append(typical, found.Typical[0])
	}
	return result, typical
}
