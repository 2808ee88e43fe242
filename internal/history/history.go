// Package history keeps the windows of a recurring task, one file for each, so
// that they can be read while the peer that writes them runs.
package history

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/soothsum/soothsum/task"
)

// Window is one run of a recurring task.
type Window struct {
	Start, End time.Time
	// Withheld is why the window has no values, or empty.
	Withheld string
	// Result has the window's task, and a line for each object even if Withheld.
	Result *task.Result
	// stored has the truths as they were signed, if they had counts that Result leaves out.
	stored []task.Truth
}

// Reader is a history, or a single result that stands in for one.
type Reader interface {
	// Starts lists the windows, oldest first.
	Starts() ([]time.Time, error)
	// Load reads one from the disk, at about 10 ms for 100,000 objects.
	Load(start time.Time) (*Window, error)
}

// Single is the history of a task that does not recur.
type Single struct{ window atomic.Pointer[Window] }

// Set gives it its one result.
func (s *Single) Set(r *task.Result) {
	start, end := r.Task.Period()
	s.window.Store(&Window{Start: start, End: end, Result: r})
}

// Starts implements [Reader].
func (s *Single) Starts() ([]time.Time, error) {
	if w := s.window.Load(); w != nil {
		return []time.Time{w.Start}, nil
	}
	return nil, nil
}

// Load implements [Reader].
func (s *Single) Load(time.Time) (*Window, error) { return s.window.Load(), nil }

// Latest is the last of some windows that can be read. If none can, the error is the last one's.
func Latest(windows Reader, starts []time.Time) (window *Window, err error) {
	for _, start := range slices.Backward(starts) {
		window, failure := windows.Load(start)
		if failure == nil {
			return window, nil
		}
		err = cmp.Or(err, failure)
	}
	return nil, err
}
