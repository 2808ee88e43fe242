package mpc_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/mpc/mpctest"
	"github.com/soothsum/soothsum/task"
)

func newPlan(t testing.TB, objects int, change func(*task.Task)) *mpc.Plan {
	terms := task.Default()
	terms.Name, terms.Protocol, terms.Range = "test", task.MPC, []float64{0, 500}
	for j := range objects {
		terms.Objects = append(terms.Objects, fmt.Sprint(j))
	}
	if change != nil {
		change(&terms)
	}
	p, err := mpc.NewPlan(&terms)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func withLabels(t *task.Task) { t.Range, t.Labels = nil, []string{"a", "b", "c"} }

// crowd has users that each see so many of the first objects. Object j is at 30 + j%7, or has label j%3.
func crowd(p *mpc.Plan, seed uint64, users, each, objects int) (all [][]task.Reading) {
	random := rand.New(rand.NewPCG(seed, 1))
	for range users {
		var own []task.Reading
		noise := 1 + 3*random.Float64()
		for _, j := range slices.Sorted(slices.Values(random.Perm(objects)[:each])) {
			value := float64(30+j%7) + noise*random.NormFloat64()
			if labels := p.Quantities[0].Labels; labels > 0 {
				value = float64((j + random.IntN(labels)*random.IntN(2)) % labels)
			}
			own = append(own, task.Reading{Object: j, Value: value})
		}
		all = append(all, own)
	}
	return all
}

func uploadsOf(p *mpc.Plan, users [][]task.Reading) (uploads [][]byte) {
	for _, own := range users {
		uploads = append(uploads, p.Upload(own))
	}
	return uploads
}

func TestAnUploadsSizeIsTheTasksAlone(t *testing.T) {
	for _, objects := range []int{1024, task.MaxObjects} {
		p := newPlan(t, 0, func(t *task.Task) {
			t.Map = &task.Map{South: 48, West: 11, North: 48.0449, East: 11.0672, Cell: 5000 / math.Sqrt(float64(objects/2+1024))}
			t.Time = &task.Time{Start: "2026-01-01", End: "2026-01-02", Bucket: task.Duration{Duration: task.MaxDuration}}
			t.Map.Cell = max(t.Map.Cell, 5)
		})
		few, many := p.Upload(crowd(p, 1, 1, 1, 1024)[0]), p.Upload(crowd(p, 1, 1, 1024, 1024)[0])
		if len(few) != len(many) || len(many) >= 10_000 {
			t.Errorf("with %d objects, uploads have %d and %d bytes", p.Objects(), len(few), len(many))
		}
	}
}

func TestALyingUserCountsOnceAnObject(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	for _, change := range []func(*task.Task){nil, withLabels} {
		p := newPlan(t, 1000, change)
		honest := crowd(p, 1, 11, 20, 20)
		honest[0] = append(honest[0], task.Reading{Object: 500, Value: 1})
		want, _ := mpctest.OnShares(t, p, uploadsOf(p, honest), 1, nil)

		random := make([]byte, p.UploadBytes())
		_, _ = rand.NewChaCha8([32]byte{}).Read(random)
		random[0] = 255 // all of its rows count
		for name, upload := range map[string][]byte{
			"random bits":                random,
			"zeros":                      make([]byte, p.UploadBytes()),
			"a thin object, many times":  p.Upload(slices.Repeat([]task.Reading{{Object: 500, Value: 2}}, 1000)),
			"a kept object, many times":  p.Upload(slices.Repeat([]task.Reading{{Object: 3, Value: 2}}, 1000)),
			"two objects, turn and turn": p.Upload(slices.Repeat([]task.Reading{{Object: 500, Value: 2}, {Object: 3, Value: 2}}, 500)),
		} {
			got, _ := mpctest.OnShares(t, p, append(uploadsOf(p, honest), upload), 1, nil)
			for j, truth := range got.Truths {
				// Eleven observers are published as 6, and twelve as 12.
				if was := want.Truths[j]; (truth.Status == task.StatusWithheld) != (j >= 20) || truth.Observers > 12 ||
					math.Abs(truth.Value-was.Value) > 2*was.Uncertainty && was.Uncertainty < map[bool]float64{true: 10, false: 0.05}[change == nil] {
					t.Errorf("%s: object %d is %+v, and was %+v", name, j, truth, was)
				}
			}
		}
	}
}

func TestAResultIsRounded(t *testing.T) {
	p := newPlan(t, 30, nil)
	users := crowd(p, 1, 40, 8, 30)
	result, _ := mpctest.OnShares(t, p, uploadsOf(p, users), 1, nil)
	counts := make([]int, 30)
	for _, r := range slices.Concat(users...) {
		counts[r.Object]++
	}
	for j, truth := range result.Truths {
		level, step := 4*math.Log2(truth.Uncertainty/500), math.Exp2(math.Floor(math.Log2(truth.Uncertainty/500)+1e-9)-4)
		if math.Abs(math.Remainder(level, 1)) > 1e-9 || math.Abs(math.Remainder((truth.Value/500-0.5)/step, 1)) > 1e-6 ||
			!slices.Contains([]int{3, 6, 12, 24}, truth.Observers) || truth.Observers > counts[j] || 2*truth.Observers <= counts[j] {
			t.Errorf("object %d, with %d observers, is %+v", j, counts[j], truth)
		}
	}
}

// One object shows no user's gain, and identical readings no noise. Rounding must not stand in for either.
func TestTheSimplestCrowdsGiveTheSameOnShares(t *testing.T) {
	for _, c := range []struct {
		objects, users int
		noise          float64
	}{{1, 3, 0.5}, {1, 8, 0.5}, {1, 8, 0}, {10, 8, 0}} {
		p, users := newPlan(t, c.objects, nil), make([][]task.Reading, c.users)
		for k := range users {
			for j := range c.objects {
				users[k] = append(users[k], task.Reading{Object: j, Value: 52.5 + float64(j) + c.noise*float64(k%5-2)})
			}
		}
		got, _ := mpctest.OnShares(t, p, uploadsOf(p, users), 1, nil)
		want, err := p.Solve(t.Context(), users, [32]byte{}, mpctest.Noise(1))
		if got, want := got.Truths[0], want.Truths[0]; err != nil || got.Status != task.StatusOK || want.Status != task.StatusOK ||
			math.Abs(got.Value-want.Value) > want.Uncertainty || got.Uncertainty > 1.2*want.Uncertainty+1e-5 {
			t.Errorf("%+v: %+v on shares, and %+v in the clear", c, got, want)
		}
	}
}

func TestQuantitiesRunSideBySide(t *testing.T) {
	p := newPlan(t, 10, func(t *task.Task) {
		t.Range, t.Quantities = nil, []task.Quantity{
			{Name: "unseen", Measure: task.Measure{Range: []float64{0, 1}}},
			{Name: "air", Measure: task.Measure{Range: []float64{0, 500}}},
			{Name: "smell", Measure: task.Measure{Labels: []string{"a", "b"}}},
		}
	})
	users := crowd(p, 1, 6, 10, 10)
	for k, own := range users {
		for j := range own {
			own[j].Object += 10
			users[k] = append(users[k], task.Reading{Object: 20 + j, Value: float64(j % 2)})
		}
		copy(users[k], own)
	}
	result, _ := mpctest.OnShares(t, p, uploadsOf(p, users), 1, nil)
	for j := range 10 {
		if unseen, air, smell := result.Truths[j], result.Truths[10+j], result.Truths[20+j]; unseen.Status != task.StatusWithheld || math.Abs(air.Value-float64(30+j%7)) > 4 || smell.Value != float64(j%2) {
			t.Errorf("object %d: %+v, %+v, %+v", j, unseen, air, smell)
		}
	}
}

func BenchmarkRobust(b *testing.B) {
	const users, each = 500, 200
	p := newPlan(b, users*each/10, func(t *task.Task) { t.MaxReadings = 256 })
	uploads := uploadsOf(p, crowd(p, 1, users, each, users*each/10))
	for b.Loop() {
		_, out := mpctest.OnShares(b, p, uploads, 1, nil)
		b.ReportMetric(float64(out.Cost.Bytes)/(users*each), "B/reading")
		b.ReportMetric(float64(out.Cost.Trips), "trips")
		b.ReportMetric(math.Log2(out.Cost.Risk), "log2-risk")
	}
}
