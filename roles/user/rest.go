package user

import (
	"context"
	"slices"
	"time"

	"github.com/soothsum/soothsum/wire"
)

// A device that stays up has nothing to do for most of each window. An idle connection is pinged every few seconds, which
// for a crowd costs an authority more than the runs do. So the device hangs up until it is next needed.

const (
	// shortestRest is worth a new handshake.
	shortestRest = 10 * time.Second
	// longestRest limits how late a device hears that it has been revoked, or that its task has changed.
	longestRest = time.Hour
	// clockCheck is the longest wait on one timer, since a timer stops while a device sleeps.
	clockCheck = time.Minute
)

// rest returns when the user is next needed. If that is far enough off, it has no connection meanwhile.
func (f *follower) rest(ctx context.Context) error {
	until := f.idleUntil(time.Now())
	if time.Until(until) < shortestRest {
		return nil
	}
	f.HangUp()
	for isAhead(until, time.Now()) {
		select {
		case <-time.After(min(time.Until(until), clockCheck)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	f.wakeBy(time.Now())
	return nil
}

// idleUntil is now, unless the user knows the window that is under way. Until that ends, no other needs the user.
func (f *follower) idleUntil(now time.Time) time.Time {
	isOver := func(id wire.RunID) bool { return offerOf(f.offers, id) == nil }
	if !f.recurs || !f.waits() || slices.ContainsFunc(f.awaited(), isOver) {
		return now
	}
	until, knowsWindow := now.Add(longestRest), false
	for _, offer := range f.offers.GetOffers() {
		if offer.Name != f.Config.Join {
			continue
		}
		id, _ := wire.ParseRunID(offer.Run) // a malformed ID is no run's
		run := f.runs[id]
		if run == nil || offer.Closed || !offer.CloudPresent {
			return now
		}
		until = earlier(until, run.idleUntil(now))
		knowsWindow = knowsWindow || !offer.Summary && isAhead(run.ends, now)
	}
	if !knowsWindow {
		return now
	}
	return until
}

// idleUntil is when the run next needs the user.
func (run *openRun) idleUntil(now time.Time) time.Time {
	t := run.Run.Task
	switch {
	case run.eager:
		return now
	case !run.settled:
		return run.due
	case t.ExpectedUsers > 0: // it may close at any moment
		return now
	}
	// The user is back before the close, to send again whatever a server has lost.
	back := run.ends.Add(t.UploadWait() - min(t.Scatter(), time.Minute))
	if t.Delay() > 0 {
		return earlier(back, now.Add(lateCheck(t.Delay())))
	}
	return back
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
