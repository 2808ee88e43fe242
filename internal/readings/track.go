package readings

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/timestamp"
)

// A track places a reading only where its owner must have been.
const (
	// maxTrackGap is the longest time between two fixes that a straight line stands for.
	maxTrackGap = time.Minute
	// Apps stop recording while one stands still, so fixes this close together can be up to maxRest apart.
	restMetres = 30
	maxRest    = time.Hour
	// trackSlack is how far from a fix, in time, a reading can be and still have its place.
	trackSlack = 5 * time.Second
)

// A fix is a place at a time, in Unix microseconds.
type fix struct {
	at       int64
	lat, lon float64
}

// track gives positions to logs that have only times.
type track struct{ tables []*table }

// takeFrom takes the GPX files with no readings of their own out of tables, if any others are there.
func (k *track) takeFrom(tables []*table, n *needs) (others []*table) {
	k.tables = nil
	withLog := slices.ContainsFunc(tables, func(t *table) bool { return !t.isGPX })
	for _, t := range tables {
		if t.isGPX && !t.isTrack && withLog {
			if _, err := t.columns(*n); err != nil {
				t.becomeTrack()
			}
		}
		if t.isTrack && t.failure == nil {
			k.tables = append(k.tables, t)
		} else {
			others = append(others, t)
		}
	}
	if k.tables != nil && n.place && k.tables[0].format.Position == "" {
		// With no [time] a task has no zone, and one that is an hour out would move every reading.
		n.track, n.zoneless = k, !n.time
		n.time, n.clock = true, true
	}
	return others
}

func (t *table) becomeTrack() {
	column := func(path string) int { return slices.Index(t.fields.paths, path) }
	when, lat, lon := column("time"), column("lat"), column("lon")
	var times timestamp.Reader
	var r record
	for _, row := range t.allRows() {
		r = row.record(r.cells, 0)
		stamp, err := times.Read(cellAt(r.cells, when), time.UTC)
		y, latErr := parseNumber(cellAt(r.cells, lat))
		x, lonErr := parseNumber(cellAt(r.cells, lon))
		if cmp.Or(err, latErr, lonErr) == nil && hasFix(y, x) {
			t.fixes = append(t.fixes, fix{stamp.Time.UnixMicro(), y, x})
		}
	}
	slices.SortStableFunc(t.fixes, func(a, b fix) int { return cmp.Compare(a.at, b.at) })
	t.isTrack, t.rows, t.timeline = true, nil, timeline{}
	if t.fixes == nil {
		t.failure = fmt.Errorf("%s: the track's points have no times, so it cannot place any reading", t.path)
	}
}

func searchFixes(fixes []fix, at time.Time) int {
	i, _ := slices.BinarySearchFunc(fixes, at.UnixMicro(), func(f fix, at int64) int { return cmp.Compare(f.at, at) })
	return i
}

// Why a track gives a reading no place.
const (
	outsideTrack = "is outside the GPS track's times; check the sensor's clock and the log's time zone"
	inTrackGap   = "falls in a gap in the GPS track"
)

// place gives NaNs, and the reason, for a time that no track covers.
func (k *track) place(at time.Time) (lat, lon float64, unplaced string) {
	unplaced = outsideTrack
	for _, t := range k.tables {
		if len(t.fixes) == 0 {
			continue
		}
		i := searchFixes(t.fixes, at)
		a, b := t.fixes[max(i-1, 0)], t.fixes[min(i, len(t.fixes)-1)]
		since, until := at.Sub(time.UnixMicro(a.at)).Abs(), time.UnixMicro(b.at).Sub(at).Abs()
		north, east := b.lat-a.lat, math.Remainder(b.lon-a.lon, 360)
		const metresPerDegree = 111_200
		rested := since+until <= maxRest && metresPerDegree*math.Hypot(north, east*math.Cos(a.lat*math.Pi/180)) <= restMetres
		switch {
		case a.at < b.at && (since+until <= maxTrackGap || rested):
			share := float64(since) / float64(since+until)
			return a.lat + share*north, math.Remainder(a.lon+share*east, 360), ""
		case since <= min(until, trackSlack):
			return a.lat, a.lon, ""
		case until <= trackSlack:
			return b.lat, b.lon, ""
		case a.at < b.at:
			unplaced = inTrackGap
		}
	}
	return math.NaN(), math.NaN(), unplaced
}

// dropBefore keeps the fixes that could place a reading from a time on.
func (k *track) dropBefore(end time.Time) {
	for _, t := range k.tables {
		if t.fixes = t.fixes[searchFixes(t.fixes, end.Add(-maxRest)):]; len(t.fixes) == 0 {
			t.fixes = nil
		}
	}
}

func (k *track) notes(n needs) (notes []string) {
	for _, t := range k.tables {
		if n.track != nil {
			notes = append(notes, fmt.Sprintf("the track %s gives positions to readings that have none", t.path))
		} else {
			notes = append(notes, fmt.Sprintf("%s has no readings, and no position is needed from it", t.path))
		}
	}
	return notes
}
