package readings

import (
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/task"
)

const (
	area  = "[map]\nsouth = 48.1\nwest = 11.5\nnorth = 48.12\neast = 11.53\ncell = 500\n"
	hours = "[time]\nstart = 2026-03-14T08:00:00\nend = 2026-03-14T10:00:00\nbucket = '1h'\n"
	air   = "name = 'air'\nrange = [0, 500]\n"
)

func TestLoggersExports(t *testing.T) {
	for file, columns := range map[string][2]string{
		"community-sensor": {"timestamp", "P2"}, "trailing-comma": {"created_at", "PM2.5_ATM_ug/m3"}, "preamble": {"Time", "PM2.5 (µg/m³)"},
		"day-first": {"Date Time, GMT+00:00", "PM2.5, µg/m³"}, "german-spreadsheet": {"Zeit", "PM2,5"}, "walk": {"DeviceTimeStamp", "PM25"},
	} {
		terms, place := load(t, air+hours), ""
		if file == "walk" {
			terms, place = load(t, air+area+hours), "48.10225N 11.50336E "
		}
		content, err := os.ReadFile(filepath.Join("testdata", file+".csv"))
		if err != nil {
			t.Fatal(err)
		}
		for _, chosen := range []map[string]string{{"time": columns[0], "value": columns[1]}, {"value": columns[1]}} {
			got, err := selectOwn(t, terms, string(content), task.Format{Columns: chosen})
			if want := []string{place + "2026-03-14T08:00:00Z = 12", place + "2026-03-14T09:00:00Z = 20"}; err != nil || !slices.Equal(shown(terms, got), want) {
				t.Errorf("%s: got %q, %v", file, shown(terms, got), err)
			}
			if leftOut := strings.Join(reasons(got), "\n"); leftOut != map[string]string{"walk": "mine.csv:4: left out: the reading has no GPS fix"}[file] {
				t.Errorf("%s: %s", file, leftOut)
			}
		}
	}
}

func TestSpellingsOfATime(t *testing.T) {
	terms := load(t, air+strings.NewReplacer("1h", "1m", "T10", "T22").Replace(hours)+"timezone = 'Europe/Berlin'")
	for _, text := range []string{
		"2026-03-14 20:30", "2026-03-14T20:30:00", "2026/3/14 20:30:59.5", "14.03.2026 20:30", "14.3.26, 20:30", "14/03/2026 20:30", "3/14/26 8:30 pm", "3/14/2026, 8:30:00\u202fPM",
		"14-Mar-2026 20:30", "March 14, 2026 8:30 PM", "14 mar 2026 20:30:00", "2026-03-14T19:30:00Z", "2026-03-14 19:30:00 UTC", "2026-03-14 21:30:00+02:00", "2026-03-14 14:30:00 -0500",
		"2026-03-14 20:30:00 CET", "Sat, 14 Mar 2026 19:30:00 GMT", "20260314T203000", "1773516600", "1773516600000", "46095.8541666667",
	} {
		got, err := selectOwn(t, terms, fmt.Sprintf("time;value\n%s;1\n", text), task.Format{})
		if err != nil || !slices.Equal(shown(terms, got), []string{"2026-03-14T20:30:00+01:00 = 1"}) {
			t.Errorf("%s: got %q, %v", text, shown(terms, got), err)
		}
	}
	for content, format := range map[string]task.Format{
		"Date,Time,value\n14/3/2026,20:30,1":               {},
		"Time [UTC],value\n2026-03-14 19:30,1":             {},
		"UTCDateTime,value\n2026-03-14 19:30,1":            {},
		"Date (UTC),Time,value\n2026-03-14,19:30,1":        {},
		"Time (UTC),value\n2026-03-14 19:30,1":             {},
		"Time GMT-05:00,value\n2026-03-14 14:30,1":         {Columns: map[string]string{"time": "Time GMT-05:00"}},
		"time,value\n2026-03-14 15:30,1":                   {Timezone: "America/New_York"},
		"time,value\n01/03/2026 8:00,9\n14/3/2026 20:30,1": {},
	} {
		if got, err := selectOwn(t, terms, content, format); err != nil || !slices.Equal(shown(terms, got), []string{"2026-03-14T20:30:00+01:00 = 1"}) {
			t.Errorf("%q: got %q, %v", content, shown(terms, got), err)
		}
	}
}

