package terms

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/task"
)

func load(t *testing.T, fields string) *task.Task {
	t.Helper()
	path := filepath.Join(t.TempDir(), "task.toml")
	if err := os.WriteFile(path, []byte("name = 'try'\nprotocol = 'mpc'\n"+fields), 0o600); err != nil {
		t.Fatal(err)
	}
	loaded, err := task.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func TestTheTermsGiveALimitOnReadingsOnlyIfAUserCouldPassIt(t *testing.T) {
	const (
		three = "objects = ['a', 'b', 'c']\n"
		one   = "range = [0, 1]\n"
		two   = "quantity = [{ name = 'x', range = [0, 1] }, { name = 'y', range = [0, 1] }]\n"
		city  = "map = { south = 0, west = 0, north = 0.1, east = 0.1, cell = 100 }\n"
	)
	for fields, want := range map[string]string{
		three + one:                      "one upload;",
		three + two + "max_readings = 3": "one upload;",
		three + one + "max_readings = 1": "one upload of up to 1 reading;",
		three + two + "max_readings = 2": "one upload of up to 2 readings of each quantity;",
		city + one:                       "one upload of up to 1024 readings;",
	} {
		if got := Describe(load(t, fields)); !strings.Contains(got, want) {
			t.Errorf("wanted %q in: %s", want, got)
		}
	}
}

func TestTheTermsOfACampaignAndOfItsSummary(t *testing.T) {
	campaign := load(t, `range = [0, 1]
every = "1h"
map = { south = 0, west = 0, north = 0.004, east = 0.004 }
summary = { every = "month", cell = 250 }`)
	march := campaign.SummaryFrom(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC))
	for run, want := range map[*task.Task]string{
		campaign: "1 object (the map as one area,",
		march:    "4 objects (4 map cells of 250 m, from 2026-03-01T00:00:00Z to 2026-04-01T00:00:00Z)",
	} {
		if got := Describe(run); !strings.Contains(got, want) {
			t.Errorf("wanted %q in: %s", want, got)
		}
	}
}
