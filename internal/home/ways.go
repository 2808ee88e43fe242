package home

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"

	"github.com/soothsum/soothsum/task"
)

// A circle alone does not hide a walker's home. The cells that it passes every month come and go with its absences,
// and two streets that lead into the circle cross at the home. Other streets, and those that it seldom takes, say little.

const (
	// leastStretch, in metres, is long enough to have a direction in spite of the errors of GPS.
	leastStretch = 50
	// A stretch leads home if its line comes this near to a circle's centre. The street may pass beside the house.
	mostOffLine = MostOffset + 50
)

// A Way is a cell in which a device has headed straight for home, or away from it. The fix is its latest there.
type Way struct {
	Fix
	// IsUsual says that it has done so on two days of one period.
	IsUsual bool
}

// learnWays adds those of some fixes to the ones that are known, and gives them by their cells. A usual way is
// remembered for a year. Otherwise it would be sent on each period's first day, or whenever a walk is given alone.
func learnWays(run *task.Task, known []Way, fixes []Fix, centres []orb.Point) map[int]Way {
	layout := run.Layout()
	start, _ := run.Period()
	dayOf := func(f Fix) time.Duration { return f.At.Sub(start) / (24 * time.Hour) }
	ways := map[int]Way{}
	note := func(way Way) {
		cell, isOnMap := layout.Cell(way.Place.Lat(), way.Place.Lon())
		if earlier, isKnown := ways[cell]; isKnown {
			way.IsUsual = way.IsUsual || earlier.IsUsual || dayOf(earlier.Fix) != dayOf(way.Fix)
		}
		if isOnMap {
			ways[cell] = way
		}
	}
	for _, way := range known {
		if !way.At.Before(start) || way.IsUsual && way.At.After(start.AddDate(-1, 0, 0)) {
			note(way)
		}
	}
	for stretch := range stretches(fixes) {
		from, to := stretch[0].Place, stretch[len(stretch)-1].Place
		if !slices.ContainsFunc(centres, func(centre orb.Point) bool { return offLine(centre, from, to) <= mostOffLine }) {
			continue
		}
		for _, fix := range stretch[1:] {
			note(Way{Fix: fix})
		}
	}
	return ways
}

// stretches cuts walks into pieces of at least leastStretch. Each begins with the fix that the one before ended with.
func stretches(fixes []Fix) iter.Seq[[]Fix] {
	return func(yield func([]Fix) bool) {
		first := 0
		for last := 1; last < len(fixes); last++ {
			switch {
			case fixes[last].At.Sub(fixes[last-1].At) >= pause:
				first = last
			case geo.Distance(fixes[first].Place, fixes[last].Place) >= leastStretch:
				if !yield(fixes[first : last+1]) {
					return
				}
				first = last
			}
		}
	}
}

// offLine is how far a place is from the line through two others, in metres.
func offLine(place, from, to orb.Point) float64 {
	degrees := geo.Bearing(from, place) - geo.Bearing(from, to)
	return geo.Distance(from, place) * math.Abs(math.Sin(degrees*math.Pi/180))
}
