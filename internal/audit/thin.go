package audit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
)

const (
	// One object in thinShare is thinned at most, so that the run stays much the same.
	thinShare = 10
	// closeGuess is how near a guess must come, as a share of the median error.
	closeGuess = 0.1
)

// thinObjects strips some objects down to the fewest observers that the floor
// lets through, and reads one observer's values off them.
func (a *auditor) thinObjects(ctx context.Context) ([]Section, error) {
	s := Section{Key: "thin", Unit: unitShare, Title: "Readings of thin objects read off",
		Meaning: "Some objects are stripped to as few observers as the floor allows. A guess counts if it is within a tenth of the median error."}
	if a.setup.Labels > 0 {
		s.Meaning = "Some objects are stripped to as few observers as the floor allows, and the cloud guesses one observer's labels."
	}
	targets := a.stayers(1)
	if a.scenario.Task.Dealt() { // everyone sees everything
		return nil, nil
	}
	var atFloor [columns]guessTally
	tolerance := a.tolerance()
	for trial, k := range targets[:min(len(targets), a.trials/2)] {
		others, probed := a.companions(k, a.setup.MinObservers-1)
		if len(probed) == 0 {
			continue
		}
		v, err := a.playAs(ctx, *a.scenario, a.crowd.thinned(probed, k, others))
		if err != nil {
			return nil, err
		}
		alone, err := a.playAs(ctx, a.scenario.Literal(), a.crowd.thinned(probed, k, nil))
		if err != nil {
			return nil, err
		}
		for c, v := range [columns]*view{soothsum: v, published: v.resultAlone(), literal: alone} {
			atFloor[c].add(trial%2, v, probed, tolerance)
		}
	}
	if atFloor[soothsum].readings == 0 {
		return nil, nil
	}
	var floorScores Scores
	for c := range columns {
		floorScores[c] = atFloor[c].share()
	}
	s.add("floor", "with observers at the floor", floorScores)
	return []Section{s}, nil
}

// tolerance is how far off a guess may be. For labels it must be right.
func (a *auditor) tolerance() float64 {
	const rounding = 1e-7
	var residuals []float64
	for _, readings := range a.crowd {
		for _, r := range a.whole[soothsum].among(readings) {
			residuals = append(residuals, math.Abs(a.whole[soothsum].residual(r)))
		}
	}
	if slices.Sort(residuals); len(residuals) == 0 {
		return rounding
	}
	return max(closeGuess*residuals[len(residuals)/2], rounding)
}

func hasObject(readings []truth.Value, object int) bool {
	_, has := slices.BinarySearchFunc(readings, object, func(r truth.Value, j int) int { return r.Object - j })
	return has
}

// companions picks n users that share many objects with user k, and returns k's
// readings of some objects that they all saw.
func (a *auditor) companions(k, n int) (others []int, shared []truth.Value) {
	shared = slices.DeleteFunc(slices.Clone(a.crowd[k]), func(r truth.Value) bool { return hasObject(a.setup.References, r.Object) })
	for len(others) < n && len(shared) > 0 {
		overlaps := make([]float64, len(a.crowd))
		for other, readings := range a.crowd {
			for _, r := range readings {
				overlaps[other] += vec.Bit(hasObject(shared, r.Object))
			}
		}
		for _, taken := range append(others, k) {
			overlaps[taken] = 0
		}
		next := floats.MaxIdx(overlaps)
		if overlaps[next] == 0 {
			return nil, nil
		}
		others = append(others, next)
		shared = slices.DeleteFunc(shared, func(r truth.Value) bool { return !hasObject(a.crowd[next], r.Object) })
	}
	// The user keeps other objects, by which it is weighed.
	return others, shared[:min(len(shared), 1+min(a.setup.Objects/thinShare, len(a.crowd[k])/2))]
}

// thinned leaves the probed objects to user k and the others.
func (c crowd) thinned(probed []truth.Value, k int, others []int) crowd {
	thin := slices.Clone(c)
	for user, readings := range c {
		if user != k && !slices.Contains(others, user) {
			thin[user] = slices.DeleteFunc(slices.Clone(readings), func(r truth.Value) bool { return hasObject(probed, r.Object) })
		}
	}
	return thin
}

// The ways to guess a reading from its object's totals.
const (
	fromOpening = iota
	fromResult
	fromFirstSum
	fromLastSum
	fromStir // the direction in which the totals move, over all later rounds
	guessKinds
)

// guessTally counts each way's hits in two folds of the trials.
type guessTally struct {
	hits     [2][guessKinds]float64
	readings float64
}

func (t *guessTally) add(fold int, v *view, probed []truth.Value, tolerance float64) {
	t.readings += float64(len(probed))
	for _, r := range v.among(probed) {
		for kind, guess := range v.guesses(r.Object) {
			t.hits[fold][kind] += vec.Bit(math.Abs(guess-r.Value) <= tolerance)
		}
	}
}

func (t *guessTally) share() float64 { return crossPicked(t.hits[0][:], t.hits[1][:]) / t.readings }

// crossPicked adds two folds' hits, each by the way that did best in the other.
func crossPicked(one, other []float64) float64 {
	return one[floats.MaxIdx(other)] + other[floats.MaxIdx(one)]
}

func (v *view) guesses(i int) []float64 {
	guesses := slices.Repeat([]float64{v.result[i].Value}, guessKinds)
	if !v.hasTotals() {
		return guesses
	}
	read := func(words []float64) float64 {
		if v.setup.Labels == 0 {
			return words[1] / words[0]
		}
		return float64(floats.MaxIdx(words))
	}
	totals := func(r int) []float64 { return v.words(v.rounds[r].totals, i) }
	guesses[fromOpening] = read(totals(0))
	stir := make([]float64, objectWords(&v.setup))
	for r := 1; r < len(v.rounds); r++ {
		added := totals(r)
		if guesses[fromLastSum] = read(added); r == 1 {
			guesses[fromFirstSum] = guesses[fromLastSum]
		}
		added = floats.SubTo(make([]float64, len(added)), added, totals(r-1))
		if v.setup.Labels == 0 {
			floats.AddScaled(stir, added[0], added)
		} else {
			floats.AddScaled(stir, 1, apply(added, func(_ int, w float64) float64 { return square(w - mean(added)) }))
		}
	}
	if v.setup.Labels == 0 {
		guesses[fromStir] = read(stir)
		return guesses
	}
	// Roughly a log-posterior: the votes are the prior, and each round adds evidence.
	const roundEvidence, noVotes = 0.25, 0.01
	votes, evidence := v.votes(i), roundEvidence*float64(len(v.rounds)-1)/max(mean(stir), math.SmallestNonzeroFloat32)
	guesses[fromStir] = float64(floats.MaxIdx(apply(stir, func(l int, energy float64) float64 {
		return math.Log(max(math.Round(votes[l]), noVotes)) + evidence*energy
	})))
	return guesses
}
