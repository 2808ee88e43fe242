package homes

import (
	"cmp"
	"time"

	"github.com/soothsum/soothsum/task"
)

// mostBuckets is a month of hours.
const mostBuckets = 720

// A schedule has the runs that are played: a task's first windows, and the year of summaries that follows its first.
// Everyone is there for the windows, and the attacker must be able to find someone away from any summary.
type schedule struct {
	quantity           task.Quantity
	windows, summaries []*task.Task
	bucket             time.Duration

	start, windowsEnd, end time.Time
}

// newSchedule keeps only the task's first quantity. It goes on past the task's end, since that can be put off.
func newSchedule(t *task.Task) (*schedule, error) {
	series := *t
	series.Protocol, series.References, series.Known = task.MPC, nil, nil
	series.Quantities = series.Quantities[:min(len(series.Quantities), 1)]
	series.Time = new(*cmp.Or(t.Time, &task.Time{}))
	series.Time.End = ""
	first := series.Window(time.Time{})
	if err := first.CheckRun(); err != nil {
		return nil, err
	}
	s := &schedule{quantity: series.Measured()[0], bucket: min(first.Time.Bucket.Duration, t.Every.Duration)}
	s.start, _ = first.Period()
	s.start = s.start.In(t.Zone())
	yearEnd := s.start.AddDate(1, 0, 0)
	s.windowsEnd = s.start
	for buckets := 0; buckets < mostBuckets && s.windowsEnd.Before(yearEnd); {
		window := series.Window(s.windowsEnd)
		s.windows = append(s.windows, window)
		buckets += window.Layout().Buckets
		_, s.windowsEnd = window.Period()
	}
	if series.Summary != nil {
		_, s.end = series.SummaryFrom(s.start).Period()
		for last := s.end.In(t.Zone()).AddDate(1, 0, 0); s.end.Before(last); {
			summary := series.SummaryFrom(s.end)
			s.summaries = append(s.summaries, summary)
			_, s.end = summary.Period()
		}
	}
	if s.end.Before(s.windowsEnd) {
		s.end = s.windowsEnd
	}
	return s, nil
}

// month counts by the calendar, from the first.
func (s *schedule) month(at time.Time) int {
	year, month, _ := at.In(s.start.Location()).Date()
	firstYear, firstMonth, _ := s.start.Date()
	return 12*(year-firstYear) + int(month-firstMonth)
}

// finest has the smallest cells of any run.
func (s *schedule) finest() *task.Layout {
	if len(s.summaries) > 0 {
		return s.summaries[0].Layout()
	}
	return s.windows[0].Layout()
}
