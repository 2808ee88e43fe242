package audit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"
)

func square(x float64) float64 { return x * x }

func mean(values []float64) float64 { return floats.Sum(values) / float64(max(len(values), 1)) }

func apply(values []float64, f func(i int, value float64) float64) []float64 {
	results := make([]float64, len(values))
	for i, v := range values {
		results[i] = f(i, v)
	}
	return results
}

// moments returns the mean and the standard deviation. That of values that
// differ only by rounding is infinite, so that they standardise to zero.
func moments(values []float64) (centre, deviation float64) {
	const rounding = 1e-9
	centre, deviation = stat.PopMeanStdDev(values, nil)
	if !(deviation > rounding*math.Abs(centre)) {
		deviation = math.Inf(1)
	}
	return centre, deviation
}

func standardised(values []float64) []float64 {
	centre, deviation := moments(values)
	return apply(values, func(_ int, v float64) float64 { return (v - centre) / deviation })
}

// explained is the share of the variance of values that a line rising with the
// guesses accounts for.
func explained(guesses, values []float64) float64 {
	return square(max(floats.Dot(standardised(guesses), standardised(values))/float64(max(len(values), 1)), 0))
}

// auc is the chance that an item marked 1 scores above one marked 0. A tie
// counts half, as does the lack of either kind.
func auc(scores, marks []float64) float64 {
	if !slices.Contains(marks, 0) || !slices.Contains(marks, 1) {
		return 0.5
	}
	scores, marked := slices.Clone(scores), make([]bool, len(marks))
	for i, mark := range marks {
		marked[i] = mark == 1
	}
	stat.SortWeightedLabeled(scores, marked, nil)
	hits, falseAlarms, _ := stat.ROC(nil, scores, marked, nil)
	return integrate.Trapezoidal(falseAlarms, hits)
}

// smoothed is each value's mean with its neighbours within radius, in a ring.
func smoothed(values []float64, radius int) []float64 {
	n := len(values)
	radius = min(radius, (n-1)/2)
	window := floats.Sum(values[n-radius:]) + floats.Sum(values[:radius])
	return apply(values, func(i int, _ float64) float64 {
		window += values[(i+radius)%n]
		average := window / float64(2*radius+1)
		window -= values[(i-radius+n)%n]
		return average
	})
}
