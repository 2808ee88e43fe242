package user

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// follower keeps a user in step with a task. Each turn begins with the first authority's offers. It then collects the
// outcomes of the runs that are over, and attends those that are open. A single run is a series of one.
type follower struct {
	*session
	offers *wire.Offers
	// lead is how far the authority's clock is ahead of the user's.
	lead time.Duration
	runs map[wire.RunID]*openRun
	// wake is when to take a turn though the offers have not changed, or zero.
	wake time.Time
	// patienceEnds is when to give up waiting for a task, unless the user waits for as long as it takes.
	patienceEnds time.Time
	recurs       bool
	// settledIn says that the user has had a whole turn, and so is a device that stays up.
	settledIn bool
	// passed is the latest window that has closed.
	passed *task.Task
	said   string
	// withdrawn says that some upload has been.
	withdrawn bool
	// refused is why some window did not get the user's readings. One that does not wait ends with it.
	refused error
	// summaryDue is when a user that does not wait stops expecting a summary to open, or zero.
	summaryDue time.Time
}

func newFollower(s *session) *follower {
	return &follower{session: s, runs: map[wire.RunID]*openRun{}, patienceEnds: time.Now().Add(s.Config.TaskWait)}
}

func (f *follower) follow(ctx context.Context) error {
	if f.Config.Abandon && !f.Config.Withdraw {
		if name := f.ledger.awaitedTask(""); name != "" {
			f.Config.Progress.Printf("warning: the upload to task %q is not taken back by this. It may still count, and can no longer be withdrawn", name)
		}
		if err := f.ledger.retireAll(); err != nil {
			return err
		}
	}
	f.Config.Join = cmp.Or(f.ledger.awaitedTask(f.Config.Join), f.Config.Join)
	f.recurs = f.ledger.follows(f.Config.Join)
	for _, id := range f.awaited() {
		f.recurs = f.ledger.runs[id].Recurring
	}
	if f.Config.Withdraw && len(f.awaited()) == 0 {
		return errors.New("this user has no upload to withdraw")
	}
	// After a broken upload it asks the authority first: the cloud may have finished and left.
	err := f.Persist(ctx, "the cloud", f.keepUp)
	if ctx.Err() != nil && f.recurs && f.waits() { // a service ends by being told to
		return nil
	}
	return err
}

func (f *follower) keepUp(ctx context.Context) error {
	for f.offers = nil; ; {
		done, err := f.turn(ctx)
		if errors.Is(err, wire.ErrGaveUp) && f.waits() {
			f.offers = nil
			f.Config.Emit(event.Retrying{Cause: event.CauseOf(err)})
		} else if done || err != nil {
			return err
		}
	}
}

// waits reports whether the user stays for as long as it takes.
func (f *follower) waits() bool {
	return !f.Config.NoWait && !f.Config.Withdraw && (f.recurs || len(f.awaited()) > 0)
}

// awaited are the task's runs that may count the user, the oldest first.
func (f *follower) awaited() (ids []wire.RunID) {
	for id, run := range f.ledger.runs {
		if run.Awaiting && run.Task == f.Config.Join {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b wire.RunID) int { return cmp.Compare(f.ledger.runs[a].Start, f.ledger.runs[b].Start) })
	return ids
}

func (f *follower) turn(ctx context.Context) (done bool, err error) {
	if done, err := f.resumeDetached(ctx); done || err != nil {
		return true, err
	}
	if err := f.awaitChange(ctx); err != nil {
		return true, err
	}
	if f.Config.Withdraw {
		return true, f.withdraw(ctx)
	}
	if done, err := f.collectAll(ctx); done {
		return true, err
	}
	if err := f.forgetClosed(); err != nil {
		return true, err
	}
	chosen, waiting, err := choose(f.offers.Offers, f.Config.Join, f.ledger.record)
	if err != nil {
		return true, err
	}
	f.Config.Join = cmp.Or(chosen.GetName(), f.Config.Join)
	if done, err := f.attendAll(ctx); done || err != nil {
		return true, err
	}
	f.settledIn = true
	if done, err := f.conclude(waiting); done {
		return true, err
	}
	return false, f.rest(ctx)
}

func (f *follower) wakeBy(at time.Time) {
	if f.wake.IsZero() || at.Before(f.wake) {
		f.wake = at
	}
}

