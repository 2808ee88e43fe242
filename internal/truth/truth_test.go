package truth

import (
	"math"
	"testing"
)

// weighing is a Weigh round in which objects 0 and 1 have the given mean weights.
func weighing(s Setup, round int, weights ...float64) *Estimates {
	e := &Estimates{Round: round, Phase: Weigh, Cohort: 10, Answering: 10, Fade: 1, Spread: 1e-4, Values: []float64{0.1, -0.2}, Weights: weights}
	e.SetObservers(s, []int32{4, 4})
	return e
}

// objectWords is what a user's answer to e says of the objects.
func objectWords(u *User, e *Estimates) []float64 {
	shape := u.setup.Shape(e)
	now := make([]float64, shape.Len())
	u.Contribute(e, now)
	return now[len(shape.ScalarBounds):]
}

var twoObjects = Setup{Method: "robust", High: 100, Objects: 2, MinObservers: 3}

func TestDitherFactorsSpanTheirInterval(t *testing.T) {
	s := twoObjects
	s.Objects = 2000
	readings := make([]Reading, s.Objects)
	for j := range readings {
		readings[j] = Reading{j, 75}
	}
	objects := objectWords(NewUser(s, readings, Seed{}), &Estimates{Cohort: 10})
	least, most := math.Inf(1), 0.0
	for j := range readings {
		words := s.words(objects, j)
		factor := words[0] / 0.5
		least, most = min(least, factor), max(most, factor)
		if reading := s.fromUnit(words[1] / words[0]); math.Abs(reading-75) > 1e-9 {
			t.Fatalf("the factor changed the reading to %g", reading)
		}
	}
	if least < 0.75 || least > 0.76 || most < 1.24 || most > 1.25 {
		t.Errorf("factors run from %g to %g", least, most)
	}
}

func TestCoverNoiseHasTheStatedSize(t *testing.T) {
	const rounds = 4000
	u := NewUser(twoObjects, nil, Seed{})
	objectWords(u, &Estimates{Cohort: 10})
	var onWeight, onResidual [2]float64
	for round := range rounds {
		e := weighing(twoObjects, 2+round, 0.75, 0.125)
		objects := objectWords(u, e)
		for j, estimate := range e.Values {
			onWeight[j] += square(objects[2*j]) * float64(e.Answering) / rounds
			onResidual[j] += square(objects[2*j+1]-estimate*objects[2*j]) * float64(e.Answering) / rounds
		}
	}
	for j, sigma := range []float64{0.07, 0.07 * 2 * 0.125} {
		if w, r := math.Sqrt(onWeight[j])/sigma, math.Sqrt(onResidual[j])/(0.01*sigma); math.Abs(w-1) > 0.03 || math.Abs(r-1) > 0.03 {
			t.Errorf("object %d: the noise is %g and %g times its size", j, w, r)
		}
	}
}

func TestPhantomWeightFollowsALeavingAndPullsNoEstimate(t *testing.T) {
	const rounds = 4000
	u := NewUser(twoObjects, nil, Seed{})
	objectWords(u, &Estimates{Cohort: 10})
	var onWeight, onResidual [2]float64
	for round := range rounds {
		e := weighing(twoObjects, 2+round, 0.5, 0.05)
		e.Answering--
		objects := objectWords(u, e)
		for j, estimate := range e.Values {
			onWeight[j] += square(objects[2*j]) * float64(e.Answering) / rounds
			onResidual[j] += square(objects[2*j+1]-estimate*objects[2*j]) * float64(e.Answering) / rounds
		}
	}
	// The second object is too light for any.
	for j, sigma := range []struct{ cover, phantom float64 }{{0.07, 0.35 * 2}, {0.007, 0}} {
		w, r := math.Sqrt(onWeight[j])/math.Hypot(sigma.cover, sigma.phantom), math.Sqrt(onResidual[j])/(0.01*sigma.cover)
		if math.Abs(w-1) > 0.03 || math.Abs(r-1) > 0.03 {
			t.Errorf("object %d: the noise is %g and %g times its size", j, w, r)
		}
	}
}

func TestAnObjectDrownedInNoiseKeepsItsValue(t *testing.T) {
	c := &Cloud{Setup: twoObjects, Estimates: *weighing(twoObjects, 3, 0.5, 0.5), Totals: make([]float64, twoObjects.scalars()+4)}
	if err := c.Advance(10, []float64{8, 1, 1, 0.125, 0.04, 2, 0.5}); err != nil {
		t.Fatal(err)
	}
	e := c.Estimates
	if math.Abs(e.Values[0]-0.1) > 1e-3 || e.weight(0) != 0.125/4 || e.Values[1] != 0.25 || e.weight(1) != 2 {
		t.Errorf("got values %v with mean weights %v", e.Values, e.Weights)
	}
}

func TestCheckRefusesImpossibleEstimates(t *testing.T) {
	if err := twoObjects.Check(weighing(twoObjects, 2, 1, 1)); err != nil {
		t.Fatal(err)
	}
	for name, spoil := range map[string]func(*Estimates){
		"another method's phase": func(e *Estimates) { e.Phase = Distance },
		"no such phase":          func(e *Estimates) { e.Phase = 200 },
		"a second opening":       func(e *Estimates) { e.Phase = Opening },
		"a crowd to hide in":     func(e *Estimates) { e.Answering = 11 },
		"no fade":                func(e *Estimates) { e.Fade = 0 },
		"no spread":              func(e *Estimates) { e.Spread = 0 },
		"NaN":                    func(e *Estimates) { e.Values[1] = math.NaN() },
		"no weight":              func(e *Estimates) { e.Weights[0] = 0 },
		"too few values":         func(e *Estimates) { e.Values = e.Values[:1] },
	} {
		e := weighing(twoObjects, 2, 1, 1)
		if spoil(e); twoObjects.Check(e) == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestACorrectionStaysWithinTheRange(t *testing.T) {
	s := Setup{Method: "robust", High: 100, Objects: 20, MinObservers: 3, References: []Reading{{0, 10}}}
	e := &Estimates{Phase: Weigh, Spread: 1e-6}
	var readings []Reading
	var observers []int32
	for j := range s.Objects {
		value := 10 + 4*float64(j)
		readings, observers = append(readings, Reading{j, 40 + value/3}), append(observers, 5)
		e.Values, e.Weights = append(e.Values, s.toUnit(value)), append(e.Weights, 0.5)
	}
	readings[7].Value, readings[8].Value = 0, 100
	e.SetObservers(s, observers)
	u := NewUser(s, readings, Seed{})
	u.narrow(e)
	u.correct(robust{}, e)
	want := append([]float64(nil), e.Values...)
	want[7], want[8] = -0.5, 0.5
	for j, r := range u.readings {
		if math.Abs(r.Value-want[j]) > 0.01 || math.Abs(r.Value) > 0.5 {
			t.Errorf("reading %d became %g, want %g", j, r.Value, want[j])
		}
	}
}
