package task

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const (
	// town is about 6.7 km by 7.4 km, and has no cells.
	town       = "[map]\nsouth = 48.1\nwest = 11.5\nnorth = 48.16\neast = 11.6\n"
	hourlyMPC  = air + "protocol = 'mpc'\nevery = '1h'\n"
	berlinTime = "[time]\ntimezone = 'Europe/Berlin'\n"
	monthly    = "[summary]\nevery = 'month'\ncell = 250\n"
)

func TestSummariesCoverTheSeriesInPeriodsThatAreLongEnough(t *testing.T) {
	for _, c := range []struct{ name, every, start, end, edges string }{
		{"months", "month", "2026-01-01", "2026-05-01", "01-01 02-01 03-01 04-01 05-01"},
		{"quarters", "quarter", "2026-02-10", "2026-10-01", "02-10 04-01 07-01 10-01"},
		{"a year", "year", "2026-06-15", "2027-03-01", "06-15 01-01 03-01"},
		{"28 days, over a short day", "28d", "2026-03-10", "2026-05-05", "03-10 04-07 05-05"},
		{"28 days, over a long day", "28d", "2026-10-10", "2026-12-05", "10-10 11-07 12-05"},
		{"a first period of 28 days", "month", "2026-03-04", "2026-05-01", "03-04 04-01 05-01"},
		{"a short first period", "month", "2026-03-05", "2026-06-01", "03-05 05-01 06-01"},
		{"a last period of 28 days", "month", "2026-02-01", "2026-03-29", "02-01 03-01 03-29"},
		{"a short last period", "month", "2026-01-01", "2026-03-28", "01-01 02-01 03-28"},
		{"both short", "month", "2026-01-20", "2026-03-10", "01-20 03-10"},
		{"a short series", "month", "2026-01-28", "2026-02-03", "01-28 02-03"},
	} {
		t.Run(c.name, func(t *testing.T) {
			times := fmt.Sprintf("start = %s\nend = %s\n", c.start, c.end)
			series := load(t, hourlyMPC+town+berlinTime+times+fmt.Sprintf("[summary]\nevery = %q\ncell = 250\n", c.every))
			at, _ := series.Window(time.Time{}).Period()
			edges := at.Format("01-02")
			for summary := series.SummaryFrom(at); summary != nil; {
				start, end := summary.Period()
				if !start.Equal(at) || end.Format("15:04") != "00:00" {
					t.Fatalf("after %s comes %s to %s", at, start, end)
				}
				if err := summary.CheckRun(); err != nil {
					t.Errorf("from %s: %v", start, err)
				}
				if summary.ShowsPlaces() || !summary.HidesHomes() {
					t.Errorf("the summary from %s can show a home", start)
				}
				next := series.SummaryFrom(end)
				if summary.LastWindow != (next == nil) {
					t.Errorf("the summary from %s is wrong about being the last", start)
				}
				edges += end.Format(" 01-02")
				summary, at = next, end
			}
			if edges != c.edges {
				t.Errorf("the periods' edges are %s, want %s", edges, c.edges)
			}
		})
	}
}

func TestASummaryHasItsOwnCellsAndLeavesTheSeriesAlone(t *testing.T) {
	series := load(t, hourlyMPC+"expected_users = 9\n"+town+berlinTime+monthly+"max_cell = 1000\n")
	summary := series.SummaryFrom(time.Date(2026, 1, 1, 0, 0, 0, 0, series.Zone()))
	if summary.Map.Cell != 250 || summary.Map.MaxCell != 1000 || summary.ExpectedUsers != 0 || summary.LastWindow {
		t.Errorf("the summary is %+v, on %+v", summary, summary.Map)
	}
	if objects := series.Window(time.Now()).Layout().Objects; objects != 1 || series.IsSummary {
		t.Errorf("a window now has %d objects", objects)
	}
}

func TestBadSummariesAreRefused(t *testing.T) {
	const good = hourlyMPC + town + berlinTime + monthly
	with := func(from, to string) string { return strings.Replace(good, from, to, 1) }
	for text, want := range map[string]string{
		with("'1h'", "'28d'"):                                    "is for a task with frequent results",
		air + "protocol = 'mpc'\n" + town + monthly:              "is for a task with frequent results",
		with(town, "objects = ['a']\n"):                          "needs a [map]",
		with("'mpc'", "'rounds'"):                                `is for protocol = "mpc"`,
		with("'month'", "'week'"):                                `its every must be "month"`,
		with("'month'", "'27d'"):                                 `its every must be "month"`,
		with("cell = 250\n", ""):                                 "give its cells' side",
		with("cell = 250", "cell = 1"):                           "from 5 to 1000000",
		good + "max_cell = 300":                                  "must be from 2 to 1024 times cell",
		good + "stations = [{ lat = 48.11, lon = 11.51 }]":       "cannot be listed",
		with(town, town+"cell = 1999\n"):                         "the frequent results are coarse",
		with("'1h'", "'1m'"):                                     "limit of 20000 frequent buckets",
		"is_summary = true\n" + good:                             "is for the cloud to set",
		"is_summary = true\n" + minimal:                          "needs a [summary]",
		"epsilon = 1\ndelta = 1e-6\ntotal_epsilon = 10\n" + good: "a task with epsilon cannot have one",
	} {
		_, err := Load(write(t, "task.toml", text))
		wantError(t, err, want)
	}
}
