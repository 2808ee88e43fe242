package plan

import (
	"math"
	"slices"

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
		return NoFindings()
	}
	own := func(v *vec.Vector) []float64 { return slices.Clone(open(v)) }
	return Findings{
		Object: own(f.Object), Value: own(f.Value), Uncertainty: own(f.Uncertainty), Observers: own(f.Observers),
		Tied: own(f.Tied), Disputed: own(f.Disputed), Typical: own(f.Typical),
		Level: truth.Level[[]float64]{Centre: own(f.Level.Centre), Offset: own(f.Level.Offset), Gain: own(f.Level.Gain)},
	}
}

// NoFindings are those of a quantity with no kept object.
func NoFindings() Findings {
	level := truth.Level[[]float64]{Centre: []float64{0}, Offset: []float64{0}, Gain: []float64{0}}
	return Findings{Typical: []float64{0}, Level: level}
}

// Result has the truths that each quantity's findings and references give. It corrects the findings in place.
// typical has each quantity's typical error, for [Plan.Scores].
func (p *Plan) Result(findings []Findings) (result *task.Result, typical []float64) {
	result, p.measured = task.Withheld(p.Task), map[string]Bias{}
	for q := range findings {
		found, setup, truths := &findings[q], &p.Quantities[q], result.Truths[p.FirstObject(q):]
		points := pointsOf(setup, found)
		isUsed := len(points) > 0
		scatter := found.Typical[0] // a correction adds the crowd's bias to that
		switch {
		case setup.Labels > 0:
		case p.Task.Summary != nil:
			isUsed = p.measureBias(q, found)
			if p.Task.IsSummary {
				p.shrinkCells(q, found)
			}
			p.applyShift(q, found)
		case !p.correct(q, found, points):
			result.MisfitReferences = true
		}
		for i, object := range found.Object {
			truths[int(object)] = truthOf(setup, found, i, scatter)
		}
		for _, r := range setup.References {
			truths[r.Object] = task.Truth{Value: r.Value, Observers: truths[r.Object].Observers, Status: task.StatusReference}
		}
		if hasStations := p.showStations(q, truths); (hasStations || len(setup.References) > 0) && !isUsed {
			result.UnusedReferences = true
		}
		typical = append(typical, found.Typical[0])
	}
	return result, typical
}

func (p *Plan) correct(quantity int, found *Findings, points []point) (fits bool) {
	if !p.Task.Recurs() {
		return calibrate(found, points, remotenessIn(&p.Quantities[quantity], found))
	}
	points = p.Drift.withEarlier(p, quantity, points)
	return len(found.Value) == 0 || calibrate(found, points, staleness(points))
}

// truthOf takes the variance of a typical reading.
func truthOf(setup *truth.Setup, found *Findings, i int, scatter float64) task.Truth {
	t := task.Truth{Value: found.Value[i], Uncertainty: found.Uncertainty[i], Observers: int(math.Round(found.Observers[i]))}
	if setup.Labels == 0 && t.Uncertainty > 0 {
		_, t.Spread = setup.Range().FromUnit(t.Value, math.Sqrt(scatter+square(t.Uncertainty)))
	}
	if setup.Labels == 0 {
		t.Value, t.Uncertainty = setup.Range().FromUnit(t.Value, t.Uncertainty)
	}
	if setup.Margin > 0 { // rounding must not take it out of the range
		t.Value = min(max(t.Value, setup.Low), setup.High)
	}
	switch {
	case found.Tied[i] != 0:
		t.Status = task.StatusTie
	case found.Disputed[i] != 0:
		t.Status = task.StatusDisputed
	}
	return t
}
