package home

import (
	"slices"
	"time"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"
)

const (
	// A walk ends at a pause in the readings. One that never pauses is cut each hour, so that a stay counts by its length.
	pause, longestWalk = 15 * time.Minute, time.Hour
	// samePlace, in metres, allows for a logger that is switched on some way down the street.
	samePlace = 150
	// A commuter ends as many walks at work as at home. So any place with nearly the most is taken for a home.
	nearlyMost = 0.75
	// mostEnds is how many of the latest count.
	mostEnds = 1000
)

// Fix is where a device was at some time.
type Fix struct {
	At    time.Time
	Place orb.Point
}

// ends are the fixes at which a walk begins or ends. A lone one is both, and so comes twice.
func ends(fixes []Fix) (ends []Fix) {
	for len(fixes) > 0 {
		n := 1
		for n < len(fixes) && fixes[n].At.Sub(fixes[n-1].At) < pause && fixes[n].At.Sub(fixes[0].At) < longestWalk {
			n++
		}
		ends = append(ends, fixes[0], fixes[n-1])
		fixes = fixes[n:]
	}
	return ends
}

// ByTime compares two fixes, for sorting.
func ByTime(a, b Fix) int { return a.At.Compare(b.At) }

// renewed has a period's ends in place of any that were known of it, and keeps the latest mostEnds.
func renewed(known, ends []Fix, start, end time.Time) []Fix {
	isInPeriod := func(f Fix) bool { return !f.At.Before(start) && f.At.Before(end) }
	all := slices.Concat(slices.DeleteFunc(slices.Clone(known), isInPeriod), ends)
	slices.SortStableFunc(all, ByTime)
	return all[max(len(all)-mostEnds, 0):]
}

// guess gives the places where most walks begin or end.
func guess(ends []Fix) (homes []orb.Point) {
	counts := map[orb.Point]int{}
	var places []orb.Point
	for _, end := range ends {
		if counts[end.Place]++; counts[end.Place] == 1 {
			places = append(places, end.Place)
		}
	}
	isNear := func(a, b orb.Point) bool { return geo.Distance(a, b) <= samePlace }
	near := map[orb.Point]int{}
	for _, place := range places {
		for _, other := range places {
			if isNear(place, other) {
				near[place] += counts[other]
			}
		}
	}
	slices.SortStableFunc(places, func(a, b orb.Point) int { return near[b] - near[a] })
	for _, place := range places {
		if float64(near[place]) < nearlyMost*float64(near[places[0]]) {
			break
		}
		if !slices.ContainsFunc(homes, func(home orb.Point) bool { return isNear(home, place) }) {
			homes = append(homes, place)
		}
	}
	return homes
}
