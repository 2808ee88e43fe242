package user

import (
	"testing"
	"time"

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
