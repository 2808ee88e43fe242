package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/names"
)

// The formats of a receipt.
const (
	// PlainReceipt has a result that only the cloud signs for.
	PlainReceipt = 1
	// CheckedReceipt has one that all three servers have computed, and sign for.
	CheckedReceipt = 2
)

// Receipt is what a run's cloud and each of its authorities sign for.
type Receipt struct {
	Format      int         `json:"format"`
	Task        string      `json:"task"`
	Run         string      `json:"run"`
	Cloud       Statement   `json:"cloud"`
	Authorities []Statement `json:"authorities"`
	// Computation is the encoded [Computation] of a checked receipt. The statements' commitment covers all but its drift.
	Computation []byte `json:"computation,omitempty"`
}

// Statement is one party's word for what it knows.
type Statement struct {
	Signer peer.ID `json:"signer"`
	Cohort int     `json:"cohort"`
	// Rounds were unmasked. An authority that dealt the keys and left says zero.
	Rounds int `json:"rounds"`
	// Result and Cells are the digests of its lines and of its map cells. Only the cloud knows them.
	Result string `json:"result,omitempty"`
	Cells  string `json:"cells,omitempty"`
	// Published and PublishedCells are the same for just the lines with a value. Earlier releases did not sign for them.
	Published      string `json:"published,omitempty"`
	PublishedCells string `json:"published_cells,omitempty"`
	// Commitment, in a checked receipt, fixes the agenda and the result's numbers. It shows an authority nothing of those.
	Commitment []byte `json:"commitment,omitempty"`
	Signature  []byte `json:"signature"`
}

// signed names every party, so that none can be dropped or replaced.
func (r *Receipt) signed(s Statement) []byte {
	text := fmt.Appendf(nil, "soothsum receipt %d\n%s\n%s\n%d %d %q %q\n%s", r.Format, r.Task, r.Run, s.Cohort, s.Rounds, s.Result, s.Cells, r.Cloud.Signer)
	for _, authority := range r.Authorities {
		text = fmt.Appendf(text, " %s", authority.Signer)
	}
	if s.Published != "" || s.PublishedCells != "" {
		text = fmt.Appendf(text, "\n%q %q", s.Published, s.PublishedCells)
	}
	if s.Commitment != nil {
		text = fmt.Appendf(text, "\ncommitment %x", s.Commitment)
	}
	return text
}

// Sign completes a statement.
func (r *Receipt) Sign(key crypto.PrivKey, s Statement) (signed Statement, err error) {
	if s.Signer, err = peer.IDFromPrivateKey(key); err == nil {
		s.Signature, err = key.Sign(r.signed(s))
	}
	return s, err
}

// Add takes an authority's statement, as JSON.
func (r *Receipt) Add(authority int, encoded []byte) error {
	var s Statement
	if json.Unmarshal(encoded, &s) != nil || s.Signer != r.Authorities[authority].Signer || !signedBy(s.Signer, r.signed(s), s.Signature) {
		return errors.New("an authority's statement for the receipt is malformed")
	}
	r.Authorities[authority] = s
	return nil
}

// JSON is the receipt's file.
func (r *Receipt) JSON() []byte {
	text, _ := json.MarshalIndent(r, "", "  ") // it has nothing that could fail
	return append(text, '\n')
}

// ParseReceipt checks the signatures, and that the statements agree.
func ParseReceipt(text []byte) (*Receipt, error) {
	var r Receipt
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields() // nobody would have signed them
	if err := decoder.Decode(&r); err != nil {
		return nil, fmt.Errorf("it is not a receipt: %w", err)
	}
	if r.Format != PlainReceipt && r.Format != CheckedReceipt || len(r.Authorities) == 0 || names.Problem(r.Task) != "" {
		return nil, fmt.Errorf("it is not a receipt in format %d or %d", PlainReceipt, CheckedReceipt)
	}
	for _, s := range append([]Statement{r.Cloud}, r.Authorities...) {
		switch {
		case !signedBy(s.Signer, r.signed(s), s.Signature):
			return nil, fmt.Errorf("the signature of %s does not match: the receipt has been changed", s.Signer)
		case !bytes.Equal(s.Commitment, r.Cloud.Commitment):
			return nil, fmt.Errorf("the cloud and the authority %s have signed for different results", s.Signer)
		case s.Cohort != r.Cloud.Cohort || s.Rounds != r.Cloud.Rounds && s.Rounds != 0:
			return nil, fmt.Errorf("the cloud says %d users and %d rounds, and the authority %s says %d and %d", r.Cloud.Cohort, r.Cloud.Rounds, s.Signer, s.Cohort, s.Rounds)
		}
	}
	return &r, nil
}
