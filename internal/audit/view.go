package audit

import (
	"cmp"
	"math"
	"slices"

	"github.com/soothsum/soothsum/internal/truth"
)

// A view is what the cloud saw of one quantity in one run. Its objects are
// those that were not withheld, numbered from zero, and its numbers are on the
// unit scale. The announced estimates follow from the totals.
type view struct {
	setup     truth.Setup
	kept      []int     // each object's number in the task
	observers []float64 // as the cloud counted them
	rounds    []round   // those that carried objects, from the opening on
	result    []truth.Truth

	announced truth.Estimates // for the round to come
}

type round struct {
	number int
	// sum is what the round's key unmasked. It has nothing of those who left.
	sum, totals []float64
	// fades has, for numbers, how much of each object's carried weight remained.
	fades []float64
	// pulls has, for numbers, the weighted errors from the estimates that the
	// round announced. Phantom weight adds nothing to those.
	pulls []float64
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

func newView(setup truth.Setup) *view { return &view{setup: setup} }

// take notes the cloud's new estimates, and returns those that the round answered.
func (v *view) take(c *truth.Cloud) (asked truth.Estimates) {
	asked, v.announced = v.announced, c.Estimates.Clone()
	if len(v.rounds) > 0 {
		return asked
	}
	for j, n := range c.Estimates.Observers {
		if c.Setup.Keeps(int(n)) {
			v.kept, v.observers = append(v.kept, j), append(v.observers, float64(max(n, 1)))
		}
	}
	return asked
}

// record takes the cloud's state after a round.
func (v *view) record(c *truth.Cloud) {
	asked := v.take(c)
	if len(v.rounds) > 0 && c.Setup.Shape(&asked).Words == 0 {
		return
	}
	totals := c.Totals[len(c.Totals)-len(v.kept)*v.setup.ObjectWords():]
	r := round{number: asked.Round, sum: slices.Clone(totals), totals: slices.Clone(totals)}
	if len(v.rounds) > 0 {
		before := v.rounds[len(v.rounds)-1].totals
		carried := slices.Clone(before)
		c.Setup.Spare(carried, &asked)
		addScaled(r.sum, carried, -asked.Fade)
		for i := 0; i < len(v.kept) && v.setup.Labels == 0; i++ {
			r.fades = append(r.fades, asked.Fade*cmp.Or(v.words(carried, i)[0], 1)/cmp.Or(v.words(before, i)[0], 1))
			r.pulls = append(r.pulls, v.words(totals, i)[1]-v.words(totals, i)[0]*asked.Values[i])
		}
	}
	v.rounds = append(v.rounds, r)
}

// replaceTotals puts others in place of the last round's. An opening's may
// still have the objects that nobody saw.
func (v *view) replaceTotals(totals []float64) {
	last := &v.rounds[len(v.rounds)-1]
	if last.sum = last.totals; len(totals) == len(last.totals) {
		copy(last.totals, totals)
		return
	}
	for i, j := range v.kept {
		copy(v.words(last.totals, i), v.words(totals, j))
	}
}

func (v *view) words(totals []float64, i int) []float64 {
	return totals[i*v.setup.ObjectWords():][:v.setup.ObjectWords()]
}

// conclude takes the published result, and works out the signals.
func (v *view) conclude(truths []truth.Truth) {
	for _, j := range v.kept {
		t := truths[j]
		t.Value = v.scale(t.Value)
		v.result = append(v.result, t)
	}
	for r := range v.rounds {
		s := newSignals(len(v.kept))
		for i, t := range v.result {
			words := v.words(v.rounds[r].totals, i)
			if v.setup.Labels == 0 {
				pull := words[1] - words[0]*t.Value
				s[weightSignal][i], s[errorSignal][i], s[otherSignal][i] = words[0], pull, math.Abs(pull)
				continue
			}
			// A label with no votes shows the mean that was taken off the scores.
			s[weightSignal][i] = sum(words) - float64(len(words))*min(slices.Min(words), 0)
			s[errorSignal][i], s[otherSignal][i] = words[int(t.Value)], words[v.rival(i)]
		}
		v.rounds[r].signals = s
	}
}

// votes is how many each label got, as the opening shows it.
func (v *view) votes(i int) []float64 {
	if v.setup.Private {
		return v.noisyVotes(i)
	}
	opening, weight := v.words(v.rounds[0].totals, i), 1.0
	if v.setup.Method == "crh" {
		weight = math.Log(float64(max(v.announced.Cohort, 2)))
	}
	centre, even := mean(opening), v.observers[i]/float64(len(opening))
	return apply(opening, func(_ int, total float64) float64 { return (total-centre)/weight + even })
}

// rival is the label with the most votes but for the result.
func (v *view) rival(i int) int {
	votes := v.votes(i)
	votes[int(v.result[i].Value)] = math.Inf(-1)
	return largest(votes)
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
		doubt := max(t.Uncertainty, leastUncertainty)
		if v.setup.Labels > 0 {
			s[weightSignal][i], s[errorSignal][i], s[otherSignal][i] = -math.Log(doubt), doubt, math.Sqrt(doubt)
			continue
		}
		bump := t.Value - (v.result[(i+n-1)%n].Value+v.result[(i+1)%n].Value)/2
		s[weightSignal][i], s[errorSignal][i], s[otherSignal][i] = 1/square(doubt), bump, math.Abs(bump)
	}
	return &view{setup: v.setup, kept: v.kept, observers: v.observers, result: v.result, rounds: []round{{signals: s}}}
}

// hasTotals is false for the published result.
func (v *view) hasTotals() bool { return v.rounds[0].totals != nil }

// among puts a user's readings in the view's terms, and drops those withheld.
func (v *view) among(readings []truth.Reading) (own []truth.Reading) {
	for _, r := range readings {
		if i, kept := slices.BinarySearch(v.kept, r.Object); kept {
			own = append(own, truth.Reading{Object: i, Value: v.scale(r.Value)})
		}
	}
	return own
}

// marks has 1 for each object that the user saw, and otherwise 0.
func (v *view) marks(readings []truth.Reading) []float64 {
	marks := make([]float64, len(v.kept))
	for _, r := range v.among(readings) {
		marks[r.Object] = 1
	}
	return marks
}

// miss is how far a reading, in the view's terms, is from the result. For a
// label it is 0 or 1.
func (v *view) miss(r truth.Reading) float64 {
	miss := r.Value - v.result[r.Object].Value
	if v.setup.Labels > 0 {
		return indicator(miss != 0)
	}
	return miss
}

// average takes the dither down, by the mean of the rounds [from, to). A span
// past the end is the last round.
func (v *view) average(from, to int) signals {
	from = min(from, len(v.rounds)-1)
	rounds, mean := v.rounds[from:min(max(to, from+1), len(v.rounds))], newSignals(len(v.kept))
	for _, r := range rounds {
		for c, signal := range r.signals {
			addScaled(mean[c], signal, 1/float64(len(rounds)))
		}
	}
	return mean
}

// settled is the average of the later half of the rounds from the given one on.
func (v *view) settled(from int) signals { return v.average((from+len(v.rounds))/2, len(v.rounds)) }
