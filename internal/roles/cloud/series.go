package cloud

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/soothsum/soothsum/internal/bootstrap"
	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/wire"
	"github.com/soothsum/soothsum/task"
)

// series runs a recurring task: a run for each window, in order, once it has
// ended. Each has a host of its own, so nothing of one window's users outlives it.
type series struct {
	Config
	history history.Folder
	// from is where the next window starts, at the earliest. It is zero at first.
	from time.Time
}

var errEnded = errors.New("the task has had its last window")

func runSeries(ctx context.Context, config Config) error {
	s := &series{Config: config, history: history.Folder(config.Dir)}
	if err := readings.CheckReferences(config.Task, config.Progress); err != nil {
		return err
	}
	config.Progress.Print(config.Task.Describe())
	for backoff := (bootstrap.Backoff{}); ctx.Err() == nil; {
		_, err := withDriver(ctx, s.Config, s.runWindow)
		switch s.Abandon = false; {
		case ctx.Err() != nil: // a service ends by being told to
		case errors.Is(err, errEnded):
			config.Progress.Print(err)
			return nil
		case errors.Is(err, wire.ErrGaveUp):
			config.Progress.Printf("%v; trying again", err)
			_ = backoff.Wait(ctx) // the loop sees if it has ended
		case err != nil:
			return err
		}
	}
	return nil
}

func (s *series) runWindow(d *driver) error {
	window, resumed, err := s.nextWindow(d)
	if err != nil {
		return err
	}
	start, end := window.Period()
	if s.from.IsZero() && d.node.LacksRelay(d.ctx) {
		return bootstrap.ErrNoRelay
	}
	s.from = start
	if err := s.awaitEnd(d.ctx, window); err != nil {
		return err
	}
	if !resumed {
		if err := readings.LoadReferences(window, s.Progress); err != nil { // a station's fault must not stop the task
			s.Progress.Printf("this window has no references: %v", err)
		}
	}
	d.config.Task, d.config.Store = window, func(result *task.Result) error { return s.record(result, "") }
	err = d.serve()
	if _, failed := errors.AsType[runFailure](err); failed {
		s.Progress.Printf("the window from %s is withheld: %v", start.Format(time.RFC3339), err)
		err = s.record(task.Withheld(window), err.Error())
	}
	if err == nil {
		s.from = end
	}
	return err
}

func (s *series) record(result *task.Result, withheld string) error {
	if err := s.history.Save(result, withheld); err != nil {
		return err
	}
	return s.Store(result)
}

func (s *series) awaitEnd(ctx context.Context, window *task.Task) error {
	status := statusOf(window)
	status.Stage, status.Deadline = "waiting", status.End
	s.Watch(func() Status { return status })
	if time.Now().Before(status.End) {
		s.Progress.Printf("waiting for the window to end, at %s", status.End.Format(time.RFC3339))
	}
	// A timer does not count the time for which a machine is suspended.
	for time.Now().Before(status.End) {
		select {
		case <-time.After(min(time.Until(status.End), time.Minute)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// nextWindow is the one whose run is unfinished, or else the first that is not in the history.
func (s *series) nextWindow(d *driver) (window *task.Task, resumed bool, err error) {
	encoded, err := d.store.Get(runKey)
	if err != nil {
		return nil, false, err
	}
	if encoded != nil && !s.Abandon {
		unfinished, err := wire.ParseRun(encoded)
		if err != nil {
			return nil, false, err
		}
		start, _ := unfinished.Task.Period()
		if window = s.Task.Window(start); window != nil && unfinished.Task.Recurs() && unfinished.Task.Name == s.Task.Name && *window.Time == *unfinished.Task.Time {
			window.Known = unfinished.Task.Known
			return window, true, nil
		}
	}
	from, taken := s.from, s.from
	if from.IsZero() {
		if from, taken, err = s.resumeAt(d.store); err != nil {
			return nil, false, fmt.Errorf("cannot tell which window is next: %w", err)
		}
	}
	for window = s.Task.Window(from); window != nil; window = s.Task.Window(from) {
		var start time.Time
		if start, from = window.Period(); !start.Before(taken) { // it could be, if the windows' length was changed
			return window, false, nil
		}
	}
	return nil, false, errEnded
}

// resumeAt is a time in the first window to run, and the end of the history. A
// task that is new to this folder begins at its start, or else now.
func (s *series) resumeAt(store *state.Store) (from, taken time.Time, err error) {
	if s.Task.Time == nil || s.Task.Time.Start == "" {
		if from, err = s.firstStarted(store); err != nil {
			return from, taken, err
		}
	}
	starts, err := s.history.Starts()
	if err != nil || len(starts) == 0 {
		return from, taken, err
	}
	last, err := s.history.Load(starts[len(starts)-1])
	if err != nil {
		return from, taken, err
	}
	if last.Result.Task.Name == s.Task.Name || from.Before(last.End) {
		from = last.End
	}
	return from, last.End, nil
}

// firstStarted is when this folder first ran the task. It is saved, or a stop
// before the first window's end would lose the windows until the next start.
func (s *series) firstStarted(store *state.Store) (at time.Time, err error) {
	key := "started/" + s.Task.Name
	saved, err := store.Get(key)
	if err != nil {
		return at, err
	}
	if saved != nil {
		return time.Parse(time.RFC3339Nano, string(saved))
	}
	at = time.Now()
	return at, store.Save(state.Record{Key: key, Value: []byte(at.Format(time.RFC3339Nano))})
}
