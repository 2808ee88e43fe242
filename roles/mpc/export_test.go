package mpc

import (
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// These let a test play a peer that deviates.
var (
	Binding = binding
	Seal    = seal
	KEM     = kem
)

func (r *Run) Settle(agreement *wire.Agreement) (*List, error) { return r.settle(agreement) }

// Counted has the statements of the uploads that count.
func (l *List) Counted() (statements []*wire.UploadStatement) {
	for user := range l.Users() {
		statements = append(statements, l.entry(user).Statement)
	}
	return statements
}

// CommitmentOf is what the servers would have signed for a computation.
func CommitmentOf(c *wire.Computation) []byte {
	opening := share.Opening{Numbers: c.Numbers, Seeds: [2]share.Seed{share.Seed(c.Seeds[0]), share.Seed(c.Seeds[1])}}
	return commitment(c.Agenda, opening.Commitment())
}

func (r *Run) LevelOf(receipt []byte) (*task.Result, error) { return r.levelOf(receipt) }
