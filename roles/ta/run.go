package ta

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/wire"
)

// Protocols are those that an authority takes part in.
type Protocols = roles.ByProtocol[Protocol]

// A Protocol is an authority's side of one.
type Protocol interface {
	// CheckSize refuses a run that is too large to take part in.
	CheckSize(run *roles.Run, maxMemory int64) error
	// NewKeeper takes what the run's keeper has saved before, in the order of the records' names.
	NewKeeper(run *Run, saved []state.Record) (Keeper, error)
	// Serve handles any streams that are the protocol's own.
	Serve(*Server)
}

// A Keeper is an authority's machine for one run: it keeps the run's secrets, and decides what is released of them.
type Keeper interface {
	// Grant adds what the protocol gives a user with its ticket. The seat is new if it is [Run.Seats].
	Grant(seat uint32, grant *wire.Grant) error
	// Submit takes a user's statement. The ticket is this authority's, and that user's.
	Submit(*wire.Submission) (*wire.UploadState, error)
	// Consider makes a request's costly checks. It alone is called with no hold on the machine, so it changes nothing.
	Consider(*wire.Request) Decision
	MaxRequestBytes() int
	// News is what the cloud is told each time that its run is admitted.
	News() []byte
	// LeavesOutcome says that users fetch the run's outcome from the authorities.
	LeavesOutcome() bool
	// MovesSeats says that a user's new device may take over the seat of the one whose invite it replaces.
	MovesSeats() bool
}

// A Decision answers a request. An error that is no [wire.SetbackError] ends the run.
type Decision func() (Release, error)

// A Release computes an answer that the authority has agreed to give. It needs no hold on the machine.
type Release func() []byte

// Answer makes a decision on a run.
func (m *Machine) Answer(id wire.RunID, decision Decision) (Release, error) {
	r := m.runs[id]
	if r == nil {
		return nil, errors.New("the run is over")
	}
	if r.progress.Refusal != "" {
		return nil, errors.New(r.progress.Refusal)
	}
	release, err := decision()
	if _, resumable := errors.AsType[*wire.SetbackError](err); err != nil && !resumable {
		m.refuse(r, err)
	}
	return release, err
}

// Keeper is a run's, or nil.
func (m *Machine) Keeper(id wire.RunID) Keeper {
	if r := m.runs[id]; r != nil {
		return r.keeper
	}
	return nil
}

// Run is one that has been admitted, and not yet forgotten. Its exported methods are for its keeper.
type Run struct {
	*roles.Run
	machine  *Machine
	keeper   Keeper
	progress *state.AuthorityRun
	seats    []seat
	seatOf   map[Member]uint32
	links    int // streams that its cloud has open
	// periodEnds is as in its offer.
	periodEnds int64
}

func (m *Machine) newRun(now time.Time, cloud Member, proposed *roles.Run) (r *Run, err error) {
	// The noise is drawn once, since fresh noise on a repeated request could be averaged away.
	secret := cmp.Or(m.policy.RehearsalNoise, new(noise.NewSecret()))
	progress := &state.AuthorityRun{CloudMember: cloud.bytes(), NoiseSecret: secret[:], Opened: now.UnixNano()}
	r = &Run{Run: proposed, machine: m, progress: progress, seatOf: map[Member]uint32{}}
	if r.keeper, err = m.protocols.For(r.Task).NewKeeper(r, nil); err != nil {
		return nil, err
	}
	m.save(runKey(r.ID)+"admitted", r.Bytes)
	r.saveProgress()
	return r, nil
}

func (r *Run) ownedBy(cloud Member) bool { return slices.Equal(r.progress.CloudMember, cloud.bytes()) }

// Identity is the authority's.
func (r *Run) Identity() crypto.PrivKey { return r.machine.identity }

// Place is this authority's among the run's.
func (r *Run) Place() int {
	return slices.IndexFunc(r.Authorities, func(id peer.ID) bool { return id.MatchesPrivateKey(r.Identity()) })
}

// NoiseSecret is behind this authority's noise, if the task has any.
func (r *Run) NoiseSecret() (secret noise.Secret, err error) {
	if copy(secret[:], r.progress.NoiseSecret) != len(secret) {
		return secret, errors.New("the run's saved noise is damaged")
	}
	return secret, nil
}

// CheckLive refuses to go on with a run that has been refused, or whose cloud is no longer a member.
func (r *Run) CheckLive(now time.Time) error {
	if r.progress.Refusal != "" {
		return errors.New(r.progress.Refusal)
	}
	if err := r.machine.CheckMember(now, Member(binary.BigEndian.Uint64(r.progress.CloudMember))); err != nil {
		return &wire.SetbackError{Reason: err}
	}
	return nil
}

// Close has the run take no more users.
func (r *Run) Close() {
	r.progress.Closed = true
	r.saveProgress()
}

// Closed reports whether the run takes no more users.
func (r *Run) Closed() bool { return r != nil && r.progress.Closed }

// Opened reports whether [Run.Open] has fixed the cohort.
func (r *Run) Opened() bool { return len(r.progress.Cohort) > 0 }

// Step counts one that a cloud must have saved before it asked for it. So a cloud that lacks it is a backup.
func (r *Run) Step() {
	r.progress.Steps++
	r.saveProgress()
}

// Spend notes that something of the cohort's readings may have been unmasked, so that they cannot be given again.
func (r *Run) Spend() {
	r.progress.Spent = true
	r.saveProgress()
}

// Unspend notes that the run has got to its end and kept no object, so that the readings are free after all.
func (r *Run) Unspend() {
	r.progress.Spent = false
	r.saveProgress()
}

// Policy is the operator's.
func (r *Run) Policy() Policy { return r.machine.policy }

// Attested reports whether the authority has signed for the run.
func (r *Run) Attested() bool { return r.progress.Attested }

// Attest signs for what the authority knows of a run.
func (r *Run) Attest(format int, statement wire.Statement) (Release, error) {
	if !r.Opened() {
		return nil, errors.New("the run has not opened, so there is nothing to sign for")
	}
	r.progress.Attested = true
	r.saveProgress()
	r.machine.markFinished(r.Run)
	statement.Cohort = len(r.progress.Cohort)
	statement, err := r.NewReceipt(format).Sign(r.Identity(), statement)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(statement)
	return func() []byte { return encoded }, err
}
