// Package ta is what an authority does under either protocol. It issues invites, admits runs, gives each user one
// ticket for a run, refuses reruns, and signs for results. It never sees a reading, an estimate or a result.
package ta

import (
	"cmp"
	"math"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// Policy is what the authority's operator decides.
type Policy struct {
	Floors task.Floors
	// AllowedReruns holds codes from refusals that the operator overrules.
	AllowedReruns []string
	// AllowRevises admits tasks that revise earlier results.
	AllowRevises bool
	// MaxMemory is the most bytes that its computations may take at once. Zero is no limit.
	MaxMemory int64
	// Sponsors are the authorities whose users this one admits, on their word alone.
	Sponsors []peer.ID
	// RehearsalNoise fixes the noise of private runs, which then protects nobody.
	RehearsalNoise *noise.Secret
}

// Machine is the authority's logic, with no I/O. Every error it returns is a
// reason to give the caller. Before passing on any answer, save [Machine.Unsaved].
type Machine struct {
	policy    Policy
	protocols Protocols
	identity  crypto.PrivKey
	mint      Mint

	members  map[Member]*state.Member
	runs     map[wire.RunID]*Run
	openings map[string]*state.Opening // by rerun code
	// spent has the runs that are over, and that may have unmasked something.
	spent   map[wire.RunID]bool
	marks   map[peer.ID]*state.CloudMark
	unsaved []state.Record
}

// NewMachine starts an authority from what it saved before, if anything.
func NewMachine(identity crypto.PrivKey, policy Policy, protocols Protocols, saved []state.Record) (*Machine, error) {
	mint, err := NewMint(identity)
	if err != nil {
		return nil, err
	}
	policy.MaxMemory = cmp.Or(policy.MaxMemory, math.MaxInt64)
	m := &Machine{
		policy: policy, protocols: protocols, identity: identity, mint: mint,
		members: map[Member]*state.Member{}, runs: map[wire.RunID]*Run{}, openings: map[string]*state.Opening{},
		spent: map[wire.RunID]bool{}, marks: map[peer.ID]*state.CloudMark{},
	}
	return m, m.restoreAll(saved)
}

// Unsaved hands over the changes made since the last call.
func (m *Machine) Unsaved() []state.Record {
	records := m.unsaved
	m.unsaved = nil
	return records
}
