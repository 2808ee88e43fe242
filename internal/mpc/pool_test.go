package mpc_test

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/mpc/mpctest"
	"github.com/soothsum/soothsum/task"
)

// newMap has cells of 100 m, in a square whose side is a little under so many of them.
func newMap(t testing.TB, cells int, largest float64, change func(*task.Task)) (*mpc.Plan, *task.Layout) {
	p := newPlan(t, 0, func(terms *task.Task) {
		side := (float64(cells) - 0.1) * 100 / 111_320
		if terms.Map = (&task.Map{North: side, East: side, Cell: 100, MaxCell: largest}); change != nil {
			change(terms)
		}
	})
	return p, p.Task.Layout()
}

func inOrder(values map[int]float64) (own []task.Reading) {
	for _, object := range slices.Sorted(maps.Keys(values)) {
		own = append(own, task.Reading{Object: object, Value: values[object]})
	}
	return own
}

// aroundTheCentre has users of whom a quarter walk so many cells, and the rest stay in one.
func aroundTheCentre(layout *task.Layout, seed uint64, users, steps int, spread float64, read func(*rand.Rand) float64) (all [][]task.Reading) {
	random, side := rand.New(rand.NewPCG(seed, 2)), float64(layout.Columns)
	for k := range users {
		x, y, heading := side/2+spread*random.NormFloat64(), side/2+spread*random.NormFloat64(), 2*math.Pi*random.Float64()
		values, bucket := map[int]float64{}, random.IntN(layout.Buckets)
		for step := 0; step == 0 || k%4 == 0 && step < steps; step++ {
			x, y = min(max(x+math.Cos(heading), 0), side-1), min(max(y+math.Sin(heading), 0), side-1)
			heading += 0.4 * random.NormFloat64()
			values[layout.Blocks[0].Object(bucket, int(y)*layout.Columns+int(x))] = read(random)
		}
		all = append(all, inOrder(values))
	}
	return all
}

// countedIn is the smallest published cell that holds an object.
func countedIn(layout *task.Layout, result *task.Result, object int) (cell int, published bool) {
	for ok := true; ok; object, ok = layout.Parent(object) {
		if result.Truths[object].Status != task.StatusWithheld {
			return object, true
		}
	}
	return 0, false
}

func TestPooledCellsHaveTheirOwnDistinctUsers(t *testing.T) {
	if testing.Short() {
		t.Skip("whole runs on shares take seconds")
	}
	numbers := func(r *rand.Rand) float64 { return 60 + 5*r.NormFloat64() }
	for name, c := range map[string]struct {
		change func(*task.Task)
		read   func(*rand.Rand) float64
	}{
		"numbers":  {nil, numbers},
		"decibels": {func(t *task.Task) { t.Unit, t.Range = "dBA", []float64{20, 130} }, numbers},
		"labels":   {withLabels, func(r *rand.Rand) float64 { return float64(max(r.IntN(8)-5, 0)) }},
		"two hours": {func(t *task.Task) {
			t.Time = &task.Time{Start: "2026-01-01T00:00:00Z", End: "2026-01-01T02:00:00Z", Bucket: task.Duration{Duration: 3600e9}}
		}, numbers},
	} {
		p, layout := newMap(t, 13, 800, c.change)
		users := aroundTheCentre(layout, 1, 48, 12, 2.5, c.read)
		got, _ := mpctest.OnShares(t, p, uploadsOf(p, users), 1, nil)
		want, err := p.Solve(t.Context(), users, [32]byte{}, mpctest.Noise(1))
		if err != nil {
			t.Fatal(err)
		}
		observers, sizes := make([]map[int]bool, len(got.Truths)), map[int]bool{}
		for k, own := range users {
			for _, r := range own {
				if cell, published := countedIn(layout, got, r.Object); published {
					if observers[cell] == nil {
						observers[cell] = map[int]bool{}
					}
					observers[cell][k] = true
				}
			}
		}
		for j, truth := range got.Truths {
			if was := want.Truths[j]; truth.Observers != was.Observers || math.Abs(truth.Value-was.Value) > was.Uncertainty/2 && was.Status != task.StatusTie {
				t.Errorf("%s: %s is %+v on shares, and %+v in the clear", name, layout.ObjectName(j), truth, was)
			}
			if truth.Status == task.StatusWithheld {
				continue
			}
			if n := len(observers[j]); n < max(truth.Observers, 3) || n >= 2*truth.Observers {
				t.Errorf("%s: %s has %d users of its own, and is %+v", name, layout.ObjectName(j), n, truth)
			}
			_, _, site := layout.Locate(j)
			level, _ := slices.BinarySearch(layout.Levels, site+1)
			sizes[level] = true
		}
		if len(sizes) < 3 {
			t.Errorf("%s: only %d sizes of cell are published", name, len(sizes))
		}
	}
}