func TestAnAmbiguousTimeIsNeverGuessed(t *testing.T) {
	terms := load(t, air+"[time]\nstart = '2026-01-01'\nend = '2027-01-01'\nbucket = '1h'\ntimezone = 'Europe/Berlin'")
	for text, want := range map[string]string{
		"03/04/2026 08:00":                     "mine.csv:2: cannot tell whether the dates have the day or the month first: pass --date-order",
		"13/04/2026 08:00,1\n04/13/2026 08:00": "mine.csv:2: cannot tell whether the dates",
		"2026-03-04 08:00 IST":                 "--timezone",
		"2026-10-25 02:30":                     "came twice",
		"2026-03-04":                           "dates with no time of day",
		"":                                     "has no time",
	} {
		_, err := selectOwn(t, terms, "time,value\n"+text+",1", task.Format{})
		wantError(t, err, want)
	}
	for order, want := range map[string]string{task.DayFirst: "2026-04-03T08:00:00+02:00 = 1", task.MonthFirst: "2026-03-04T08:00:00+01:00 = 1"} {
		if got, err := selectOwn(t, terms, "time,value\n03/04/2026 08:00,1", task.Format{DateOrder: order}); err != nil || shown(terms, got)[0] != want {
			t.Errorf("%s: got %q, %v", order, shown(terms, got), err)
		}
	}
}

func TestDaysAndWindowsFollowTheCalendar(t *testing.T) {
	const berlin = "timezone = 'Europe/Berlin'\n"
	days := load(t, air+"[time]\nstart = 2026-03-28\nend = 2026-03-31\nbucket = '1d'\n"+berlin)
	got, err := selectOwn(t, days, "time,value\n2026-03-29 23:59,1\n2026-03-30 00:00,2\n", task.Format{})
	if err != nil || !slices.Equal(shown(days, got), []string{"2026-03-29T00:00:00+01:00 = 1", "2026-03-30T00:00:00+02:00 = 2"}) {
		t.Errorf("got %q, %v", shown(days, got), err)
	}
	at := time.Date(2026, 3, 29, 21, 59, 0, 0, time.UTC)
	for every, want := range map[string]task.Time{
		"1d":  {Start: "2026-03-29T00:00:00+01:00", End: "2026-03-30T00:00:00+02:00"},
		"20m": {Start: "2026-03-29T23:40:00+02:00", End: "2026-03-30T00:00:00+02:00"},
	} {
		series := load(t, air+"every = '"+every+"'\n[time]\nend = 2026-03-30\n"+berlin)
		if got := series.Window(at).Time; got.Start != want.Start || got.End != want.End || series.Window(at.Add(time.Minute)) != nil {
			t.Errorf("every %s: got %+v", every, got)
		}
	}
}

const twoQuantities = "name = 'air'\n" + area + hours + "[[quantity]]\nname = 'PM2.5'\nrange = [0, 500]\n[[quantity]]\nname = 'smell'\nlabels = ['=1+1', '\"a\", b']\n"

func TestATaskAndItsReferencesSurviveBeingSaved(t *testing.T) {
	terms, path := load(t, twoQuantities), filepath.Join(t.TempDir(), "task.toml")
	terms.Known = []task.Reading{{Object: 4, Value: 1.234}, {Object: 49, Value: 0.1}, {Object: 50, Value: 0}, {Object: 99, Value: 1}}
	if err := SaveTask(terms, path); err != nil {
		t.Fatal(err)
	}
	if again, err := task.Load(path); err != nil || LoadReferences(again, quiet) != nil || !again.Equal(terms) {
		t.Errorf("got %+v, %v", again, err)
	}
}

func TestReferencesFromAStationsExport(t *testing.T) {
	station := write(t, "station.csv", "Zeit;PM\n13.03.2026 08:00;-999\n14.03.2026 09:10;10\n14.03.2026 09:40;11\n")
	terms := load(t, air+area+hours+fmt.Sprintf("[references]\nfile = %q\ncolumns = {value = 'PM'}\nposition = '48.1, 11.51'", station))
	if LoadReferences(terms, quiet) != nil || !slices.Equal(terms.Known, []task.Reading{{Object: 26, Value: 10.5}}) {
		t.Errorf("got %v", terms.Known)
	}
	gold := func(rows string) *task.Task {
		return load(t, minimal+fmt.Sprintf("references = {file = %q}", write(t, "gold.csv", "object,value\n"+rows)))
	}
	wantError(t, LoadReferences(gold("a,1\na,2"), quiet), `gold.csv:3: "a" already has another true value`)
	var said strings.Builder
	terms = gold("a,1\nc,1\nb,#REF!")
	if err := LoadReferences(terms, log.New(&said, "", 0)); err != nil || len(terms.Known) != 1 || !regexp.MustCompile(`gold.csv:3: left out.*\n.*gold.csv:4: left out`).MatchString(said.String()) {
		t.Errorf("got %v and %v, after %s", terms.Known, err, &said)
	}
}

var quiet = log.New(io.Discard, "", 0)
