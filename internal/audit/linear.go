package audit

import (
	"context"
	"slices"
)

const (
	// linearReadings is the fewest that leave enough to learn from and to score on.
	linearReadings = 24
	linearFolds    = 4
	// linearStages is how many stretches of rounds are told apart.
	linearStages = 6
)

// eachUser fits an attack of the totals to one user at a time. It learns from
// three quarters of the objects, where it is told the answers, for the rest.
func (a *auditor) eachUser(ctx context.Context) ([]Section, error) {
	targets := a.stayers(linearReadings)
	if targets = targets[:min(len(targets), a.trials)]; len(targets) == 0 {
		return nil, nil
	}
	folds := a.random.Perm(a.setup.Objects)
	var typical, most [2]Scores
	for c, v := range a.whole {
		features := v.stages()
		for _, k := range targets {
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			marks, residuals := v.marks(a.crowd[k]), make([]float64, len(v.kept))
			for _, r := range v.among(a.crowd[k]) {
				residuals[r.Object] = v.residual(r)
			}
			var objects, errors []sample
			for fold := range linearFolds {
				inFold := func(i int) bool { return folds[v.kept[i]]%linearFolds == fold }
				objects = append(objects, sample{features, marks}.pick(inFold))
				errors = append(errors, sample{features, residuals}.pick(func(i int) bool { return inFold(i) && marks[i] == 1 }))
			}
			for n, score := range [...]float64{heldOut(errors, explained), heldOut(objects, auc)} {
				typical[n][c] += score / float64(len(targets))
				most[n][c] = max(most[n][c], score)
			}
		}
	}
	sections := []Section{
		{Key: "user_errors", Unit: unitVariance, Title: "A user's errors, by the best linear attack",
			Meaning: "The cloud is told the user's objects and most of its errors, and works out the rest. It would have to know whom to look for."},
		{Key: "user_objects", Unit: unitAUC, Title: "A user's objects, by the best linear attack",
			Meaning: "The cloud is told for most objects whether the user saw them, and works out the rest."},
	}
	for n := range sections {
		sections[n].add("mean", "the average user", typical[n])
		sections[n].add("most", "the most exposed user", most[n])
	}
	return sections, nil
}

// heldOut scores each fold by a model of the others.
func heldOut(folds []sample, score func(guesses, answers []float64) float64) float64 {
	const penalty = 0.3
	var answers []float64
	for _, fold := range folds {
		answers = append(answers, fold.answers...)
	}
	return score(slices.Concat(crossScores(folds, func(i int) int { return i }, leastSquares(penalty))...), answers)
}

// stages has the counts, and the signals of a few stretches of rounds. Those
// get longer as the run goes on, since later rounds differ less.
func (v *view) stages() [][]float64 {
	features := append([][]float64{v.observers}, v.extras...)
	for n, from := 1, 0; from < len(v.rounds); n++ {
		to := from + max(from/2, 1)
		if n == linearStages {
			to = len(v.rounds)
		}
		stage := v.average(from, to)
		features, from = append(features, stage[:]...), to
	}
	return features
}
