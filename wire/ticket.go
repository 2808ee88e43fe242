package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
)

// ErrAnotherRun means that a run has moved on without a user.
var ErrAnotherRun = errors.New("the run is over")

// PseudonymBytes is the size of a ticket's.
const PseudonymBytes = 16

// SignTicket is the authority's word that holder has this seat in the run. The generation is zero, unless holder has
// taken the seat over from a device whose invite was replaced.
func SignTicket(
	authority crypto.PrivKey, run RunID, holder peer.ID, seat, generation uint32, pseudonym [PseudonymBytes]byte,
) (*Ticket, error) {
	ticket := &Ticket{Run: run[:], Peer: []byte(holder), Seat: seat, Generation: generation, Pseudonym: pseudonym[:]}
	var err error
	ticket.Signature, err = authority.Sign(ticket.signed())
	return ticket, err
}

func (t *Ticket) signed() []byte {
	seat := binary.BigEndian.AppendUint32(nil, t.Seat)
	return slices.Concat(labelFor("ticket", t.Generation), seat, t.Run, t.Pseudonym, t.Peer)
}

// labelFor begins a message that is signed for one generation. The first has no number, as in earlier releases.
func labelFor(purpose string, generation uint32) []byte {
	if generation == 0 {
		return []byte("soothsum " + purpose)
	}
	return fmt.Appendf(nil, "soothsum generation %d %s", generation, purpose)
}

// SignPass is the authority's word that holder belongs to its network.
func SignPass(authority crypto.PrivKey, holder peer.ID, host bool) (pass *Pass, err error) {
	pass = &Pass{Peer: []byte(holder), Host: host}
	pass.Signature, err = authority.Sign(pass.signed())
	return pass, err
}

func (p *Pass) signed() []byte { return fmt.Appendf(nil, "soothsum pass %t %s", p.Host, p.Peer) }

// Valid reports whether the authority issued the pass to holder.
func (p *Pass) Valid(authority, holder peer.ID) bool {
	return peer.ID(p.Peer) == holder && signedBy(authority, p.signed(), p.Signature)
}

func signedBy(signer peer.ID, message, signature []byte) bool {
	key, err := signer.ExtractPublicKey()
	if err != nil {
		return false
	}
	valid, err := key.Verify(message, signature)
	return err == nil && valid
}

// SignedBy reports whether the authority issued the ticket.
func (t *Ticket) SignedBy(authority peer.ID) bool {
	return t.isWellFormed() && signedBy(authority, t.signed(), t.Signature)
}

func (t *Ticket) isWellFormed() bool {
	return len(t.Run) == len(RunID{}) && len(t.Pseudonym) == PseudonymBytes
}
