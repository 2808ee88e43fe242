package wire

import (
	"crypto/sha256"
	"fmt"
	"sync"

	"github.com/libp2p/go-libp2p/core/peer"
)

// A Checker verifies the signatures of one run's users, which a server is shown several times, and does the work once.
// It remembers only the last good one by each signer for each user, so a user cannot make it grow.
type Checker struct {
	good sync.Map // signing → the hash of the signature and its message
}

type signing struct{ signer, user peer.ID }

// Ticket is [Ticket.SignedBy].
func (c *Checker) Ticket(authority peer.ID, t *Ticket) bool {
	return t.isWellFormed() && c.signedBy(signing{authority, peer.ID(t.Peer)}, t.signed(), t.Signature)
}

// Statement reports whether its holder has signed it.
func (c *Checker) Statement(s *UploadStatement) bool {
	holder := peer.ID(s.GetHolder())
	return c.signedBy(signing{holder, holder}, covered(s), s.GetSignature())
}

func (c *Checker) signedBy(by signing, message, signature []byte) bool {
	hash := sha256.Sum256(fmt.Appendf(nil, "%x %s", signature, message))
	if last, _ := c.good.Load(by); last == hash {
		return true
	}
	if !signedBy(by.signer, message, signature) {
		return false
	}
	c.good.Store(by, hash)
	return true
}
