package cloud

import (
	"fmt"
	"time"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
)

func (s *series) next(h *Host, after *task.Task) (*task.Task, error) {
	if after != nil {
		return s.windowFrom(endOf(after), h.store)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.windowFrom(s.from, h.store)
}

// windowFrom is the first that starts at a time or later. With no time, it is the first that is not in the history.
func (s *series) windowFrom(from time.Time, store *state.Store) (window *task.Task, err error) {
	taken := from
	if from.IsZero() {
		if from, taken, err = s.resumeAt(store); err != nil {
			return nil, fmt.Errorf("cannot tell which window is next: %w", err)
		}
	}
	if window = s.Task.WindowFrom(from, taken); window == nil {
		return nil, errEnded
	}
	return window, nil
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
	key := startedKey + s.Task.Name
	saved, err := store.Get(key)
	if err == nil && saved != nil {
		at, err = time.Parse(time.RFC3339Nano, string(saved))
	}
	if err != nil || saved != nil && at.Before(time.Now()) { // or else the clock was fast
		return at, err
	}
	at = time.Now()
	return at, store.Save(state.Record{Key: key, Value: []byte(at.Format(time.RFC3339Nano))})
}
