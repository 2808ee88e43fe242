package volunteer

import (
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/mpc"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/task"
)

// forecast is what Send would do in one open run.
type forecast struct {
	mpc.Prospect
	task      *task.Task
	device    readings.Device
	selection readings.Selection
}

func (w *visit) foresee(runs []*roles.Run, source readings.Source) (forecasts []forecast, err error) {
	for _, run := range runs {
		part, err := user.Inspect(w.config(run.Task.Name), w.store, run, source)
		if err != nil {
			return nil, err
		}
		f := forecast{task: run.Task}
		if f.Prospect, err = mpc.Foresee(part); err != nil {
			return nil, err
		}
		if run.Task.HidesHomes() || run.Task.IsSummary {
			if f.device, err = part.Device(); err != nil {
				return nil, err
			}
			f.selection, _ = f.device.Select(run.Task, source) // a failure is the prospect's obstacle too
		}
		forecasts = append(forecasts, f)
	}
	return forecasts, nil
}

// isDue reports whether there are readings to send that the cloud does not hold.
func (f forecast) isDue() bool { return f.Readings != nil && !slices.Equal(f.Readings, f.Stored) }

// plain has a selection's means as they were measured, before a summary's are set against the levels.
func plain(selection readings.Selection) []task.Reading {
	if len(selection.Users) == 0 {
		return nil
	}
	return selection.Users[0].Plain
}

// Summary is how one Send is shared between a task's frequent results and its summary.
type Summary struct {
	// Frequent is what would go to the windows that are open.
	Frequent []task.Line
	// IsOneArea says that their map has no cells.
	IsOneArea bool
	// Late counts the summary's readings whose windows have closed.
	Late int
	// Stored counts the values that the cloud holds for the summary.
	Stored int
	// End is that of the latest summary's period.
	End time.Time `json:",omitzero"`
}

// shareOut gives what would go to the open summaries, and how the rest of a Send stands.
func shareOut(forecasts []forecast, source readings.Source) (sending []task.Line, s *Summary) {
	s = &Summary{}
	closedUntil := time.Now()
	for _, f := range forecasts { // the windows come first
		start, end := f.task.Period()
		if !f.task.IsSummary {
			s.Frequent = slices.AppendSeq(s.Frequent, f.task.Own(f.Readings))
			s.IsOneArea = f.task.Map != nil && f.task.Map.Cell == 0
			closedUntil = earlier(closedUntil, start)
			continue
		}
		sending = slices.AppendSeq(sending, f.task.Own(plain(f.selection)))
		s.Late += f.countBefore(closedUntil, source)
		s.Stored += len(f.Stored)
		s.End = end
	}
	return sending, s
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

// countBefore counts the readings that the run would take from before a time.
func (f forecast) countBefore(until time.Time, source readings.Source) int {
	start, end := f.task.Period()
	if !until.Before(end) {
		return f.selection.Used
	}
	if until = until.Truncate(time.Second); !until.After(start) {
		return 0
	}
	part := *f.task
	part.Time = new(*part.Time)
	part.Time.End = task.MomentOf(until)
	selection, _ := f.device.Select(&part, source) // it fails if there are none
	return selection.Used
}

// countLater counts the readings whose windows the page has not seen open.
func countLater(span *task.Task, own []task.Reading, open []*roles.Run) (count int) {
	var until time.Time
	if len(open) > 0 {
		_, until = open[len(open)-1].Task.Period()
	}
	layout := span.Layout()
	for _, r := range own {
		if _, bucket, _ := layout.Locate(r.Object); !layout.BucketStart(bucket).Before(until) {
			count++
		}
	}
	return count
}
