package home

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"
)

var (
	house  = orb.Point{11.575, 48.137}
	office = geo.PointAtBearingAndDistance(house, 90, 3000)
	monday = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
)

func TestAGapIsOffItsHomeByALastingSecretAmount(t *testing.T) {
	const secrets = 400
	var eastOfIt, inTheInnerQuarter int
	for k := range secrets {
		secret := fmt.Append(nil, k)
		gaps := GapsAround([]orb.Point{house}, secret)
		if again := GapsAround([]orb.Point{office, house}, secret); again[1] != gaps[0] {
			t.Fatalf("the gap moves from %v to %v", gaps[0], again[1])
		}
		offset := geo.Distance(house, gaps[0])
		if offset > 400 {
			t.Errorf("a gap is %g m off", offset)
		}
		for bearing := 0.0; bearing < 360; bearing += 45 {
			near, far := geo.PointAtBearingAndDistance(house, bearing, 199), geo.PointAtBearingAndDistance(house, bearing, 1001)
			if !gaps.Hold(near.Lat(), near.Lon()) || gaps.Hold(far.Lat(), far.Lon()) {
				t.Errorf("a gap that is %g m off reaches the wrong way at %g degrees", offset, bearing)
			}
		}
		if gaps[0].Lon() > house.Lon() {
			eastOfIt++
		}
		if offset < 200 {
			inTheInnerQuarter++
		}
	}
	// Offsets that are even over the disc give 200 and 100. The bounds are about four standard deviations.
	if eastOfIt < 160 || eastOfIt > 240 || inTheInnerQuarter < 65 || inTheInnerQuarter > 135 {
		t.Errorf("of %d gaps, %d are to the east and %d within 200 m", secrets, eastOfIt, inTheInnerQuarter)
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
		got := Setting{}.Homes(Ends(c.fixes))
		isMissed := func(home orb.Point) bool {
			return !slices.ContainsFunc(got, func(guessed orb.Point) bool { return geo.Distance(guessed, home) < 30 })
		}
		if len(got) != len(c.homes) || slices.ContainsFunc(c.homes, isMissed) {
			t.Errorf("%s: got %v, want %v", name, got, c.homes)
		}
	}
}

func TestASettingTakesThePlaceOfTheGuess(t *testing.T) {
	ends := Ends([]Fix{{monday, office}})
	for text, want := range map[string][]orb.Point{"": {office}, "None": nil, "48.137,11.575": {house}} {
		setting, err := Parse(text)
		if got := setting.Homes(ends); err != nil || !slices.Equal(got, want) || setting.IsGuessed() != (text == "") {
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
	if got := Renewed(known, []Fix{{monday, house}}, monday, tuesday); !slices.Equal(got, []Fix{{monday, house}, {tuesday, office}}) {
		t.Errorf("got %v", got)
	}
	many := slices.Repeat([]Fix{{tuesday, house}}, MostEnds)
	if got := Renewed(known, many, tuesday, tuesday.Add(time.Hour)); !slices.Equal(got, many) {
		t.Errorf("%d ends are kept, from %v", len(got), got[0])
	}
}
