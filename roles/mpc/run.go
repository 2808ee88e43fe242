// Package mpc has the three roles' sides of the protocol in which users upload once, and three servers compute on
// shares. Each side is a machine with no I/O, and the streams that drive it. A browser builds only the user's.
package mpc

import (
	"crypto/aes"
	"crypto/cipher"
	"errors"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/wire"
)

// Servers is how many compute. The cloud is server 0, and the authorities follow in the task's order.
const Servers = share.Servers

// Run is one under this protocol, with its arithmetic.
type Run struct {
	*roles.Run
	Plan *mpc.Plan
}

// NewRun plans a run.
func NewRun(run *roles.Run) (*Run, error) {
	if len(run.Authorities) != Servers-1 {
		return nil, errors.New("the run does not have two authorities")
	}
	plan, err := mpc.NewPlan(run.Task)
	return &Run{run, plan}, err
}

func (r *Run) server(number int) peer.ID {
	if number == 0 {
		return r.Cloud
	}
	return r.Authorities[number-1]
}

// outcomeKeyBytes is the size of the key that seals an outcome.
const outcomeKeyBytes = 32

func outcomeCipher(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// What the key seals. Each is bound to its purpose, so that one cannot stand in for another.
const forOutcome, forLevel, forStations = "", "level", "stations"

// seal hides something from the authorities, who hold it until users fetch it.
func (r *Run) seal(plain, key []byte, purpose string) ([]byte, error) {
	aead, err := outcomeCipher(key)
	if err != nil {
		return nil, err
	}
	return aead.Seal(nil, nil, plain, append(r.ID[:], purpose...)), nil
}

func (r *Run) unseal(sealed, key []byte, purpose string) ([]byte, error) {
	aead, err := outcomeCipher(key)
	if err != nil {
		return nil, err
	}
	return aead.Open(nil, nil, sealed, append(r.ID[:], purpose...))
}

func (r *Run) sealOutcome(outcome *wire.Outcome, key []byte) ([]byte, error) {
	return r.seal(wire.Marshal(outcome), key, forOutcome)
}

func (r *Run) unsealOutcome(sealed, key []byte) (*wire.Outcome, error) {
	outcome := &wire.Outcome{}
	plain, err := r.unseal(sealed, key, forOutcome)
	if err != nil || proto.Unmarshal(plain, outcome) != nil {
		return nil, errors.New("the outcome that the authority holds is not the cloud's")
	}
	return outcome, nil
}
