package audit

import (
	"context"
	"math"
	"slices"

	"github.com/soothsum/soothsum/internal/truth"
)

// A departure is when a user leaves.
type departure struct {
	key, name string
	// answered is how many of a run's rounds with objects it takes part in.
	answered func(rounds int) int
	stays    bool
}

var departures = []departure{
	{"stays", "a user who stays", afterFirstWeights, true},
	{"opening", "one who leaves after the opening", func(int) int { return 1 }, false},
	{"weights", "one who leaves after its first weights", afterFirstWeights, false},
	{"late", "one who leaves two thirds of the way", func(rounds int) int { return max(2*rounds/3, 2) }, false},
}

func afterFirstWeights(int) int { return 2 }

const (
	// leaverReadings is the fewest that say anything about one user.
	leaverReadings = 8
	leaverFolds    = 4
)

// neighbourhoods are the radii over which scores are pooled along a route.
var neighbourhoods = []int{0, 2, 8, 32}

// leavers has one user after another leave, each in a run of its own. The
// read-outs learn from some of those users, and are scored on the others.
func (a *auditor) leavers(ctx context.Context) ([]Section, error) {
	targets := a.stayers(leaverReadings)
	if targets = targets[:min(len(targets), a.trials)]; len(targets) < leaverFolds {
		return nil, nil
	}
	objects := Section{Key: "leaver_objects", Unit: unitAUC, Title: "Which objects a named user saw, judged one by one",
		Meaning: "The cloud knows who left, and looks for objects whose totals then behave differently."}
	route := Section{Key: "leaver_route", Unit: unitAUC, Title: "The same, pooled over neighbouring objects",
		Meaning: "Faint signs add up when a user's objects are next to each other in the task's order."}
	misses := Section{Key: "leaver_errors", Unit: unitVariance, Title: "A named user's errors, given its objects",
		Meaning: "How much of its differences from the result shows in the totals around its leaving."}
	var exposed Scores
	for _, d := range departures {
		trials, err := a.leave(ctx, targets, d)
		if err != nil {
			return nil, err
		}
		var alone, pooled, errs Scores
		for c, t := range trials {
			alone[c], pooled[c] = t.readObjects()
			shares := t.readErrors()
			if errs[c] = mean(shares); !d.stays {
				exposed[c] = max(exposed[c], slices.Max(shares))
			}
		}
		objects.add(d.key, d.name, alone)
		route.add(d.key, d.name, pooled)
		misses.add(d.key, d.name, errs)
	}
	misses.add("most", "the most exposed of those leavers", exposed)
	return []Section{objects, route, misses}, nil
}

// leaverTrials have a sample of each kind for each target.
type leaverTrials struct{ objects, errors []sample }

func (a *auditor) leave(ctx context.Context, targets []int, d departure) (trials [columns]leaverTrials, err error) {
	answered := func(column int) int { return d.answered(len(a.whole[column].rounds)) }
	// The two protocols number their rounds differently.
	missed := func(k, column int) map[int]int {
		rounds := a.whole[column].rounds
		return map[int]int{k: rounds[min(answered(column), len(rounds))-1].number + 1}
	}
	for _, k := range targets {
		views := a.whole
		if !d.stays {
			if views[soothsum], err = a.playSoothsum(ctx, a.crowd, missed(k, soothsum)); err != nil {
				return trials, err
			}
			if views[literal], err = a.playLiteral(ctx, a.crowd, missed(k, literal)); err != nil {
				return trials, err
			}
			views[published] = views[soothsum].resultAlone()
		}
		for c, v := range views {
			around := v.around(answered(c))
			trials[c].objects = append(trials[c].objects, sample{around.objectFeatures(), v.marks(a.crowd[k])})
			trials[c].errors = append(trials[c].errors, around.errorSample(v.among(a.crowd[k])))
		}
	}
	return trials, nil
}

func leaverFold(trial int) int { return trial % leaverFolds }

