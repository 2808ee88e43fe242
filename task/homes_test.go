package task

import (
	"testing"
	"time"
)

func TestWhichTasksAreRefusedAndWhichHideHomes(t *testing.T) {
	const (
		listed        = "objects = ['square']\n"
		hourly        = "every = '1h'\n"
		twelveHours   = "[time]\nstart = 2026-03-14\nend = 2026-03-14T12:00:00\nbucket = '1h'\n"
		thirteenHours = "[time]\nstart = 2026-03-14\nend = 2026-03-14T13:00:00\nbucket = '1h'\n"
	)
	for name, c := range map[string]struct {
		text, refusal string
		hides         bool
	}{
		"a fine map, once":          {text: area},
		"12 fine buckets":           {text: area + twelveHours},
		"13 fine buckets":           {area + thirteenHours, "make cell at least 2000, or take fewer buckets", true},
		"13 buckets of objects":     {listed + thirteenHours, "its listed objects for more than 12 buckets", false},
		"an hourly fine map":        {hourly + area, "to a [summary]", true},
		"hourly objects":            {hourly + listed, `make every at least "28d"`, false},
		"hourly, with no place":     {text: hourly},
		"hourly, with one area":     {text: hourly + town},
		"hourly cells of 1999 m":    {hourly + town + "cell = 1999", "cells under 2000 m", true},
		"hourly cells of 2000 m":    {text: hourly + town + "cell = 2000"},
		"every 27 days":             {"every = '27d'\n" + area, "more often than once in 28 days", true},
		"every 28 days":             {text: "every = '28d'\n" + area, hides: true},
		"every 28 days, by the day": {"every = '28d'\n" + area + "[time]\nbucket = '1d'", "cells under 2000 m", true},
		"every 28 days, by weeks":   {"every = '28d'\n" + area + "[time]\nbucket = '7d'", "cells under 2000 m", true},
		"a short last bucket":       {"every = '30d'\n" + area + "[time]\nbucket = '28d'", "cells under 2000 m", true},
		"with noise":                {text: hourly + "epsilon = 1\ndelta = 1e-6\ntotal_epsilon = 10\n" + area},
	} {
		t.Run(name, func(t *testing.T) {
			terms := load(t, air+c.text)
			for _, run := range []*Task{terms, terms.firstRun()} {
				if err := run.CheckHomes(); c.refusal != "" {
					wantError(t, err, c.refusal)
				} else if err != nil {
					t.Error(err)
				}
			}
			for _, isPublic := range []bool{false, true} {
				terms.PublicPlaces = isPublic
				if terms.HidesHomes() != c.hides || terms.ShowsPlaces() != (c.refusal != "") {
					t.Errorf("public_places is %t: it hides homes: %t, and shows places: %t", isPublic, terms.HidesHomes(), terms.ShowsPlaces())
				}
			}
			if err := terms.CheckHomes(); err != nil {
				t.Errorf("with public_places: %v", err)
			}
		})
	}
}

func TestAWindowIsJudgedByItsOwnTimes(t *testing.T) {
	window := load(t, air+"every = '1h'\n"+area).Window(time.Now())
	window.Every.Duration = LeastFinePeriod
	wantError(t, window.CheckHomes(), "can show where a volunteer lives")
}

func TestAWindowAfterAnEditIsNeverTooShortForItsPlaces(t *testing.T) {
	const times = "[time]\nstart = 2026-01-01\nend = 2026-04-01\ntimezone = 'UTC'\n" // with edges on 31 January and 2 March
	const fine = air + "every = '30d'\n" + area + times
	date := func(text string) time.Time {
		at, err := time.Parse(time.DateOnly, "2026-"+text)
		if err != nil {
			t.Fatal(err)
		}
		return at
	}
	for _, c := range []struct{ name, text, at, earliest, want string }{
		{"at an edge", fine, "01-05", "01-31", "01-31 03-02"},
		{"long after the edit", fine, "03-05", "01-10", "03-02 04-01"},
		{"28 days are left", fine, "01-01", "01-03", "01-03 01-31"},
		{"27 days are left", fine, "01-01", "01-04", "01-04 03-02"},
		{"public places", "public_places = true\n" + fine, "01-01", "01-20", "01-20 01-31"},
		{"one area", air + "every = '30d'\n" + town + times, "01-01", "01-20", "01-20 01-31"},
		{"there is none to join", fine, "03-20", "03-20", ""},
		{"after the end", fine, "01-01", "04-01", ""},
	} {
		got := ""
		if window := load(t, c.text).WindowFrom(date(c.at), date(c.earliest)); window != nil {
			start, end := window.Period()
			got = start.Format("01-02") + end.Format(" 01-02")
			if err := window.CheckRun(); err != nil || window.CheckHomes() != nil {
				t.Errorf("%s: the window is refused: %v, %v", c.name, err, window.CheckHomes())
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestStoredTermsKeepTheirEdgeStrips(t *testing.T) {
	terms, objects, err := load(t, air+town+"cell = 2000").Encode()
	if err != nil {
		t.Fatal(err)
	}
	rest, _ := cutFormat(terms)
	for format, cells := range map[string]int{format2: 4 * 4, format3: 3 * 3} {
		stored, err := Decode(append([]byte(format), rest...), objects)
		if err != nil {
			t.Fatal(err)
		}
		again, _, err := stored.Encode()
		if got := stored.Layout().Objects; err != nil || got != cells || string(again) != format+string(rest) {
			t.Errorf("%q has %d cells, and is encoded as %q, %v", format, got, again, err)
		}
	}
}
