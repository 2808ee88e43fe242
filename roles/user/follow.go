package user

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// mpcTask ends the wait for a task, once that turns out to be under mpc. It is the task's name.
type mpcTask string

func (t mpcTask) Error() string { return fmt.Sprintf("task %q is under mpc", string(t)) }

// errInRounds ends a follower's part, once its task has changed to the other protocol.
var errInRounds = errors.New("the task is no longer under mpc")

// follower keeps a user in step with an mpc task: it uploads to each run that is open, of which a
// recurring task can have several, and collects each outcome. It needs no server to be there in between.
type follower struct {
	*driver // talks to the first invite's authority, and has no run
	offers  *wire.Offers
	seen    map[wire.RunID]*openRun
	// recheck is how often to look for late readings, or zero.
	recheck time.Duration
	recurs  bool
	// passed is the latest window that has closed.
	passed *task.Task
	said   string
	// withdrawn says that some upload has been.
	withdrawn bool
	// refused is why some window did not get the user's readings. One that does not wait ends with it.
	refused error
}

// openRun is one that the user has looked at.
type openRun struct {
	*roles.Run
	// settled says that only late readings could change what the user sends.
	settled bool
	// told is the last reason given for not uploading.
	told string
	// version is that of the readings that the cloud's copy is in line with.
	version readings.Version
}

func (d *driver) follow(ctx context.Context, name string) error {
	d.config.Join = name
	f := &follower{driver: d, seen: map[wire.RunID]*openRun{}, recurs: d.ledger.follows(name)}
	for _, id := range f.uploads() {
		f.recurs = d.ledger.runs[id].Recurring
	}
	// After a broken upload it asks the authority first: the cloud may have finished and left.
	err := f.persist(ctx, "the cloud", f.keepUp)
	if ctx.Err() != nil && f.recurs { // a service ends by being told to
		return nil
	}
	return err
}

func (f *follower) keepUp(ctx context.Context) error {
	for f.offers = nil; ; {
		done, err := f.turn(ctx)
		if errors.Is(err, wire.ErrGaveUp) && f.waits() {
			f.offers = nil
			f.config.Progress.Printf("%v; trying again", err)
		} else if done || err != nil {
			return err
		}
	}
}

// waits reports whether the user stays for as long as it takes.
func (f *follower) waits() bool {
	return !f.config.NoWait && !f.config.Withdraw && (f.recurs || len(f.uploads()) > 0)
}

// uploads are the runs that may count the user, the oldest first.
func (f *follower) uploads() (ids []wire.RunID) {
	for id, run := range f.ledger.runs {
		if uploaded(run) && run.Task == f.config.Join {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b wire.RunID) int {
		return cmp.Compare(f.ledger.runs[a].Upload.Start, f.ledger.runs[b].Upload.Start)
	})
	return ids
}

// awaitChange returns when the authority's offers differ from the last, or it is time to look for late readings.
func (f *follower) awaitChange(ctx context.Context) error {
	var deadline time.Time
	if f.recheck > 0 {
		deadline = time.Now().Add(f.recheck)
	} else if !f.waits() {
		deadline = time.Now().Add(f.config.TaskWait)
	}
	return f.call(ctx, f.config.Invites[0], func(c *application) error {
		heard := false
		_, err := f.awaitOffer(ctx, c, deadline, "the task's cloud", func(_ context.Context, offers *wire.Offers) (*wire.Offer, string, error) {
			if heard = true; proto.Equal(offers, f.offers) {
				return nil, "", nil
			}
			f.offers = offers
			return &wire.Offer{}, "", nil
		})
		if heard && f.recheck > 0 && errors.Is(err, wire.ErrGaveUp) {
			return nil
		}
		return err
	})
}

func (f *follower) offer(id wire.RunID) *wire.Offer {
	at := slices.IndexFunc(f.offers.Offers, func(o *wire.Offer) bool { return bytes.Equal(o.Run, id[:]) })
	if at < 0 {
		return nil
	}
	return f.offers.Offers[at]
}

