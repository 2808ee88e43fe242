package task

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"

	"github.com/soothsum/soothsum/internal/truth"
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
			got, err := selectOwn(t, terms, string(content), Format{Columns: chosen})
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
		got, err := selectOwn(t, terms, fmt.Sprintf("time;value\n%s;1\n", text), Format{})
		if err != nil || !slices.Equal(shown(terms, got), []string{"2026-03-14T20:30:00+01:00 = 1"}) {
			t.Errorf("%s: got %q, %v", text, shown(terms, got), err)
		}
	}
	for content, format := range map[string]Format{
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
		"13/04/2026 08:00,1\n04/13/2026 08:00": "mine.csv:3: the time is not one that can be read",
		"2026-03-04 08:00 IST":                 "--timezone",
		"2026-10-25 02:30":                     "came twice",
		"2026-03-04":                           "dates with no time of day",
		"":                                     "has no time",
	} {
		_, err := selectOwn(t, terms, "time,value\n"+text+",1", Format{})
		wantError(t, err, want)
	}
	for order, want := range map[string]string{DayFirst: "2026-04-03T08:00:00+02:00 = 1", MonthFirst: "2026-03-04T08:00:00+01:00 = 1"} {
		if got, err := selectOwn(t, terms, "time,value\n03/04/2026 08:00,1", Format{DateOrder: order}); err != nil || shown(terms, got)[0] != want {
			t.Errorf("%s: got %q, %v", order, shown(terms, got), err)
		}
	}
}

func TestDaysAndWindowsFollowTheCalendar(t *testing.T) {
	const berlin = "timezone = 'Europe/Berlin'\n"
	days := load(t, air+"[time]\nstart = 2026-03-28\nend = 2026-03-31\nbucket = '1d'\n"+berlin)
	got, err := selectOwn(t, days, "time,value\n2026-03-29 23:59,1\n2026-03-30 00:00,2\n", Format{})
	if err != nil || !slices.Equal(shown(days, got), []string{"2026-03-29T00:00:00+01:00 = 1", "2026-03-30T00:00:00+02:00 = 2"}) {
		t.Errorf("got %q, %v", shown(days, got), err)
	}
	at := time.Date(2026, 3, 29, 21, 59, 0, 0, time.UTC)
	for every, want := range map[string]Time{
		"1d":  {Start: "2026-03-29T00:00:00+01:00", End: "2026-03-30T00:00:00+02:00"},
		"20m": {Start: "2026-03-29T23:40:00+02:00", End: "2026-03-30T00:00:00+02:00"},
	} {
		series := load(t, air+"every = '"+every+"'\n[time]\nend = 2026-03-30\n"+berlin)
		if got := series.Window(at).Time; got.Start != want.Start || got.End != want.End || series.Window(at.Add(time.Minute)) != nil {
			t.Errorf("every %s: got %+v", every, got)
		}
	}
}

func TestEveryPointFallsInTheCellThatHoldsIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		m := Map{South: 160*random.Float64() - 80, West: 350*random.Float64() - 180, Cell: 5 + 1000*random.Float64()}
		m.North, m.East = m.South+0.05, m.West+0.2
		g, point := m.grid(), orb.Point{m.West + 0.2*random.Float64(), m.South + 0.05*random.Float64()}
		cell, inside := g.cell(point.Lat(), point.Lon())
		if !inside || cell >= g.cells() || !g.bound(cell).Pad(1/ticksPerDegree).Contains(point) {
			t.Fatalf("%+v: %v is put in %v", m, point, g.bound(cell))
		}
		if first := g.bound(0); math.Abs(geo.BoundHeight(first)/m.Cell-1) > 0.01 || math.Abs(geo.BoundWidth(first)/m.Cell-1) > 0.01 {
			t.Fatalf("%+v: a cell is %g by %g m", m, geo.BoundWidth(first), geo.BoundHeight(first))
		}
		if _, inside := g.cell(m.South-1e-6, point.Lon()); inside {
			t.Fatalf("%+v: a point to the south is inside", m)
		}
	}
}

const twoQuantities = "name = 'air'\n" + area + hours + "[[quantity]]\nname = 'PM2.5'\nrange = [0, 500]\n[[quantity]]\nname = 'smell'\nlabels = ['=1+1', '\"a\", b']\n"

func TestATaskAndItsReferencesSurviveBeingSaved(t *testing.T) {
	terms, path := load(t, twoQuantities), filepath.Join(t.TempDir(), "task.toml")
	terms.Known = []truth.Reading{{Object: 4, Value: 1.234}, {Object: 49, Value: 0.1}, {Object: 50, Value: 0}, {Object: 99, Value: 1}}
	if err := terms.Save(path); err != nil {
		t.Fatal(err)
	}
	if again, err := Load(path); err != nil || !again.Equal(terms) {
		t.Errorf("got %+v, %v", again, err)
	}
}

