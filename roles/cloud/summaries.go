package cloud

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// A summary's run is open beside the windows of its period, and takes its turn to end after the last of them.

// openSummary is one that has yet to be given its turn.
type openSummary struct {
	run     *roles.Run
	resumed bool
	// turn is closed once its windows are over, and over once it is too. They are nil until it is played.
	turn, over chan struct{}
}

// takeSummaries keeps those of some saved runs, and gives the rest.
func (w *windows) takeSummaries(saved []*roles.Run) []*roles.Run {
	return slices.DeleteFunc(saved, func(run *roles.Run) bool {
		if run.Task.IsSummary {
			w.summaries = append(w.summaries, &openSummary{run: run, resumed: true})
			w.summarised = endOf(run.Task)
		}
		return run.Task.IsSummary
	})
}

// makeSummaries saves a run for each that starts before a window ends or, with no window, before the task does.
func (w *windows) makeSummaries(window *task.Task) error {
	if w.Config.Task.Summary == nil { // if it gets one again, that starts afresh
		if saved, err := w.store.Get(w.summarisedKey()); saved == nil {
			return err
		}
		return w.store.Save(state.Record{Key: w.summarisedKey()})
	}
	for {
		start, err := w.nextSummaryStart(window)
		if err != nil || start.IsZero() || window != nil && !start.Before(endOf(window)) {
			return err
		}
		summary := w.Config.Task.SummaryFrom(start)
		if summary == nil {
			return nil
		}
		run, err := w.newRun(summary)
		if err != nil {
			return err
		}
		w.summaries = append(w.summaries, &openSummary{run: run})
		w.summarised = endOf(summary)
	}
}

// nextSummaryStart is where the last one ended. The first starts with the first window of a task that has a summary,
// and so that time is saved. It is zero until there has been such a window.
func (w *windows) nextSummaryStart(window *task.Task) (start time.Time, err error) {
	saved, err := w.store.Get(w.summarisedKey())
	switch {
	case err != nil:
		return start, err
	case saved != nil:
		err = start.UnmarshalText(saved)
	case window == nil || window.Summary == nil:
		return start, nil
	default:
		start = startOf(window)
		err = w.summariseFrom(start)
	}
	return slices.MaxFunc([]time.Time{start, w.summarised}, time.Time.Compare), err
}

// summarisedKey ends in a slash, since deleting a key deletes all that begin with it.
func (h *Host) summarisedKey() string { return summarisedKey + h.Config.Task.Name + "/" }

func (h *Host) summariseFrom(start time.Time) error {
	return h.store.Save(state.Record{Key: h.summarisedKey(), Value: []byte(start.Format(time.RFC3339Nano))})
}

// playSummaries opens them to users, unless the window that has just been opened is in the past. The levels of a
// cloud that is catching up are yet to come, and a user who uploads only once would go without them.
func (w *windows) playSummaries(opened *task.Task) error {
	isUnderWay := endOf(opened).After(time.Now()) && w.Config.Crowd == nil
	for _, s := range w.summaries {
		if isUnderWay && s.over == nil {
			if err := w.playSummary(s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *windows) playSummary(s *openSummary) error {
	s.turn, s.over = make(chan struct{}), make(chan struct{})
	return w.start(s.run, s.resumed, s.turn, s.over)
}

// queueSummaries gives their turns to those that end before the next window starts, or to all if there is none.
func (w *windows) queueSummaries(next *task.Task) error {
	for len(w.summaries) > 0 && (next == nil || precedes(w.summaries[0].run.Task, next)) {
		s, windowsOver := w.summaries[0], w.lastTurn()
		if s.over == nil {
			if err := w.await(windowsOver); err != nil {
				return err
			}
			if err := w.playSummary(s); err != nil {
				return err
			}
		}
		go func() {
			if w.await(windowsOver) == nil {
				close(s.turn)
			}
		}()
		w.summaries, w.turns = w.summaries[1:], append(w.turns, s.over)
	}
	return nil
}

// finishedSummary is when the next summary starts, if a run's is over. An authority knows if another copy of this
// cloud has run it.
func finishedSummary(run *task.Task, cause error) (until time.Time) {
	if refusal, refused := errors.AsType[*wire.RefusedError](cause); run.IsSummary && refused {
		return refusal.FinishedUntil
	}
	return until
}

// Biases are what the stations of the task's summaries have shown.
func (h *Host) Biases() (biases map[string]plan.Bias) {
	saved, err := h.store.Get(biasesKey)
	if err != nil || saved != nil && json.Unmarshal(saved, &biases) != nil {
		h.stop(errors.Join(errors.New("the saved calibration cannot be read"), err))
	}
	return biases
}

// WindowEnded is closed when the next window has gone into the history.
func (h *Host) WindowEnded() <-chan struct{} { return *h.windowEnded.Load() }

func (h *Host) sayWindowEnded() {
	if waiting := h.windowEnded.Swap(new(make(chan struct{}))); waiting != nil {
		close(*waiting)
	}
}