// readObjects returns the mean AUC of scoring each object alone, and of then
// pooling those scores with their neighbours'.
func (t leaverTrials) readObjects() (alone, pooled float64) {
	var counted float64
	for fold := range leaverFolds {
		first := logistic(poolOthers(t.objects, leaverFold, fold))
		routes := make([]sample, len(t.objects))
		for i, s := range t.objects {
			routes[i].answers = s.answers
			scores := standardised(first.scores(s))
			for _, radius := range neighbourhoods {
				routes[i].features = append(routes[i].features, smoothed(scores, radius))
			}
		}
		second := logistic(poolOthers(routes, leaverFold, fold))
		for i := fold; i < len(routes); i += leaverFolds {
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

func (t leaverTrials) readErrors() (shares []float64) {
	for i, guesses := range crossScores(t.errors, leaverFold, leastSquares(1)) {
		shares = append(shares, explained(guesses, t.errors[i].answers))
	}
	return shares
}

// A parting is a view, cut where a user left.
type parting struct {
	*view
	answered                           int
	opening, before, after, soon, last signals
}

func (v *view) around(answered int) parting {
	const soonRounds = 3
	return parting{
		view: v, answered: answered, opening: v.average(0, 1), before: v.average(answered-1, answered),
		after: v.average(answered, answered+1), soon: v.average(answered+1, answered+1+soonRounds), last: v.settled(answered),
	}
}

// surprises calls visit with the part of each signal that the count of
// observers and an earlier stage do not foretell, for several pairs of stages.
func (p parting) surprises(visit func(c int, signal, surprise []float64)) {
	type pair struct{ earlier, later [][]float64 }
	pairs := []pair{{nil, p.last[:]}}
	if p.hasTotals() {
		earlier := slices.Concat(p.opening[:], p.before[:])
		pairs = append(pairs, pair{p.opening[:], p.before[:]}, pair{earlier, p.after[:]},
			pair{slices.Concat(earlier, p.after[:]), p.soon[:]}, pair{earlier, p.last[:]})
	}
	for _, pair := range pairs {
		for c, signal := range pair.later {
			visit(c, signal, unexplained(signal, append([][]float64{p.observers}, pair.earlier...)...))
		}
	}
}

// countFeature is the one that rises with an object's count of observers.
const countFeature = 0

// objectFeatures say how short of weight each object is, how far its totals
// jumped, and how much they still stir: a leaver's share has no fresh dither.
func (p parting) objectFeatures() [][]float64 {
	features := [][]float64{
		apply(p.observers, func(_ int, n float64) float64 { return math.Log(n) }),
		apply(p.observers, func(_ int, n float64) float64 { return 1 / n }),
	}
	// Where the estimates moved far, a share that stayed put has a direction.
	moved := standardised(p.opening[errorSignal])
	faded := p.faded()
	features = append(features, faded)
	p.surprises(func(c int, _, surprise []float64) {
		z := standardised(apply(surprise, func(i int, s float64) float64 { return s / math.Sqrt(p.observers[i]) }))
		features = append(features,
			apply(z, func(i int, z float64) float64 { return z / math.Sqrt(p.observers[i]) }),
			apply(z, func(i int, z float64) float64 { return math.Asinh(z * moved[i]) }),
			apply(z, func(_ int, z float64) float64 { return math.Log1p(z * z) }))
		if c == weightSignal {
			features = append(features, apply(z, func(i int, z float64) float64 { return z * faded[i] }))
		}
	})
	if p.hasTotals() {
		end := len(p.rounds)
		for _, span := range [][2]int{{1, p.answered}, {p.answered, end}, {(p.answered + end) / 2, end}} {
			features = append(features, p.stir(span[0], span[1])...)
		}
	}
	if p.hasPulls() {
		features = append(features, p.trends()...)
	}
	for _, z := range p.pullSurprises() {
		features = append(features,
			apply(z, func(i int, z float64) float64 { return math.Asinh(z * moved[i]) }),
			apply(z, func(_ int, z float64) float64 { return math.Log1p(z * z) }))
	}
	return features
}

// trends average phantom weight away. They match each object's weight, over all
// the rounds since the user left, with the courses that a frozen weight would
// give it: level, worn by the fade, or not following the crowd's.
func (p parting) trends() [][]float64 {
	objects, later := len(p.kept), p.rounds[min(p.answered, len(p.rounds)-1):]
	level, worn, lagging := make([]float64, objects), make([]float64, objects), make([]float64, objects)
	remains, usual := slices.Repeat([]float64{1}, objects), mean(p.average(p.answered, len(p.rounds))[weightSignal])
	earlier := p.earlier()
	for _, r := range later {
		crowd := mean(r.signals[weightSignal])
		for i, surprise := range standardised(unexplained(r.signals[weightSignal], earlier...)) {
			remains[i] *= r.fades[i]
			level[i] += surprise
			worn[i] += surprise * (1 - remains[i])
			lagging[i] += surprise * (crowd - usual)
		}
	}
	// Nobody knew of the leaving in time to add any to the first of those rounds.
	first, faded := standardised(unexplained(later[0].signals[weightSignal], earlier...)), standardised(later[0].fades)
	return [][]float64{
		standardised(level), standardised(worn), standardised(lagging),
		apply(first, func(i int, z float64) float64 { return z * faded[i] }),
	}
}

// pullSurprises read the first rounds without the user in the one direction
// that phantom weight leaves clear.
func (p parting) pullSurprises() (surprises [][]float64) {
	const rounds = 3
	earlier := p.earlier()
	for r := 0; r < rounds && p.hasPulls(); r++ {
		pulls := p.rounds[min(p.answered+r, len(p.rounds)-1)].pulls
		surprises, earlier = append(surprises, standardised(unexplained(pulls, earlier...))), append(earlier, pulls)
	}
	return surprises
}

func (p parting) hasPulls() bool { return p.rounds[len(p.rounds)-1].pulls != nil }

// earlier is what was known of each object when the user left.
func (p parting) earlier() [][]float64 {
	return slices.Concat([][]float64{p.observers}, p.opening[:], p.before[:])
}

// faded says where the leaver's weight, if any, has been worn away the most.
func (p parting) faded() []float64 {
	remains := slices.Repeat([]float64{1}, len(p.kept))
	for _, r := range p.rounds[min(p.answered, len(p.rounds)):] {
		for i, fade := range r.fades {
			remains[i] *= fade
		}
	}
	return standardised(remains)
}

// stir is the logarithm of how much each signal moved from round to round, for
// each observer.
func (p parting) stir(from, to int) (features [][]float64) {
	const stillness = 0.01 // of a typical step's square
	for c := range p.opening {
		energy := make([]float64, len(p.kept))
		for r := from; r < min(to, len(p.rounds)); r++ {
			for i, step := range standardised(unexplained(p.rounds[r].signals[c], p.rounds[r-1].signals[c], p.observers)) {
				energy[i] += step * step
			}
		}
		features = append(features, standardised(apply(energy, func(i int, e float64) float64 { return math.Log((e + stillness) / p.observers[i]) })))
	}
	return features
}

// errorSample has an item for each of the user's readings. Its errors are
// standardised, so that the noisiest user does not set the read-out for all.
func (p parting) errorSample(own []truth.Reading) (s sample) {
	ofOwn := func(values []float64) []float64 {
		picked := make([]float64, len(own))
		for n, r := range own {
			picked[n] = values[r.Object]
		}
		return standardised(picked)
	}
	p.surprises(func(_ int, signal, surprise []float64) {
		s.features = append(s.features, ofOwn(signal), ofOwn(surprise))
	})
	for _, surprise := range p.pullSurprises() {
		s.features = append(s.features, ofOwn(surprise))
	}
	for _, r := range own {
		s.answers = append(s.answers, p.miss(r))
	}
	s.answers = standardised(s.answers)
	return s
}
