package soothsum

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/roles/mpc"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// Attested is what a receipt's signers vouch for.
type Attested struct {
	Task, Run      string
	Cohort, Rounds int
	// Cloud and Authorities are the signers' peer IDs.
	Cloud       string
	Authorities []string
	// Checked says that all three servers of an mpc run computed the result, and signed for it.
	Checked bool
	// CloudsWord has, in plain words, each part of the result that only the cloud vouches for.
	CloudsWord []string
}

// Verify checks a result's lines against its receipt, offline. The lines come
// from [task.Result.Lines] or [task.ReadSheet], with all the empty ones or none. Anyone can make up signers, so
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
	if err := covers(r, lines, expected); err != nil {
		return nil, err
	}
	attested := &Attested{Task: r.Task, Run: r.Run, Cohort: r.Cloud.Cohort, Rounds: r.Cloud.Rounds, Cloud: r.Cloud.Signer.String()}
	attested.Checked, attested.CloudsWord = r.Format == wire.CheckedReceipt, []string{mpc.AllValues}
	if attested.Checked {
		if attested.CloudsWord, err = mpc.CheckLines(r, lines); err != nil {
			return nil, err
		}
	}
	for _, statement := range r.Authorities {
		attested.Authorities = append(attested.Authorities, statement.Signer.String())
	}
	return attested, nil
}

// covers reports what keeps the receipt from being that of these lines, and
// from all these authorities.
func covers(r *wire.Receipt, lines iter.Seq[task.Line], authorities []peer.ID) error {
	for _, id := range authorities {
		if !slices.ContainsFunc(r.Authorities, func(s wire.Statement) bool { return s.Signer == id }) {
			return fmt.Errorf("the authority %s did not sign the receipt", id)
		}
	}
	result, cells := results.Digest(lines)
	if result == r.Cloud.Result && (cells == "" || cells == r.Cloud.Cells) {
		return nil
	}
	changed := errors.New("the result is not the one that the cloud signed: it has been changed, or the receipt is another run's")
	for line := range lines {
		if line.Value == "" { // a file has all the empty lines, or none
			return changed
		}
	}
	if result, cells = results.DigestPublished(lines); result != r.Cloud.Published || cells != "" && cells != r.Cloud.PublishedCells {
		return changed
	}
	return nil
}
