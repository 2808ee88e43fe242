package user

import (
	"bytes"
	"fmt"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// Outcome is what a user takes away from a run.
type Outcome struct {
	Run wire.RunID
	// Result has the user's own readings in place of what is withheld.
	Result *task.Result
	// Scores is the user's reliability. Nobody else learns it.
	Scores []plan.Score
	// Standing is, for a recurring task, its reliability over recent windows, by quantity.
	Standing []float64
	// Comparisons stand in for scores where the cells are coarse. They are over recent windows.
	Comparisons []plan.Comparison
	// Own is what the user gave.
	Own     []task.Reading
	LeftOut []task.Omission

	pairs []byte // as in state.UserSeries
}

// NewOutcome compares a user's readings with the cloud's result. standing is the user's before this run.
func NewOutcome(run *roles.Run, own *Selection, standing []float64, encoded, receipt []byte) (*Outcome, error) {
	result, typical, err := run.DecodeResult(encoded)
	if err != nil {
		return nil, fmt.Errorf("the cloud's result: %w", err)
	}
	arithmetic := plan.OfChecked(run.Task)
	outcome := &Outcome{Run: run.ID, Result: result, Scores: arithmetic.Scores(own.Readings, result, typical), Own: own.Readings, LeftOut: own.LeftOut}
	outcome.Result.FillOwn(own.Readings)
	if outcome.Result.Receipt = receipt; run.Task.Recurs() {
		outcome.Standing = arithmetic.NextStanding(standing, outcome.Scores)
	}
	return outcome, nil
}

// RetireWith ends the user's part with an outcome that has been stored.
func (s *session) RetireWith(outcome *Outcome) error {
	if outcome.Standing == nil {
		return s.ledger.retire(outcome.Run)
	}
	// In one write, or a crash could count the window twice in the standing.
	standing := s.ledger.updateSeries(outcome.Result.Task.Name, func(series *state.UserSeries) {
		if series.Standing = outcome.Standing; outcome.pairs != nil {
			series.Pairs = outcome.pairs
		}
	})
	return s.ledger.retire(outcome.Run, standing)
}

// redeliver stores an outcome that could not be stored before, and returns it, or nil if there is none.
func (s *session) redeliver() (*Outcome, error) {
	for id, record := range s.ledger.runs {
		if s.Config.Abandon || s.Config.Join != "" && s.Config.Join != record.Task {
			continue
		}
		outcome, err := s.ledger.outcome(id)
		if err != nil {
			return nil, err
		}
		if outcome == nil {
			continue
		}
		if err := s.Store(outcome); err != nil {
			return nil, err
		}
		return outcome, s.RetireWith(outcome)
	}
	return nil, nil
}

// SaveOutcome keeps one until it can be stored, for a cloud that does not wait for that.
func (s *session) SaveOutcome(o *Outcome) (err error) {
	saved := &state.UserOutcome{Reliability: map[uint32]float64{}, Standing: o.Standing}
	for _, score := range o.Scores {
		saved.Reliability[uint32(score.Quantity)] = score.Reliability
	}
	if saved.Window, err = history.Encode(o.Result, ""); err != nil {
		return err
	}
	return s.ledger.store.Save(state.Record{Key: privateKey(o.Run) + "outcome", Value: wire.Marshal(saved)})
}

// outcome returns what SaveOutcome saved, or nil.
func (l *ledger) outcome(id wire.RunID) (*Outcome, error) {
	var saved state.UserOutcome
	if found, err := l.load(privateKey(id)+"outcome", &saved); !found {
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
	if own, err := l.selection(id, window.Result.Task); err == nil { // the result is worth having without them
		outcome.Own, outcome.LeftOut = own.Readings, own.LeftOut
	}
	return outcome, nil
}
