package user

import (
	"strings"
	"testing"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

func TestOnlyATasksFirstSummaryMayBeShort(t *testing.T) {
	store, err := state.Open(t.TempDir(), "user")
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	l, _ := openLedger(store, nil) // it is empty
	for _, c := range []struct {
		name       string
		from, days int
		isRefused  bool
	}{
		{"air", 0, 2, false},
		{"air", 0, 2, false}, // the same run
		{"air", 2, 27, true},
		{"noise", 2, 2, false},
		{"air", 4, 28, false},
	} {
		campaign, start := newCampaign(c.name), june.AddDate(0, 0, c.from)
		campaign.Time = &task.Time{End: task.MomentOf(start.AddDate(0, 0, c.days))}
		run := &roles.Run{ID: wire.RunID{byte(c.from), byte(c.days)}, Task: campaign.SummaryFrom(start)}
		g, _ := l.newGuard(run)
		g.see(&readings.Fingerprint{Time: start, Written: start})
		err := g.decide(run.Task, true)
		if isRefused := err != nil && strings.Contains(err.Error(), "move the task's end to 2026-07-01"); isRefused != c.isRefused {
			t.Errorf("%+v gets %v", c, err)
		}
		if err != nil {
			continue
		}
		if err := store.Save(l.give(run, g)...); err != nil {
			t.Fatal(err)
		}
	}
}
