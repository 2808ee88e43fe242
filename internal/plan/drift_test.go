package plan_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/mpc/mpctest"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/task"
)

const sites, sensors = 12, 24

// hour has a station at the first site. The air rises and falls over the day, and differs from site to site.
func hour(t *testing.T, h int, gain float64, station bool, change func(*task.Task)) (p *mpc.Plan, users [][]task.Reading, air []float64) {
	series := task.Default()
	series.Name, series.Protocol, series.Range, series.Every.Duration = "air", task.MPC, []float64{0, 500}, time.Hour
	random := rand.New(rand.NewPCG(uint64(h), 1))
	for j := range sites {
		series.Objects = append(series.Objects, fmt.Sprint(j))
		air = append(air, (30+15*math.Sin(2*math.Pi*float64(h)/24))*(1+0.5*math.Sin(float64(2*j))))
	}
	if change != nil {
		change(&series)
	}
	window := series.Window(time.Date(2026, 1, 1, h, 0, 0, 0, time.UTC))
	if station {
		window.Known = []task.Reading{{Value: air[0]}}
	}
	for k := range sensors {
		var own []task.Reading
		for j := k % 3; j < sites; j += 3 {
			own = append(own, task.Reading{Object: j, Value: gain*air[j] + 2*random.NormFloat64()})
		}
		users = append(users, own)
	}
	p, err := mpc.NewPlan(window)
	if err != nil {
		t.Fatal(err)
	}
	return p, users, air
}

func solve(t *testing.T, p *mpc.Plan, users [][]task.Reading) *task.Result {
	result, err := p.Solve(t.Context(), users, [32]byte{}, mpctest.Noise(1))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestOneStationKeepsACrowdCalibrated(t *testing.T) {
	always := func(int) bool { return true }
	for name, c := range map[string]struct {
		gain    func(h int) float64
		station func(h int) bool
		most    float64 // of the error with no memory
	}{
		"sound":            {func(int) float64 { return 1 }, always, 1.1},
		"60% high":         {func(int) float64 { return 1.6 }, always, 0.2},
		"drifting":         {func(h int) float64 { return 1.2 + 0.2*float64(h)/48 }, always, 0.5},
		"a patchy station": {func(int) float64 { return 1.6 }, func(h int) bool { return h%3 == 0 }, 0.2},
	} {
		const first, last = 24, 96
		var errors, covered [2]float64
		drift := plan.Drift{}
		for h := range last {
			p, users, air := hour(t, h, c.gain(h), c.station(h), nil)
			for i, memory := range []plan.Drift{{}, drift} {
				p.Drift = memory
				for j, got := range solve(t, p, users).Truths {
					if n := float64((last - first) * (sites - 1)); j > 0 && h >= first {
						errors[i] += math.Abs(got.Value-air[j]) / n
						covered[i] += map[bool]float64{true: 1 / n}[math.Abs(got.Value-air[j]) < 1.96*got.Uncertainty]
					}
				}
			}
		}
		t.Logf("%s: the error falls from %.2f to %.2f, and intervals hold %.0f%%", name, errors[0], errors[1], 100*covered[1])
		if errors[1] > c.most*errors[0] || covered[1] < 0.9 {
			t.Error(name, "is not calibrated")
		}
	}
}

func TestAWindowThatIsFoundAgainGivesTheSameAndSharesAgree(t *testing.T) {
	drift := plan.Drift{}
	for h := range 12 {
		p, users, _ := hour(t, h, 1.6, true, nil)
		p.Drift = drift
		first := solve(t, p, users)
		if again := solve(t, p, users); string(again.CSV()) != string(first.CSV()) {
			t.Fatalf("hour %d gives\n%s\nand then\n%s", h, first.CSV(), again.CSV())
		}
		if h%6 != 5 {
			continue
		}
		var uploads [][]byte
		for _, own := range users {
			uploads = append(uploads, p.Upload(own))
		}
		onShares, _ := mpctest.OnShares(t, p, uploads, 1, nil)
		for j, got := range onShares.Truths {
			if want := first.Truths[j]; math.Abs(got.Value-want.Value) > want.Uncertainty/4 {
				t.Errorf("hour %d, site %d: %+v on shares, and %+v in the clear", h, j, got, want)
			}
		}
	}
}

func TestChecksAreForgottenInTimeOrOnOtherTerms(t *testing.T) {
	for name, c := range map[string]struct {
		hour      int
		change    func(*task.Task)
		corrected bool
	}{
		"the next hour":  {12, nil, true},
		"three days on":  {84, nil, false},
		"a wider range":  {12, func(t *task.Task) { t.Range[1] = 1000 }, false},
		"another task's": {12, func(t *task.Task) { t.Name = "other" }, false},
	} {
		drift := plan.Drift{}
		for h := range 12 {
			p, users, _ := hour(t, h, 1.6, true, nil)
			p.Drift = drift
			solve(t, p, users)
		}
		p, users, air := hour(t, c.hour, 1.6, false, c.change)
		p.Drift = drift
		want := air[1] * map[bool]float64{true: 1, false: 1.6}[c.corrected]
		if got := solve(t, p, users).Truths[1].Value; math.Abs(got-want) > 3 {
			t.Errorf("%s: got %.1f, want %.1f", name, got, want)
		}
	}
}
