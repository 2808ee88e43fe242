package user

import (
	"errors"

	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// inSeries reports whether the user follows a recurring task: the run's, or
// before it has a run, one that it has had a window of.
func (d *driver) inSeries() bool {
	if d.run != nil {
		return d.run.Task.Recurs()
	}
	return d.ledger.follows(d.config.Join)
}

// leaveWindow takes how a window went. It returns an error only if the next
// one would go no better, and reports whether there is a next one.
func (d *driver) leaveWindow(outcome error) (ended bool, err error) {
	refusal, refused := errors.AsType[*wire.RefusedError](outcome)
	switch {
	case outcome == nil:
	case errors.Is(outcome, wire.ErrGaveUp): // the run may yet be there
		d.config.Progress.Printf("%v; trying again", outcome)
		return false, nil
	case errors.Is(outcome, task.ErrNothingUsable):
		d.config.Progress.Print("no usable readings in this window; waiting for the next")
	case refused && refusal.Kind != wire.Refusal_REFUSED:
		d.config.Progress.Printf("%v; waiting for the next window", outcome)
	default:
		return true, outcome
	}
	if d.run == nil {
		return false, nil
	}
	if err := d.ledger.retire(d.run.ID); err != nil {
		return true, err
	}
	// Its rows are kept, since another run of the same window may follow.
	if errors.Is(outcome, wire.ErrAnotherRun) {
		return d.run.Task.LastWindow, nil
	}
	if feed, followed := d.config.Readings.(*task.Feed); followed && feed.Pass(d.run.Task) {
		d.config.Progress.Print("the readings have ended")
		return true, nil
	}
	return d.run.Task.LastWindow, nil
}