func TestAUsersReadingsInAPooledCellBecomeOne(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*task.Task)
		own    [4]float64
		want   float64
	}{
		"numbers":  {nil, [...]float64{40, 40, 40, 90}, 52.5},
		"decibels": {func(t *task.Task) { t.Unit, t.Range = "dB", []float64{0, 140} }, [...]float64{40, 40, 40, 90}, 84},
		"labels":   {withLabels, [...]float64{0, 2, 2, 1}, 2},
	} {
		p, layout := newMap(t, 4, 400, c.change)
		// Each user has a quarter of the map to itself.
		var users [][]task.Reading
		for _, corner := range []int{0, 2, 8} {
			users = append(users, inOrder(map[int]float64{corner: c.own[0], corner + 1: c.own[1], corner + 4: c.own[2], corner + 5: c.own[3]}))
		}
		got, _ := mpctest.OnShares(t, p, uploadsOf(p, users), 1, nil)
		if whole := got.Truths[layout.Objects-1]; whole.Observers != 3 || math.Abs(whole.Value-c.want) > 0.15 || got.Report().Withheld != layout.Objects-1 {
			t.Errorf("%s: the whole map is %+v, and %d cells are withheld", name, whole, got.Report().Withheld)
		}
		// Twelve readings by two users are still two.
		users[0], users[2] = slices.SortedFunc(slices.Values(slices.Concat(users[0], users[2])), func(a, b task.Reading) int { return cmp.Compare(a.Object, b.Object) }), nil
		if got, _ := mpctest.OnShares(t, p, uploadsOf(p, users), 1, nil); got.Report().Withheld != layout.Objects {
			t.Errorf("%s: two users' readings are published", name)
		}
	}
}

func TestALyingUserCannotLiftAPooledCell(t *testing.T) {
	p, layout := newMap(t, 8, 800, nil)
	random := make([]byte, p.UploadBytes())
	for seed := range byte(4) {
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(random)
		random[0] = 255
		uploads := [][]byte{random, p.Upload([]task.Reading{{Object: 9, Value: 50}}), p.Upload(nil)}
		if got, _ := mpctest.OnShares(t, p, uploads, 1, nil); got.Report().Withheld != layout.Objects {
			t.Errorf("seed %d: two users' readings are published", seed)
		}
	}
}

// A cloud could otherwise put a reference at someone's door, and so keep the readings there from being pooled.
func TestAReferenceInAThinCellChangesNoOtherLine(t *testing.T) {
	users := [][]task.Reading{
		inOrder(map[int]float64{0: 80, 2: 81}), inOrder(map[int]float64{0: 81, 5: 80}), inOrder(map[int]float64{8: 80, 15: 80}), inOrder(map[int]float64{12: 79, 15: 79}),
	}
	resultWith := func(known ...task.Reading) *task.Result {
		p, _ := newMap(t, 4, 400, func(t *task.Task) { t.Known = known })
		got, _ := mpctest.OnShares(t, p, uploadsOf(p, users), 1, nil)
		return got
	}
	visited, unvisited := resultWith(task.Reading{Object: 0, Value: 50}), resultWith(task.Reading{Object: 1, Value: 50})
	whole := len(visited.Truths) - 1
	if got := visited.Truths[whole]; !visited.UnusedReferences || got != unvisited.Truths[whole] || math.Abs(got.Value-80) > 1 {
		t.Errorf("with a reference where two users were, the map gives %+v, and otherwise %+v", got, unvisited.Truths[whole])
	}
}

func TestPoolingWithEpsilonUsesNoisyCounts(t *testing.T) {
	p, layout := newMap(t, 4, 400, func(t *task.Task) { t.Epsilon, t.Delta = 8, 1e-6 })
	// One cell is busy. The rest have four users each, which would be over the floor if counts were exact.
	var users [][]task.Reading
	for k := range 160 {
		users = append(users, []task.Reading{{Object: max(k/4-24, 0), Value: 100}})
	}
	got, _ := mpctest.OnShares(t, p, uploadsOf(p, users), 1, nil)
	want, err := p.Solve(t.Context(), users, [32]byte{}, mpctest.Noise(1))
	if err != nil {
		t.Fatal(err)
	}
	var small, large int
	for j, truth := range got.Truths {
		if was := want.Truths[j]; (truth.Status == task.StatusWithheld) != (was.Status == task.StatusWithheld) || math.Abs(truth.Value-was.Value) > was.Uncertainty {
			t.Errorf("%s is %+v on shares, and %+v in the clear", layout.ObjectName(j), truth, was)
		} else if truth.Status != task.StatusWithheld && j < layout.Levels[0] {
			small++
		} else if truth.Status != task.StatusWithheld {
			large++
		}
	}
	if got.Truths[0].Status == task.StatusWithheld || small > 2 || large == 0 {
		t.Errorf("%d of the smallest cells are published, and %d larger ones", small, large)
	}
}

func TestPoolingPublishesMostOfAThinCrowdsReadings(t *testing.T) {
	for _, spread := range []float64{20, 40} {
		var shares []float64
		for _, largest := range []float64{0, 3200} {
			p, layout := newMap(t, 200, largest, nil)
			users := aroundTheCentre(layout, 1, 200, 50, spread, func(r *rand.Rand) float64 { return 30 + r.NormFloat64() })
			result, err := p.Solve(t.Context(), users, [32]byte{}, mpctest.Noise(1))
			if err != nil {
				t.Fatal(err)
			}
			all, share := slices.Concat(users...), 0.0
			for _, r := range all {
				if _, published := countedIn(layout, result, r.Object); published {
					share += 1 / float64(len(all))
				}
			}
			shares = append(shares, share)
		}
		if t.Logf("within about %.0f km: %.1f%% of readings are published, and %.1f%% with max_cell", spread/10, 100*shares[0], 100*shares[1]); shares[1] < 0.8 {
			t.Error("under 80% are")
		}
	}
}
