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
	shortestRoute            = 5
	fewestRoutes, mostRoutes = 8, 200
	// routeRuns average the score over the dither.
	routeRuns  = 4
	routeFolds = 4
	// widestWindow limits the objects averaged on each side of a route's end.
	widestWindow = 32
)

// A route is a user's longest stretch of consecutive objects, [start, end). The
// objects are taken as a ring.
type route struct{ start, end int }

// routes gives the cloud the places where routes start and end, and has it pair
// them: the totals step up at a route's start, and down by as much at its end.
func (a *auditor) routes(ctx context.Context) ([]Section, error) {
	var routes []route
	edges := make([]bool, a.setup.Objects)
	for _, k := range a.random.Perm(len(a.crowd)) {
		if r, ok := longestRoute(a.crowd[k], edges); ok && len(routes) < mostRoutes {
			routes = append(routes, r)
		}
	}
	if len(routes) < fewestRoutes {
		return nil, nil
	}
	var pairs [columns][]sample
	for range routeRuns {
		views, err := a.play(ctx, a.crowd)
		if err != nil {
			return nil, err
		}
		for c, v := range views {
			pairs[c] = append(pairs[c], v.pairs(routes, edges)...)
		}
	}
	var linked Scores
	for c := range linked {
		linked[c] = link(pairs[c], len(routes))
	}
	s := Section{Key: "routes", Unit: unitShare, Title: "Routes linked from start to end",
		Meaning: "Told where routes start and end, the cloud pairs the steps in neighbouring objects' totals. It learns no names."}
	s.add("linked", "by the steps", linked)
	var chance float64
	for _, r := range routes {
		for _, other := range routes {
			chance += vec.Bit(r.end == other.end) / square(float64(len(routes)))
		}
	}
	s.add("chance", "by chance", Scores{chance, chance, chance})
	return []Section{s}, nil
}

// longestRoute also marks the edges of all the user's stretches.
func longestRoute(readings []truth.Value, edges []bool) (longest route, ok bool) {
	objects, saw := len(edges), map[int]bool{}
	for _, r := range readings {
		saw[r.Object] = true
	}
	most := shortestRoute - 1
	for _, r := range readings {
		if saw[(r.Object+objects-1)%objects] {
			continue
		}
		length := 1
		for saw[(r.Object+length)%objects] {
			length++
		}
		end := (r.Object + length) % objects
		if edges[r.Object], edges[end] = true, true; length > most {
			longest, most, ok = route{r.Object, end}, length, true
		}
	}
	return longest, ok
}

// link returns the share of starts that it pairs with the right end, over several
// runs. What a pair looks like is learnt from other routes.
func link(pairs []sample, routes int) (share float64) {
	scores := crossScores(pairs, func(i int) int { return i % routes % routeFolds }, logistic)
	for first := 0; first < len(pairs); first += routes {
		for k, chances := range balance(scores[first:][:routes]) {
			share += pairs[first+k].answers[floats.MaxIdx(chances)] / float64(len(pairs))
		}
	}
	return share
}

// pairs has a sample for each route's start, with an item for each end.
func (v *view) pairs(routes []route, edges []bool) []sample {
	tracks := v.tracks()
	ups, downs := make([][]float64, len(routes)), make([][]float64, len(routes))
	for k, r := range routes {
		ups[k], downs[k] = v.steps(tracks, r.start, edges), v.steps(tracks, r.end, edges)
	}
	pairs := make([]sample, len(routes))
	for k, up := range ups {
		pairs[k].features = make([][]float64, 3*len(up))
		for other, down := range downs {
			pairs[k].answers = append(pairs[k].answers, vec.Bit(routes[k].end == routes[other].end))
			for t := range up {
				const rounding = 1e-6
				gap, size := math.Abs(up[t]+down[t]), math.Abs(up[t])+math.Abs(down[t])
				for f, value := range [...]float64{math.Log(gap + rounding), math.Log1p(gap * gap), math.Log1p(size * size)} {
					pairs[k].features[3*t+f] = append(pairs[k].features[3*t+f], value)
				}
			}
		}
	}
	return pairs
}

// tracks are the signals of the opening, the first weights and the settled
// rounds, less what any observer adds, in units of a typical step.
func (v *view) tracks() (tracks [][]float64) {
	stages := []signals{v.average(0, 1)}
	if v.hasTotals() {
		stages = append(stages, v.average(1, 2), v.settled(1))
	}
	for _, stage := range stages {
		for _, signal := range stage {
			track := unexplained(signal, v.observers)
			_, step := moments(apply(track[1:], func(i int, next float64) float64 { return next - track[i] }))
			tracks = append(tracks, apply(track, func(_ int, x float64) float64 { return x / step }))
		}
	}
	return tracks
}

// steps is how much each track rises at an edge: between the two objects there,
// and between the means as far as the next edges, which have less dither.
func (v *view) steps(tracks [][]float64, edge int, edges []bool) (steps []float64) {
	objects := len(edges)
	side := func(first, direction int) (window []int) {
		for n := range min(widestWindow, objects) {
			j := (first + direction*n + objects) % objects
			i, kept := slices.BinarySearch(v.kept, j)
			if !kept {
				break
			}
			if window = append(window, i); edges[(j+max(direction, 0))%objects] {
				break
			}
		}
		return window
	}
	before, after := side(edge-1, -1), side(edge, 1)
	if before == nil || after == nil {
		return make([]float64, 2*len(tracks))
	}
	for _, track := range tracks {
		level := func(window []int) (mean float64) {
			for _, i := range window {
				mean += track[i] / float64(len(window))
			}
			return mean
		}
		steps = append(steps, track[after[0]]-track[before[0]], level(after)-level(before))
	}
	return steps
}

// balance turns log-odds into chances under which each end is also used once.
func balance(scores [][]float64) [][]float64 {
	const sweeps, leastLogOdds = 20, -200
	for k, row := range scores {
		top := slices.Max(row)
		scores[k] = apply(row, func(_ int, score float64) float64 { return math.Exp(max(score-top, leastLogOdds)) })
	}
	for range sweeps {
		used := make([]float64, len(scores))
		for _, row := range scores {
			floats.AddScaled(used, 1/floats.Sum(row), row)
		}
		for _, row := range scores {
			total := floats.Sum(row)
			for end := range row {
				row[end] /= total * used[end]
			}
		}
	}
	return scores
}
