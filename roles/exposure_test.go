package roles

import (
	"slices"
	"testing"

	"github.com/soothsum/soothsum/task"
)

// The fade leaves a leaver's objects a little short of weight. This measures how
// well that shortfall picks them out; docs/privacy.md quotes its figures.
func TestALeaversObjectsAreOnlyPartlyVisible(t *testing.T) {
	const users, objects, trials, never = 100, 600, 12, 99
	for _, c := range []struct {
		faulty, leavesAt int
		atMost           float64
	}{{0, never, 0.6}, {0, 3, 0.62}, {0, 1, 0.7}, {5, never, 0.6}, {5, 3, 0.8}, {5, 1, 0.8}} {
		var auc float64
		for trial := range trials {
			crowd := newCrowd(users, objects, scattered(uint64(trial), 0.08))
			for _, readings := range crowd[users-c.faulty:] {
				for j := range readings {
					readings[j].Value += 60
				}
			}
			w := newWorld(t, newAuthority(), newTask(objects, func(t *task.Task) { t.Range[1] = 1000 }), crowd).leaveAt(c.leavesAt, uint32(trial)).play()
			auc += w.shortfallAUC(w.players[trial]) / trials
		}
		t.Logf("%d faulty sensors, leaving at round %d: AUC %.2f", c.faulty, c.leavesAt, auc)
		if auc > c.atMost {
			t.Errorf("that is above %.2f", c.atMost)
		}
	}
}

// totalWeights are the kept objects', as the cloud holds them at the end.
func (w *world) totalWeights() (weights []float64) {
	totals, kept := w.view.totals[len(w.view.totals)-1], len(w.view.estimates[1][0].Values)
	for words := range slices.Chunk(totals[len(totals)-2*kept:], 2) {
		weights = append(weights, words[0])
	}
	return weights
}

// shortfallAUC is the chance that one of the user's objects is shorter of
// weight, for its count of observers, than one of the others.
func (w *world) shortfallAUC(target *player) float64 {
	final, saw := w.view.estimates[len(w.view.estimates)-1][0], map[int]bool{}
	for _, r := range target.readings {
		saw[r.Object] = true
	}
	var kept []int
	weights := w.totalWeights()
	var weight, readings float64
	for j, n := range final.Observers {
		if int(n) >= w.run.Task.MinObservers {
			weight, readings = weight+weights[len(kept)], readings+float64(final.Observers[j])
			kept = append(kept, j)
		}
	}
	shortfalls := map[bool][]float64{}
	for i, j := range kept {
		// A user is also likelier to have seen an object that many saw.
		perObserver := weight/readings + 0.04
		shortfalls[saw[j]] = append(shortfalls[saw[j]], perObserver*float64(final.Observers[j])-weights[i])
	}
	var wins float64
	for _, own := range shortfalls[true] {
		for _, other := range shortfalls[false] {
			if own > other {
				wins++
			}
		}
	}
	return wins / float64(len(shortfalls[true])*len(shortfalls[false]))
}
