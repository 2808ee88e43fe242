//go:build !js

package mpc

import (
	"bytes"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/wire"
)

// attempts is a server's record of its own. Each change must be saved before the server goes on.
//
// An attempt that has stopped is never resumed, since a cheat may have seen an opening in it. The next one has the same
// list, and fresh keys and noise.
type attempts struct{ state.Attempts }

// used counts those that the server cannot make any more.
func (a *attempts) used() uint32 {
	if a.Opened {
		return mpc.Attempts
	}
	return a.Made
}

// begin comes before the server tosses keys.
func (a *attempts) begin(number uint32) error {
	if number <= a.used() || number > mpc.Attempts {
		return errors.New("that attempt has been used up")
	}
	a.Made = number
	return nil
}

// open comes before the server sends its part of a result. So a run opens at most one, even if only one server gets it.
func (a *attempts) open(number uint32) error {
	if number != a.Made || a.Opened {
		return errors.New("a later attempt has begun")
	}
	a.Opened = true
	return nil
}

// finish takes the attempt that has opened its result.
func (a *attempts) finish(attempt *Attempt, out mpc.Output) {
	a.Commitment, a.Rounds = commitment(attempt.agenda, out.Commitment), uint32(out.Rounds)
}

// Attempt is a server's part in one. It needs no hold on the machine.
type Attempt struct {
	Number uint32
	Plan   *mpc.Plan
	// Input lacks only what saves before the result.
	Input mpc.Input
	// Masked has the masked bits of each upload, for the two servers that hold component 0. See [Attempt.TakeMasked].
	Masked [][]byte

	list   *List
	agenda []byte
}

func newAttempt(run *Run, list *List, server int, seeds [][]seed, number uint32) *Attempt {
	proposal := list.agreement.Proposal
	a := &Attempt{Number: number, Plan: list.Plan, list: list, agenda: wire.Marshal(&wire.Agenda{
		Run: run.ID[:], Attempt: number, Version: mpc.Version, List: list.Hash, Users: uint32(list.Users()),
		ReferenceObjects: proposal.ReferenceObjects, ReferenceValues: proposal.ReferenceValues,
	})}
	a.Input = mpc.Input{Server: server, Agenda: share.Digest(digest(a.agenda)), Users: list.Users(), Seed: run.ID, Random: rand.Reader}
	a.Input.Component = func(component, user int, into []byte) {
		clear(into)
		seeds[user][(component+Servers-server)%Servers].mask(list.entry(user).Statement, component, into)
		if component == 0 {
			subtle.XORBytes(into, into, a.Masked[user])
		}
	}
	return a
}

// NeedsMasked reports whether the server lacks some uploads' masked bits.
func (a *Attempt) NeedsMasked() bool { return a.Input.Server != 1 && len(a.Masked) < a.Input.Users }

// TakeMasked takes those of the next upload, if they are what its user signed for.
func (a *Attempt) TakeMasked(masked []byte) error {
	if len(masked) != a.Plan.UploadBytes() || !bytes.Equal(digest(masked), a.list.entry(len(a.Masked)).MaskedHash) {
		return fmt.Errorf("%w: an upload is not the one that its user signed for", share.ErrCheck)
	}
	a.Masked = append(a.Masked, masked)
	return nil
}
