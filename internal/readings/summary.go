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

func isNumber(layout *task.Layout, object int) bool {
	block, _, _ := layout.Locate(object)
	return layout.Blocks[block].Kind == task.Number
}

// timesByObject has when a user read each object of a summary, in order. It is nil for any other run.
func (s *selector) timesByObject(c *collected) map[int][]int64 {
	if !s.task.IsSummary || !s.needs.Time {
		return nil
	}
	times := map[int][]int64{}
	for i, r := range c.readings {
		times[r.Object] = append(times[r.Object], c.times[i])
	}
	for _, own := range times {
		slices.Sort(own)
	}
	return times
}

// adjusted sets a summary's numbers against the levels.
func (s *selector) adjusted(plain []task.Reading, times map[int][]int64) []task.Reading {
	if !s.task.IsSummary {
		return plain
	}
	sent := slices.Clone(plain)
	for i, r := range plain {
		sent[i].Value = s.device.Levels.Adjust(s.layout, r, times[r.Object])
	}
	return sent
}

// stationRows are the numbers in a task's file of references, at any time.
func stationRows(series *task.Task, progress *log.Logger) (task.Rows, error) {
	source, err := read(settingsOf(series.References), series.References.File)
	if err != nil {
		return nil, err
	}
	crowd, selection, err := loadRows(series, source, false)
	if err != nil && !errors.Is(err, ErrNothingUsable) {
		return nil, err
	}
	selection.Tell(progress, false)
	if len(crowd) == 0 {
		return nil, nil
	}
	return slices.DeleteFunc(crowd[0].Rows, func(r task.Row) bool { return r.Label != "" }), nil
}

// FindStations lists the places that a task with a summary has references for.
func FindStations(series *task.Task, progress *log.Logger) (stations []task.Station, err error) {
	if series.References == nil {
		return nil, nil
	}
	rows, err := stationRows(series, progress)
	if lat, lon, isFixed := grid.ParsePoint(series.References.Position); isFixed { // it may have no rows yet
		if _, inside := series.Window(time.Time{}).Layout().Cell(lat, lon); inside {
			rows = append(rows, task.Row{Lat: lat, Lon: lon})
		}
	}
	for _, r := range rows {
		if _, isKnown := task.StationAt(stations, r.Lat, r.Lon); isKnown {
			continue
		}
		if len(stations) == task.MaxStations {
			return nil, fmt.Errorf("%s: there are more than the limit of %d stations", series.References.File, task.MaxStations)
		}
		stations = append(stations, task.Station{Lat: r.Lat, Lon: r.Lon})
	}
	return stations, err
}

// StationLevels reads the stations of a summary, in the buckets of its task's frequent results.
func StationLevels(series, summary *task.Task, progress *log.Logger) ([][]plan.Series, error) {
	stations := summary.Summary.Stations
	if series.References == nil || len(stations) == 0 {
		return nil, nil
	}
	// The open summary keeps its quantities and its period, whatever has been edited since.
	asOpened := *summary
	asOpened.References, asOpened.IsSummary = series.References, false
	rows, err := stationRows(&asOpened, progress)
	if err != nil {
		return nil, err
	}
	start, end := summary.Period()
	bucket := min(series.Window(time.Time{}).Time.Bucket.Duration, series.Every.Duration)
	bucket = max(bucket, end.Sub(start)/task.MaxLevels)
	quantities := summary.Measured()
	levels := make([][]plan.Series, len(quantities))
	for q, measured := range quantities {
		levels[q] = make([]plan.Series, len(stations))
		for station := range stations {
			isOwn := func(r task.Row) bool {
				at, isNear := task.StationAt(stations, r.Lat, r.Lon)
				return isNear && at == station && r.Quantity == measured.Name
			}
			own := slices.DeleteFunc(slices.Clone(Between(rows, start, end)), func(r task.Row) bool { return !isOwn(r) })
			levels[q][station] = inBuckets(own, start, bucket, measured.Scale)
		}
	}
	return levels, nil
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