// awaitChange returns when the authority's offers differ from the last, or it is time to wake.
func (f *follower) awaitChange(ctx context.Context) error {
	if err := f.renew(); err != nil {
		return err
	}
	deadline, wakes := f.wake, !f.wake.IsZero()
	if !wakes && !f.waits() {
		deadline = f.patienceEnds
	}
	f.wake = time.Time{}
	return f.call(ctx, f.Config.Invites[0], func(c *application) error {
		heard := false
		err := f.awaitOffers(c, deadline, fmt.Sprintf("a task after %s", f.Config.TaskWait), func(offers *wire.Offers) bool {
			heard = true
			return f.hear(offers)
		})
		switch {
		case !heard || !errors.Is(err, wire.ErrGaveUp):
			return err
		case wakes:
			return nil
		}
		return remedy.With(err, remedy.TaskWait, "")
	})
}

// hear reports whether the offers have changed.
func (f *follower) hear(offers *wire.Offers) (changed bool) {
	f.lead = time.Until(time.Unix(0, offers.Now))
	offers.Now = 0
	changed = !proto.Equal(offers, f.offers)
	f.offers = offers
	return changed
}

// forgetClosed lets go of the runs that take nothing more. One that is not listed may only have a cloud that is away.
func (f *follower) forgetClosed() error {
	for id, run := range f.runs {
		start, _ := run.Run.Task.Period()
		isLater := func(o *wire.Offer) bool {
			return o.Name == run.Run.Task.Name && o.Summary == run.Run.Task.IsSummary && o.Start > start.Unix()
		}
		offer := offerOf(f.offers, id)
		isFollowed := offer == nil && slices.ContainsFunc(f.offers.Offers, isLater)
		if offer.GetClosed() || isFollowed || offer == nil && run.Record != nil {
			delete(f.runs, id)
		}
		// A summary that is only no longer listed may be started again, and then needs all its rows.
		isOver := offer.GetClosed() || run.Run.Task.IsSummary && isFollowed
		if isOver && f.recurs && !run.Record.GetAttending() {
			f.pass(run.Run.Task)
		}
	}
	unfinished, err := f.ledger.prune(f.Config.Invites[0], f.offers.Offers)
	// Its owner meant to resume, not to give the readings to whatever comes next.
	if err == nil && len(unfinished) > 0 && (f.Config.Join == "" || slices.Contains(unfinished, f.Config.Join)) {
		err = fmt.Errorf("the run of task %q that this user had begun is over, and its result is with the cloud; run the command again to wait for a new task", unfinished[0])
	}
	return err
}

// pass lets go of the readings of a window that has closed, and of all before it, unless a summary still needs them.
func (f *follower) pass(window *task.Task) {
	if window.Summary != nil && !window.IsSummary {
		return
	}
	if _, end := window.Period(); window.IsSummary && end.After(time.Now().Add(f.lead)) { // it has failed, and its windows go on
		return
	}
	f.passed = window
	f.source.Pass(window)
}

// conclude ends a turn, and reports whether it was the last. waiting is what the user waits for if it has no run.
func (f *follower) conclude(waiting string) (done bool, err error) {
	pending := len(f.awaited()) > 0
	lacksCloud := func(o *wire.Offer) bool {
		return o.Name == f.Config.Join && !o.CloudPresent && !o.Closed && f.ledger.record(o).GetAwaiting()
	}
	ended, err := f.noteEnded()
	switch {
	case err != nil:
		return true, err
	case f.Config.NoWait && f.expectsSummary():
		return false, nil
	case f.Config.NoWait && f.refused != nil:
		return true, f.refused
	case pending && f.Config.NoWait:
		f.Config.Progress.Print("the result is not ready: the same command fetches it later")
		return true, nil
	case slices.ContainsFunc(f.offers.GetOffers(), lacksCloud):
		waiting = "waiting for the cloud to come back; any change to the readings is sent then"
	case pending:
		waiting = "waiting for the result; it is safe to stop, and the same command fetches it later"
	case ended:
		f.taskIsOver = true
		f.Config.Progress.Print("the task has had its last window")
		return true, nil
	case f.passed != nil && f.source.Pass(f.passed): // a stream may have ended since
		f.Config.Progress.Print("the readings have ended")
		return true, nil
	case f.recurs && f.Config.NoWait:
		if waiting != "" {
			f.Config.Progress.Print("no window is open")
		}
		return true, nil
	case f.recurs && (f.passed != nil || waiting == ""):
		waiting = "waiting for the next window"
	}
	if waiting != f.said && waiting != "" {
		f.Config.Progress.Print(waiting)
	}
	f.said = waiting
	return false, nil
}
