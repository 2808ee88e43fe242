package audit

import (
	"context"
	"math"
	"slices"

	"github.com/soothsum/soothsum/internal/truth"
)

const (
	// namedReadings is the fewest that say anything about one user.
	namedReadings = 8
	namedFolds    = 4
)

// neighbourhoods are the radii over which scores are pooled along a route.
var neighbourhoods = []int{0, 2, 8, 32}

// namedTrials have a sample of each kind for each target.
type namedTrials struct{ objects, errors []sample }

// namedUsers attacks one user after another. The attacks learn from some of them, and are scored on the others.
func (a *auditor) namedUsers(context.Context) ([]Section, error) {
	targets := a.stayers(namedReadings)
	if targets = targets[:min(len(targets), a.trials)]; len(targets) < namedFolds {
		return nil, nil
	}
	var alone, pooled, errs Scores
	for c, v := range a.whole {
		signals, surprises := v.surprises()
		features := v.objectFeatures(surprises)
		var t namedTrials
		for _, k := range targets {
			t.objects = append(t.objects, sample{features, v.marks(a.crowd[k])})
			t.errors = append(t.errors, v.errorSample(v.among(a.crowd[k]), slices.Concat(signals, surprises, v.extras)))
		}
		alone[c], pooled[c] = t.readObjects()
		errs[c] = mean(t.readErrors())
	}
	objects := Section{Key: "named_objects", Unit: unitAUC, Title: "Which objects a named user saw",
		Meaning: "The cloud learns from other users what an observer's objects look like. Faint signs can add up along a route."}
	objects.add("alone", "judged one by one", alone)
	objects.add("pooled", "pooled over neighbouring objects", pooled)
	errors := Section{Key: "named_errors", Unit: unitVariance, Title: "A named user's errors, given its objects",
		Meaning: "How much of its differences from the result shows in the totals."}
	errors.add("mean", "the average user", errs)
	return []Section{objects, errors}, nil
}

func namedFold(trial int) int { return trial % namedFolds }

// readObjects returns the mean AUC of scoring each object alone, and of then
// pooling those scores with their neighbours'.
func (t namedTrials) readObjects() (alone, pooled float64) {
	var counted float64
	for fold := range namedFolds {
		first := logistic(poolOthers(t.objects, namedFold, fold))
		routes := make([]sample, len(t.objects))
		for i, s := range t.objects {
			routes[i].answers = s.answers
			scores := standardised(first.scores(s))
			for _, radius := range neighbourhoods {
				routes[i].features = append(routes[i].features, smoothed(scores, radius))
			}
		}
		second := logistic(poolOthers(routes, namedFold, fold))
		for i := fold; i < len(routes); i += namedFolds {
			marks := routes[i].answers
			alone += auc(routes[i].features[0], marks)
			pooled += auc(second.scores(routes[i]), marks)
			counted += auc(t.objects[i].features[countFeature], marks)
		}
	}
	// A model that finds no sign of the user does worse than the counts alone.
	alone, trials := max(alone, counted), float64(len(t.objects))
	return alone / trials, max(pooled, alone) / trials
}

func (t namedTrials) readErrors() (shares []float64) {
	for i, guesses := range crossScores(t.errors, namedFold, leastSquares(1)) {
		shares = append(shares, explained(guesses, t.errors[i].answers))
	}
	return shares
}

// surprises has the signals of several stages of the run, and the part of each that
// the count of observers and the earlier stages do not foretell.
func (v *view) surprises() (signals, surprises [][]float64) {
	add := func(stage [3][]float64, earlier [][]float64) {
		for _, signal := range stage {
			signals, surprises = append(signals, signal), append(surprises, unexplained(signal, earlier...))
		}
	}
	earlier := [][]float64{v.observers}
	if add(v.settled(2), earlier); !v.hasTotals() {
		return signals, surprises
	}
	opening := v.average(0, 1)
	earlier = append(earlier, opening[:]...)
	for _, stage := range [][3][]float64{v.average(1, 2), v.average(2, 3), v.average(3, 4), v.average(4, 7), v.settled(2)} {
		add(stage, earlier)
		earlier = append(earlier, stage[:]...)
	}
	return signals, surprises
}

// countFeature is the one that rises with an object's count of observers.
const countFeature = 0

func (v *view) objectFeatures(surprises [][]float64) [][]float64 {
	features := [][]float64{
		apply(v.observers, func(_ int, n float64) float64 { return math.Log(n) }),
		apply(v.observers, func(_ int, n float64) float64 { return 1 / n }),
	}
	for _, surprise := range surprises {
		z := standardised(apply(surprise, func(i int, s float64) float64 { return s / math.Sqrt(v.observers[i]) }))
		features = append(features, z, apply(z, func(_ int, z float64) float64 { return math.Log1p(z * z) }))
	}
	return features
}

// errorSample has an item for each of the user's readings. Its errors are
// standardised, so that the noisiest user does not set the attack for all.
func (v *view) errorSample(own []truth.Value, features [][]float64) (s sample) {
	for _, feature := range features {
		picked := make([]float64, len(own))
		for n, r := range own {
			picked[n] = feature[r.Object]
		}
		s.features = append(s.features, standardised(picked))
	}
	for _, r := range own {
		s.answers = append(s.answers, v.residual(r))
	}
	s.answers = standardised(s.answers)
	return s
}
