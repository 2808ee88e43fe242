package task

import (
	"cmp"
	"time"
)

// Recurs reports whether the task is a series of windows, or one of them.
func (t *Task) Recurs() bool { return t.Every.Duration > 0 }

// firstMonday is where windows are counted from, if a task has no start.
const firstMonday = "2024-01-01"

// Window is the task for the run of a series that holds a time, or for its
// first if the series has not begun. It is nil once the series has ended.
func (t *Task) Window(at time.Time) *Task {
	window, series := *t, *cmp.Or(t.Time, &Time{})
	origin, _ := cmp.Or(series.Start, firstMonday).In(t.Zone()) // checkSeries reports these
	last, _ := series.End.In(t.Zone())
	if at.Before(origin) {
		at = origin
	}
	windows := ruler{origin.In(t.Zone()), t.Every.Duration}
	// Moving the origin first keeps the count within a small device's int.
	if windows.step%day != 0 {
		windows.origin = windows.origin.Add(at.Sub(origin).Truncate(windows.step))
	}
	i := windows.index(at)
	if series.End != "" && !windows.edge(i).Before(last) {
		return nil
	}
	window.Time = &Time{momentOf(windows.edge(i)), momentOf(windows.edge(i + 1)), cmp.Or(series.Bucket, t.Every), series.Timezone}
	window.LastWindow = series.End != "" && !windows.edge(i+1).Before(last)
	if t.JoinDeadline == Default().JoinDeadline { // or a cloud could never catch up
		window.JoinDeadline.Duration = min(t.JoinDeadline.Duration, max(t.Every.Duration/4, 1))
	}
	return &window
}

func (t *Task) isWindow() bool {
	start, _ := t.Period()
	return !start.IsZero() && *t.Window(start).Time == *t.Time
}

// Spanning makes one task of all the windows that a source has readings in or,
// if those are too many, of the last.
func (t *Task) Spanning(source Source) (*Task, error) {
	series := *t
	series.Time = new(*cmp.Or(t.Time, &Time{}))
	series.Time.End = ""
	first, last, err := spanOf(source, series.Window(time.Time{}).needs())
	whole := series.Window(last)
	period := *whole.Time
	if period.Start = series.Window(first).Time.Start; period.check() == nil {
		whole.Time = &period
	}
	return whole, err
}

// spanOf is the earliest and the latest time of any reading, or zero.
func spanOf(source Source, n needs) (first, last time.Time, err error) {
	_, err = source.scan(n, func(row *Row, _ *numberReader) error {
		if !row.Time.IsZero() && (first.IsZero() || row.Time.Before(first)) {
			first = row.Time
		}
		if row.Time.After(last) {
			last = row.Time
		}
		return nil
	})
	return first, last, err
}

// Scatter is the time over which users spread their arrivals at a window.
func (t *Task) Scatter() time.Duration {
	return (min(t.JoinDeadline.Duration, t.Every.Duration) + 3) / 4
}

// checkSeries checks what [Task.Window] needs. The rest is checked on a window.
func (t *Task) checkSeries() error {
	series := *cmp.Or(t.Time, &Time{})
	series.Start, series.Bucket = cmp.Or(series.Start, firstMonday), Duration{MaxDuration}
	if start, err := series.Start.In(time.UTC); series.End == "" && err == nil {
		series.End = momentOf(start.Add(2 * day))
	} else if series.End == "" {
		series.End = series.Start
	}
	if err := series.check(); err != nil {
		return err
	}
	return nil
}
