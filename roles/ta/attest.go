package ta

import (
	"encoding/json"
	"errors"

	"github.com/soothsum/soothsum/wire"
)

// attest signs for what the authority knows of a run. That ends the run's keys,
// or the count of its rounds would not be true.
func (m *Machine) attest(r *run) (Release, error) {
	if !r.opened() {
		return nil, errors.New("the run has not opened, so there is nothing to sign for")
	}
	r.progress.Attested = true
	m.saveProgress(r)
	m.markFinished(r.Run)
	// The opening takes two releases, and a deal one.
	statement, err := r.NewReceipt().Sign(m.identity, wire.Statement{Cohort: int(r.progress.Cohort), Rounds: len(r.progress.Releases) - 1})
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(statement)
	return func() []byte { return encoded }, err
}
