package truth_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/task"
)

// withVisit adds an object that has a reference, and a reading by each of the first users.
func (r run) withVisit(reference float64, readings ...float64) run {
	object := r.setup.Objects
	r.setup.Objects++
	r.setup.References = append(slices.Clone(r.setup.References), truth.Value{Object: object, Value: reference})
	r.readings = slices.Clone(r.readings)
	for k, value := range readings {
		r.readings[k] = append(slices.Clone(r.readings[k]), truth.Value{Object: object, Value: value})
	}
	return r
}

// A cloud could otherwise put a reference at someone's door, and see from the result who had been there.
func TestReadingsAtAWithheldReferenceLeaveNoTrace(t *testing.T) {
	var crowds []run
	for _, method := range numberMethods {
		r, _ := dense.with(1, miscalibrated(1.5, 0)).withReferences().makeUp(method, 1)
		crowds = append(crowds, r)
	}
	for _, method := range labelMethods {
		crowds = append(crowds, labelShape{10, 60, 2, 5, 0}.draw(1, swapping(10, 2)).by(method).withGold().run)
	}
	for _, r := range crowds {
		for _, b := range backEnds {
			nobody, two := b.solve(r.withVisit(1), t), b.solve(r.withVisit(1, 0, 0), t)
			// Shares round at random, so no two runs are sure to agree to the last step. Each of theirs has been
			// compared with the solver's, which must.
			if b.name != shares.name && !bytes.Equal(nobody.CSV(), two.CSV()) {
				t.Errorf("%s in %s: two readings at a withheld reference change the result", r.setup.Method, b.name)
			}
			if three := b.solve(r.withVisit(1, 0, 0, 0), t); bytes.Equal(nobody.CSV(), three.CSV()) {
				t.Errorf("%s in %s: three readings there change nothing", r.setup.Method, b.name)
			}
		}
	}
}

func TestReferencesThatNoCrowdSawAreSaidToBeUnused(t *testing.T) {
	r, _ := dense.makeUp(truth.Robust, 1)
	if !r.withVisit(30, 31, 32).solve(t).UnusedReferences || r.withVisit(30, 31, 32, 29).solve(t).UnusedReferences {
		t.Error("a reference should be unused with two observers, and used with three")
	}
}

func TestAnyGainIsCorrected(t *testing.T) {
	for _, gain := range []float64{0.01, 0.1, 10, 1000} {
		s := dense.with(1, miscalibrated(gain, 0)).withReferences()
		s.high = 2e5
		for _, method := range numberMethods {
			r, air := s.makeUp(method, 1)
			result := r.solve(t)
			var a accuracy
			a.add(result.Truths, air)
			if a.meanError() > 1 || a.coverage() < 0.9 || result.MisfitReferences {
				t.Errorf("%s, with a gain of %g: the error is %.3g, and %.2f are covered", method, gain, a.meanError(), a.coverage())
			}
		}
	}
}

func TestReferencesThatDoNotFitAreSaidNotTo(t *testing.T) {
	r, air := dense.withReferences().makeUp(truth.Robust, 1)
	if r.solve(t).MisfitReferences {
		t.Error("sound references are said not to fit")
	}
	for i := range r.setup.References { // as if their list had slipped by a line
		r.setup.References[i].Value = air[10*i+1]
	}
	if !r.solve(t).MisfitReferences {
		t.Error("references of the wrong objects are said to fit")
	}
}

func TestUsersWhoAgreeExactlyBesideAStationGiveTheSameOnShares(t *testing.T) {
	for _, method := range numberMethods {
		r := run{setup: truth.Setup{Method: method, High: 100, Objects: 4, MinObservers: 3}}
		r.setup.References = []truth.Value{{Object: 0, Value: 32}}
		r.readings = slices.Repeat([][]truth.Value{{{Object: 0, Value: 30}, {Object: 1, Value: 30}, {Object: 2, Value: 30}, {Object: 3, Value: 30}}}, 5)
		want := r.inTheClear(t).Truths
		for _, b := range backEnds {
			b.expectNear(t, r, want)
		}
		if got := want[1]; got.Status != task.StatusOK || math.Abs(got.Value-32) > 1.96*got.Uncertainty {
			t.Errorf("%s gives %+v", method, got)
		}
	}
}
