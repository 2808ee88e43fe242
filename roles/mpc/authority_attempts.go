//go:build !js

package mpc

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/roles/ta"
	"github.com/soothsum/soothsum/wire"
)

// This file takes a [Keeper] from its run's list to its signature.

// errNoList is resumable, since the cloud can give a backup of the authority the list again.
var errNoList = &wire.SetbackError{Reason: errors.New("this authority has no list of uploads for the run")}

// Readiness is an authority's to compute.
type Readiness struct {
	// Used is how many attempts it cannot make any more.
	Used uint32
	// Memory is the most that one will take, of the MaxMemory that it has for all its runs.
	Memory, MaxMemory int64
}

// Ready decides on a call from the run's cloud, or from its first authority to its second. It uses up no attempt.
func (k *Keeper) Ready(now time.Time, from peer.ID, call *wire.Compute) (ready Readiness, err error) {
	switch {
	case k.list == nil, !k.admitted.Opened(), from != k.run.Cloud && from != k.run.Authorities[0]:
		return ready, errNoList
	case !bytes.Equal(call.List, k.list.Hash):
		return ready, errors.New("the servers have different lists of uploads")
	}
	if err := k.admitted.CheckLive(now); err != nil {
		return ready, err
	}
	plan, users, has := k.list.Plan, k.list.Users(), k.admitted.Policy().MaxMemory
	if needs := max(plan.LeastMemory(users), k.attempts.Memory); needs > has {
		return ready, &wire.SetbackError{Reason: withRemedy(&mpc.TooLargeError{Needs: needs, Has: has}, "with the uploads that it has")}
	}
	return Readiness{k.attempts.used(), min(plan.Memory(users), has), has}, nil
}

func (k *Keeper) saveAttempts() { k.admitted.Save(attemptsRecord, wire.Marshal(&k.attempts)) }

// Begin uses up an attempt. The readings count as spent from here on, since a cheat can see an opening and then stop.
func (k *Keeper) Begin(number uint32) (*Attempt, error) {
	if k.list == nil || !k.admitted.Opened() {
		return nil, errNoList
	}
	if err := k.attempts.begin(number); err != nil {
		return nil, err
	}
	k.saveAttempts()
	k.admitted.Spend()
	attempt := newAttempt(k.run, k.list, k.sealer.server, k.seeds, number)
	policy := k.admitted.Policy()
	attempt.Input.MaxMemory, attempt.Input.RehearsalNoise = policy.MaxMemory, policy.RehearsalNoise
	return attempt, nil
}

// Open must be saved before the authority sends its part of an attempt's result.
func (k *Keeper) Open(attempt *Attempt) error {
	defer k.saveAttempts()
	return k.attempts.open(attempt.Number)
}

// Computed takes what the authority knows of the result.
func (k *Keeper) Computed(attempt *Attempt, out mpc.Output) {
	k.attempts.finish(attempt, out)
	k.saveAttempts()
	if out.NothingKept {
		k.admitted.Unspend()
	}
}

// NeedsMemory keeps a run from using up more attempts, until the authority has so much.
func (k *Keeper) NeedsMemory(bytes int64) {
	k.attempts.Memory = bytes
	k.saveAttempts()
}

func (k *Keeper) attest() (ta.Release, error) {
	if k.attempts.Commitment == nil {
		return nil, fmt.Errorf("%w while the result was opened, so this authority cannot sign for it", wire.ErrLinkLost)
	}
	return k.admitted.Attest(wire.CheckedReceipt, wire.Statement{Rounds: int(k.attempts.Rounds), Commitment: k.attempts.Commitment})
}
