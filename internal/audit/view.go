package audit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
	"github.com/soothsum/soothsum/task"
)

// A view is what the cloud saw of one quantity in one run. Its objects are
// those that were not withheld, numbered from zero, and its numbers are on the
// unit scale. The announced estimates follow from the totals.
type view struct {
	setup     truth.Setup
	kept      []int     // each object's number in the task
	observers []float64 // as the cloud counted them
	rounds    []round   // those that carried objects, from the opening on
	result    []task.Truth

	// counts has every object's observers, withheld or not, if the cloud saw those.
	counts []float64
	// extras are any other totals that have one figure for each object.
	extras [][]float64
}

type round struct {
	totals []float64
	signals
}

// signals boil each object's totals down to three figures. For numbers they are
// the weight, the weighted errors and their size. For labels they are the
// weight, and the scores of the result and of its chief rival.
type signals [3][]float64

const (
	weightSignal = iota
	errorSignal
	otherSignal
)

func newSignals(objects int) (s signals) {
	for c := range s {
		s[c] = make([]float64, objects)
	}
	return s
}

func objectWords(s *truth.Setup) int { return max(s.Labels, 2) }

func (v *view) words(totals []float64, i int) []float64 {
	return totals[i*objectWords(&v.setup):][:objectWords(&v.setup)]
}

// newView takes the published result, and what the cloud saw of one quantity.
func newView(setup truth.Setup, truths []task.Truth, seen []rounds.View, quantity int) *view {
	v := &view{setup: setup}
	for j, t := range truths {
		if t.Observers > 0 {
			t.Value = v.scale(t.Value)
			v.kept, v.observers, v.result = append(v.kept, j), append(v.observers, float64(t.Observers)), append(v.result, t)
		}
	}
	r := recorder{view: v}
	for _, round := range seen {
		r.record(round.Phase, round.Told[quantity], round.Totals[quantity])
	}
	if len(v.rounds) == 0 {
		alone := v.resultAlone()
		alone.counts = v.counts
		return alone
	}
	v.findSignals()
	return v
}

func (v *view) findSignals() {
	for r := range v.rounds {
		s := newSignals(len(v.kept))
		for i, t := range v.result {
			words := v.words(v.rounds[r].totals, i)
			if v.setup.Labels == 0 {
				weighted := words[1] - words[0]*t.Value
				s[weightSignal][i], s[errorSignal][i], s[otherSignal][i] = words[0], weighted, math.Abs(weighted)
				continue
			}
			// A label with no votes shows the mean that was taken off the scores.
			s[weightSignal][i] = floats.Sum(words) - float64(len(words))*min(slices.Min(words), 0)
			s[errorSignal][i], s[otherSignal][i] = words[int(t.Value)], words[v.rival(i)]
		}
		v.rounds[r].signals = s
	}
}

// votes is how many each label got, as the opening shows it.
func (v *view) votes(i int) []float64 {
	if v.setup.Method == truth.Clipped {
		return v.noisyVotes(i)
	}
	return slices.Clone(v.words(v.rounds[0].totals, i))
}

// rival is the label with the most votes but for the result.
func (v *view) rival(i int) int {
	votes := v.votes(i)
	votes[int(v.result[i].Value)] = math.Inf(-1)
	return floats.MaxIdx(votes)
}

func (v *view) scale(value float64) float64 {
	if v.setup.Labels > 0 {
		return value
	}
	return (value-v.setup.Low)/(v.setup.High-v.setup.Low) - 0.5
}

// resultAlone is the view of someone who only reads the published result: one
// round with no totals, whose signals come from the values and uncertainties.
func (v *view) resultAlone() *view {
	const leastUncertainty = 1e-12
	s, n := newSignals(len(v.kept)), len(v.kept)
	for i, t := range v.result {
		uncertainty := max(t.Uncertainty, leastUncertainty)
		if v.setup.Labels > 0 {
			s[weightSignal][i], s[errorSignal][i], s[otherSignal][i] = -math.Log(uncertainty), uncertainty, math.Sqrt(uncertainty)
			continue
		}
		bump := t.Value - (v.result[(i+n-1)%n].Value+v.result[(i+1)%n].Value)/2
		s[weightSignal][i], s[errorSignal][i], s[otherSignal][i] = 1/square(uncertainty), bump, math.Abs(bump)
	}
	return &view{setup: v.setup, kept: v.kept, observers: v.observers, result: v.result, rounds: []round{{signals: s}}}
}

// hasTotals is false for the published result.
func (v *view) hasTotals() bool { return v.rounds[0].totals != nil }

// among puts a user's readings in the view's terms, and drops those withheld.
func (v *view) among(readings []truth.Value) (own []truth.Value) {
	for _, r := range readings {
		if i, kept := slices.BinarySearch(v.kept, r.Object); kept {
			own = append(own, truth.Value{Object: i, Value: v.scale(r.Value)})
		}
	}
	return own
}

// marks has 1 for each object that the user saw, and otherwise 0.
func (v *view) marks(readings []truth.Value) []float64 {
	marks := make([]float64, len(v.kept))
	for _, r := range v.among(readings) {
		marks[r.Object] = 1
	}
	return marks
}

// residual is how far a reading, in the view's terms, is from the result. For a
// label it is 0 or 1.
func (v *view) residual(r truth.Value) float64 {
	residual := r.Value - v.result[r.Object].Value
	if v.setup.Labels > 0 {
		return vec.Bit(residual != 0)
	}
	return residual
}

// average takes the dither down, by the mean of the rounds [from, to). A span
// past the end is the last round.
func (v *view) average(from, to int) signals {
	from = min(from, len(v.rounds)-1)
	rounds, mean := v.rounds[from:min(max(to, from+1), len(v.rounds))], newSignals(len(v.kept))
	for _, r := range rounds {
		for c, signal := range r.signals {
			floats.AddScaled(mean[c], 1/float64(len(rounds)), signal)
		}
	}
	return mean
}

// settled is the average of the later half of the rounds from the given one on.
func (v *view) settled(from int) signals { return v.average((from+len(v.rounds))/2, len(v.rounds)) }

// noisyVotes shares an object's observers among the labels, as all rounds show them.
func (v *view) noisyVotes(i int) []float64 {
	votes := make([]float64, v.setup.Labels)
	for _, r := range v.rounds {
		floats.AddScaled(votes, 1, v.words(r.totals, i))
	}
	const noVotes = 1e-9
	votes = apply(votes, func(_ int, score float64) float64 { return max(score, noVotes) })
	each := v.observers[i] / floats.Sum(votes)
	return apply(votes, func(_ int, score float64) float64 { return score * each })
}
