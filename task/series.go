package task

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/timestamp"
)

// Recurs reports whether the task is a series of windows, or one of them.
func (t *Task) Recurs() bool { return t.Every.Duration > 0 }

// MinEvery leaves a window the time for its users to connect and for its rounds.
const MinEvery = time.Second

// MaxOpenWindows is how many a delay can hold open at once.
const MaxOpenWindows = 48

// MaxOpenRuns is how many a cloud has open at once, when it is catching up.
const MaxOpenRuns = 2*MaxOpenWindows + 5

// firstMonday is where windows are counted from, if a task has no start.
const firstMonday = "2024-01-01"

// Window is the task for the run of a series that holds a time, or for its
// first if the series has not begun. It is nil once the series has ended.
func (t *Task) Window(at time.Time) *Task {
	window, series, zone := *t, *cmp.Or(t.Time, &Time{}), t.Zone()
	origin, _ := cmp.Or(series.Start, firstMonday).stamp(zone) // checkSeries reports these
	last, _ := series.End.In(zone)
	if at.Before(origin.Time) {
		at = origin.Time
	}
	windows := timestamp.NewRuler(origin, zone, t.Every.Duration)
	windows.SkipTo(at)
	i := windows.Index(at)
	if series.End != "" && !windows.Edge(i).Before(last) {
		return nil
	}
	window.Time = &Time{Start: Moment(windows.Text(i)), End: Moment(windows.Text(i + 1)), Bucket: cmp.Or(series.Bucket, t.Every), Delay: series.Delay, Timezone: series.Timezone}
	window.LastWindow = series.End != "" && !windows.Edge(i+1).Before(last)
	if t.Summary != nil { // a station would stand for the whole area
		window.References, window.Known = nil, nil
	}
	return &window
}

// WindowFrom is as [Task.Window], but starts no earlier than a time, as it must after an edit. If that leaves it too
// short for its fine places, it joins the next.
func (t *Task) WindowFrom(at, earliest time.Time) *Task {
	window := t.Window(slices.MaxFunc([]time.Time{at, earliest}, time.Time.Compare))
	if window == nil {
		return nil
	}
	start, end := window.Period()
	if !start.Before(earliest) {
		return window
	}
	window.Time.Start = MomentOf(earliest.In(t.Zone()))
	if window.CheckHomes() == nil || t.CheckHomes() != nil {
		return window
	}
	if window = t.Window(end); window != nil {
		_, end = window.Period()
		window.Time = window.Time.between(earliest.In(t.Zone()), end)
	}
	return window
}

// IsWindow reports whether a recurring task is one run of its series.
func (t *Task) IsWindow() bool {
	start, end := t.Period()
	if start.IsZero() || t.IsSummary {
		return t.IsSummary
	}
	_, firstEnd := t.Window(start).Period()
	return !firstEnd.Before(end) || t.Layout().Buckets == 1
}

// Scatter is the time over which users spread their arrivals at a window.
func (t *Task) Scatter() time.Duration {
	return (min(t.JoinWait().Duration, t.Every.Duration) + 3) / 4
}

// checkSeries checks what [Task.Window] needs. The rest is checked on a window.
func (t *Task) checkSeries() error {
	series := *cmp.Or(t.Time, &Time{})
	series.Start, series.Bucket = cmp.Or(series.Start, firstMonday), Duration{MaxDuration}
	if start, err := series.Start.In(time.UTC); series.End == "" && err == nil {
		series.End = MomentOf(start.Add(48 * time.Hour))
	} else if series.End == "" {
		series.End = series.Start
	}
	if err := cmp.Or(series.check(), firstBroken(
		rule{t.IsSummary, "is_summary", "is for the cloud to set"},
		rule{t.Every.Duration < MinEvery, "every", fmt.Sprintf("must be at least %s", MinEvery)},
		rule{series.Delay.Duration/MaxOpenWindows > t.Every.Duration, "delay", fmt.Sprintf("can be at most %d times every", MaxOpenWindows)},
		rule{t.JoinDeadline.Duration > t.Every.Duration, "join_deadline", fmt.Sprintf("is longer than every, %s, so the cloud would fall further behind with each window: shorten it, or leave it out", t.Every)},
	)); err != nil {
		return err
	}
	return nil
}
