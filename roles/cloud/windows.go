package cloud

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/soothsum/soothsum/internal/terms"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// A schedule says which windows a task has, and keeps their results.
type schedule interface {
	route() route
	// begin readies a new host, which is about to resume some runs.
	begin(h *Host, resumed []*roles.Run) error
	// next is the first window to run after another. With none, it is the first that has yet to end.
	next(h *Host, after *task.Task) (*task.Task, error)
	// awaitOpening returns when it is time to open a window's run.
	awaitOpening(h *Host, window *task.Task, earlierOver <-chan struct{}) error
	// isUnderWay reports whether a window's readings are still being taken.
	isUnderWay(window *task.Task) bool
	// terms are those that a new run gets.
	terms(h *Host, run *task.Task) *task.Task
	// isUnedited reports whether the task would now give a saved run the same terms, and goesOnWith whether it is the
	// same task all the same.
	isUnedited(saved *task.Task) bool
	goesOnWith(saved *task.Task) bool
	// isAwaited reports whether devices may be away until a saved run's period ends, and so would miss what replaced it.
	isAwaited(saved *task.Task) bool
	keep(*Host, *task.Result) error
	// fail takes the reason why a window has no result. It returns an error if no other window follows.
	fail(window *task.Task, reason error) error
	// pass notes that a window and all before it are over.
	pass(window *task.Task)
	// recover takes why a host has stopped, and returns nil if a new one should go on.
	recover(ctx context.Context, cause error) error
}

var (
	errEnded = errors.New("the task has had its last window")
	// errWindowLost stops a host, so that the next opens a new run for a window that an authority has forgotten.
	errWindowLost = errors.New("an authority has forgotten a window")
)

// Run runs the task to its end, or resumes it. A recurring task runs until its last window, or until ctx ends.
func Run(ctx context.Context, config Config) (traffic Traffic, err error) {
	config.Task, config.Bootstrap = roles.Under(config.Task, config.Invites.Authorities()...), config.Invites.Bootstrap()
	if err := cmp.Or(config.Task.Check(), terms.CheckProtocol(config.Task)); err != nil {
		return traffic, err
	}
	if err := config.Task.CheckHomes(); err != nil {
		return traffic, err
	}
	if config.Invites, err = roles.InvitesFor(config.Task, config.Invites); err != nil {
		return traffic, err
	}
	config = config.watched()
	s, err := newSchedule(&config)
	for err == nil {
		traffic, err = withHost(ctx, config, s.route(), func(h *Host) error {
			defer func() { config.Abandon = config.Abandon && !h.admitted.Load() }()
			return (&windows{Host: h, schedule: s, players: map[Protocol]func(*Driver) error{}}).runAll()
		})
		if errors.Is(err, errWindowLost) {
			err = ctx.Err()
		} else if err != nil {
			err = s.recover(ctx, err)
		}
	}
	if errors.Is(err, errEnded) {
		err = nil
	}
	return traffic, err
}

func newSchedule(config *Config) (schedule, error) {
	switch {
	case !config.Task.Recurs():
		return newSingle(config)
	case config.Crowd != nil:
		return newRehearsal(config)
	}
	return newSeries(config)
}

// windows opens each of a task's when its protocol says, while earlier ones may still be open, and has them end in order.
type windows struct {
	*Host
	schedule schedule
	players  map[Protocol]func(*Driver) error
	running  sync.WaitGroup
	// turns has a channel for each window so far, which is closed once that and all before it are over.
	turns []chan struct{}
	// summaries have yet to get their turns. summarised is where the last one that is known ends.
	summaries  []*openSummary
	summarised time.Time
	// hasSummary says that the task has had one, or is about to.
	hasSummary bool
}

// runAll returns nil if the next window needs a new host.
func (w *windows) runAll() error {
	saved, err := w.unfinishedRuns(w.schedule)
	if err != nil {
		return err
	}
	saved, err = w.takeSummaries(saved)
	if err != nil {
		return err
	}
	if err := w.schedule.begin(w.Host, saved); err != nil {
		return err
	}
	w.turns = []chan struct{}{make(chan struct{})}
	close(w.turns[0])
	if err = w.openAll(saved); err != nil && !errors.Is(err, errEnded) {
		w.stop(err)
	}
	w.running.Wait()
	select {
	case <-w.lastTurn(): // all are over, whatever has stopped the host since
		return cmp.Or(err, context.Cause(w.ctx))
	default:
		return context.Cause(w.ctx)
	}
}

