package user

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"time"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/terms"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/wire"
)

// openRun is one that the user has looked at.
type openRun struct {
	*Part
	participant Participant
	// ends is when its period does, and due when the user gives it its final readings. Both are by the user's clock.
	ends, due time.Time
	// eager says that the user has yet to give it what it has now, without waiting for that.
	eager bool
	// settled says that only late readings could change what the user sends.
	settled bool
	// told is the last reason given for sending nothing.
	told string
}

func (s *session) newOpenRun(encoded []byte) (run *openRun, err error) {
	parsed, err := roles.ParseRun(encoded)
	if err != nil {
		return nil, err
	}
	protocol := s.Config.Protocols.For(parsed.Task)
	if protocol == nil {
		return nil, fmt.Errorf("this device cannot take part in task %q, whose protocol it lacks", parsed.Task.Name)
	}
	run = &openRun{}
	if run.Part, err = s.newPart(parsed); err != nil {
		return nil, err
	}
	run.participant, err = protocol(run.Part)
	return run, err
}

// recall takes up a run that was saved with its grants.
func (s *session) recall(id wire.RunID) (*openRun, error) {
	_, encoded, err := s.ledger.grants(id)
	if err != nil {
		return nil, err
	}
	return s.newOpenRun(encoded)
}

// accept shows a run, and checks its terms.
func (f *follower) accept(run *openRun) error {
	t := run.Run.Task
	f.Config.Progress.Printf("run %s of %s", run.Run.ID, terms.Describe(t))
	if err := run.CheckTerms(); err != nil {
		return err
	}
	// Before any readings are selected, since this frees those that were never sent.
	if err := f.ledger.retireFormer(t.Name); err != nil {
		return err
	}
	f.Config.Join, f.recurs = t.Name, t.Recurs()
	if !t.Recurs() || f.ledger.follows(t.Name) {
		return nil
	}
	return f.ledger.store.Save(f.ledger.updateSeries(t.Name, func(series *state.UserSeries) { series.Ended = false }))
}

// resumeDetached attends a run whose authorities may have left.
func (f *follower) resumeDetached(ctx context.Context) (done bool, err error) {
	for id, record := range f.ledger.runs {
		if !record.Detached || f.Config.Withdraw || f.Config.Join != "" && f.Config.Join != record.Task {
			continue
		}
		run, err := f.recall(id)
		if err == nil {
			err = f.accept(run)
		}
		if err != nil {
			return true, err
		}
		return f.judge(run, run.participant.Attend(ctx, nil, false))
	}
	return false, nil
}

// attendAll reports whether the user's part in the task has ended.
func (f *follower) attendAll(ctx context.Context) (done bool, err error) {
	for _, offer := range f.offers.Offers {
		record := f.ledger.record(offer)
		if offer.Name != f.Config.Join || record.GetFinished() || offer.Closed && !record.GetAttending() || !offer.CloudPresent && !f.Config.NoWait {
			continue
		}
		run, err := f.look(ctx, offer)
		if errors.Is(err, wire.ErrAnotherRun) { // it has closed meanwhile
			continue
		} else if err != nil {
			return true, err
		}
		if done, err := f.attend(ctx, run, offer); done || err != nil {
			return true, err
		}
		if f.ledger.record(offer).GetFinished() { // that may have taken long, and the other offers be stale
			f.wakeBy(time.Now())
			break
		}
	}
	return false, nil
}

// look fetches a run's terms, the first time, and settles when the user gives it its readings.
func (f *follower) look(ctx context.Context, offer *wire.Offer) (*openRun, error) {
	id, err := wire.ParseRunID(offer.Run)
	if err != nil || f.runs[id] != nil {
		return f.runs[id], err
	}
	_, encoded, err := f.ledger.grants(id)
	if encoded == nil && err == nil {
		encoded, err = f.download(ctx, f.Config.Invites[0], &wire.ToAuthority{Kind: &wire.ToAuthority_Describe{Describe: id[:]}})
	}
	if err == nil && sha256.Sum256(encoded) != id {
		err = errAnotherAnswer
	}
	if err != nil {
		return nil, err
	}
	run, err := f.newOpenRun(encoded)
	if err == nil {
		err = f.accept(run)
	}
	if err != nil {
		return nil, err
	}
	f.schedule(run, offer)
	f.runs[id] = run
	return run, nil
}

// schedule has a user send at once. A device that stays up waits for each later window's end, and then for a random
// time, so that the order of arrivals does not say who is who.
func (f *follower) schedule(run *openRun, offer *wire.Offer) {
	now, t := time.Now(), run.Run.Task
	run.eager = !f.settledIn || !t.Recurs() || run.Record != nil
	if f.Config.NoWait || offer.Ends == 0 {
		return
	}
	left := time.Unix(0, offer.Ends).Sub(now) - f.lead
	if run.ends = now.Add(left); run.eager && left <= 0 {
		return
	}
	f.setDue(run, now)
	if !run.eager && !t.IsSummary && run.due.Sub(now) >= time.Second {
		f.Config.Emit(event.Scheduled{Window: run.Run.Window(), At: run.due.Round(time.Second)})
	}
}