func (f *follower) turn(ctx context.Context) (done bool, err error) {
	if err := f.awaitChange(ctx); err != nil {
		return false, err
	}
	if f.config.Withdraw {
		return true, f.withdraw(ctx)
	}
	if done, err := f.collectAll(ctx); done {
		return true, err
	}
	if _, err := f.ledger.prune(f.config.Invites[0], f.offers.Offers); err != nil {
		return true, err
	}
	f.passClosed()
	if err := f.contributeAll(ctx); err != nil {
		return true, err
	}
	return f.conclude()
}

// collectAll fetches the outcomes of the runs that are over, and reports whether the user's part has ended.
func (f *follower) collectAll(ctx context.Context) (done bool, err error) {
	for _, id := range f.uploads() {
		if f.offer(id) != nil {
			continue
		}
		uncounted := slices.ContainsFunc(f.offers.Unopened, func(run []byte) bool { return bytes.Equal(run, id[:]) })
		collector := *f.driver
		err := collector.collect(ctx, id, uncounted)
		if !f.recurs || err != nil && !isWindowsOwn(err) {
			return true, err
		}
		if err != nil {
			f.config.Emit(event.NoResult{Task: f.config.Join, Window: collector.run.Window(), Cause: err.Error()})
		}
		if !errors.Is(err, errGivenUp) { // or else another run of that window may follow
			f.pass(collector.run.Task)
		}
	}
	return false, nil
}

// pass lets go of the readings of a window that has closed, and of all before it.
func (f *follower) pass(window *task.Task) {
	f.passed = window
	f.source.Pass(window)
}

// passClosed forgets the runs that have closed. One that is not listed may only have a cloud that is away.
func (f *follower) passClosed() {
	for id, run := range f.seen {
		start, _ := run.Task.Period()
		later := func(o *wire.Offer) bool { return o.Name == run.Task.Name && o.Start > start.Unix() }
		if offer := f.offer(id); offer.GetOpened() || offer == nil && slices.ContainsFunc(f.offers.Offers, later) {
			if delete(f.seen, id); f.recurs && offer != nil {
				f.pass(run.Task)
			}
		}
	}
}

// open lists the task's runs that may still take the user's upload.
func (f *follower) open() []*wire.Offer {
	return slices.DeleteFunc(slices.Clone(f.offers.Offers), func(o *wire.Offer) bool {
		return o.Name != f.config.Join || o.Opened || f.ledger.record(o).GetFinished()
	})
}

