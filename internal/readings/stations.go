package readings

import (
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/grid"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/task"
)

// stationRows are the numbers that a file of references has for a period.
func (s *selector) stationRows(start, end time.Time) (task.Rows, Selection, error) {
	logs, selection, err := s.loadRows(start, end)
	if err != nil && !errors.Is(err, ErrNothingUsable) {
		return nil, selection, err
	}
	if len(logs) == 0 {
		return nil, selection, nil
	}
	return slices.DeleteFunc(logs[0].Rows, func(r task.Row) bool { return r.Label != "" }), selection, nil
}

// FindStations lists the places on a run's map that have references, at any time. There may be no references.
func FindStations(references *task.References, run *task.Task, progress *log.Logger) (stations []task.Station, err error) {
	if references == nil {
		return nil, nil
	}
	rows, err := allStationRows(references, run, progress)
	if lat, lon, isFixed := grid.ParsePoint(references.Position); isFixed { // it may have no rows yet
		if _, inside := run.Layout().Cell(lat, lon); inside {
			rows = append(rows, task.Row{Lat: lat, Lon: lon})
		}
	}
	for _, r := range rows {
		if _, isKnown := task.StationAt(stations, r.Lat, r.Lon); isKnown {
			continue
		}
		if len(stations) == task.MaxStations {
			return nil, fmt.Errorf("%s: there are more than the limit of %d stations", references.File, task.MaxStations)
		}
		stations = append(stations, task.Station{Lat: r.Lat, Lon: r.Lon})
	}
	return stations, err
}

func allStationRows(references *task.References, run *task.Task, progress *log.Logger) (task.Rows, error) {
	source, err := read(settingsOf(references), references.File)
	if err != nil {
		return nil, err
	}
	s := newSelector(run, source)
	s.needs.Live = false
	rows, selection, err := s.stationRows(time.Time{}, endOfTime)
	if err == nil {
		selection.Tell(progress, false)
	}
	return rows, err
}

// Stations reads those of an open summary, from the file that its task now names. The summary keeps its own
// quantities and period, whatever has been edited since it opened.
type Stations struct {
	series, summary *task.Task
	// isLive has it read only what the file has gained. It then waits for the end of the last line.
	isLive bool
	source Source
}

// FollowStations is for reading them again and again, since a station's values come late.
func FollowStations(series, summary *task.Task) *Stations {
	return &Stations{series: series, summary: summary, isLive: true}
}

// StationLevels reads them once, to the file's end.
func StationLevels(series, summary *task.Task) ([][]plan.Series, error) {
	return (&Stations{series: series, summary: summary}).Levels()
}

// Levels are by quantity and station, in the buckets of the task's frequent results.
func (s *Stations) Levels() ([][]plan.Series, error) {
	stations := s.summary.Summary.Stations
	if s.series.References == nil || len(stations) == 0 {
		return nil, nil
	}
	rows, err := s.rows()
	if err != nil {
		return nil, err
	}
	type key struct {
		quantity string
		station  int
	}
	own := map[key]task.Rows{}
	for _, r := range rows {
		if station, isNear := task.StationAt(stations, r.Lat, r.Lon); isNear {
			k := key{r.Quantity, station}
			own[k] = append(own[k], r)
		}
	}
	start, end := s.summary.Period()
	bucket := min(s.series.Window(time.Time{}).Time.Bucket.Duration, s.series.Every.Duration)
	bucket = max(bucket, end.Sub(start)/task.MaxLevels)
	var levels [][]plan.Series
	for _, measured := range s.summary.Measured() {
		byStation := make([]plan.Series, len(stations))
		for station := range stations {
			byStation[station] = inBuckets(own[key{measured.Name, station}], start, bucket, measured.Scale)
		}
		levels = append(levels, byStation)
	}
	return levels, nil
}

func (s *Stations) rows() (task.Rows, error) {
	if s.source == nil {
		source, err := read(settingsOf(s.series.References), s.series.References.File)
		if err != nil {
			return nil, err
		}
		s.source = source
	}
	selector := newSelector(s.summary, s.source)
	selector.needs.Live = s.isLive
	rows, _, err := selector.stationRows(s.summary.Period())
	return rows, err
}

func inBuckets(rows task.Rows, origin time.Time, bucket time.Duration, scale string) (series plan.Series) {
	for len(rows) > 0 {
		start := origin.Add(rows[0].Time.Sub(origin).Truncate(bucket))
		var values []task.Reading
		for _, r := range Between(rows, start, start.Add(bucket)) {
			values = append(values, task.Reading{Value: r.Value})
		}
		series = append(series, plan.Level{Start: start.UnixMicro(), End: start.Add(bucket).UnixMicro(), Value: plan.Mean(values, scale)})
		rows = rows[len(values):]
	}
	return series
}
