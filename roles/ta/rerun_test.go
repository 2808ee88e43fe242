package ta

import (
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
)

func TestOnlyATasksFirstSummaryMayBeShort(t *testing.T) {
	authority, june := newParty(t), time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		name                string
		from, days          int
		isPublic, isRefused bool
	}{
		{name: "air", days: 2},
		{name: "air", days: 2}, // a new run of the same period
		{name: "air", days: 3, isRefused: true},
		{name: "air", from: 2, days: 27, isRefused: true},
		{name: "air", from: 2, days: 2, isPublic: true},
		{name: "noise", from: 4, days: 2},
		{name: "air", from: 6, days: 28},
	} {
		series, start := task.Default(), june.AddDate(0, 0, c.from)
		series.Name, series.Range, series.Every.Duration, series.PublicPlaces = c.name, []float64{0, 100}, time.Hour, c.isPublic
		series.Map = &task.Map{South: 48.10, West: 11.50, North: 48.11, East: 11.54}
		series.Summary = &task.Summary{Every: "month", Cell: 250}
		series.Time = &task.Time{End: task.MomentOf(start.AddDate(0, 0, c.days))}
		run := &Run{Run: &roles.Run{Task: series.SummaryFrom(start)}, machine: authority.Machine, progress: &state.AuthorityRun{}}
		run.seats = []seat{{member: 1}}
		err := run.Open([]uint32{0})
		if (err != nil) != c.isRefused || err != nil && !strings.Contains(err.Error(), "move the task's end") {
			t.Errorf("%+v gets %v", c, err)
		}
	}
}
