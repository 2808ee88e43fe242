package ta

import (
	"encoding/json"
	"errors"

	"github.com/soothsum/soothsum/wire"
)

// attest signs for what the authority knows of a run. That ends the run's keys,
// or the count of its rounds would not be true.
func (m *Machine) attest(r *run) (Release, error) {
	// The opening takes two releases, and a deal one.
	rounds := len(r.progress.Releases) - 1
	if r.MPC != nil {
		rounds = int(r.progress.Rounds)
	}
	if !r.opened() || r.MPC != nil && rounds == 0 {
		return nil, errors.New("the run has not opened, so there is nothing to sign for")
	}
	r.progress.Attested = true
	m.saveProgress(r)
	m.markFinished(r.Run)
	statement, err := r.NewReceipt().Sign(m.identity, wire.Statement{Cohort: int(r.progress.Cohort), Rounds: rounds})
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(statement)
	return func() []byte { return encoded }, err
}
