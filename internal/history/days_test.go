package history

import (
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

// banded is a square whose number is good up to 15, fair up to 50, and else poor.
func banded() *task.Task {
	t := square()
	t.Quantities[0].Bands = []task.Band{{Name: "good", UpTo: new(15.0)}, {Name: "fair", UpTo: new(50.0)}, {Name: "poor"}}
	return t
}

func spreadBy(value, spread float64) task.Truth {
	return task.Truth{Value: value, Uncertainty: 1, Spread: spread, Observers: 3}
}

// column has a column's text in each line of an average, and _ for an empty one.
func column(t *testing.T, f Folder, by, name string) string {
	t.Helper()
	text, err := average(t, f, by)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(text), "\n")
	var cells []string
	for i, heading := range strings.Split(lines[0], ",") {
		for _, line := range lines[1:] {
			if cell := strings.Split(line, ",")[i]; heading == name && cell == "" {
				cells = append(cells, "_")
			} else if heading == name {
				cells = append(cells, cell)
			}
		}
	}
	return strings.Join(cells, " ")
}

func TestAveragesCountTheDaysInEachBand(t *testing.T) {
	f := Folder(t.TempDir())
	// The first two hours are on different days in UTC, and on one in the task's zone.
	save(t, f, banded(), "2026-03-14 00:00", spreadBy(10, 1), withheld)
	save(t, f, banded(), "2026-03-14 08:00", spreadBy(60, 7), withheld)
	save(t, f, banded(), "2026-03-15 00:00", spreadBy(15, 0), withheld)
	save(t, f, banded(), "2026-03-16 00:00", withheld, withheld)
	save(t, f, banded(), "2026-03-17 08:00", spreadBy(3, 5), withheld)
	for _, c := range []struct{ by, column, want string }{
		{ByDay, "band", "fair _ good _ _ _ good _"},
		{ByDay, "spread", "5 _ _ _ _ _ 5 _"}, // the root of (1² + 7²) / 2
		{ByDay, "days_good", ""},
		{Whole, "band", "fair _"},
		{Whole, "spread", "5 _"},
		{Whole, "days_good", "2 _"},
		{Whole, "days_fair", "1 _"},
		{Whole, "days_poor", "0 _"},
		{ByHour, "days_good", "2 _ 1 _"},
		{ByHour, "days_poor", "0 _ 1 _"},
	} {
		if got := column(t, f, c.by, c.column); got != c.want {
			t.Errorf("%s by %s is %q, want %q", c.column, c.by, got, c.want)
		}
	}
	starts, _ := f.Starts()
	sheet, _ := Average(f, starts, Whole, nil)
	if got := string(sheet.Bytes(results.JSON)); !strings.Contains(got, `"band":"fair","days_good":2,"days_fair":1,"days_poor":0}`) {
		t.Errorf("as JSON: %s", got)
	}
}

func TestADayAtABandsEdgeIsCountedAsItIsShown(t *testing.T) {
	f := Folder(t.TempDir())
	save(t, f, banded(), "2026-03-14 00:00", spreadBy(15.001, 0), withheld) // this range shows two decimals
	if band, days := column(t, f, ByDay, "band"), column(t, f, Whole, "days_good"); band != "good _" || days != "1 _" {
		t.Errorf("the day is %q, and the good days are %q", band, days)
	}
}

func TestDaysAreCountedInTheNewestBands(t *testing.T) {
	f, renamed := Folder(t.TempDir()), banded()
	renamed.Quantities[0].Bands = []task.Band{{Name: "low", UpTo: new(5.0)}, {Name: "high"}}
	save(t, f, square(), "2026-03-13 00:00", seen(1), withheld)
	save(t, f, banded(), "2026-03-14 00:00", seen(10), withheld)
	save(t, f, renamed, "2026-03-15 00:00", seen(20), withheld)
	for name, want := range map[string]string{"days_low": "1 _", "days_high": "2 _", "days_good": ""} {
		if got := column(t, f, Whole, name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	starts, _ := f.Starts()
	var bands []string
	for line := range Sheet(f, starts, true, nil).Lines {
		bands = append(bands, line.Band)
	}
	if got := strings.Join(bands, ","); got != ",good,high" {
		t.Errorf("an export, in which each window keeps its own bands, has %q", got)
	}
}

func TestALongBucketCountsAllItsDays(t *testing.T) {
	f, weekly := Folder(t.TempDir()), banded()
	weekly.Every.Duration = 7 * 24 * time.Hour
	save(t, f, weekly, "2026-03-16 00:00", seen(70), withheld)
	if got := column(t, f, Whole, "days_poor"); got != "7 _" {
		t.Errorf("a poor week has %q poor days", got)
	}
}
