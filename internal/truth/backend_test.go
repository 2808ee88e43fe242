package truth_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/mpc/mpctest"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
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

// underMPC is the result on shares, and the one that `peer solve` gives.
func (r run) underMPC(t *testing.T) (onShares, solved *task.Result) {
	terms := r.task()
	if terms.Protocol = task.MPC; r.setup.Method == truth.Clipped {
		terms.Epsilon, terms.Delta = 32, 1e-3
	}
	p, err := mpc.NewPlan(terms)
	if err != nil {
		t.Fatal(err)
	}
	var users [][]task.Reading
	var uploads [][]byte
	for _, readings := range r.readings {
		users, uploads = append(users, inTask(readings)), append(uploads, p.Upload(inTask(readings)))
	}
	onShares, outputs := mpctest.OnShares(t, p, uploads, r.seed, nil)
	if solved, err = p.Solve(t.Context(), users, [32]byte{}, mpctest.NoiseSecrets(r.seed)...); err != nil {
		t.Fatal(err)
	}
	t.Logf("%d rows, %d and %d rounds, %d trips, %d bytes a row", outputs[0].Rows, onShares.Rounds, solved.Rounds, outputs[0].Traffic.Rounds,
		(outputs[0].Traffic.Bytes+outputs[1].Traffic.Bytes+outputs[2].Traffic.Bytes)/int64(outputs[0].Rows))
	return onShares, solved
}

// everyMethod gives each a made-up crowd, with and without references.
func everyMethod(t *testing.T, test func(t *testing.T, crowd func(seed int) (run, []float64))) {
	for _, references := range []bool{false, true} {
		for _, method := range truth.Methods(false) {
			t.Run(fmt.Sprint("numbers/", method, "/", references), func(t *testing.T) {
				s := sparse.with(0.25, cityFaults...)
				s.references = references
				test(t, func(seed int) (run, []float64) { return s.makeUp(method, seed) })
			})
		}
		for _, method := range truth.Methods(true) {
			t.Run(fmt.Sprint("labels/", method, "/", references), func(t *testing.T) {
				test(t, func(seed int) (run, []float64) {
					l := labelShape{30, 400, 3, 5, 0}.draw(uint64(seed), erring(30, 3, 0.5, 0.95)).by(method)
					if references {
						l = l.withGold(10)
					}
					var classes []float64
					for _, class := range l.classes {
						classes = append(classes, float64(class))
					}
					return l.run, classes
				})
			})
		}
	}
}

// means are of the error and the uncertainty of the crowd's answers.
func means(r run, result *task.Result, truths []float64) (err, uncertainty float64) {
	var n float64
	for j, got := range result.Truths {
		if !found(got) {
			continue
		}
		if n, uncertainty = n+1, uncertainty+got.Uncertainty; r.setup.Labels > 0 {
			err += vec.Bit(got.Value != truths[j])
		} else {
			err += math.Abs(got.Value - truths[j])
		}
	}
	return err / n, uncertainty / n
}

func expectSameOnShares(t *testing.T, r run, truths []float64) {
	onShares, solved := r.underMPC(t)
	got, gotUncertainty := means(r, onShares, truths)
	want, wantUncertainty := means(r, solved, truths)
	t.Logf("error %.4g and %.4g, uncertainty %.4g and %.4g, disputed %d and %d", got, want, gotUncertainty, wantUncertainty, onShares.Report().Disputed, solved.Report().Disputed)
	near := func(got, want float64) bool {
		return math.Abs(got-want) <= map[bool]float64{false: 0.02 * want, true: 0.003}[r.setup.Labels > 0]
	}
	if !near(got, want) || !near(gotUncertainty, wantUncertainty) {
		t.Error("the shares are too far from the clear")
	}
	for j, got := range onShares.Truths {
		if want := solved.Truths[j]; got.Observers != want.Observers && r.setup.Method != truth.Clipped || found(got) != found(want) {
			t.Fatalf("object %d is %+v, and in the clear %+v", j, got, want)
		}
	}
}

func TestEveryMethodGivesTheSameOnShares(t *testing.T) {
	everyMethod(t, func(t *testing.T, crowd func(int) (run, []float64)) {
		r, truths := crowd(1)
		expectSameOnShares(t, r, truths)
	})
	for _, fault := range sensorFaults {
		for _, high := range []float64{5e4, 3e7} { // the second is a million times too wide
			t.Run(fmt.Sprint(fault, "/", high), func(t *testing.T) {
				r, air := sensors(fault, 1, 1)
				r.setup.High = high
				expectSameOnShares(t, r, air)
			})
		}
	}
}

func TestExactRoundsAgreeWithThePlainBackEnd(t *testing.T) {
	everyMethod(t, func(t *testing.T, crowd func(int) (run, []float64)) {
		r, _ := crowd(1)
		if r.exact = true; r.setup.Method == truth.Clipped {
			t.Skip("its rounds always have noise")
		}
		inRounds := r.solve(t).Truths
		for j, want := range r.inTheClear(t).Truths {
			if got := inRounds[j]; found(got) && math.Abs(got.Value-want.Value)+math.Abs(got.Uncertainty-want.Uncertainty) > 1e-3*want.Uncertainty+1e-9 {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
	})
}
