package user

import (
	"maps"
	"slices"
	"time"
)

// summaryGrace is ample for a cloud to open a summary, once it has opened that period's first window.
const summaryGrace = 10 * time.Second

// expectsSummary reports whether a user that would leave now should stay a moment, since its readings would miss a
// summary that is about to open. If that does not come, it tells the user.
func (f *follower) expectsSummary() bool {
	if !f.lacksSummary() {
		return false
	}
	if f.summaryDue.IsZero() {
		f.summaryDue = time.Now().Add(summaryGrace)
	}
	if time.Now().Before(f.summaryDue) {
		f.wakeBy(f.summaryDue)
		return true
	}
	f.Config.Progress.Print("warning: no summary is open for these readings. To have them count in one, run the same command again later")
	return false
}

// lacksSummary reports whether the user has uploaded to a window, and has not seen that window's summary.
func (f *follower) lacksSummary() bool {
	runs := slices.Collect(maps.Values(f.runs))
	return slices.ContainsFunc(runs, func(window *openRun) bool {
		at, _ := window.Run.Task.Period()
		covers := func(run *openRun) bool {
			start, end := run.Run.Task.Period()
			return run.Run.Task.IsSummary && !at.Before(start) && at.Before(end)
		}
		return window.Run.Task.Summary != nil && window.Record.GetAwaiting() && !slices.ContainsFunc(runs, covers)
	})
}
