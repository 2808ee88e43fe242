package truth_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/mpc/mpctest"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/task"
)

func (r run) inTheClear(t *testing.T) *task.Result {
	p, err := plan.New(r.task())
	if err != nil {
		t.Fatal(err)
	}
	setup := p.Quantities[0]
	setup.Users = len(r.readings)
	plain := plan.NewPlain(&setup, r.readings)
	method := truth.NewRun(setup, plain)
	method.Open()
	for method.Keep(); !method.Phase().Final(); {
		method.Next()
	}
	result, _ := p.Result([]plan.Findings{plan.Open(method, plain.Open)})
	return result
}

func (r run) inExactRounds(t *testing.T) *task.Result {
	r.exact = true
	return r.solve(t).Result
}

func (r run) mpcPlan(t *testing.T) *mpc.Plan {
	terms := r.task()
	terms.Protocol = task.MPC
	p, err := mpc.NewPlan(terms)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func (r run) onShares(t *testing.T) *task.Result {
	if testing.Short() {
		t.Skip("shares take seconds")
	}
	p := r.mpcPlan(t)
	var uploads [][]byte
	for _, readings := range r.readings {
		uploads = append(uploads, p.Upload(inTask(readings)))
	}
	result, _ := mpctest.OnShares(t, p, uploads, r.seed, nil)
	for j, want := range r.solvedForMPC(t).Truths {
		got := result.Truths[j]
		isNear := math.Abs(got.Value-want.Value) <= 0.1*want.Uncertainty
		if r.setup.Labels > 0 { // either of two labels that are as likely may win
			isNear = got.Value == want.Value || want.Uncertainty >= 0.5
		}
		// A level is 19%, and a label's chance to be wrong is held to about five decimals.
		isAsSure := math.Abs(got.Uncertainty-want.Uncertainty) <= 0.2*want.Uncertainty+2e-5*bit(r.setup.Labels > 0)
		if !isNear || !isAsSure || got.Observers != want.Observers {
			t.Fatalf("object %d is %+v on shares, and %+v in the clear", j, got, want)
		}
	}
	return result
}

// solvedForMPC is the result that `peer solve` gives.
func (r run) solvedForMPC(t *testing.T) *task.Result {
	var users [][]task.Reading
	for _, readings := range r.readings {
		users = append(users, inTask(readings))
	}
	result, err := r.mpcPlan(t).Solve(t.Context(), users, [32]byte{}, mpctest.Noise(r.seed))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// A backEnd may be off by some standard errors, or for labels by so much in the chance that one is wrong.
type backEnd struct {
	name            string
	solve           func(run, *testing.T) *task.Result
	numbers, labels float64
	// rounded says that it publishes an uncertainty to within a tenth, and a count to within a half.
	rounded bool
}

var (
	plainFloats = backEnd{"the clear", run.inTheClear, 0.05, 0.005, false}
	exactRounds = backEnd{"exact rounds", run.inExactRounds, 0.05, 0.005, false}
	shares      = backEnd{"shares", run.onShares, 0.25, 0.005, true}
	mpcSolver   = backEnd{"peer solve for mpc", run.solvedForMPC, 0.25, 0.005, true}

	backEnds = []backEnd{plainFloats, exactRounds, shares, mpcSolver}
)

// expectNear compares a back end's result with another, object by object.
func (b backEnd) expectNear(t *testing.T, r run, want []task.Truth) {
	t.Helper()
	for j, got := range b.solve(r, t).Truths {
		off := math.Abs(got.Uncertainty - want[j].Uncertainty)
		near := max(off, math.Abs(got.Value-want[j].Value)) <= b.numbers*want[j].Uncertainty
		if r.setup.Labels > 0 { // either of two labels that are as likely may win
			near = off <= b.labels+0.1*want[j].Uncertainty*bit(b.rounded) && (got.Value == want[j].Value || want[j].Uncertainty >= 0.5-b.labels)
		}
		counted := got.Observers == want[j].Observers
		if b.rounded {
			counted = got.Observers <= want[j].Observers && want[j].Observers < 2*got.Observers
		}
		if found(got) != found(want[j]) || found(got) && (!near || !counted) {
			t.Fatalf("in %s, object %d is %+v, and should be %+v", b.name, j, got, want[j])
		}
	}
}

// byTheTwin has the crowd's values and no statuses, but for the objects that it has no value for.
func (r run) byTheTwin() []task.Truth {
	truths := make([]task.Truth, r.setup.Objects)
	for j := range truths {
		truths[j].Status = task.StatusWithheld
	}
	c := newTwin(r)
	for j, a := range c.answers() {
		if r.setup.Labels == 0 {
			a.value = r.setup.Low + (a.value+0.5)*(r.setup.High-r.setup.Low)
			a.uncertainty *= r.setup.High - r.setup.Low
		}
		if _, known := r.setup.Reference(c.kept[j]); !known {
			truths[c.kept[j]] = task.Truth{Value: a.value, Uncertainty: a.uncertainty, Observers: int(c.observers[j])}
		}
	}
	return truths
}

func TestEveryBackEndAgreesWithTheTwin(t *testing.T) {
	crowds := map[string]run{}
	for _, method := range numberMethods {
		crowds["a city by "+method], _ = sparse.with(0.25, cityFaults...).makeUp(method, 1)
		crowds["a small crowd by "+method], _ = survey{users: 6, objects: 5, seen: 1, high: 500, usual: sound}.makeUp(method, 1)
	}
	for _, fault := range sensorFaults {
		for _, high := range []float64{5e4, 3e7} { // the second is a million times too wide
			r, _ := sensors(fault, 1, 1)
			r.setup.High = high
			crowds[fmt.Sprint(fault.name, " up to ", high)] = r
		}
	}
	tied, _ := sensors(clean, 1, 1)
	for _, readings := range tied.readings {
		for i := range readings {
			if readings[i].Object%4 > 0 { // these objects have the least variance that there is
				readings[i].Value = 0
			}
		}
	}
	for _, tied.setup.High = range []float64{100, 5e4, 3e7} {
		crowds[fmt.Sprint("identical readings up to ", tied.setup.High)] = tied
	}
	labels := labelShape{30, 400, 3, 5, 0}.draw(1, erring(30, 3, 0.5, 0.95))
	crowds["labels"] = labels.run
	crowds["labels by crh"] = labels.by(truth.CRH).run
	crowds["labels with gold"] = labels.withGold().run
	crowds["swapped labels with gold"] = labelShape{30, 300, 3, 5, 0}.draw(1, swapping(30, 3)).withGold().run
	ratings := labelShape{30, 400, 5, 5, 0}.draw(1, rating(1, 30, 5, 0.8, 0.3, 0))
	ratings.setup.Ordered = true
	crowds["ratings"] = ratings.run

	for name, r := range crowds {
		t.Run(name, func(t *testing.T) {
			want := r.byTheTwin()
			for _, b := range backEnds {
				b.expectNear(t, r, want)
			}
		})
	}
}

// References correct numbers after the method, and crh takes gold labels in its own way. The twins have neither.
func TestTheBackEndsAgreeWithReferences(t *testing.T) {
	crowds := []run{labelShape{30, 400, 3, 5, 0}.draw(1, erring(30, 3, 0.5, 0.95)).by(truth.CRH).withGold().run}
	for _, method := range numberMethods {
		r, _ := sparse.with(0.25, cityFaults...).withReferences().makeUp(method, 1)
		crowds = append(crowds, r)
	}
	for _, r := range crowds {
		want := r.inTheClear(t).Truths
		for _, b := range backEnds[1:] {
			b.expectNear(t, r, want)
		}
	}
}

func TestWithTheSameNoiseClippedGivesTheSameOnShares(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	numbers, _ := sparse.with(0.25, cityFaults...).makeUp(truth.Clipped, 1)
	referenced, _ := sparse.with(0.25, cityFaults...).withReferences().makeUp(truth.Clipped, 1)
	labels := labelShape{30, 400, 3, 5, 0}.draw(1, erring(30, 3, 0.5, 0.95)).by(truth.Clipped)
	for _, r := range []run{numbers, referenced, labels.run, labels.withGold().run} {
		want := r.solvedForMPC(t).Truths
		shares.expectNear(t, r, want)
	}
}