// setDue picks a time soon after the period's end. Until then a summary gets its readings at any time of each day.
func (f *follower) setDue(run *openRun, now time.Time) {
	const day = 24 * time.Hour
	scatter := mathrand.N(run.Run.Task.Scatter()+1) / time.Duration(max(f.Config.Haste, 1))
	run.due = now.Add(max(run.ends.Sub(now), 0) + scatter)
	tomorrow := now.Add(now.Truncate(day).Add(day).Sub(now) + mathrand.N(day))
	if run.Run.Task.IsSummary && tomorrow.Before(run.ends) {
		run.due = tomorrow
	}
}

func (f *follower) attend(ctx context.Context, run *openRun, offer *wire.Offer) (done bool, err error) {
	now, delay := time.Now(), run.Run.Task.Delay()
	isEarly := isAhead(run.due, now)
	if isEarly {
		f.wakeBy(now.Add(min(run.due.Sub(now), clockCheck)))
	} else if delay > 0 && !f.Config.NoWait {
		f.wakeBy(now.Add(lateCheck(delay)))
	}
	if isEarly && !run.eager || run.settled && delay == 0 {
		if uploader, awaits := run.uploader(); awaits {
			return f.judge(run, uploader.Confirm(ctx, offer))
		}
		return false, nil
	}
	isProvisional := isAhead(run.ends, now)
	err = run.participant.Attend(ctx, offer, isProvisional)
	if !isTransient(err) {
		run.eager, run.settled = false, !isEarly && !isProvisional
	}
	if !isTransient(err) && !isEarly && isProvisional {
		f.setDue(run, now)
		f.wakeBy(now)
	}
	return f.judge(run, err)
}

// lateCheck is how often a user looks for late readings.
func lateCheck(delay time.Duration) time.Duration {
	return min(max(delay/20, 250*time.Millisecond), 10*time.Minute)
}

// isAhead goes by the wall clock too, since the other stops while a device sleeps.
func isAhead(at, now time.Time) bool { return now.Before(at) && now.Round(0).Before(at.Round(0)) }

func (run *openRun) uploader() (_ Uploader, awaits bool) {
	uploader, ok := run.participant.(Uploader)
	return uploader, ok && run.Record.GetAwaiting()
}

func isTransient(err error) bool {
	_, lost := errors.AsType[lostError](err)
	return lost || errors.Is(err, wire.ErrGaveUp)
}

// isWindowsOwn reports whether the next window could go better than one that ended in this error.
func isWindowsOwn(err error) bool {
	refusal, refused := errors.AsType[*wire.RefusedError](err)
	return IsDeclined(err) || errors.Is(err, readings.ErrWrongFormat) || refused && refusal.Kind != wire.Refusal_REFUSED
}

// judge takes how attending a run went. It reports whether the user's part in the task has ended.
func (f *follower) judge(run *openRun, outcome error) (done bool, err error) {
	_, canReturn := run.participant.(Uploader)
	switch {
	case outcome == nil:
	case errors.Is(outcome, wire.ErrAnotherRun) && run.Record.GetAwaiting():
		f.sitOut(run, errors.New("the run has closed, and counts the last upload that was delivered"))
		return false, nil
	// Until it has answered a round, one run of a task is as good as another. So is a new run of a window.
	case errors.Is(outcome, wire.ErrAnotherRun) && (f.recurs || !run.Record.GetAttending()):
		f.sitOut(run, fmt.Errorf("%w; waiting for another", outcome))
		f.patienceEnds = time.Now().Add(f.Config.TaskWait)
		return false, run.Retire()
	case !f.recurs && errors.Is(outcome, readings.ErrNothingUsable) && run.Record.GetAwaiting() && f.waits():
		f.sitOut(run, outcome)
	case !f.recurs:
		return true, outcome
	case errors.Is(outcome, errNearHome):
		f.sitOut(run, remedy.With(errNearHome, remedy.Home, ""))
	case errors.Is(outcome, readings.ErrNothingUsable) && run.Run.Task.IsSummary:
		f.sitOut(run, errors.New("no usable readings for the summary so far"))
	case errors.Is(outcome, readings.ErrNothingUsable):
		f.sitOut(run, errors.New("no usable readings in this window"))
	case isWindowsOwn(outcome):
		f.refused = outcome
		f.sitOut(run, outcome)
	default:
		return true, outcome
	}
	if canReturn {
		return false, nil
	}
	if !f.recurs {
		return true, nil
	}
	if err := run.Retire(); err != nil {
		return true, err
	}
	if f.pass(run.Run.Task); run.Run.Task.LastWindow {
		f.taskIsOver = true
		return true, f.ledger.endSeries(run.Run.Task.Name)
	}
	return false, nil
}

// sitOut gives a reason once.
func (f *follower) sitOut(run *openRun, reason error) {
	if reason.Error() != run.told {
		f.Config.Emit(event.SittingOut{Cause: event.CauseOf(reason)})
	}
	run.told = reason.Error()
}
