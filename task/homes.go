package task

import (
	"fmt"
	"time"
)

// Someone who knows when a volunteer was away can find its home in results that are both fine and frequent. These two
// rules prevent that. A task with epsilon needs neither.

const day = 24 * time.Hour

const (
	// FineMetres is the side from which a cell is coarse.
	FineMetres = 2000
	// MostFineBuckets is how many a run can have of fine places.
	MostFineBuckets = 12
	// LeastFinePeriod is the shortest bucket that a recurring task can have of them.
	LeastFinePeriod = 28 * day
)

// isShort allows for a change of the clocks.
func isShort(start, end time.Time) bool { return end.Sub(start) < LeastFinePeriod-2*time.Hour }

func (l *Layout) hasFinePlaces() bool {
	if l.grid != nil {
		return l.grid.IsFiner(FineMetres)
	}
	for _, b := range l.Blocks {
		if len(b.Objects) > 0 {
			return true
		}
	}
	return false
}

// IsFine reports whether an object is so small that all its observers should read alike.
func (l *Layout) IsFine(object int) bool {
	_, isStation := l.Station(object)
	return l.grid == nil || isStation || l.grid.Metres(l.object(object).site) < FineMetres
}

// firstRun is the task itself, unless it is a whole series.
func (t *Task) firstRun() *Task {
	if t.Recurs() && !t.IsWindow() {
		return t.Window(time.Time{})
	}
	return t
}

// isOften goes by a run's own times, since a cloud could give it any every.
func (t *Task) isOften() bool {
	layout := t.Layout()
	if layout.Buckets > MostFineBuckets {
		return true
	}
	if !t.Recurs() || t.IsSummary && t.LastWindow { // a first one is like a single run: see CheckLaterSummary
		return false
	}
	_, end := t.Period()
	return isShort(layout.BucketStart(layout.Buckets-1), end) || isShort(layout.BucketStart(0), layout.BucketStart(1))
}

// ShowsPlaces reports whether a valid task publishes fine places often, with no noise.
func (t *Task) ShowsPlaces() bool {
	run := t.firstRun()
	return !t.Private() && run.Layout().hasFinePlaces() && run.isOften()
}

// CheckHomes refuses a valid task that [Task.ShowsPlaces], unless it tells volunteers so.
func (t *Task) CheckHomes() error {
	if t.PublicPlaces || !t.ShowsPlaces() {
		return nil
	}
	what, fix := "its listed objects", ""
	if t.Map != nil {
		what, fix = fmt.Sprintf("cells under %d m", FineMetres), fmt.Sprintf("make cell at least %d, or ", FineMetres)
	}
	often := fmt.Sprintf("for more than %d buckets", MostFineBuckets)
	switch {
	case !t.Recurs():
		fix += "take fewer buckets"
	case t.Map != nil:
		often, fix = "more often than once in 28 days", `move cell and max_cell from [map] to a [summary] with every = "month", which needs protocol = "mpc"`
	default:
		often, fix = "more often than once in 28 days", `make every at least "28d"`
	}
	return fmt.Errorf("task %q publishes %s %s, which can show where a volunteer lives: %s. "+
		"If they are nobody's home, as with stations or a festival, say public_places = true", t.Name, what, often, fix)
}

// CheckLaterSummary refuses a valid run that is a short summary of fine places. It is for a task that has had a summary
// already, which the run's terms cannot show. Otherwise each move of the task's end could give one more fine map.
func (t *Task) CheckLaterSummary() error {
	if !t.IsSummary || t.PublicPlaces || !t.Layout().hasFinePlaces() {
		return nil
	}
	start, end := t.Period()
	if !isShort(start, end) {
		return nil
	}
	enough := start.AddDate(0, 0, int(LeastFinePeriod/day))
	return fmt.Errorf("task %q has had a summary, and another of under 28 days can show where a volunteer lives: "+
		"move the task's end to %s or later", t.Name, MomentOf(enough))
}

// HidesHomes reports whether a device leaves its readings near home out of a valid task's run.
func (t *Task) HidesHomes() bool {
	if t.Map == nil || t.Private() {
		return false
	}
	layout := t.firstRun().Layout()
	return layout.hasFinePlaces() && (t.Recurs() || layout.Buckets > MostFineBuckets)
}
