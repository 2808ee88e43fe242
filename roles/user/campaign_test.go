package user

import (
	"errors"
	"testing"
	"time"

	"github.com/paulmach/orb"

	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

var june = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

func newCampaign(name string) *task.Task {
	t := task.Default()
	t.Name, t.Protocol, t.Range, t.Every.Duration = name, task.MPC, []float64{0, 100}, time.Hour
	t.Map = &task.Map{South: 48.10, West: 11.50, North: 48.11, East: 11.54}
	t.Summary = &task.Summary{Every: "month", Cell: 250}
	return &t
}

func TestOnlyAWindowAndItsOwnSummaryShareAReading(t *testing.T) {
	campaign, plain := newCampaign("air"), newCampaign("air")
	plain.Summary = nil
	window, summary := campaign.Window(june), campaign.SummaryFrom(june)
	for name, c := range map[string]struct {
		first, second *task.Task
		shares        bool
	}{
		"a window and then its summary":   {window, summary, true},
		"a summary and then its window":   {summary, window, true},
		"two summaries":                   {summary, summary, false},
		"two windows":                     {window, window, false},
		"another task's summary":          {window, newCampaign("noise").SummaryFrom(june), false},
		"a window that had no such terms": {plain.Window(june), summary, false},
	} {
		store, err := state.Open(t.TempDir(), "user")
		if err != nil {
			t.Fatal(err)
		}
		l, _ := openLedger(store, nil) // it is empty
		for i, terms := range []*task.Task{c.first, c.second} {
			run := &roles.Run{ID: wire.RunID{byte(i)}, Task: terms}
			g, _ := l.newGuard(run)
			g.see(&readings.Fingerprint{Time: june, Written: june})
			if err := g.decide(terms, false); (err == nil) != (i == 0 || c.shares) {
				t.Errorf("%s: run %d gets %v", name, i+1, err)
			}
			if err := store.Save(l.give(run, g)...); err != nil {
				t.Fatal(err)
			}
		}
		store.Close()
	}
}

func TestASummaryIsDueAtAnyTimeOfEachDayAndOnceAfterItsEnd(t *testing.T) {
	const day = 24 * time.Hour
	summary := newCampaign("air").SummaryFrom(june)
	f, run := &follower{session: &session{}}, &openRun{Part: &Part{Run: &roles.Run{Task: summary}}, due: june}
	_, run.ends = summary.Period()
	hours := map[int]bool{}
	for date := june.Add(day); date.Before(run.ends); date = date.Add(day) {
		if f.setDue(run, run.due); !run.due.Truncate(day).Equal(date) {
			t.Fatalf("on %s it is due at %s", date, run.due)
		}
		hours[run.due.Hour()] = true
	}
	if f.setDue(run, run.due); run.due.Before(run.ends) || run.due.Sub(run.ends) > summary.Scatter() || len(hours) < 6 {
		t.Errorf("it is last due at %s, and before that in %d different hours", run.due, len(hours))
	}
}

func TestADeviceRemembersThatItsWayHomeHasBeenInAMap(t *testing.T) {
	var walks readings.Log
	for _, day := range []int{0, 1, 30} { // two in June, and one in July
		for minute := range 20 {
			at := june.AddDate(0, 0, day).Add(time.Duration(minute) * time.Minute)
			walks.Rows = append(walks.Rows, task.Row{Time: at, Lat: 48.105, Lon: 11.501 + 0.001*float64(minute), Value: 10})
		}
	}
	dir, campaign := t.TempDir(), newCampaign("air")
	give := func(month int) (*Selection, error) {
		store, err := state.Open(dir, "user")
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		run := &roles.Run{ID: wire.RunID{byte(month)}, Task: campaign.SummaryFrom(june.AddDate(0, month, 0))}
		part, err := Inspect(Config{Home: home.Setting{Place: &orb.Point{11.501, 48.105}}}, store, run, walks.Source())
		if err != nil {
			t.Fatal(err)
		}
		selection, err := part.Select(Quiet)
		if err != nil {
			return nil, err
		}
		return selection, store.Save(part.Records(selection)...)
	}
	for range 2 {
		if selection, err := give(0); err != nil || len(selection.Readings) < 4 {
			t.Fatalf("June gets %v, and %v", selection, err)
		}
	}
	if selection, err := give(1); !errors.Is(err, errNearHome) {
		t.Errorf("July gets %v, and %v", selection, err)
	}
}
