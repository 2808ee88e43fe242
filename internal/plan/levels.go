package plan

import (
	"math"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/soothsum/soothsum/internal/scale"
	"github.com/soothsum/soothsum/task"
)

// A volunteer's plain mean of a cell mostly shows on which days it walked there. So a device sets its readings against
// the area's level at those times, and the period's level is added back. On the quantity's scale:
//
//	sent = mean(readings) − mean(levels at those times) + first        result = crowd(sent) − first + mean(all levels)
//
// first is the period's first level, which never changes once there is one. A device that uploads before that sends
// its plain mean, which is just what the formula would give later.

// Level is a quantity's value during some time, in Unix microseconds.
type Level struct {
	Start, End int64
	Value      float64
}

// Series has levels in their order, with gaps or without.
type Series []Level

// Levels are what a summary's readings are set against. Both lists are by quantity, and can be cut short.
type Levels struct {
	// Area has the frequent results, before any correction.
	Area []Series
	// Stations has each station's own values.
	Stations [][]Series
}

func entry[T any](list []T, i int) (found T) {
	if i < len(list) {
		found = list[i]
	}
	return found
}

// Add takes a window's result, in any order. It passes over what it has already, and what is not of the summary.
func (l *Levels) Add(summary *task.Task, result *task.Result) {
	quantities, layout := summary.Measured(), result.Task.Layout()
	l.Area = append(l.Area, make([]Series, max(len(quantities)-len(l.Area), 0))...)
	from, to := summary.Period()
	_, windowEnd := result.Task.Period()
	for _, b := range layout.Blocks {
		q := slices.IndexFunc(quantities, func(q task.Quantity) bool { return q.Name == b.Name && q.Unit == b.Unit && q.Kind == task.Number })
		for bucket := 0; bucket < layout.Buckets && q >= 0 && b.Kind == task.Number; bucket++ {
			level := Level{
				Start: max(layout.BucketStart(bucket).UnixMicro(), from.UnixMicro()),
				End:   min(layout.BucketStart(bucket+1).UnixMicro(), windowEnd.UnixMicro(), to.UnixMicro()),
			}
			var published []task.Reading
			for _, truth := range result.Truths[b.Object(bucket, 0):b.Object(bucket+1, 0)] {
				if truth.Status != task.StatusWithheld {
					published = append(published, task.Reading{Value: truth.Value})
				}
			}
			if at, isKnown := l.Area[q].find(level.Start); published != nil && level.Start < level.End && !isKnown {
				level.Value = Mean(published, b.Scale)
				l.Area[q] = slices.Insert(l.Area[q], at, level)
			}
		}
	}
}

// find gives the level that holds a time, or else where one would go.
func (s Series) find(at int64) (i int, holds bool) {
	i = sort.Search(len(s), func(i int) bool { return s[i].End > at })
	return i, i < len(s) && s[i].Start <= at
}

// at interpolates across a gap, and takes the nearest level before the first or after the last.
func (s Series) at(at int64) float64 {
	i, holds := s.find(at)
	if holds || i == 0 || i == len(s) {
		return s[min(i, len(s)-1)].Value
	}
	before, after := s[i-1], s[i]
	share := float64(at-before.middle()) / float64(after.middle()-before.middle())
	return before.Value + share*(after.Value-before.Value)
}

func (l Level) middle() int64 { return l.Start + (l.End-l.Start)/2 }

// levelReach is how far into a gap a level says something. It covers a night with too few users.
const levelReach = 12 * time.Hour

func (s Series) reaches(at int64) bool {
	i, _ := s.find(at - levelReach.Microseconds())
	return i < len(s) && s[i].Start <= at+levelReach.Microseconds()
}

// atEach gives a time that no level reaches the mean of them all. That says more than one from days before.
func (s Series) atEach(times []int64, scale string) []task.Reading {
	usual := sync.OnceValue(func() float64 {
		all := make([]task.Reading, len(s))
		for i, level := range s {
			all[i].Value = level.Value
		}
		return Mean(all, scale)
	})
	levels := make([]task.Reading, len(times))
	for i, at := range times {
		if s.reaches(at) {
			levels[i].Value = s.at(at)
		} else {
			levels[i].Value = usual()
		}
	}
	return levels
}

// mean is over a period, with its short gaps filled in. Long ones are left out, or one hour would stand for many days.
func (s Series) mean(start, end time.Time, scale string) float64 {
	const samples = 2 * task.MaxLevels
	var values []task.Reading
	for i := range samples {
		at := start.UnixMicro() + int64((float64(i)+0.5)/samples*float64(end.Sub(start).Microseconds()))
		if s.reaches(at) {
			values = append(values, task.Reading{Value: s.at(at)})
		}
	}
	return Mean(values, scale)
}

// HasStation reports whether a reading at some time can be compared with a station's.
func (l Levels) HasStation(quantity, station int, at time.Time) bool {
	_, holds := entry(entry(l.Stations, quantity), station).find(at.UnixMicro())
	return holds && len(entry(l.Area, quantity)) > 0
}

// Adjust gives what a device sends for the mean of its readings of a summary's object, which it took at some times.
func (l Levels) Adjust(layout *task.Layout, mean task.Reading, times []int64) float64 {
	q, _, _ := layout.Locate(mean.Object)
	area := entry(l.Area, q)
	if len(area) == 0 {
		return mean.Value
	}
	against := area
	if station, isStation := layout.Station(mean.Object); isStation {
		against = l.Stations[q][station]
	}
	b := &layout.Blocks[q]
	levels := against.atEach(times, b.Scale)
	r := summaryRange(&b.Measure, len(layout.Levels) > 1)
	sent, _ := r.FromUnit(r.ToUnit(mean.Value)-r.ToUnit(Mean(levels, b.Scale))+r.ToUnit(area[0].Value), 0)
	return sent
}

// MostPooledDecibels is the widest range that can be pooled. Each 48 dB of it costs a sum of energies.
const MostPooledDecibels = 170

// summaryRange has room for a difference of the range's width, either way.
func summaryRange(m *task.Measure, pools bool) scale.Range {
	r := scale.Range{Low: m.Range[0], High: m.Range[1], Logarithmic: m.Scale == task.Log, Margin: 1}
	if pools && m.Scale == task.Decibel {
		r.Margin = math.Floor(1024*min(max(MostPooledDecibels/(r.High-r.Low)-1, 0)/2, 1)) / 1024
	}
	return r
}

// Periods has what the summary's result needs of the levels, for each quantity.
func (l Levels) Periods(summary *task.Task) (periods []Period) {
	start, end := summary.Period()
	for q, measured := range summary.Measured() {
		var p Period
		if area := entry(l.Area, q); len(area) > 0 {
			p.First, p.Mean = area[0].Value, area.mean(start, end, measured.Scale)
		}
		for _, station := range entry(l.Stations, q) {
			var mean *float64
			if len(station) > 0 {
				mean = new(station.mean(start, end, measured.Scale))
			}
			p.Stations = append(p.Stations, mean)
		}
		periods = append(periods, p)
	}
	return periods
}
