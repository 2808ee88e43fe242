package plan

import (
	"math"
	"slices"

	"github.com/soothsum/soothsum/task"
)

// Mean is that of one user's numbers for one object. Decibels are averaged by energy.
func Mean(readings []task.Reading, scale string) (mean float64) {
	if scale != task.Decibel {
		for i, r := range readings {
			mean += (r.Value - mean) / float64(i+1)
		}
		return mean
	}
	low, loudest := math.Inf(1), math.Inf(-1)
	for _, r := range readings {
		low, loudest = min(low, r.Value), max(loudest, r.Value)
	}
	for _, r := range readings {
		mean += math.Pow(10, (r.Value-loudest)/10) / float64(len(readings))
	}
	return min(max(loudest+10*math.Log10(mean), low), loudest) // rounding must not take it out of the range
}

// Commonest is the most frequent of one user's labels for a pooled cell. A tie goes to the first label.
func Commonest(readings []task.Reading, labels int) float64 {
	votes := make([]int, labels)
	for _, r := range readings {
		votes[int(r.Value)]++
	}
	return float64(slices.Index(votes, slices.Max(votes)))
}
