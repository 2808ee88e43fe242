package cloud

import (
	"fmt"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
)

// nextWindow is the one whose run is unfinished, or else the first that is not in the history.
func (s *series) nextWindow(d *driver) (window *task.Task, resumed bool, err error) {
	encoded, err := d.store.Get(runKey)
	if err != nil {
		return nil, false, err
	}
	if encoded != nil && !s.Abandon {
		unfinished, err := roles.ParseRun(encoded)
		if err != nil {
			return nil, false, err
		}
		// An outdated run cannot deliver a result that it has stored, and must not replace it.
		start, _ := unfinished.Task.Period()
		stored, _ := s.history.Load(start)
		if window = s.continuing(unfinished.Task); window != nil && (!unfinished.Outdated || stored == nil) {
			return window, true, nil
		}
	}
	window, err = s.windowFrom(s.from, d.store)
	return window, false, err
}

// windowFrom is the first that starts at a time or later. With no time, it is the first that is not in the history.
func (s *series) windowFrom(from time.Time, store *state.Store) (window *task.Task, err error) {
	taken := from
	if from.IsZero() {
		if from, taken, err = s.resumeAt(store); err != nil {
			return nil, fmt.Errorf("cannot tell which window is next: %w", err)
		}
	}
	if window = s.Task.Window(slices.MaxFunc([]time.Time{from, taken}, time.Time.Compare)); window == nil {
		return nil, errEnded
	}
	if start, _ := window.Period(); start.Before(taken) { // as it can if the windows have been changed
		window.Time.Start = task.MomentOf(taken.In(window.Zone()))
	}
	return window, nil
}

// continuing is the series' task for an unfinished run's window, or nil if the series has no such window.
func (s *series) continuing(unfinished *task.Task) *task.Task {
	start, _ := unfinished.Period()
	window := s.Task.Window(start)
	if window == nil || unfinished.Every != window.Every || unfinished.Name != window.Name {
		return nil
	}
	if first, _ := window.Period(); first.After(start) || unfinished.Time.Bucket != window.Time.Bucket || unfinished.Time.Timezone != window.Time.Timezone {
		return nil
	}
	window.Time, window.Known = unfinished.Time, unfinished.Known
	return window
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
	newest := starts[len(starts)-1]
	last, err := s.history.Load(newest)
	if err != nil {
		s.Progress.Printf("%v; going on after that window", err)
		if window := s.Task.Window(newest); window != nil {
			if start, end := window.Period(); !start.After(newest) {
				taken = end
			}
		}
		return newest, taken, nil
	}
	if last.Result.Task.Name == s.Task.Name {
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
