package audit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/soothsum/soothsum/internal/vec"
)

// A sample is some items' features, one slice for each feature, and what is to
// be learnt about each item.
type sample struct {
	features [][]float64
	answers  []float64
}

// pick keeps the items that pass.
func (s sample) pick(passes func(item int) bool) sample {
	picked := sample{features: make([][]float64, len(s.features))}
	for i := range s.answers {
		if passes(i) {
			picked.add(s, i)
		}
	}
	return picked
}

func (s *sample) add(from sample, item int) {
	s.answers = append(s.answers, from.answers[item])
	for f, feature := range from.features {
		s.features[f] = append(s.features[f], feature[item])
	}
}

// mostTrained limits the items that one model learns from.
const mostTrained = 6000

// pool joins samples, and thins them evenly if they are large. Where most
// answers are 0, only those are thinned, which moves no item's rank.
func pool(samples []sample) sample {
	var items, zeros int
	for _, s := range samples {
		for _, answer := range s.answers {
			if items++; answer == 0 {
				zeros++
			}
		}
	}
	pooled := sample{features: make([][]float64, len(samples[0].features))}
	stride := map[bool]int{true: 1 + 2*zeros/mostTrained, false: 1 + 2*(items-zeros)/mostTrained}
	met := map[bool]int{}
	for _, s := range samples {
		for i, answer := range s.answers {
			zero := answer == 0
			if met[zero]++; met[zero]%stride[zero] == 0 {
				pooled.add(s, i)
			}
		}
	}
	return pooled
}

// poolOthers pools the samples that are not in the given fold.
func poolOthers(samples []sample, foldOf func(i int) int, fold int) sample {
	var others []sample
	for i, s := range samples {
		if foldOf(i) != fold {
			others = append(others, s)
		}
	}
	return pool(others)
}

// A model is a weight for each feature, and last a constant.
type model []float64

func (m model) scores(s sample) []float64 {
	scores := slices.Repeat(m[len(m)-1:], len(s.answers))
	for f, feature := range s.features {
		floats.AddScaled(scores, m[f], feature)
	}
	return scores
}

// A learner fits a model.
type learner func(sample) model

// leastSquares fits the answers, with a penalty on the standardised weights.
func leastSquares(penalty float64) learner {
	return func(s sample) model {
		return newton(s, penalty, 1, func(score float64) (float64, float64) { return score, 1 })
	}
}

// logistic fits the log-odds of answers that are 0 or 1.
func logistic(s sample) model {
	const penalty, steps = 2, 6
	return newton(s, penalty, steps, func(score float64) (float64, float64) {
		p := 1 / (1 + math.Exp(-score))
		return p, p * (1 - p)
	})
}

// newton fits a generalised linear model. link gives a score's expected answer
// and its slope.
func newton(s sample, penalty float64, steps int, link func(score float64) (expected, slope float64)) model {
	n, width := len(s.answers), len(s.features)
	design := sample{answers: s.answers}
	for _, feature := range s.features {
		design.features = append(design.features, standardised(feature))
	}
	terms := append(slices.Clone(design.features), slices.Repeat([]float64{1}, n))
	m, residuals, slopes, sloped := make(model, width+1), make([]float64, n), make([]float64, n), make([]float64, n)
	for range steps {
		for i, score := range m.scores(design) {
			expected, slope := link(score)
			residuals[i], slopes[i] = s.answers[i]-expected, slope
		}
		gradient, curvature := make([]float64, len(m)), mat.NewSymDense(len(m), nil)
		for f, term := range terms {
			floats.MulTo(sloped, term, slopes)
			gradient[f] = floats.Dot(term, residuals) - penalty*m[f]
			for g := range f + 1 {
				curvature.SetSym(f, g, floats.Dot(sloped, terms[g])+penalty*vec.Bit(f == g))
			}
		}
		var factors mat.Cholesky
		var step mat.VecDense
		// The penalty makes it positive definite, but for rounding.
		if factors.Factorize(curvature) {
			_ = factors.SolveVecTo(&step, mat.NewVecDense(len(m), gradient)) // it only warns of a poor condition
			floats.Add(m, step.RawVector().Data)
		}
	}
	for f, feature := range s.features {
		centre, deviation := moments(feature)
		m[f] /= deviation
		m[width] -= m[f] * centre
	}
	return m
}

// crossScores scores each sample by a model that learnt only from samples of
// other folds.
func crossScores(samples []sample, fold func(i int) int, learn learner) [][]float64 {
	scores, models := make([][]float64, len(samples)), map[int]model{}
	for i, s := range samples {
		if models[fold(i)] == nil {
			models[fold(i)] = learn(poolOthers(samples, fold, fold(i)))
		}
		scores[i] = models[fold(i)].scores(s)
	}
	return scores
}

// unexplained is what is left of values after the best fit from the features.
// It is zero where that is only rounding.
func unexplained(values []float64, features ...[]float64) []float64 {
	const penalty, rounding = 1e-6, 1e-5
	s := sample{features, values}
	left := apply(leastSquares(penalty)(s).scores(s), func(i int, fit float64) float64 { return values[i] - fit })
	if floats.Dot(left, left) <= square(rounding)*floats.Dot(values, values) {
		clear(left)
	}
	return left
}
