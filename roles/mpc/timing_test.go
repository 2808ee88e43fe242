package mpc_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

const joinDeadline = 10 * time.Minute

// hourUntil gives a task a period that ends so long after the epoch, when its run opens.
func hourUntil(end, delay time.Duration) func(*task.Task) {
	return func(t *task.Task) {
		t.Time = &task.Time{Start: task.MomentOf(epoch.Add(end - time.Hour)), End: task.MomentOf(epoch.Add(end))}
		t.Time.Bucket.Duration, t.Time.Delay.Duration, t.JoinDeadline.Duration = time.Hour, delay, joinDeadline
	}
}

// passTo lets the time pass until so long after the epoch. The run must stay open.
func (w *world) passTo(after time.Duration) {
	w.t.Helper()
	until := epoch.Add(after)
	w.playUntil(func() bool { return w.isClosed() || !w.probing && w.cloud.Deadline().After(until) })
	if w.isClosed() {
		w.t.Fatalf("the run has closed after %s", w.now.Sub(epoch))
	}
	w.now = until
}

func (w *world) wantCloseAfter(want time.Duration) {
	w.t.Helper()
	w.playUntil(w.isClosed)
	if got := w.now.Sub(epoch); got != want {
		w.t.Errorf("the run closes after %s, and should after %s", got, want)
	}
}

func TestWhenARunCloses(t *testing.T) {
	if testing.Short() {
		t.Skip("whole runs on shares take seconds")
	}
	for name, c := range map[string]struct {
		terms *task.Task
		users int
		want  time.Duration
	}{
		"no period":                     {newTask(1, closingAfter(time.Minute)), 5, time.Minute},
		"no period, and all expected":   {newTask(1, expecting(5)), 5, 0},
		"a period":                      {newTask(1, hourUntil(time.Hour, 0)), 5, time.Hour + joinDeadline},
		"a short delay":                 {newTask(1, hourUntil(time.Hour, time.Minute)), 5, time.Hour + joinDeadline},
		"a long delay":                  {newTask(1, hourUntil(time.Hour, time.Hour)), 5, 2 * time.Hour},
		"all expected":                  {newTask(1, hourUntil(time.Hour, 0), expecting(5)), 5, time.Hour},
		"fewer than expected":           {newTask(1, hourUntil(time.Hour, 0), expecting(6)), 5, time.Hour + joinDeadline},
		"opened late":                   {newTask(1, hourUntil(-3*time.Hour, 0)), 5, joinDeadline},
		"opened late, with a delay":     {newTask(1, hourUntil(-3*time.Hour, time.Hour)), 5, time.Hour},
		"opened late, and all expected": {newTask(1, hourUntil(-3*time.Hour, time.Hour), expecting(5)), 5, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.terms, c.users)
			w.upload(0, c.users-1)
			w.wantCloseAfter(c.want)
		})
	}
}

func TestARunWithAllItsExpectedUsersTakesNoMore(t *testing.T) {
	w := newWorld(t, newTask(1, hourUntil(time.Hour, 0), expecting(5)), 6)
	w.upload(0, 4)
	wantError(t, w.send(w.pack(5, w.crowd[5], false)), "the 5 users of its expected_users")
	w.wantCloseAfter(time.Hour)
}

func TestProvisionalUploadsDoNotCloseARun(t *testing.T) {
	w := newWorld(t, newTask(1, hourUntil(time.Hour, 0), expecting(5)), 5)
	w.upload(0, 3)
	check(t, w.send(w.pack(4, w.crowd[4], true)))
	w.bootCloud()
	w.passTo(time.Hour + time.Minute)
	w.upload(4, 4) // the same readings, now final
	w.wantCloseAfter(time.Hour + time.Minute)
}

func TestAFullRunWaitsOnlyBrieflyForAUserWhoHasStopped(t *testing.T) {
	w := newWorld(t, newTask(1, hourUntil(time.Hour, 0), expecting(5)), 5)
	w.upload(0, 3)
	check(t, w.send(w.pack(4, w.crowd[4], true)))
	w.wantCloseAfter(time.Hour + 2*time.Minute)
}

func TestAWithdrawalReopensTheWaitForTheExpectedUsers(t *testing.T) {
	w := newWorld(t, newTask(1, hourUntil(time.Hour, 0), expecting(5)), 5)
	w.upload(0, 4)
	w.passTo(30 * time.Minute)
	w.withdraw(4, 0)
	w.wantCloseAfter(time.Hour + joinDeadline)
	isOutage := func(e event.Event) bool { _, is := e.(event.Outage); return is }
	if slices.ContainsFunc(w.events, isOutage) {
		t.Error("the cloud reports an outage")
	}
	if err := w.play(); !errors.Is(err, wire.ErrTooFewUsers) {
		t.Errorf("the run ends with %v", err)
	}
}

func TestACloudThatMakesDoStillWaitsForThePeriod(t *testing.T) {
	w := newWorld(t, newTask(1, hourUntil(time.Hour, 0)), 5)
	w.upload(0, 4)
	if w.cloud.MakeDo(epoch.Add(59 * time.Minute)); w.isClosed() {
		t.Error("the run closes in its period")
	}
	if w.cloud.MakeDo(epoch.Add(time.Hour + joinDeadline)); !w.isClosed() {
		t.Error("the run stays open after its deadline")
	}
}

func TestAnOutagePutsTheDeadlineOffOnlyByWhatItTookAfterThePeriod(t *testing.T) {
	outages := map[string]func(*world){
		"a crash":       (*world).bootCloud,
		"a broken link": func(w *world) { w.cloud.Reachable(w.now, true) },
	}
	for name, c := range map[string]struct{ from, to, lost time.Duration }{
		"before the end": {10 * time.Minute, 50 * time.Minute, 0},
		"across the end": {50 * time.Minute, 90 * time.Minute, 30 * time.Minute},
		"after the end":  {65 * time.Minute, 90 * time.Minute, 25 * time.Minute},
	} {
		for cause, end := range outages {
			t.Run(cause+" "+name, func(t *testing.T) {
				w := newWorld(t, newTask(1, hourUntil(time.Hour, 0)), 0)
				w.passTo(c.from)
				w.now = epoch.Add(c.to)
				end(w)
				w.wantCloseAfter(time.Hour + joinDeadline + c.lost)
			})
		}
	}
}
