package page

import (
	"slices"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/task"
)

// editedTown has two windows as the town was, and two after an edit. It also returns the edited task.
func editedTown(edit func(*task.Task)) (*fakeCloud, *task.Task) {
	f := town(4)
	original := f.window
	edited := func(start time.Time) *task.Task {
		t := *original(start).Result.Task
		t.Map, t.Quantities = new(*t.Map), slices.Clone(t.Quantities)
		edit(&t)
		return &t
	}
	f.window = func(start time.Time) *history.Window {
		window := original(start)
		if !start.Before(hour(2)) {
			window.Result = madeUp(edited(start), 0)
		}
		return window
	}
	return f, edited(hour(3))
}

func widen(t *task.Task) { t.Map.East, t.Map.North = 13.443, 52.53 }

func TestHistoryFollowsACellThroughEdits(t *testing.T) {
	f, _ := editedTown(widen)
	// The second row begins at 10 before the edit, and at 12 after it.
	got := get[listing](t, f.handler(), "/api/history?id=13")
	if want := []int{11, 91, 11, 91, 13, 181, 13, 181}; !slices.Equal(got.ids(), want) {
		t.Errorf("the history has %v, want %v", got.ids(), want)
	}
	added := get[seriesReply](t, f.handler(), "/api/history?id=11")
	if added.Absent != 2 || len(added.Truths) != 4 {
		t.Errorf("a new cell has %d points, and is absent from %d windows", len(added.Truths), added.Absent)
	}
}

func TestAnotherUnitHasItsOwnHistoryAndColours(t *testing.T) {
	f, now := editedTown(func(t *task.Task) { t.Quantities[0].Unit = "mg/m³" })
	h := must(Handler(f.status, f, nil, now, Options{Colours: []string{"0,0.1"}}))
	if got := get[seriesReply](t, h, "/api/history?id=0"); got.Absent != 2 || len(got.Truths) != 4 {
		t.Errorf("the history has %d points, and is absent from %d windows", len(got.Truths), got.Absent)
	}
	if got := get[cellsReply](t, h, "/api/map"); !got.Fixed {
		t.Errorf("the present unit has the colours %v", got.Scale)
	}
	if got := get[cellsReply](t, h, "/api/map?window=2026-03-14T00:00:00Z"); got.Fixed || got.Scale[1] < 50 {
		t.Errorf("the earlier unit has the colours %v", got.Scale)
	}
}

func testEditedTask(t *testing.T, b *browser) {
	f, _ := editedTown(widen)
	p := b.open(t, serve(t, f.handler())+"#site=11", desktop)
	p.See("#history-note", "in 2 earlier windows")
	p.press("#previous", "Enter")
	p.Await(`location.hash.includes('T03:00') && location.hash.includes('site=11')`)
	p.press("#previous", "Enter")
	p.Await(`location.hash.includes('T02:00') && !location.hash.includes('site=')`)
}
