package cloud

import (
	"encoding/json"
	"errors"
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
	*task.Task
	// resumed is its run, if that was saved.
	resumed *roles.Run
	// turn is closed once its windows are over, and over once it is too. They are nil until it is played.
	turn, over chan struct{}
}

// takeSummaries keeps those of some saved runs, and gives the rest.
func (w *windows) takeSummaries(saved []*roles.Run) (rest []*roles.Run, err error) {
	for _, run := range saved {
		if run.Task.IsSummary {
			w.summaries = append(w.summaries, &openSummary{Task: run.Task, resumed: run})
			w.summarised = endOf(run.Task)
		} else {
			rest = append(rest, run)
		}
	}
	had, err := w.store.Get(w.hadSummaryKey())
	if err != nil {
		return nil, err
	}
	w.hasSummary = had != nil || len(w.summaries) > 0
	text, err := w.store.Get(w.summarisedKey())
	if err != nil || text == nil {
		return rest, err
	}
	if w.Config.Task.Summary == nil { // if it gets one again, that starts afresh
		return rest, w.store.Save(state.Record{Key: w.summarisedKey()})
	}
	start, err := time.Parse(time.RFC3339Nano, string(text))
	if start.After(w.summarised) {
		w.summarised = start
	}
	return rest, err
}

// listSummaries adds those that start before the next window ends or, with none, before the task does.
// The first starts with the first window that has a summary in its terms.
func (w *windows) listSummaries(next *task.Task) {
	if w.summarised.IsZero() && next != nil && next.Summary != nil {
		w.summarised = startOf(next)
	}
	if w.summarised.IsZero() || w.Config.Task.Summary == nil || w.skipsLastSummary.Load() {
		return
	}
	for next == nil || w.summarised.Before(endOf(next)) {
		summary := w.Config.Task.SummaryFrom(w.summarised)
		if summary == nil {
			return
		}
		if err := summary.CheckLaterSummary(); err != nil && w.hasSummary {
			w.Config.Progress.Printf("warning: the task's last windows get no summary, since %v", err)
			w.skipsLastSummary.Store(true)
			return
		}
		w.summaries = append(w.summaries, &openSummary{Task: summary})
		w.summarised, w.hasSummary = endOf(summary), true
	}
}

// saveFirstSummaryStart is for when a window opens. Until the first has, an edit can still move the task's start.
func (w *windows) saveFirstSummaryStart() error {
	if len(w.summaries) == 0 || w.Config.Task.Summary == nil {
		return nil
	}
	saved, err := w.store.Get(w.summarisedKey())
	if err != nil || saved != nil {
		return err
	}
	return w.summariseFrom(startOf(w.summaries[0].Task))
}

// besideSummary keeps an open summary in a window's terms, though an edit has taken it out of the task. Otherwise
// the window would be no level, and users and authorities would not let the two share readings.
func (w *windows) besideSummary(window *task.Task) *task.Task {
	if len(w.summaries) == 0 {
		return window
	}
	return beside(w.summaries[0].Task, window)
}

// beside gives a task, or one of its windows, an open summary's terms if it has none of its own.
func beside(summary, t *task.Task) *task.Task {
	if t.Summary != nil {
		return t
	}
	with := *t
	with.Summary = new(*summary.Summary)
	with.Summary.Stations, with.References, with.Known = nil, nil, nil
	return &with
}

// summarisedKey ends in a slash, since deleting a key deletes all that begin with it.
func (h *Host) summarisedKey() string { return summarisedKey + h.Config.Task.Name + "/" }

func (h *Host) summariseFrom(start time.Time) error {
	return h.store.Save(state.Record{Key: h.summarisedKey(), Value: []byte(start.Format(time.RFC3339Nano))})
}

func (h *Host) hadSummaryKey() string { return hadSummaryKey + h.Config.Task.Name + "/" }

// passSummary notes that the task's summaries are over, up to a time.
func (h *Host) passSummary(until time.Time) error {
	err := h.store.Save(state.Record{Key: h.hadSummaryKey(), Value: []byte{1}})
	if err != nil || h.Config.Task.Summary == nil {
		return err
	}
	return h.summariseFrom(until)
}

// playSummaries opens them to users, unless the window that has just been opened is in the past. The levels of a
// cloud that is catching up are yet to come, and a user who uploads only once would go without them.
func (w *windows) playSummaries(opened *task.Task) error {
	for _, s := range w.summaries {
		if s.over == nil && w.schedule.isUnderWay(opened) {
			if err := w.playSummary(s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *windows) playSummary(s *openSummary) (err error) {
	run := s.resumed
	if run == nil {
		run, err = w.newRun(s.Task, w.schedule)
		if err != nil {
			return err
		}
	}
	s.turn, s.over = make(chan struct{}), make(chan struct{})
	return w.start(run, s.resumed != nil, s.turn, s.over)
}

// queueSummaries gives their turns to those that end before the next window starts, or to all if there is none.
func (w *windows) queueSummaries(next *task.Task) error {
	w.listSummaries(next)
	for len(w.summaries) > 0 && (next == nil || precedes(w.summaries[0].Task, next)) {
		s, windowsOver := w.summaries[0], w.lastTurn()
		if s.over == nil {
			if err := await(w.ctx, windowsOver); err != nil {
				return err
			}
			if err := w.playSummary(s); err != nil {
				return err
			}
		}
		go func() {
			if await(w.ctx, windowsOver) == nil {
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
