package homes

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
)

// A lineup has the features of the right answer, and then those of some decoys.
type lineup [][]float64

// fit finds the weights that best pick the right answers, as a conditional logit with a ridge:
//
//	minimise  Σ (log Σ_i exp(w·x_i) − w·x_0) + ridge |w|² / 2
//
// w·x is then a log likelihood ratio against the decoys, but for a constant.
func fit(lineups []lineup, features int, ridge float64) []float64 {
	gradient := make([]float64, features)
	var scores []float64
	loss := func(weights []float64) float64 {
		total := ridge * floats.Dot(weights, weights) / 2
		floats.ScaleTo(gradient, ridge, weights)
		for _, l := range lineups {
			scores = scores[:0]
			for _, x := range l {
				scores = append(scores, floats.Dot(weights, x))
			}
			all := floats.LogSumExp(scores)
			total += all - scores[0]
			floats.Sub(gradient, l[0])
			for i, x := range l {
				floats.AddScaled(gradient, math.Exp(scores[i]-all), x)
			}
		}
		return total
	}
	var at []float64
	var value float64
	once := func(weights []float64) float64 { // the search asks for the loss and its gradient apart
		if !floats.Same(at, weights) {
			at, value = append(at[:0], weights...), loss(weights)
		}
		return value
	}
	problem := optimize.Problem{Func: once, Grad: func(to, weights []float64) { once(weights); copy(to, gradient) }}
	// A search that stalls has still found its best point.
	best, _ := optimize.Minimize(problem, make([]float64, features), &optimize.Settings{MajorIterations: 40, GradientThreshold: 0.01}, &optimize.LBFGS{})
	return best.X
}
