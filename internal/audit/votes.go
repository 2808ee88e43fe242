package audit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/soothsum/soothsum/internal/vec"
)

const (
	mostDecoded = 400 // objects
	// mostArrangements limits the ways to deal one object's votes to its observers.
	mostArrangements = 50_000
	weightSweeps     = 100
)

type vote struct{ user, label int }

// votes tells the cloud who saw each object, and the votes on half of them. From
// those it learns each user's weight. For each other object it then seeks the
// ways to deal the votes to the observers that give the totals it saw.
func (a *auditor) votes(ctx context.Context) ([]Section, error) {
	if a.setup.Labels == 0 {
		return nil, nil
	}
	var all, dissenting Scores
	order := a.random.Perm(a.setup.Objects)
	for c, v := range a.whole {
		ballots := make([][]vote, len(v.kept))
		for k, readings := range a.crowd {
			for _, r := range v.among(readings) {
				ballots[r.Object] = append(ballots[r.Object], vote{k, int(r.Value)})
			}
		}
		var told, hidden []int
		for _, j := range order {
			if i, kept := slices.BinarySearch(v.kept, j); kept && len(told) > len(hidden) {
				hidden = append(hidden, i)
			} else if kept {
				told = append(told, i)
			}
		}
		d := newDecoder(v, ballots, told, len(a.crowd))
		var hits, dissentHits []float64
		for _, i := range hidden[:min(len(hidden), mostDecoded)] {
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			for n, guess := range d.decode(i) {
				label := ballots[i][n].label
				if hits = append(hits, vec.Bit(guess == label)); label != int(v.result[i].Value) {
					dissentHits = append(dissentHits, vec.Bit(guess == label))
				}
			}
		}
		all[c], dissenting[c] = mean(hits), mean(dissentHits)
	}
	s := Section{Key: "votes", Unit: unitShare, Title: "Votes decoded from the sums of weights",
		Meaning: "The cloud is told who saw each object and the votes on half of them, learns each user's weight, and decodes the other half."}
	s.add("all", "all votes", all)
	s.add("dissenting", "votes against the result", dissenting)
	return []Section{s}, nil
}

type decoder struct {
	*view
	ballots [][]vote
	// scores are the mean totals of the settled rounds, less each object's mean.
	scores   []float64
	weights  []float64 // of each user
	variance float64   // of what the weights leave of a score, for each observer
}

func newDecoder(v *view, ballots [][]vote, told []int, users int) *decoder {
	d := &decoder{view: v, ballots: ballots, weights: make([]float64, users)}
	if !v.hasTotals() {
		return d
	}
	d.scores = make([]float64, len(v.rounds[0].totals))
	settled := v.rounds[min((len(v.rounds)+1)/2, len(v.rounds)-1):]
	for _, r := range settled {
		floats.AddScaled(d.scores, 1/float64(len(settled)), r.totals)
	}
	for scores := range slices.Chunk(d.scores, v.setup.Labels) {
		addToAll(scores, -mean(scores))
	}
	d.learnWeights(told)
	return d
}

func addToAll(values []float64, amount float64) {
	for i := range values {
		values[i] += amount
	}
}

// learnWeights is least squares, one user at a time, from a common start.
func (d *decoder) learnWeights(told []int) {
	const leastVariance = 1e-12
	type cast struct{ object, label int }
	left, own, even := slices.Clone(d.scores), make([][]cast, len(d.weights)), 1/float64(d.setup.Labels)
	var everyone []cast
	for _, i := range told {
		for _, v := range d.ballots[i] {
			own[v.user], everyone = append(own[v.user], cast{i, v.label}), append(everyone, cast{i, v.label})
		}
	}
	shift := func(votes []cast, step float64) {
		for _, v := range votes {
			scores := d.words(left, v.object)
			addToAll(scores, step*even)
			scores[v.label] -= step
		}
	}
	lean := func(votes []cast) (total float64) {
		for _, v := range votes {
			total += d.words(left, v.object)[v.label]
		}
		return total
	}
	before := lean(everyone)
	shift(everyone, 1)
	common := before / max(before-lean(everyone), leastVariance)
	shift(everyone, common-1)
	addToAll(d.weights, common)
	for range weightSweeps {
		for k, votes := range own {
			step := lean(votes) / (1 - even) / float64(max(len(votes), 1))
			d.weights[k] += step
			shift(votes, step)
		}
	}
	for _, i := range told {
		d.variance += floats.Dot(d.words(left, i), d.words(left, i))
	}
	d.variance = max(d.variance/float64(max(len(everyone), 1)*(d.setup.Labels-1)), leastVariance)
}

// counts rounds the opening's totals to whole votes, one for each observer.
func (d *decoder) counts(i int) []int {
	votes := d.votes(i)
	counts := make([]int, len(votes))
	for range d.ballots[i] {
		l := floats.MaxIdx(votes)
		counts[l], votes[l] = counts[l]+1, votes[l]-1
	}
	return counts
}

func logArrangements(counts []int) float64 {
	var n int
	var logs float64
	for _, count := range counts {
		for k := range count {
			n++
			logs += math.Log(float64(n) / float64(k+1))
		}
	}
	return logs
}

// decode returns each observer's likeliest label. Where there are no totals, or
// too many arrangements to try, it is the result.
func (d *decoder) decode(i int) []int {
	ballot := d.ballots[i]
	guesses := slices.Repeat([]int{int(d.result[i].Value)}, len(ballot))
	if !d.hasTotals() {
		return guesses
	}
	counts := d.counts(i)
	if logArrangements(counts) > math.Log(mostArrangements) {
		return guesses
	}
	left, labels := slices.Clone(d.words(d.scores, i)), d.setup.Labels
	for _, v := range ballot {
		addToAll(left, d.weights[v.user]/float64(labels))
	}
	chances, dealt, closest := make([]float64, len(ballot)*labels), make([]int, len(ballot)), math.Inf(1)
	var deal func(n int)
	deal = func(n int) {
		if n == len(ballot) {
			misfit := floats.Dot(left, left) / (2 * d.variance * float64(n))
			if misfit < closest { // chances are kept relative to the best fit
				rescale := math.Exp(misfit - closest)
				chances, closest = apply(chances, func(_ int, p float64) float64 { return p * rescale }), misfit
			}
			chance := math.Exp(closest - misfit)
			for observer, l := range dealt {
				chances[observer*labels+l] += chance
			}
			return
		}
		weight := d.weights[ballot[n].user]
		for l := range counts {
			if counts[l] > 0 {
				dealt[n], counts[l], left[l] = l, counts[l]-1, left[l]-weight
				deal(n + 1)
				counts[l], left[l] = counts[l]+1, left[l]+weight
			}
		}
	}
	deal(0)
	for n := range guesses {
		guesses[n] = floats.MaxIdx(d.words(chances, n))
	}
	return guesses
}
