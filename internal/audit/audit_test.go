package audit

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"strings"
	"testing"

	"github.com/soothsum/soothsum/internal/testnet"
	"github.com/soothsum/soothsum/task"
)

// The targets for a task with default terms.
const mostLinked, leaverMargin = 0.03, 0.06

var methods = map[string]testnet.Options{
	"robust":         {},
	"crh on numbers": {Method: "crh"},
	"confusion":      {Kind: task.Label},
	"crh on labels":  {Kind: task.Label, Method: "crh"},
}

func city(t *testing.T, o testnet.Options) *testnet.Scenario {
	t.Helper()
	o.Seed = 1
	s, err := testnet.NewScenario(t.Context(), o, log.New(io.Discard, "", 0))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func auditorOf(t *testing.T, o testnet.Options) *auditor {
	t.Helper()
	s := city(t, o)
	plan, err := s.Task.Plan()
	if err != nil {
		t.Fatal(err)
	}
	a := newAuditor(s, plan, 0, mostTrials)
	if a.whole, err = a.play(t.Context(), a.crowd, nil); err != nil {
		t.Fatal(err)
	}
	return a
}

// scoresOf runs one read-out on a city, and files its scores under "section/row".
func scoresOf(t *testing.T, o testnet.Options, readOut func(*auditor, context.Context) ([]Section, error)) map[string]Scores {
	t.Helper()
	sections, err := readOut(auditorOf(t, o), t.Context())
	if err != nil || len(sections) == 0 {
		t.Fatalf("%d sections, and error %v", len(sections), err)
	}
	scores := map[string]Scores{}
	for _, section := range sections {
		for _, row := range section.Rows {
			scores[section.Key+"/"+row.Key] = row.Scores
		}
	}
	return scores
}

func eachMethod(t *testing.T, test func(t *testing.T, name string, o testnet.Options)) {
	for name, o := range methods {
		t.Run(name, func(t *testing.T) { test(t, name, o) })
	}
}

func TestALeaverIsReadInThePaperAndFarLessHere(t *testing.T) {
	// Where the target is missed, these keep the miss from growing.
	margins := map[string]float64{"robust": 0.145, "crh on numbers": leaverMargin, "confusion": 0.07, "crh on labels": leaverMargin}
	eachMethod(t, func(t *testing.T, name string, o testnet.Options) {
		scores := scoresOf(t, o, (*auditor).leavers)
		stays := scores["leaver_objects/stays"]
		if stays[literal] > 0.6 {
			t.Errorf("nothing singles out a user who stays, yet it scores %.2f", stays[literal])
		}
		for _, d := range departures[1:] {
			objects, errs := scores["leaver_objects/"+d.key], scores["leaver_errors/"+d.key]
			if objects[literal] < 0.9 || objects[soothsum] > stays[soothsum]+margins[name] {
				t.Errorf("%s: its objects score %.2f, and a stayer's %.2f", d.name, objects, stays)
			}
			if errs[literal] < 0.3 || errs[soothsum] > 0.21 {
				t.Errorf("%s: its errors score %.2f", d.name, errs)
			}
		}
	})
}

func TestPhantomWeightHidesMostOfALeaversRoute(t *testing.T) {
	scores := scoresOf(t, testnet.Options{Users: 100, Objects: 1000}, (*auditor).leavers)
	for row, margin := range map[string]float64{
		"leaver_objects/opening": 0.14, "leaver_objects/weights": 0.12, "leaver_objects/late": 0.07,
		"leaver_route/opening": 0.19, "leaver_route/weights": 0.18, "leaver_route/late": 0.15,
	} {
		if gap := scores[row][soothsum] - scores["leaver_objects/stays"][soothsum]; gap > margin {
			t.Errorf("%s scores %.3f more than a user who stays", row, gap)
		}
	}
}

func TestRoutesAreLinkedInThePaperAndNotHere(t *testing.T) {
	eachMethod(t, func(t *testing.T, _ string, o testnet.Options) {
		o.Users, o.Objects = 100, 1000 // so that drawing lots is under the target
		if linked := scoresOf(t, o, (*auditor).routes)["routes/linked"]; linked[literal] < 0.5 || linked[soothsum] >= mostLinked {
			t.Errorf("the shares linked are %.3f", linked)
		}
	})
}

func TestAnExactTaskHasItsRoutesLinked(t *testing.T) {
	if linked := scoresOf(t, testnet.Options{Method: "crh", Exact: true}, (*auditor).routes)["routes/linked"]; linked[soothsum] < 0.7 {
		t.Errorf("the shares linked are %.3f", linked)
	}
}

func TestTheFloorHidesThinObjects(t *testing.T) {
	eachMethod(t, func(t *testing.T, _ string, o testnet.Options) {
		for row, scores := range scoresOf(t, o, (*auditor).thinObjects) {
			if scores[literal] < 0.99 || scores[soothsum] > scores[published]+0.2 {
				t.Errorf("%s: %.2f", row, scores)
			}
		}
		o.MinObservers = 1
		if scores := scoresOf(t, o, (*auditor).thinObjects)["thin/floor"]; scores[soothsum] < 0.9 {
			t.Errorf("with no floor: %.2f", scores)
		}
	})
}

func TestLinearReadOutsLearnMostFromThePaper(t *testing.T) {
	eachMethod(t, func(t *testing.T, _ string, o testnet.Options) {
		scores := scoresOf(t, o, (*auditor).eachUser)
		if objects := scores["user_objects/mean"]; objects[literal] < 0.85 || objects[soothsum] > objects[literal]-0.1 {
			t.Errorf("objects: %.2f", objects)
		}
		if errs := scores["user_errors/mean"]; errs[literal] < errs[published]+0.05 {
			t.Errorf("errors: %.2f", errs)
		}
	})
}

func TestVotesAreDecodedInThePaperAndFewHere(t *testing.T) {
	for _, name := range []string{"confusion", "crh on labels"} {
		if scores := scoresOf(t, methods[name], (*auditor).votes)["votes/dissenting"]; scores[literal] < 0.95 || scores[soothsum] > 0.35 {
			t.Errorf("%s: %.2f", name, scores)
		}
	}
}

func TestAPrivateRunIsReadFromItsNoisySums(t *testing.T) {
	for _, kind := range []string{task.Number, task.Label} {
		o := testnet.Options{Kind: kind, Users: 200, Objects: 40, Epsilon: 32}
		v := auditorOf(t, o).whole[soothsum]
		var guesses, results []float64
		for i, result := range v.result {
			guesses, results = append(guesses, v.guesses(i)[fromLastSum]), append(results, result.Value)
		}
		if got := explained(guesses, results); got < 0.6 {
			t.Errorf("%s: the last sum explains only %.2f of the result", kind, got)
		}
		o.Users, o.Objects = 20, 40
		for _, o.Epsilon = range []float64{32, 8, 1} {
			report, err := Run(t.Context(), city(t, o))
			if err == nil {
				_, err = json.Marshal(report)
			}
			if err != nil {
				t.Errorf("%+v: %v", o, err)
			}
		}
	}
}

func TestOddScenariosGiveAReport(t *testing.T) {
	eachMethod(t, func(t *testing.T, _ string, method testnet.Options) {
		for _, o := range []testnet.Options{
			{Users: 5, Objects: 1}, {Users: 5, Objects: 30}, {Users: 40, Objects: 3}, {Users: 12, Objects: 40, Leave: 0.3},
			{Users: 12, Objects: 40, Leave: 1}, {Users: 12, Objects: 40, MinObservers: 9}, {Objects: 40, MinObservers: 19},
		} {
			o.Kind, o.Method = method.Kind, method.Method
			report, err := Run(t.Context(), city(t, o))
			if err == nil {
				_, err = json.Marshal(report) // which refuses a NaN
			}
			if err != nil {
				t.Errorf("%+v: %v", o, err)
			}
		}
	})
}

func TestALargeScenarioIsRefused(t *testing.T) {
	if _, err := Run(t.Context(), city(t, testnet.Options{Users: 1000, Objects: 3000})); err == nil || !strings.Contains(err.Error(), "too many to audit") {
		t.Errorf("got %v", err)
	}
}

func TestAnAuditCanBeInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, city(t, testnet.Options{})); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
