package task

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"

	"github.com/soothsum/soothsum/internal/timestamp"
)

// Summary gives a recurring task a second result: a fine map, which is published rarely.
type Summary struct {
	// Every is "month", "quarter", "year", or a length of at least "28d".
	Every string `toml:"every"`
	// Cell and MaxCell are as in a [Map].
	Cell    float64 `toml:"cell"`
	MaxCell float64 `toml:"max_cell,omitempty"`
	// Stations are where the task's references are. The cloud sets them when it opens a summary.
	Stations []Station `toml:"stations,inline,omitempty"`
}

// Station is a place whose true values are known.
type Station struct {
	Lat float64 `toml:"lat"`
	Lon float64 `toml:"lon"`
}

// The limits of a summary.
const (
	MaxStations = 16
	// MaxLevels limits the frequent buckets in a summary's period. It allows for a year of hours, with a part of another.
	MaxLevels = 20_000
	// StationMetres is how near to a station a reading must be, to be compared with it.
	StationMetres = 50
)

func (s Station) point() orb.Point { return orb.Point{s.Lon, s.Lat} }

// StationAt finds the first station that a place is near enough to.
func StationAt(stations []Station, lat, lon float64) (station int, found bool) {
	station = slices.IndexFunc(stations, func(s Station) bool { return geo.Distance(s.point(), orb.Point{lon, lat}) <= StationMetres })
	return station, station >= 0
}

var monthsIn = map[string]int{"month": 1, "quarter": 3, "year": 12}

// length is that of a period, at most. It is zero if Every is malformed.
func (s *Summary) length() time.Duration {
	if months, known := monthsIn[s.Every]; known {
		return time.Duration(months) * 31 * day
	}
	var every Duration
	if every.Set(s.Every) != nil {
		return 0
	}
	return every.Duration
}

// endAfter is where the period that holds a time ends.
func (s *Summary) endAfter(start time.Time) time.Time {
	months, byCalendar := monthsIn[s.Every]
	if !byCalendar {
		return timestamp.NewRuler(timestamp.Exact(start), start.Location(), s.length()).Edge(1)
	}
	next := ((int(start.Month())-1)/months + 1) * months
	end, _ := timestamp.Resolve(time.Date(start.Year(), time.Month(1+next), 1, 0, 0, 0, 0, time.UTC), start.Location())
	return end
}

// SummaryFrom is the task for the run of the summary that starts at a time. It is nil once the series has ended.
// A first or last period that is too short for a fine map joins its neighbour.
func (t *Task) SummaryFrom(start time.Time) *Task {
	series, zone := *cmp.Or(t.Time, &Time{}), t.Zone()
	last, _ := series.End.In(zone) // checkSeries reports this
	if series.End != "" && !start.Before(last) {
		return nil
	}
	start = start.In(zone)
	end := t.Summary.endAfter(start)
	if isShort(start, end) {
		end = t.Summary.endAfter(end)
	}
	summary := *t
	summary.IsSummary, summary.LastWindow = true, series.End != "" && isShort(end, last)
	if summary.LastWindow {
		end = last.In(zone)
	}
	summary.Time = series.between(start, end)
	summary.Summary, summary.Map = new(*t.Summary), new(*t.Map)
	summary.Map.Cell, summary.Map.MaxCell = t.Summary.Cell, t.Summary.MaxCell
	summary.ExpectedUsers = 0 // that is a window's crowd, and a month's is larger
	return &summary
}

// between is one bucket, which covers a period.
func (t *Time) between(start, end time.Time) *Time {
	days := (timestamp.ClockOf(end).Sub(timestamp.ClockOf(start)) + day - 1) / day
	return &Time{Start: MomentOf(start), End: MomentOf(end), Bucket: Duration{max(days, 1) * day}, Delay: t.Delay, Timezone: t.Timezone}
}

func (t *Task) stations() []Station {
	if !t.IsSummary || t.Summary == nil {
		return nil
	}
	return t.Summary.Stations
}

func (t *Task) checkSummary() *fieldError {
	s := t.Summary
	if s == nil {
		return firstBroken(rule{t.IsSummary, "is_summary", "needs a [summary]"})
	}
	if err := firstBroken(
		rule{!t.Recurs() || t.Time == nil || t.Every.Duration >= LeastFinePeriod, "summary", `is for a task with frequent results: give it an every under 28 days, such as every = "1h"`},
		rule{t.Map == nil, "summary", "needs a [map], to say where the area is"},
		rule{t.Protocol != MPC, "summary", `is for protocol = "mpc"`},
		rule{t.Private(), "summary", "a task with epsilon cannot have one: its own results may be both fine and frequent"},
		rule{s.length() < LeastFinePeriod, "summary", `its every must be "month", "quarter", "year", or at least "28d"`},
		rule{s.Cell == 0, "summary", "give its cells' side in metres, as in cell = 250"},
		rule{len(s.Stations) > 0 && !t.IsSummary, "summary", "its stations are the places in the file of [references], and cannot be listed"},
		rule{len(s.Stations) > MaxStations, "summary", fmt.Sprintf("there are more than the limit of %d stations", MaxStations)},
	); err != nil {
		return err
	}
	cells := *t.Map
	cells.Cell, cells.MaxCell = s.Cell, s.MaxCell
	if err := cells.check(); err != nil {
		return &fieldError{field: "summary", problem: err.Error()}
	}
	layout := t.Layout()
	if t.IsSummary {
		isOutside := func(s Station) bool { return !t.Map.bound().Contains(s.point()) }
		return firstBroken(
			rule{layout.Buckets != 1, "summary", "has one bucket"},
			rule{slices.ContainsFunc(s.Stations, isOutside), "summary", "a station is outside the map"},
		)
	}
	return firstBroken(
		rule{layout.hasFinePlaces(), "cell", fmt.Sprintf("with a [summary], the frequent results are coarse: leave cell out of [map], or make it at least %d", FineMetres)},
	)
}

// checkLevels allows for a period that both its neighbours have joined. It takes a series, and its first window.
func (t *Task) checkLevels(first *Task) *fieldError {
	longest := t.Summary.length() + 2*LeastFinePeriod
	start, _ := first.Period()
	if only := t.SummaryFrom(start); only.LastWindow {
		_, end := only.Period()
		longest = end.Sub(start)
	}
	return firstBroken(rule{longest/MaxLevels > min(first.Time.Bucket.Duration, t.Every.Duration), "summary",
		fmt.Sprintf("its period could have more than the limit of %d frequent buckets: make those longer, or the summary more frequent", MaxLevels)})
}
