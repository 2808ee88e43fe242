package cloud

import (
	"context"
	"errors"
	"time"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/terms"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// series runs a recurring task: a run for each window, in order, once it has ended.
type series struct {
	Config
	history history.Folder
	// from is where the next window starts, at the earliest. It is zero at first.
	from time.Time
}

var errEnded = errors.New("the task has had its last window")

// runSeries calls turn, on a new host each time, until the task ends.
func runSeries(ctx context.Context, config Config, turn func(*series, *driver) error) error {
	s := &series{Config: config, history: history.Folder(config.Dir)}
	if err := readings.CheckReferences(config.Task, config.Progress); err != nil {
		return err
	}
	config.Progress.Print(terms.Describe(config.Task))
	if stored, ok := s.history.LastPublished(); ok {
		metrics.LastResult.WithLabelValues().Set(float64(stored.Unix()))
	}
	for backoff := (bootstrap.Backoff{}); ctx.Err() == nil; {
		_, err := withDriver(ctx, s.Config, relayed{}, func(d *driver) error { return turn(s, d) })
		refusal, _ := errors.AsType[*wire.RefusedError](err)
		switch {
		case ctx.Err() != nil: // a service ends by being told to
		case errors.Is(err, wire.ErrAnotherRun), errors.Is(err, errWindowLost):
		case s.Abandon && refusal != nil && refusal.FinishedUntil.After(s.from):
			config.Progress.Printf("going on from %s: another copy of this cloud ran the windows before that", refusal.FinishedUntil.In(s.Task.Zone()).Format(time.RFC3339))
			s.from = refusal.FinishedUntil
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

// runWindow is a turn in rounds. Each window has a host of its own, so nothing of its users outlives it.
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
	s.sayWaiting(window, end.Add(window.Delay()))
	if err := awaitTime(d.ctx, end.Add(window.Delay())); err != nil {
		return err
	}
	s.sayLag(end)
	if !resumed {
		if err := readings.LoadReferences(window, s.Progress); err != nil { // a station's fault must not stop the task
			s.Progress.Printf("this window has no references: %v", err)
		}
	}
	d.config.Task, d.config.Store = window, func(result *task.Result) error { return s.record(result, "") }
	err = newRoundsDriver(d).serve(resumed)
	s.Abandon = s.Abandon && !d.serial.Admitted
	if err = s.withholdIfFailed(window, err); err == nil {
		s.from = end
	}
	return err
}

// withholdIfFailed records a window whose run is over with no result, and passes any other error on.
func (s *series) withholdIfFailed(window *task.Task, err error) error {
	if !Failed(err) {
		return err
	}
	start, _ := window.Period()
	s.Progress.Printf("the window from %s is withheld: %v", start.Format(time.RFC3339), err)
	return s.record(task.Withheld(window), err.Error())
}

// sayLag reports a window that is run only after later ones have ended.
func (s *series) sayLag(end time.Time) {
	lag := time.Since(end)
	metrics.Lag.WithLabelValues().Set(lag.Seconds())
	if next := s.Task.Window(end); next != nil && lag >= s.Task.Every.Duration+s.Task.Delay() {
		s.Progress.Printf("the cloud is behind: this window ended %s ago, and later ones are waiting", task.Duration{Duration: lag.Round(time.Second)})
	}
}

func (s *series) record(result *task.Result, withheld string) error {
	if err := s.history.Save(result, withheld); err != nil {
		return err
	}
	return s.Store(result)
}

func (s *series) sayWaiting(window *task.Task, opens time.Time) {
	status := StatusOf(window)
	status.Stage, status.Deadline = "waiting", opens
	s.Watch(func() Status { return status })
	if time.Now().Before(opens) {
		s.Progress.Printf("waiting for the window to end, at %s", opens.Format(time.RFC3339))
	}
}

func awaitTime(ctx context.Context, opens time.Time) error {
	// A timer does not count the time for which a machine is suspended.
	for time.Now().Before(opens) {
		select {
		case <-time.After(min(time.Until(opens), time.Minute)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
