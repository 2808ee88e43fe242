package user

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/wire"
)

var (
	errNotOver = errors.New("the run is not over")
	// These are why a run that is over has no outcome.
	errGivenUp = fmt.Errorf("%w: it was given up, and used up no reading", wire.ErrAnotherRun)
	errGone    = &wire.RefusedError{By: "the cloud", Kind: wire.Refusal_FAILED, Reason: "it was given up, or its result is older than the authorities keep"}
)

// notOverRetry is when to ask again about a run that only another authority still has.
const notOverRetry = 2 * time.Second

// collectAll fetches the outcomes of the runs that are over, and reports whether the user's part has ended.
func (f *follower) collectAll(ctx context.Context) (done bool, err error) {
	for _, id := range f.awaited() {
		if offerOf(f.offers, id) != nil {
			continue
		}
		run, err := f.recall(id)
		if err != nil {
			return true, err
		}
		err = run.collect(ctx)
		switch {
		case errors.Is(err, errNotOver):
			f.wakeBy(time.Now().Add(notOverRetry))
		case errors.Is(err, wire.ErrAnotherRun) && f.recurs: // a new run takes its place
			f.sitOut(run, fmt.Errorf("%w; waiting for another", err))
		case errors.Is(err, wire.ErrAnotherRun):
			f.Config.Emit(run.noResult(err))
			f.patienceEnds = time.Now().Add(f.Config.TaskWait)
		case !f.recurs || err != nil && !isWindowsOwn(err):
			return true, err
		case err != nil:
			f.Config.Emit(run.noResult(err))
			f.pass(run.Run.Task)
		default:
			f.pass(run.Run.Task)
		}
	}
	return false, nil
}

func (run *openRun) noResult(cause error) event.NoResult {
	t := run.Run.Task
	return event.NoResult{
		Task: t.Name, Window: run.Run.Window(), IsSummary: t.IsSummary,
		Cause: event.CauseOf(cause), TooFew: errors.Is(cause, wire.ErrTooFewUsers),
	}
}

// collect asks each authority in turn, since one may have been restored from a backup.
func (run *openRun) collect(ctx context.Context) error {
	uploader, awaits := run.uploader()
	if !awaits {
		return damaged(runKey(run.Run.ID))
	}
	id, isOpen, isUnopened := run.Run.ID, false, false
	isRun := func(other []byte) bool { return bytes.Equal(other, id[:]) }
	for _, invite := range run.Config.Invites {
		var offers *wire.Offers
		var sealed []byte
		err := run.call(ctx, invite, func(c *application) (err error) {
			err = run.awaitOffers(c, time.Time{}, "", func(heard *wire.Offers) bool { offers = heard; return true })
			// Only offers from after the run's end say whether it counted the user.
			if err == nil && !run.isOffered(offers) {
				sealed, err = run.downloadOn(c, &wire.ToAuthority{Kind: &wire.ToAuthority_Fetch{Fetch: id[:]}})
			}
			return err
		})
		switch {
		case errors.Is(err, wire.ErrAnotherRun):
			isUnopened = isUnopened || slices.ContainsFunc(offers.GetUnopened(), isRun)
		case err != nil:
			return err
		case len(sealed) == 0:
			isOpen = true
		default:
			return uploader.Collect(sealed, !slices.ContainsFunc(offers.Uncounted, isRun))
		}
	}
	switch {
	case isOpen:
		return errNotOver
	case isUnopened:
		return cmp.Or(run.Retire(), errGivenUp)
	}
	return cmp.Or(run.Retire(), error(errGone))
}

// withdraw takes back every upload whose run is still open.
func (f *follower) withdraw(ctx context.Context) error {
	for _, id := range f.awaited() {
		offer := offerOf(f.offers, id)
		isSpared := f.Config.WithdrawOnly != nil && !slices.Contains(f.Config.WithdrawOnly, id)
		if offer == nil || offer.Closed || isSpared {
			continue
		}
		run, err := f.recall(id)
		if err != nil {
			return err
		}
		if uploader, awaits := run.uploader(); awaits {
			err = uploader.Withdraw(ctx, offer)
		}
		if f.withdrawn = f.withdrawn || err == nil; err != nil && !errors.Is(err, wire.ErrAnotherRun) {
			return err
		}
	}
	if !f.withdrawn {
		return &wire.RefusedError{By: "the cloud", Reason: "the run has closed, so the upload can no longer be withdrawn"}
	}
	return nil
}