func (f *follower) contributeAll(ctx context.Context) error {
	scattered := false
	f.recheck = 0
	for _, offer := range f.open() {
		id, err := wire.ParseRunID(offer.Run)
		switch {
		case err != nil:
			return err
		case !offer.Mpc && offer.CloudPresent && len(f.uploads()) == 0:
			return errInRounds
		case !offer.Mpc, !offer.CloudPresent && !f.config.NoWait:
			continue
		case !scattered && f.seen[id] == nil && f.ledger.runs[id] == nil:
			err, scattered = f.scatter(ctx, offer), true
		}
		if err == nil {
			err = f.contributeTo(ctx, id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) contributeTo(ctx context.Context, id wire.RunID) error {
	run, again := f.seen[id]
	if again && run.Task.Delay() == 0 && run.settled {
		return nil
	}
	var version readings.Version
	if again {
		if version = f.source.Version(run.Task); version.Same(run.version) {
			return nil
		}
	}
	encoded, err := f.describe(ctx, id)
	d := &driver{config: f.config, ledger: f.ledger, source: f.source}
	if err == nil {
		err = d.contribute(ctx, f.driver, encoded, again)
	}
	if !again {
		run = &openRun{Run: d.run}
	}
	if run.version = version; err != nil && !errors.Is(err, readings.ErrNothingUsable) {
		run.version = ""
	}
	if run.Run != nil {
		f.seen[id], f.recurs = run, run.Task.Recurs()
		if delay := run.Task.Delay(); delay > 0 {
			f.recheck = min(max(delay/20, 250*time.Millisecond), 10*time.Minute)
		}
	}
	reason, err := f.explain(err, f.ledger.runs[id])
	if run.settled = err == nil; reason != run.told && reason != "" {
		f.config.Progress.Print(reason)
	}
	run.told = reason
	return err
}

// explain words a failure to upload that the user can go on from. It passes any other on.
func (f *follower) explain(err error, record *state.UserRun) (reason string, _ error) {
	if errors.Is(err, wire.ErrAnotherRun) && uploaded(record) {
		return "the run has closed, and counts the last upload that reached it", nil
	} else if errors.Is(err, wire.ErrAnotherRun) {
		return "the run has closed without this user; waiting for another", nil
	}
	nothing := errors.Is(err, readings.ErrNothingUsable)
	if nothing && f.recurs {
		err = errors.New("no usable readings in this window")
	}
	if err != nil && record.GetUpload().GetStored() != nil {
		err = fmt.Errorf("%w; the earlier upload stands", err)
	}
	if f.recurs && (nothing || isWindowsOwn(err)) {
		if !nothing {
			f.refused = err
		}
		return err.Error(), nil
	}
	return "", err
}

// describe gives a run's bytes.
func (f *follower) describe(ctx context.Context, id wire.RunID) (encoded []byte, err error) {
	if run := f.seen[id]; run != nil {
		return run.Bytes, nil
	}
	if _, encoded, err = f.ledger.deal(id); encoded != nil || err != nil {
		return encoded, err
	}
	err = f.call(ctx, f.config.Invites[0], func(c *application) (err error) {
		encoded, err = f.download(c, &wire.ToAuthority{Kind: &wire.ToAuthority_Describe{Describe: id[:]}})
		return err
	})
	if err == nil && sha256.Sum256(encoded) != id {
		err = errAnotherAnswer
	}
	return encoded, err
}

// withdraw takes back every upload whose run is still open.
func (f *follower) withdraw(ctx context.Context) error {
	for _, id := range f.uploads() {
		if offer := f.offer(id); offer == nil || offer.Opened {
			continue
		}
		encoded, err := f.describe(ctx, id)
		if err == nil {
			err = (&driver{config: f.config, ledger: f.ledger}).contribute(ctx, f.driver, encoded, true)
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

// conclude ends a turn, and reports whether it was the last.
func (f *follower) conclude() (done bool, err error) {
	pending, waiting := len(f.uploads()) > 0, "waiting for the next window"
	switch {
	case f.config.NoWait && f.refused != nil:
		return true, f.refused
	case pending && f.config.NoWait:
		f.config.Progress.Print("the result is not ready: the same command fetches it later")
		return true, nil
	case !f.config.NoWait && slices.ContainsFunc(f.open(), func(o *wire.Offer) bool { return !o.CloudPresent }):
		waiting = "waiting for the cloud to come back; any change to the readings is sent then"
	case pending:
		waiting = "waiting for the result; it is safe to stop, and the same command fetches it later"
	case f.recurs && slices.Contains(f.offers.Ended, f.config.Join):
		f.config.Progress.Print(errSeriesEnded)
		return true, f.ledger.store.Save(f.ledger.updateSeries(f.config.Join, func(series *state.UserSeries) { series.Ended = true }))
	case f.passed != nil && f.source.Pass(f.passed): // a stream may have ended since
		f.config.Progress.Print("the readings have ended")
		return true, nil
	case f.recurs && f.config.NoWait:
		return true, nil
	case !f.recurs:
		waiting = fmt.Sprintf("waiting for a cloud to open task %q", f.config.Join)
	}
	if waiting != f.said {
		f.config.Progress.Print(waiting)
	}
	f.said = waiting
	return false, nil
}