func TestReferencesFromAStationsExport(t *testing.T) {
	station := write(t, "station.csv", "Zeit;PM\n13.03.2026 08:00;-999\n14.03.2026 09:10;10\n14.03.2026 09:40;11\n")
	terms := load(t, air+area+hours+fmt.Sprintf("[references]\nfile = %q\ncolumns = {value = 'PM'}\nposition = '48.1, 11.51'", station))
	if !slices.Equal(terms.Known, []truth.Reading{{Object: 26, Value: 10.5}}) {
		t.Errorf("got %v", terms.Known)
	}
	for rows, want := range map[string]string{"a,1\nc,1": `gold.csv:3: "c"`, "a,1\na,2": `gold.csv:3: "a" already has another true value`} {
		_, err := Load(write(t, "task.toml", minimal+fmt.Sprintf("references = {file = %q}", write(t, "gold.csv", "object,value\n"+rows))))
		wantError(t, err, want)
	}
}

func TestEveryFormatHasTheSameLines(t *testing.T) {
	result := &Result{Task: load(t, twoQuantities), Truths: make([]truth.Truth, 100), Converged: true}
	result.Truths[0], result.Truths[1].Status, result.Truths[51] = truth.Truth{Value: 12.5, Uncertainty: 1, Observers: 3}, truth.Withheld, truth.Truth{Value: 1, Status: truth.Tied}
	result.Truths[2].Status = truth.Withheld
	result.FillOwn([]truth.Reading{{Object: 0, Value: 9}, {Object: 2, Value: 7}})
	want := slices.Collect(result.Lines())
	if want[0].Value != "12.5" || want[1].Value != "" || want[2].Value != "7" || want[2].Status != "own" || want[51].Status != "tie" || !strings.Contains(string(result.CSV()), ",'=1+1,") {
		t.Errorf("got\n%s", result.CSV())
	}
	for _, name := range []string{"r.csv", "r.JSON", "r.geojson"} {
		path := filepath.Join(t.TempDir(), name)
		if err := result.Sheet().Write(path, PrivateFile); err != nil {
			t.Fatal(err)
		}
		sheet, err := ReadSheet(path)
		if err != nil {
			t.Fatal(err)
		}
		if got := slices.Collect(sheet.Lines); !slices.EqualFunc(got, want, func(a, b Line) bool {
			if b.IsLabel = a.IsLabel; name != "r.geojson" {
				b.Cell = orb.Bound{}
			}
			return a == b
		}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	for name, forged := range map[string]string{
		"twice.csv":    "object,value,uncertainty,observers,status,value\na,999,,3,ok,1\n",
		"cased.json":   strings.Replace(string(result.Sheet().Bytes(JSON)), `"truths":`, `"truths":[],"Truths":`, 1),
		"bare.geojson": regexp.MustCompile(`\{"type":"Polygon".*?\}`).ReplaceAllString(string(result.Sheet().Bytes(GeoJSON)), "null"),
	} {
		_, err := ReadSheet(write(t, name, forged))
		wantError(t, err, "is not a result as peer writes it")
	}
	var collection struct {
		Type     string
		Features []struct {
			Geometry struct{ Coordinates orb.Polygon }
		}
	}
	err := json.Unmarshal(result.Sheet().Bytes(GeoJSON), &collection)
	if ring := collection.Features[0].Geometry.Coordinates[0]; err != nil || collection.Type != "FeatureCollection" || ring[0] != (orb.Point{11.5, 48.1}) || !ring.Closed() || ring.Orientation() != orb.CCW {
		t.Errorf("got %+v, %v", ring, err)
	}
}

func TestTasksOverlapWhenOneReadingCouldCountInBoth(t *testing.T) {
	later, finer := strings.NewReplacer("T10", "T12", "T08", "T10").Replace(hours), strings.NewReplacer("500", "70", "1h", "7m", "T08", "T09")
	for other, want := range map[string]bool{
		air + finer.Replace(area+hours): true, air + area: true, air + hours: true,
		air + area + later: false, air + strings.ReplaceAll(area, "48.", "49.") + hours: false, minimal + hours: false,
	} {
		if got := load(t, air+area+hours).Footprint().Overlaps(load(t, other).Footprint()); got != want {
			t.Errorf("got %t for\n%s", got, other)
		}
	}
}
