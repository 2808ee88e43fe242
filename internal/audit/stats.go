package audit

import (
	"cmp"
	"math"
	"slices"
)

func square(x float64) float64 { return x * x }

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

func mean(values []float64) float64 { return sum(values) / float64(max(len(values), 1)) }

func dot(a, b []float64) (total float64) {
	for i, v := range a {
		total += v * b[i]
	}
	return total
}

func addScaled(to, values []float64, factor float64) {
	to = to[:len(values)]
	for i, v := range values {
		to[i] += factor * v
	}
}

// largest is the index of the first largest value.
func largest(values []float64) int { return max(slices.Index(values, slices.Max(values)), 0) }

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
	centre = mean(values)
	for _, v := range values {
		deviation += square(v - centre)
	}
	if deviation = math.Sqrt(deviation / float64(len(values))); !(deviation > rounding*math.Abs(centre)) {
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
	return square(max(dot(standardised(guesses), standardised(values))/float64(max(len(values), 1)), 0))
}

// auc is the chance that an item marked 1 scores above one marked 0. A tie
// counts half, as does the lack of either kind.
func auc(scores, marks []float64) float64 {
	order := make([]int, len(scores))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(scores[a], scores[b]) })
	var wins, ones, zeros float64
	for len(order) > 0 {
		tied, tiedOnes := 0, 0.0
		for ; tied < len(order) && cmp.Compare(scores[order[tied]], scores[order[0]]) == 0; tied++ {
			tiedOnes += marks[order[tied]]
		}
		tiedZeros := float64(tied) - tiedOnes
		wins += tiedOnes * (zeros + tiedZeros/2)
		order, ones, zeros = order[tied:], ones+tiedOnes, zeros+tiedZeros
	}
	if ones*zeros == 0 {
		return 0.5
	}
	return wins / (ones * zeros)
}

// smoothed is each value's mean with its neighbours within radius, in a ring.
func smoothed(values []float64, radius int) []float64 {
	n := len(values)
	radius = min(radius, (n-1)/2)
	window := sum(values[n-radius:]) + sum(values[:radius])
	return apply(values, func(i int, _ float64) float64 {
		window += values[(i+radius)%n]
		average := window / float64(2*radius+1)
		window -= values[(i-radius+n)%n]
		return average
	})
}
