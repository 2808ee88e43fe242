package user

import (
	"bytes"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/wire"
)

// keep is safe to repeat, since the standing is worked out from the run's own record.
func (d *driver) keep(outcome *Outcome) error {
	if err := d.config.Store(outcome); err != nil || outcome.Standing == nil {
		return err
	}
	return d.ledger.store.Save(d.ledger.updateSeries(outcome.Result.Task.Name, func(series *state.UserSeries) { series.Standing = outcome.Standing }))
}

// redeliver stores an outcome that could not be stored before, and returns it, or nil if there is none.
func (d *driver) redeliver() (*Outcome, error) {
	for id, record := range d.ledger.runs {
		if d.config.Abandon || d.config.Join != "" && d.config.Join != record.Task {
			continue
		}
		outcome, err := d.ledger.outcome(id)
		if err != nil {
			return nil, err
		}
		if outcome == nil {
			continue
		}
		if err := d.keep(outcome); err != nil {
			return nil, err
		}
		return outcome, d.ledger.retire(id)
	}
	return nil, nil
}

// saveOutcome keeps one until it can be stored. The cloud does not wait for that.
func (l *ledger) saveOutcome(o *Outcome) (err error) {
	saved := &state.UserOutcome{Reliability: map[uint32]float64{}, Standing: o.Standing}
	for _, score := range o.Scores {
		saved.Reliability[uint32(score.Quantity)] = score.Reliability
	}
	if saved.Window, err = history.Encode(o.Result, ""); err != nil {
		return err
	}
	return l.store.Save(state.Record{Key: l.privateKey(o.Run) + "outcome", Value: wire.Marshal(saved)})
}

// outcome returns what saveOutcome saved, or nil.
func (l *ledger) outcome(id wire.RunID) (*Outcome, error) {
	var saved state.UserOutcome
	if found, err := l.load(l.privateKey(id)+"outcome", &saved); !found {
		return nil, err
	}
	window, err := history.Decode(bytes.NewReader(saved.Window))
	if err != nil {
		return nil, err
	}
	outcome := &Outcome{Run: id, Result: window.Result, Standing: saved.Standing}
	for quantity, reliability := range saved.Reliability {
		outcome.Scores = append(outcome.Scores, plan.Score{Quantity: int(quantity), Reliability: reliability})
	}
	_, outcome.LeftOut, err = l.readings(id, window.Result.Task)
	return outcome, err
}
