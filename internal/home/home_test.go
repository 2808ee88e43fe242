package home

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"

	"github.com/soothsum/soothsum/task"
)

var (
	house  = orb.Point{11.575, 48.137}
	office = geo.PointAtBearingAndDistance(house, 90, 3000)
	monday = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
)

// summaries are those of March and April, on cells of 250 m.
func summaries(t *testing.T) (march, april *task.Task) {
	t.Helper()
	const text = "name = 'air'\nprotocol = 'mpc'\nevery = '1h'\nrange = [0, 100]\n" +
		"[map]\nsouth = 48.10\nwest = 11.52\nnorth = 48.17\neast = 11.63\n[summary]\nevery = 'month'\ncell = 250\n"
	path := filepath.Join(t.TempDir(), "task.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	series, err := task.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	march = series.SummaryFrom(monday.AddDate(0, 0, -1))
	_, end := march.Period()
	return march, series.SummaryFrom(end)
}

func holds(run *task.Task, gaps Gaps, place orb.Point) bool {
	cell, _ := run.Layout().Cell(place.Lat(), place.Lon())
	return gaps.Hold(place, cell)
}

func TestAGapIsOffItsHomeByALastingSecretAmount(t *testing.T) {
	const secrets = 400
	march, april := summaries(t)
	var eastOfIt, inTheInnerQuarter int
	for k := range secrets {
		gapsIn := func(run *task.Task) Gaps {
			return (&Resident{Setting: Setting{Place: &house}, Offset: OffsetOf(fmt.Append(nil, k))}).Gaps(run, nil)
		}
		gaps := gapsIn(march)
		centre := gaps.centres[0]
		if again := gapsIn(april).centres[0]; again != centre {
			t.Fatalf("the gap moves from %v to %v", centre, again)
		}
		offset := geo.Distance(house, centre)
		for bearing := 0.0; bearing < 360; bearing += 45 {
			near, far := geo.PointAtBearingAndDistance(house, bearing, 249), geo.PointAtBearingAndDistance(house, bearing, 551)
			if !holds(march, gaps, near) || holds(march, gaps, far) {
				t.Errorf("a gap that is %g m off reaches the wrong way at %g degrees", offset, bearing)
			}
		}
		if centre.Lon() > house.Lon() {
			eastOfIt++
		}
		if offset < 75 {
			inTheInnerQuarter++
		}
	}
	// Offsets that are even over the disc give 200 and 100. The bounds are about four standard deviations.
	if eastOfIt < 160 || eastOfIt > 240 || inTheInnerQuarter < 65 || inTheInnerQuarter > 135 {
		t.Errorf("of %d gaps, %d are to the east and %d within 75 m", secrets, eastOfIt, inTheInnerQuarter)
	}
}

func TestAUsualWayHomeGoesIntoOneMapOnly(t *testing.T) {
	march, april := summaries(t)
	later := func(fixes []Fix, months, days int) (moved []Fix) {
		for _, f := range fixes {
			moved = append(moved, Fix{f.At.AddDate(0, months, days), f.Place})
		}
		return moved
	}
	for bearing := 0.0; bearing < 360; bearing += 25 {
		corner := geo.PointAtBearingAndDistance(house, bearing, 1600)
		sideStreet, park := geo.PointAtBearingAndDistance(corner, bearing+90, 600), geo.PointAtBearingAndDistance(corner, bearing+90, 1200)
		daily := week(leg{480, 500, house, corner}, leg{500, 515, corner, park})
		street, firstWalk, secondWalk := daily[10].Place, daily[:35], later(daily[:35], 0, 1)
		for _, c := range []struct {
			name           string
			march          []Fix
			uploadsOfApril [][]Fix
			isHeld         bool
		}{
			{"the first map", daily, nil, false},
			{"the second map", firstWalk, [][]Fix{daily}, true},
			{"a single walk in each map", firstWalk, [][]Fix{firstWalk, firstWalk}, false},
			{"the second of two walks that are given alone", firstWalk, [][]Fix{firstWalk, secondWalk}, true},
			{"a single walk on what was a usual way", daily, [][]Fix{firstWalk}, true},
		} {
			resident := Resident{Setting: Setting{Place: &house}, Offset: OffsetOf(fmt.Append(nil, bearing))}
			gaps := resident.Gaps(march, c.march)
			for _, fixes := range c.uploadsOfApril {
				gaps = resident.Gaps(april, later(fixes, 1, 0))
			}
			if holds(march, gaps, street) != c.isHeld || holds(march, gaps, sideStreet) {
				t.Errorf("in %s, at %g degrees, the ways are %v", c.name, bearing, gaps.ways)
			}
		}
	}
}

// leg is a straight walk or a stay, with a fix each minute. Its times are minutes of the day.
type leg struct {
	start, end int
	from, to   orb.Point
}

// week repeats a day's legs, with some metres of error in each fix.
func week(legs ...leg) (fixes []Fix) {
	for day := range 7 {
		for _, l := range legs {
			for minute := l.start; minute < l.end; minute++ {
				gone := float64(minute-l.start) / float64(l.end-1-l.start)
				place := geo.PointAtBearingAndDistance(l.from, geo.Bearing(l.from, l.to), gone*geo.Distance(l.from, l.to))
				place = geo.PointAtBearingAndDistance(place, float64(137*len(fixes)), float64(len(fixes)%13))
				fixes = append(fixes, Fix{monday.AddDate(0, 0, day).Add(time.Duration(minute) * time.Minute), place})
			}
		}
	}
	return fixes
}

func TestTheGuess(t *testing.T) {
	park := geo.PointAtBearingAndDistance(house, 0, 2000)
	toWork, back := leg{480, 520, house, office}, leg{1020, 1060, office, house}
	for name, c := range map[string]struct {
		fixes []Fix
		homes []orb.Point
	}{
		"no readings":    {},
		"one reading":    {[]Fix{{monday, house}}, []orb.Point{house}},
		"a fixed sensor": {week(leg{0, 1440, house, house}), []orb.Point{house}},
		"a commuter":     {week(toWork, back), []orb.Point{house, office}},
		"round trips":    {week(leg{600, 625, house, park}, leg{625, 650, park, house}), []orb.Point{house}},
		"a logger that never stops": {
			week(leg{0, 480, house, house}, toWork, leg{520, 1020, office, office}, back, leg{1060, 1440, house, house}),
			[]orb.Point{house},
		},
	} {
		got := guess(ends(c.fixes))
		isMissed := func(home orb.Point) bool {
			return !slices.ContainsFunc(got, func(guessed orb.Point) bool { return geo.Distance(guessed, home) < 30 })
		}
		if len(got) != len(c.homes) || slices.ContainsFunc(c.homes, isMissed) {
			t.Errorf("%s: got %v, want %v", name, got, c.homes)
		}
	}
}

func TestASettingTakesThePlaceOfTheGuess(t *testing.T) {
	known := ends([]Fix{{monday, office}})
	for text, want := range map[string][]orb.Point{"": {office}, "None": nil, "48.137,11.575": {house}} {
		setting, err := Parse(text)
		if got := (&Resident{Setting: setting, Walks: Walks{Ends: known}}).Homes(); err != nil || !slices.Equal(got, want) || setting.IsGuessed() != (text == "") {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"48.137", "91,11", "Baker Street"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q is taken for a home", text)
		}
	}
}

func TestAPeriodThatIsReadAgainCountsOnce(t *testing.T) {
	tuesday := monday.AddDate(0, 0, 1)
	known := []Fix{{monday, office}, {tuesday, office}}
	if got := renewed(known, []Fix{{monday, house}}, monday, tuesday); !slices.Equal(got, []Fix{{monday, house}, {tuesday, office}}) {
		t.Errorf("got %v", got)
	}
	many := slices.Repeat([]Fix{{tuesday, house}}, mostEnds)
	if got := renewed(known, many, tuesday, tuesday.Add(time.Hour)); !slices.Equal(got, many) {
		t.Errorf("%d ends are kept, from %v", len(got), got[0])
	}
}
