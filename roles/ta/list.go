package ta

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/wire"
)

// An mpc run has one list of uploads, and one result. The servers may compute on that list
// again and again, until the cloud has heard that all three have saved one attempt's shares.

// fixList closes a run to uploads, and never takes another list for it.
func (m *Machine) fixList(r *run, fields *wire.UploadList) (Release, error) {
	list, err := r.ReadList(fields)
	switch {
	case err != nil:
		return nil, err
	case r.list != nil && r.list.Hash != list.Hash:
		return nil, errors.New("the run has had its list of uploads, and gets only one")
	case r.list != nil:
		return func() []byte { return nil }, nil
	}
	seats, own := make([]uint32, list.Users), m.place(r)
	for user := range seats {
		seats[user] = list.Seat(user, own)
	}
	slices.Sort(seats)
	if err := r.checkSeats(seats); err != nil {
		return nil, err
	}
	if _, err := m.noiseSecret(r, 0); err != nil {
		return nil, err
	}
	if err := m.open(r, seats); err != nil {
		return nil, err
	}
	r.list, r.progress.OpeningSeats, r.progress.Releases = list, seats, [][]byte{list.Hash[:]}
	m.save(runKey(r.ID)+"list", wire.Marshal(fields))
	m.saveProgress(r)
	return func() []byte { return nil }, nil
}

// place is this authority's among the run's.
func (m *Machine) place(r *run) int {
	return slices.IndexFunc(r.Authorities, func(id peer.ID) bool { return id.MatchesPrivateKey(m.identity) })
}

// Computation is an authority's part in an attempt. It needs no hold on the machine.
type Computation struct {
	Run   *roles.Run
	Plan  *mpc.Plan
	Input mpc.Input // but for its randomness
}

// Compute decides on a call from the run's cloud, or from its first authority to its second.
func (m *Machine) Compute(now time.Time, from peer.ID, call *wire.Compute) (*Computation, error) {
	id, _ := wire.ParseRunID(call.Run) // a malformed ID is no run's
	r := m.runs[id]
	switch {
	case r == nil || r.list == nil || from != r.Cloud && from != r.Authorities[0]:
		return nil, errors.New("this authority has no list of uploads for the run")
	case r.progress.Refusal != "":
		return nil, errors.New(r.progress.Refusal)
	case !bytes.Equal(call.List, r.list.Hash[:]):
		return nil, errors.New("the servers have different lists of uploads")
	case len(r.progress.Releases) > 1:
		return nil, errors.New("the run has had its result, and gets only one")
	}
	if err := m.CheckMember(now, Member(binary.BigEndian.Uint64(r.progress.CloudMember))); err != nil {
		return nil, &wire.SetbackError{Reason: err}
	}
	list, seats, own := r.list, r.seats, m.place(r)
	secret, err := m.noiseSecret(r, 0)
	return &Computation{r.Run, list.Plan, mpc.Input{Role: roles.PartyOf(own), Users: list.Users, Seed: id, Noise: secret, Term: func(user int) []byte {
		term := make([]byte, list.Plan.UploadBytes())
		seats[list.Seat(user, own)].subset.MaskUpload(id, list.Nonce(user), term)
		return term
	}}}, err
}

// Computed keeps an attempt's share, in place of any earlier attempt's that has not been released.
func (m *Machine) Computed(id wire.RunID, attempt []byte, out mpc.Output) error {
	r := m.runs[id]
	if r == nil || len(r.progress.Releases) != 1 {
		return errors.New("the run has had its result, or is over")
	}
	r.share = &state.Share{Attempt: attempt, Share: out.Share, Rounds: uint32(out.Rounds), NothingKept: out.NothingKept}
	m.save(runKey(id)+"share", wire.Marshal(r.share))
	return nil
}

func (m *Machine) releaseShare(r *run, attempt []byte) (Release, error) {
	saved := r.share
	if saved == nil || !bytes.Equal(saved.Attempt, attempt) {
		return nil, errors.New("this authority has no share of that result")
	}
	r.progress.Releases, r.progress.Rounds, r.progress.NothingKept = append(r.progress.Releases[:1], attempt), saved.Rounds, saved.NothingKept
	m.saveProgress(r)
	return func() []byte { return saved.Share }, nil
}

// An authority holds a cloud's outcomes for this long, and at most so many.
const outcomeLife, mostOutcomes = 30 * 24 * time.Hour, 1000

// Finish forgets an mpc run and its secrets, and holds its sealed outcome for users. It is safe to repeat.
func (m *Machine) Finish(now time.Time, cloud Member, request *wire.Finish, sealed []byte) error {
	id, _ := wire.ParseRunID(request.Run) // a malformed ID is no run's
	r := m.runs[id]
	if r == nil || !r.ownedBy(cloud) {
		return nil
	}
	m.save(outcomeKey(id[:]), sealed)
	m.mark(r.Cloud, func(mark *state.CloudMark) {
		mark.Outcomes = append(mark.Outcomes, &state.KeptOutcome{Run: id[:], Since: now.Unix()})
	})
	m.Close(id)
	for cloud, mark := range m.marks {
		for len(mark.Outcomes) > mostOutcomes || len(mark.Outcomes) > 0 && now.Sub(time.Unix(mark.Outcomes[0].Since, 0)) > outcomeLife {
			m.save(outcomeKey(mark.Outcomes[0].Run), nil)
			m.mark(cloud, func(mark *state.CloudMark) { mark.Outcomes = mark.Outcomes[1:] })
		}
	}
	return nil
}
