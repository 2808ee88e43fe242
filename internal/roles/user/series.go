package user

import (
	"errors"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/wire"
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
	case errors.Is(outcome, readings.ErrNothingUsable):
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
	if d.run.Task.LastWindow {
		return true, d.ledger.store.Save(d.ledger.updateSeries(d.run.Task.Name, func(series *state.UserSeries) { series.Ended = true }))
	}
	// The rows of a run that was superseded are kept, since another of the same window may follow.
	if !errors.Is(outcome, wire.ErrAnotherRun) && d.source.Pass(d.run.Task) {
		d.config.Progress.Print("the readings have ended")
		return true, nil
	}
	return false, nil
}