func (w *windows) lastTurn() <-chan struct{} { return w.turns[len(w.turns)-1] }

func (w *windows) openAll(saved []*roles.Run) error {
	for after, hostIsSpent := (*task.Task)(nil), false; ; {
		scheduled, err := w.schedule.next(w.Host, after)
		if err != nil && !errors.Is(err, errEnded) {
			return err
		}
		window, resumed := scheduled, (*roles.Run)(nil)
		if len(saved) > 0 && !precedes(scheduled, saved[0].Task) {
			window, resumed, saved = saved[0].Task, saved[0], saved[1:]
		}
		if hostIsSpent && window != nil {
			return nil
		}
		if err := w.queueSummaries(window); err != nil {
			return err
		}
		if window == nil {
			return errEnded
		}
		if err := w.openWindow(window, resumed); err != nil {
			return err
		}
		if scheduled == nil || !precedes(window, scheduled) { // or else it is in the history already
			after = window
		}
		hostIsSpent = w.Config.Protocols.For(window).OpenAtOnce(window) == 1
	}
}

// precedes reports whether one window ends before another starts.
func precedes(first, second *task.Task) bool {
	return first != nil && first.Recurs() && !endOf(first).After(startOf(second))
}

// awaitRoom returns when few enough runs are open for a window's to join them.
func (w *windows) awaitRoom(window *task.Task) error {
	w.turns = w.turns[max(len(w.turns)-task.MaxOpenRuns, 0):]
	return await(w.ctx, w.turns[max(len(w.turns)-w.Config.Protocols.For(window).OpenAtOnce(window), 0)])
}

// openWindow gives a window the next turn, and opens any summary that it is the first of. run is nil unless it is resumed.
func (w *windows) openWindow(window *task.Task, run *roles.Run) (err error) {
	if err := w.awaitRoom(window); err != nil {
		return err
	}
	turn, over, resumes := w.lastTurn(), make(chan struct{}), run != nil
	if !resumes {
		if err := w.schedule.awaitOpening(w.Host, window, turn); err != nil {
			return err
		}
		run, err = w.newRun(w.besideSummary(window), w.schedule)
		if err != nil {
			return err
		}
	}
	if err := w.saveFirstSummaryStart(); err != nil {
		return err
	}
	w.turns = append(w.turns, over)
	if err := w.start(run, resumes, turn, over); err != nil {
		return err
	}
	return w.playSummaries(window)
}

// start returns when a run has been admitted, since an authority must hear of windows in their order.
func (w *windows) start(run *roles.Run, resumes bool, turn <-chan struct{}, over chan<- struct{}) error {
	protocol := w.Config.Protocols.For(run.Task)
	if w.players[protocol] == nil {
		w.players[protocol] = protocol.Serve(w.Host)
	}
	play := w.players[protocol]
	d := w.newDriver(run, turn, func(result *task.Result) error { return w.schedule.keep(w.Host, result) })
	d.resumed = resumes
	w.running.Go(func() {
		if err := w.conclude(d, play(d)); err != nil {
			w.stop(err)
			return
		}
		if await(w.ctx, turn) == nil {
			w.schedule.pass(run.Task)
			w.sayWindowEnded()
			close(over)
		}
	})
	return await(w.ctx, d.Ready)
}

// conclude forgets a run that is over, or that an authority no longer has. After any other error it can be resumed.
func (w *windows) conclude(d *Driver, cause error) error {
	d.end(cause)
	summarised := finishedSummary(d.Run.Task, cause)
	switch {
	case !summarised.IsZero():
		w.Config.Progress.Printf("going on from %s: another copy of this cloud ran the summaries before that", summarised.Format(time.RFC3339))
		return cmp.Or(w.passSummary(summarised), w.forget(d.Run.ID), errWindowLost)
	case errors.Is(cause, wire.ErrAnotherRun):
		w.Config.Progress.Printf("%v; starting a new run", cause)
		cause = errWindowLost // as their own cause, the first would have the other windows forgotten too
	case cause != nil:
		return cause
	case d.failure != nil:
		// The history is written first, so that a crash between the two skips no window.
		if cause = w.schedule.fail(d.Run.Task, d.failure); cause != nil && !Failed(cause) {
			return cause
		}
	}
	if cause == nil && d.Run.Task.IsSummary {
		if err := w.passSummary(endOf(d.Run.Task)); err != nil {
			return err
		}
	}
	return cmp.Or(w.forget(d.Run.ID), cause)
}
