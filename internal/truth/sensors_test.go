package truth_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/task"
)

// sensorFaults are the made-up crowds that the design sets its targets on.
var sensorFaults = []string{"clean", "all offset", "all gained", "30% biased", "30% noisy", "30% stuck", "30% x1000", "14% on all"}

// sensors has 50 users and 200 objects, with 8 observers each. scale multiplies the noise.
func sensors(fault string, seed int, scale float64) (r run, air []float64) {
	const users, objects, observers, liars = 50, 200, 8, 7
	random := rand.New(rand.NewPCG(uint64(seed), 2))
	r = run{setup: truth.Setup{Method: truth.Robust, Low: -100, High: 5e4, Objects: objects, MinObservers: 3}, readings: make([][]truth.Value, users), seed: seed}
	senses := make([]func(float64) float64, users)
	for k := range senses {
		sound, own := withNoise(random, scale*math.Exp(0.5*random.NormFloat64())), random.NormFloat64()
		level := random.Float64()
		senses[k] = map[string]func(float64) float64{
			"all offset": func(air float64) float64 { return sound(air) + 2*own },
			"all gained": func(air float64) float64 { return sound(air) * math.Exp(0.15*own) },
			"30% biased": func(air float64) float64 { return sound(air) + 3 + 5*level },
			"30% noisy":  func(air float64) float64 { return sound(air) + 10*random.NormFloat64() },
			"30% stuck":  func(float64) float64 { return 50 * level },
			"30% x1000":  func(air float64) float64 { return 1000 * sound(air) },
		}[fault]
		if senses[k] == nil || strings.HasPrefix(fault, "30%") && k >= users*3/10 {
			senses[k] = sound
		}
	}
	for j := range objects {
		air = append(air, 10+30*random.Float64())
		seen := random.Perm(users)[:observers]
		for k, sense := range senses {
			if fault == "14% on all" && k < liars {
				r.readings[k] = append(r.readings[k], truth.Value{Object: j, Value: 500})
			} else if slices.Contains(seen, k) {
				r.readings[k] = append(r.readings[k], truth.Value{Object: j, Value: min(max(sense(air[j]), r.setup.Low), r.setup.High)})
			}
		}
	}
	return r, air
}

func TestSensorsAreCalibratedAndIntervalsHold(t *testing.T) {
	const runs = 40
	errors := map[string]float64{}
	for _, fault := range sensorFaults {
		var a accuracy
		for seed := range runs {
			r, air := sensors(fault, seed, 1)
			o := r.solve(t)
			a.add(o.Truths, air)
			// No overlap can show the level that the whole crowd shares.
			values := make([]float64, len(air))
			for j := range values {
				values[j] = o.Truths[j].Value
			}
			offset, gain := 0.0, 1.0
			if strings.HasPrefix(fault, "all ") {
				offset, gain = stat.LinearRegression(air, values, nil, false)
			}
			for j, value := range values {
				errors[fault] += math.Abs(value - offset - gain*air[j])
			}
			if disputed := o.Report().Disputed > 0; !o.Converged || disputed != (fault == "14% on all") && !strings.HasPrefix(fault, "30%") {
				t.Errorf("%s, seed %d: %s", fault, seed, o.Report())
			}
		}
		t.Logf("%s: error %.3f, %.1f%% covered", fault, errors[fault]/runs/200, 100*a.coverage())
		if a.coverage() < 0.90 || a.coverage() > 0.98 || errors[fault] > 1.5*errors["clean"] {
			t.Errorf("%s misses its targets", fault)
		}
	}
}

func TestIntervalsWidenWithTheReadingsSpread(t *testing.T) {
	meanUncertainty := func(r run, from, to int) (mean float64) {
		for _, got := range r.solve(t).Truths[from:to] {
			mean += got.Uncertainty / float64(to-from)
		}
		return mean
	}
	calm, _ := sensors("clean", 1, 1)
	wide, _ := sensors("clean", 1, 4)
	if ratio := meanUncertainty(wide, 0, 200) / meanUncertainty(calm, 0, 200); ratio < 3.5 || ratio > 4.5 {
		t.Errorf("four times the noise gives %.2f times the uncertainty", ratio)
	}
	for k := range calm.readings {
		for i, r := range calm.readings[k] {
			if r.Object < 20 {
				calm.readings[k][i] = wide.readings[k][i]
			}
		}
	}
	if ratio := meanUncertainty(calm, 0, 20) / meanUncertainty(calm, 20, 200); ratio < 2 {
		t.Errorf("objects with four times the spread have %.2f times the uncertainty", ratio)
	}
}

func TestLiarsWhoAgreeAreDisputed(t *testing.T) {
	for _, method := range numberMethods {
		for _, liars := range []int{0, 4, 7, 10, 11, 13} {
			r, _ := dense.with(float64(liars)/20+0.01, miscalibrated(0, 500)).makeUp(method, 1)
			if report := r.solve(t).Report(); (report.Disputed > 0) != (liars >= 7) && (liars != 4 || method == truth.Robust) { // four draw crh's result from the other 16
				t.Errorf("%s, with %d of 20 lying: %s", method, liars, report)
			}
		}
	}
	for _, method := range labelMethods {
		for j, got := range tabulated(4, "000000", "000012", "000011", "001...").by(method).finish(t, 1) {
			if (got.Status == task.StatusDisputed) != (j == 2) {
				t.Errorf("%s: object %d is %+v", method, j, got)
			}
		}
	}
}

func TestThinReferencesCountOnceEnoughUsersSawAny(t *testing.T) {
	for _, method := range numberMethods {
		for checkers, used := range map[int]bool{2: false, 3: true} {
			r, air := dense.with(1, miscalibrated(1.5, 0)).withReferences().makeUp(method, 1)
			for k := range r.readings {
				r.readings[k] = slices.DeleteFunc(r.readings[k], func(v truth.Value) bool { return v.Object%10 == 0 && (k >= checkers || (v.Object/10+k)%3 == 0) })
			}
			var a accuracy
			o := r.solve(t)
			if a.add(o.Truths, air); o.UnusedReferences == used || (a.meanError() < 2) != used || o.Truths[0].Observers != 0 {
				t.Errorf("%s, with %d users who saw a reference: the error is %.3g, and the first line %+v", method, checkers, a.meanError(), o.Truths[0])
			}
		}
	}
}

// The sensors drift together, which no overlap shows, and there are references only at first.
func TestIntervalsGrowWithTimeFromTheLastReference(t *testing.T) {
	const hours, referenced = 72, 6
	r := run{setup: truth.Setup{Method: truth.Robust, High: 100, Objects: hours, Sites: 1, MinObservers: 3}, readings: make([][]truth.Value, 20)}
	random := rand.New(rand.NewPCG(1, 1))
	for hour := range hours {
		air := 20 + 5*math.Sin(float64(hour)/4)
		if hour < referenced {
			r.setup.References = append(r.setup.References, truth.Value{Object: hour, Value: air})
		}
		for k := range r.readings {
			r.readings[k] = append(r.readings[k], truth.Value{Object: hour, Value: air + float64(k%5)*0.2 + 0.1*random.NormFloat64()})
		}
	}
	if truths := r.solve(t).Truths; truths[hours-1].Uncertainty < 1.5*truths[referenced].Uncertainty {
		t.Errorf("the uncertainty goes from %.3g to %.3g", truths[referenced].Uncertainty, truths[hours-1].Uncertainty)
	}
}
