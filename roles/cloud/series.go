package cloud

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/terms"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// clockRetry is how long a cloud whose clock is ahead waits before it asks again.
const clockRetry = 10 * time.Second

// series is the schedule of a recurring task.
type series struct {
	*Config
	history history.Folder
	backoff bootstrap.Backoff
	begun   bool

	mu sync.Mutex
	// from is where the first window that has yet to end starts, at the earliest. It is zero at first.
	from time.Time
}

func newSeries(config *Config) (schedule, error) {
	s := &series{Config: config, history: history.Folder(config.Dir)}
	if err := readings.CheckReferences(config.Task, config.Progress); err != nil {
		return nil, err
	}
	config.Progress.Print(terms.Describe(config.Task))
	if stored, ok := s.history.LastPublished(); ok {
		metrics.LastResult.WithLabelValues().Set(float64(stored.Unix()))
	}
	return s, nil
}

func (*series) route() route { return relayed{} }

func (s *series) begin(h *Host, resumed []*roles.Run) error {
	if s.begun {
		return nil
	}
	var last *task.Task
	if len(resumed) > 0 {
		last = resumed[len(resumed)-1].Task
	}
	next, err := s.next(h, last)
	switch {
	case err != nil && (last == nil && s.Task.Summary == nil || !errors.Is(err, errEnded)): // a task that has ended needs no network to say so
		return err
	case h.Node.LacksRelay(h.ctx):
		return bootstrap.ErrNoRelay
	case last == nil:
		last = s.lastRecorded()
	}
	if next != nil && last != nil && s.goesOnWith(last) && !s.isUnedited(last) {
		s.Emit(event.Edited{From: startOf(next), Open: len(resumed)})
	}
	s.begun = true
	return nil
}

// lastRecorded is the task of the history's newest window, or nil.
func (s *series) lastRecorded() *task.Task {
	starts, _ := s.history.Starts() // resumeAt has reported any fault
	if len(starts) == 0 {
		return nil
	}
	if last, err := s.history.Load(starts[len(starts)-1]); err == nil {
		return last.Result.Task
	}
	return nil
}

// goesOnWith lets windows that are open keep the terms that users have seen.
func (s *series) goesOnWith(saved *task.Task) bool {
	if saved.IsSummary && beside(saved, s.Task).Check() != nil {
		return false
	}
	return saved.Recurs() && saved.Name == s.Task.Name && slices.Equal(saved.Authorities, s.Task.Authorities)
}

func (s *series) isUnedited(saved *task.Task) bool {
	if saved.IsSummary { // one that holds no upload is made anew, with the stations as they now are
		return false
	}
	window := s.Task.Window(startOf(saved))
	if window == nil || !saved.Recurs() || !endOf(window).Equal(endOf(saved)) {
		return false
	}
	window.Time.Start, window.Known = saved.Time.Start, saved.Known // an earlier edit may have cut its start off
	return window.Equal(saved)
}

// isAwaited is false for a task's first window, so that a mistake in a new task can be put right at once.
func (s *series) isAwaited(saved *task.Task) bool {
	if saved.IsSummary || !s.goesOnWith(saved) || !s.isUnderWay(saved) {
		return false
	}
	replacement, last := s.Task.Window(startOf(saved)), s.lastRecorded()
	endsSooner := replacement != nil && endOf(replacement).Before(endOf(saved))
	return endsSooner && last != nil && last.Name == saved.Name
}

func (s *series) keep(_ *Host, result *task.Result) error { return s.record(result, "") }

func (s *series) fail(window *task.Task, reason error) error {
	s.Emit(event.Withheld{Window: startOf(window), IsSummary: window.IsSummary, Cause: event.CauseOf(reason)})
	return s.record(task.Withheld(window), reason.Error())
}

func (s *series) record(result *task.Result, withheld string) error {
	if err := s.history.Of(result.Task).Save(result, withheld); err != nil {
		return err
	}
	return s.Store(result)
}

// pass matters after a takeover, when the history does not say which window is next.
func (s *series) pass(window *task.Task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.from.IsZero() && !window.IsSummary && endOf(window).After(s.from) {
		s.from = endOf(window)
	}
}

func (s *series) recover(ctx context.Context, cause error) error {
	refusal, _ := errors.AsType[*wire.RefusedError](cause)
	switch {
	case ctx.Err() != nil: // a service ends by being told to
		return errEnded
	case errors.Is(cause, errEnded):
		s.Progress.Print(cause)
		return cause
	case s.Abandon && refusal != nil && refusal.FinishedUntil.After(s.from):
		s.from = refusal.FinishedUntil
		s.Progress.Printf("going on from %s: another copy of this cloud ran the windows before that", s.from.In(s.Task.Zone()).Format(time.RFC3339))
	case errors.Is(cause, wire.ErrClockAhead):
		s.Progress.Printf("%v; no window is run until the two agree", cause)
		select {
		case <-time.After(clockRetry):
		case <-ctx.Done():
		}
	case errors.Is(cause, wire.ErrGaveUp):
		s.Emit(event.Retrying{Cause: event.CauseOf(cause)})
		_ = s.backoff.Wait(ctx) // the next host sees if it has ended
	default:
		return cause
	}
	return nil
}

func (*series) terms(_ *Host, run *task.Task) *task.Task { return run }

func (*series) isUnderWay(window *task.Task) bool { return endOf(window).After(time.Now()) }

func (s *series) awaitOpening(h *Host, window *task.Task, earlierOver <-chan struct{}) error {
	opens := s.Protocols.For(window).Opens(window)
	// A timer does not count the time for which a machine is suspended.
	for time.Now().Before(opens) {
		select {
		case <-earlierOver:
			earlierOver = nil
			sayWaiting(s.Config, window, opens)
		case <-time.After(min(time.Until(opens), time.Minute)):
		case <-h.ctx.Done():
			return context.Cause(h.ctx)
		}
	}
	sayLag(s.Config, window)
	return nil
}

// sayLag reports a window that is run only after later ones have ended.
func sayLag(config *Config, window *task.Task) {
	lag := max(time.Since(endOf(window)), 0)
	metrics.Lag.WithLabelValues().Set(lag.Seconds())
	if next := config.Task.Window(endOf(window)); next != nil && lag >= window.Every.Duration+window.Delay() {
		config.Progress.Printf("the cloud is behind: this window ended %s ago, and later ones are waiting", task.Duration{Duration: lag.Round(time.Second)})
	}
}

func sayWaiting(config *Config, window *task.Task, opens time.Time) {
	status := StatusOf(window)
	status.Stage, status.Deadline = Waiting, opens
	config.Watch(func() Status { return status })
	config.Progress.Printf("waiting for the window's run to open, at %s", opens.Format(time.RFC3339))
}
