package audit

import (
	"slices"

	"github.com/soothsum/soothsum/internal/truth"
)

// recordNoisy takes a private round's sum, and puts it in a plain run's terms.
// Nothing is carried over, so it stands for the totals too.
func (v *view) recordNoisy(c *truth.Cloud, noisy truth.NoisySum) {
	asked := v.take(c)
	var totals []float64
	switch asked.Phase {
	case truth.Opening:
		// The opening has only each object's marks.
		totals = make([]float64, len(v.kept)*v.setup.ObjectWords())
		for i, j := range v.kept {
			if words, marks := v.words(totals, i), noisy.Words[j]; v.setup.Labels > 0 {
				addToAll(words, marks/float64(len(words)))
			} else {
				words[0], words[1] = marks, marks*c.Estimates.Values[i]
			}
		}
	case truth.Weigh:
		totals = slices.Clone(noisy.Words)
		for i := 0; i < len(v.kept) && v.setup.Labels == 0; i++ {
			// A pair's difference is the weighted place in the announced window.
			pair := v.words(totals, i)
			weight := pair[0] + pair[1]
			pair[0], pair[1] = weight, weight*asked.Values[i]+asked.Weights[i]*(pair[1]-pair[0])
		}
	default:
		return
	}
	v.rounds = append(v.rounds, round{number: asked.Round, sum: totals, totals: totals})
}

// noisyVotes shares an object's observers among the labels, as all rounds show them.
func (v *view) noisyVotes(i int) []float64 {
	votes := make([]float64, v.setup.Labels)
	for _, r := range v.rounds {
		addScaled(votes, v.words(r.totals, i), 1)
	}
	const noVotes = 1e-9
	votes = apply(votes, func(_ int, score float64) float64 { return max(score, noVotes) })
	each := v.observers[i] / sum(votes)
	return apply(votes, func(_ int, score float64) float64 { return score * each })
}
