package audit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/soothsum/soothsum/internal/testnet"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
)

const (
	homeWindows = 100
	// In each window a user is present by one chance, and then passes each of its objects by the other.
	presentChance, passChance = 0.75, 0.5
	fewestHomes               = 6
)

// The kinds of home, by who else is ever there.
const (
	busyHome  = iota // all who pass it
	floorHome        // just enough other residents to reach the floor
	loneHome         // nobody
	homeKinds
)

// A town is a crowd in which some users have homes. A resident of an object reads it whenever it is present.
type town struct {
	crowd     crowd
	residents map[int][]int // by object
	targets   []int
	homes     [][homeKinds]int // each target's
}

// homes plays the crowd for many windows. It is told in which of them a user was absent,
// and names the object whose figures follow that most closely.
func (a *auditor) homes(ctx context.Context) ([]Section, error) {
	t := a.newTown()
	if len(t.targets) < fewestHomes || a.scenario.Task.Dealt() { // with dealt keys, nobody can be absent
		return nil, nil
	}
	presence := make([][]float64, len(a.crowd))
	for k := range presence {
		for range homeWindows {
			presence[k] = append(presence[k], vec.Bit(a.random.Float64() < presentChance))
		}
	}
	windows := make([]crowd, homeWindows)
	for w := range windows {
		windows[w] = a.window(t, func(k int) bool { return presence[k][w] == 1 })
	}
	own, err := a.watch(ctx, *a.scenario, windows)
	if err != nil {
		return nil, err
	}
	papers, err := a.watch(ctx, a.scenario.Literal(), windows)
	if err != nil {
		return nil, err
	}
	var found [homeKinds]Scores
	for c, series := range [columns]series{soothsum: own, published: own[:countFigure], literal: papers} {
		for kind, share := range t.find(series, presence) {
			found[kind][c] = share
		}
	}
	s := Section{Key: "homes", Unit: unitShare, Title: "A regular user's home found from 100 windows",
		Meaning: "The attacker knows in which windows the user was absent, and names one object. The true values never change, which helps it."}
	s.add("busy", "a home that others pass", found[busyHome])
	s.add("floor", "a home with just enough residents for the floor", found[floorHome])
	s.add("lone", "a home that nobody else visits", found[loneHome])
	chance := 1 / float64(a.setup.Objects)
	s.add("chance", "by chance", Scores{chance, chance, chance})
	return []Section{s}, nil
}

// newTown gives each target a home of each kind, so that one set of windows tries them all.
func (a *auditor) newTown() town {
	t := town{crowd: a.crowd, residents: map[int][]int{}}
	for _, k := range a.stayers(homeKinds) {
		var homes []truth.Value
		var others [][]int
		for _, n := range a.random.Perm(len(a.crowd[k])) {
			r := a.crowd[k][n]
			if len(homes) == homeKinds || t.residents[r.Object] != nil || hasObject(a.setup.References, r.Object) {
				continue
			}
			observers := slices.DeleteFunc(a.random.Perm(len(a.crowd)), func(other int) bool { return other == k || !hasObject(a.crowd[other], r.Object) })
			if len(observers) >= a.setup.MinObservers-1 {
				homes, others = append(homes, r), append(others, observers[:a.setup.MinObservers-1])
			}
		}
		if len(homes) < homeKinds {
			continue
		}
		busy, floor, lone := homes[busyHome].Object, homes[floorHome].Object, homes[loneHome].Object
		t.crowd = t.crowd.thinned(homes[floorHome:][:1], k, others[floorHome]).thinned(homes[loneHome:], k, nil)
		t.residents[busy], t.residents[floor], t.residents[lone] = []int{k}, slices.Concat(others[floorHome], []int{k}), []int{k}
		t.targets, t.homes = append(t.targets, k), append(t.homes, [homeKinds]int{busy, floor, lone})
		if len(t.targets) >= min(mostTrials, a.setup.Objects/thinShare) {
			break
		}
	}
	return t
}

func (a *auditor) window(t town, present func(k int) bool) crowd {
	window := make(crowd, len(t.crowd))
	for k, readings := range t.crowd {
		for _, r := range readings {
			if present(k) && (slices.Contains(t.residents[r.Object], k) || a.random.Float64() < passChance) {
				window[k] = append(window[k], r)
			}
		}
	}
	return window
}

// An object's figures in one window. All but the value rise with an observer, and all but the count are published.
const (
	valueFigure = iota
	keptFigure
	observersFigure
	precisionFigure
	countFigure
	figures
)

// series has a standardised figure for each object in each window, with zero where it was not shown.
type series [][][homeWindows]float64

func (a *auditor) watch(ctx context.Context, s testnet.Scenario, windows []crowd) (series, error) {
	unknown := [homeWindows]float64(slices.Repeat([]float64{math.NaN()}, homeWindows))
	all := make(series, figures)
	for f := range all {
		all[f] = make([][homeWindows]float64, a.setup.Objects)
	}
	for j := range a.setup.Objects {
		all[valueFigure][j], all[precisionFigure][j] = unknown, unknown
	}
	for w, window := range windows {
		v, err := a.playAs(ctx, s, window)
		if err != nil {
			return nil, err
		}
		for i, j := range v.kept {
			all[valueFigure][j][w], all[keptFigure][j][w], all[observersFigure][j][w] = v.result[i].Value, 1, v.observers[i]
			if uncertainty := v.result[i].Uncertainty; uncertainty > 0 {
				all[precisionFigure][j][w] = -math.Log(uncertainty)
			}
		}
		for j, count := range v.counts {
			all[countFigure][j][w] = count
		}
	}
	for _, objects := range all {
		for j := range objects {
			centre, deviation := moments(slices.DeleteFunc(slices.Clone(objects[j][:]), math.IsNaN))
			for w, x := range objects[j] {
				if objects[j][w] = 0; !math.IsNaN(x) {
					objects[j][w] = (x - centre) / deviation
				}
			}
		}
	}
	return all, nil
}

// evidence scores every object in several ways: by how each figure rises with a user's presence, and last by all the published ones together.
func (s series) evidence(presence []float64) (ways [][]float64) {
	presence = standardised(presence)
	together := make([]float64, len(s[0]))
	for f, objects := range s {
		scores := make([]float64, len(objects))
		for j := range objects {
			if scores[j] = floats.Dot(objects[j][:], presence); f == valueFigure {
				scores[j] = math.Abs(scores[j])
			}
			together[j] += vec.Bit(f != countFigure) * square(max(scores[j], 0))
		}
		ways = append(ways, scores)
	}
	return append(ways, together)
}

// find returns the share of each kind of home that it names. Half of the targets pick the way for the other half.
func (t town) find(s series, presence [][]float64) (shares [homeKinds]float64) {
	var hits [homeKinds][2][figures + 1]float64
	for n, k := range t.targets {
		for way, scores := range s.evidence(presence[k]) {
			elsewhere := slices.Clone(scores)
			for j, residents := range t.residents {
				if slices.Contains(residents, k) { // a user is scored as if it had only one home
					elsewhere[j] = math.Inf(-1)
				}
			}
			rival := slices.Max(elsewhere)
			for kind, home := range t.homes[n] {
				hits[kind][n%2][way] += vec.Bit(scores[home] > rival)
			}
		}
	}
	for kind, folds := range hits {
		shares[kind] = crossPicked(folds[0][:], folds[1][:]) / float64(len(t.targets))
	}
	return shares
}
