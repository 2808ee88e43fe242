package audit

import (
	"math"
	"slices"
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
		addScaled(scores, feature, m[f])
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
	m, misses, slopes, sloped := make(model, width+1), make([]float64, n), make([]float64, n), make([]float64, n)
	for range steps {
		for i, score := range m.scores(design) {
			expected, slope := link(score)
			misses[i], slopes[i] = s.answers[i]-expected, slope
		}
		gradient, curvature := make([]float64, len(m)), make([][]float64, len(m))
		for f, term := range terms {
			for i, x := range term {
				sloped[i] = x * slopes[i]
			}
			gradient[f], curvature[f] = dot(term, misses)-penalty*m[f], make([]float64, f+1)
			for g := range curvature[f] {
				curvature[f][g] = dot(sloped, terms[g])
			}
			curvature[f][f] += penalty
		}
		addScaled(m, solve(curvature, gradient), 1)
	}
	for f, feature := range s.features {
		centre, deviation := moments(feature)
		m[f] /= deviation
		m[width] -= m[f] * centre
	}
	return m
}

// solve takes the lower triangle of a positive definite matrix, and overwrites
// it with its Cholesky factor, and b with the solution.
func solve(lower [][]float64, b []float64) []float64 {
	for i, row := range lower {
		for j := range i {
			row[j] = (row[j] - dot(row[:j], lower[j])) / lower[j][j]
		}
		row[i] = math.Sqrt(row[i] - dot(row[:i], row))
		b[i] = (b[i] - dot(row[:i], b)) / row[i]
	}
	for i, row := range slices.Backward(lower) {
		b[i] /= row[i]
		addScaled(b, row[:i], -b[i])
	}
	return b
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
	if dot(left, left) <= square(rounding)*dot(values, values) {
		clear(left)
	}
	return left
}
