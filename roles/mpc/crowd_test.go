package mpc_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	onshares "github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/roles/rolestest"
	"github.com/soothsum/soothsum/task"
)

// These are short names for what most tests use.
var (
	check     = rolestest.Check
	wantError = rolestest.WantError
	newCrowd  = rolestest.NewCrowd
	seesAll   = rolestest.SeesAll
	useCRH    = rolestest.UseCRH
)

func must[T any](value T, err error) T { return rolestest.Must(value, err) }

// newTask is [rolestest.NewTask] under mpc, which has a min_users of 5.
func newTask(objects int, changes ...func(*task.Task)) *task.Task {
	underMPC := []func(*task.Task){func(t *task.Task) { t.Protocol = task.MPC }}
	return rolestest.NewTask(objects, append(underMPC, changes...)...)
}

func expecting(users int) func(*task.Task) { return func(t *task.Task) { t.ExpectedUsers = users } }

func closingAfter(wait time.Duration) func(*task.Task) {
	return func(t *task.Task) { t.JoinDeadline.Duration = wait }
}

// shifted is a copy of the readings, each higher by some amount.
func shifted(readings []task.Reading, by float64) []task.Reading {
	readings = slices.Clone(readings)
	for i := range readings {
		readings[i].Value += by
	}
	return readings
}

// solvedLike reports how a result differs from that of the same method in the clear, on just this crowd.
func solvedLike(got *task.Result, terms *task.Task, crowd [][]task.Reading) error {
	want := must(must(onshares.NewPlan(terms)).Solve(context.Background(), crowd, [32]byte{}, [32]byte{}))
	alike := func(a, b task.Truth) bool {
		if a.Status == task.StatusOwn && b.Status == task.StatusWithheld {
			return true
		}
		return a.Observers == b.Observers && math.Abs(a.Value-b.Value) <= b.Uncertainty/10
	}
	if got.Users != len(crowd) || !slices.EqualFunc(got.Truths, want.Truths, alike) {
		return fmt.Errorf("got %s\n%swant %s\n%s", got.Report(), got.CSV(), want.Report(), want.CSV())
	}
	return nil
}
