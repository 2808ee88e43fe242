package soothsum

import (
	"fmt"
	"iter"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/wire"
	"github.com/soothsum/soothsum/task"
)

// Attested is what a receipt's signers vouch for.
type Attested struct {
	Task, Run      string
	Cohort, Rounds int
	// Cloud and Authorities are the signers' peer IDs.
	Cloud       string
	Authorities []string
}

// Verify checks a result's lines against its receipt, offline. The lines come
// from [task.Result.Lines] or [task.ReadSheet]. Anyone can make up signers, so
// name the authorities that you expect, by peer ID: each must have signed.
func Verify(lines iter.Seq[task.Line], receipt []byte, authorities ...string) (*Attested, error) {
	var expected []peer.ID
	for _, text := range authorities {
		id, err := peer.Decode(text)
		if err != nil {
			return nil, fmt.Errorf("the authority %q is not a peer ID", text)
		}
		expected = append(expected, id)
	}
	r, err := wire.ParseReceipt(receipt)
	if err != nil {
		return nil, err
	}
	if err := r.Covers(lines, expected); err != nil {
		return nil, err
	}
	attested := &Attested{Task: r.Task, Run: r.Run, Cohort: r.Cloud.Cohort, Rounds: r.Cloud.Rounds, Cloud: r.Cloud.Signer.String()}
	for _, statement := range r.Authorities {
		attested.Authorities = append(attested.Authorities, statement.Signer.String())
	}
	return attested, nil
}
