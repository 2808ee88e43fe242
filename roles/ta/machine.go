// Package ta is the authority. It issues invites, admits tasks, deals each user
// a secret subset, and releases one key a round, or under mpc computes with the cloud
// and another authority. It never sees an upload, an estimate or a result.
package ta

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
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
	// Sponsors are the authorities whose users this one admits, on their word alone.
	Sponsors []peer.ID
	// RehearsalNoise fixes the noise of private runs, which then protects nobody.
	RehearsalNoise *noise.Secret
}

// Machine is the authority's logic, with no I/O. Every error it returns is a
// reason to give the caller. Before passing on any answer, save [Machine.Unsaved].
type Machine struct {
	policy   Policy
	identity crypto.PrivKey
	mint     Mint

	members  map[Member]*state.Member
	runs     map[wire.RunID]*run
	openings map[string]*state.Opening // by rerun code
	marks    map[peer.ID]*state.CloudMark
	unsaved  []state.Record
}

// run is an admitted run that has not been closed.
type run struct {
	*roles.Run
	progress *state.AuthorityRun
	seats    []*seat
	seatOf   map[Member]int
	deal     *mask.Deal   // with dealt keys; the seats' subsets then go unused
	list     *roles.List  // under mpc, once it has closed
	share    *state.Share // of the latest attempt that got to its end
	links    int          // streams that its cloud has open
}

type seat struct {
	member Member
	peer   peer.ID
	subset mask.Subset
}

func (r *run) opened() bool { return len(r.progress.Releases) > 0 }

func (r *run) ownedBy(cloud Member) bool { return slices.Equal(r.progress.CloudMember, cloud.bytes()) }

// NewMachine starts an authority from what it saved before, if anything.
func NewMachine(identity crypto.PrivKey, policy Policy, saved []state.Record) (*Machine, error) {
	mint, err := NewMint(identity)
	if err != nil {
		return nil, err
	}
	m := &Machine{
		policy: policy, identity: identity, mint: mint,
		members: map[Member]*state.Member{}, runs: map[wire.RunID]*run{}, openings: map[string]*state.Opening{},
		marks: map[peer.ID]*state.CloudMark{},
	}
	for _, record := range saved {
		if err := m.restore(record); err != nil {
			return nil, fmt.Errorf("the saved record %s is damaged: %w", record.Key, err)
		}
	}
	return m, nil
}

// Unsaved hands over the changes made since the last call.
func (m *Machine) Unsaved() []state.Record {
	records := m.unsaved
	m.unsaved = nil
	return records
}

// Offers lists the runs whose cloud is present, and those that the user has a ticket for.
func (m *Machine) Offers(user Member) *wire.Offers {
	var offers []*wire.Offer
	for id, r := range m.runs {
		if _, seated := r.seatOf[user]; seated || r.links > 0 {
			start, _ := r.Task.Period()
			offers = append(offers, &wire.Offer{
				Run: id[:], Name: r.Task.Name, CloudPresent: r.links > 0, Opened: r.opened(), Cloud: []byte(r.Cloud),
				Scatter: int64(r.Task.Scatter()), Mpc: r.MPC != nil, Start: start.Unix(),
			})
		}
	}
	slices.SortFunc(offers, func(a, b *wire.Offer) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Start, b.Start), slices.Compare(a.Run, b.Run))
	})
	all := &wire.Offers{Offers: offers, Unopened: m.members[user].GetUnopened()}
	for _, mark := range m.marks {
		if mark.Ended {
			all.Ended = append(all.Ended, mark.Task)
		}
	}
	return all
}

// Describe gives a user a run that it could take part in, so that it can settle
// its readings before it asks for a ticket.
func (m *Machine) Describe(user Member, run []byte) (*roles.Run, error) {
	id, err := wire.ParseRunID(run)
	if err != nil {
		return nil, err
	}
	r, ok := m.runs[id]
	if !ok {
		return nil, wire.ErrAnotherRun
	}
	if _, seated := r.seatOf[user]; !seated && r.opened() {
		return nil, wire.ErrTooLate
	}
	return r.Run, nil
}

// Grant gives a user its one ticket for a run, and its subset: fresh, unless
// it has been dealt one already.
func (m *Machine) Grant(user Member, request *wire.TicketRequest, fresh mask.Subset) (*wire.Grant, error) {
	id, err := wire.ParseRunID(request.GetRun())
	if err != nil {
		return nil, err
	}
	holder, err := peer.IDFromBytes(request.Peer)
	if err != nil {
		return nil, errors.New("the peer ID is malformed")
	}
	r, ok := m.runs[id]
	if !ok {
		return nil, wire.ErrAnotherRun
	}
	number, seated := r.seatOf[user]
	switch {
	case seated && r.seats[number].peer != holder:
		return nil, errors.New("this user already has a ticket for the run: another copy of its folder has joined, or this one is a backup")
	case seated:
	case r.opened():
		return nil, wire.ErrTooLate
	case r.deal != nil && len(r.seats) == r.Task.ExpectedUsers:
		return nil, fmt.Errorf("the run's keys are for exactly %d users, and have all been dealt", len(r.seats))
	case len(r.seats) == task.MaxUsers:
		return nil, fmt.Errorf("the run has reached the limit of %d users", task.MaxUsers)
	default:
		number = r.addSeat(&seat{user, holder, fresh})
		m.saveSeat(r, number)
	}
	ticket, err := wire.SignTicket(m.identity, id, holder, uint32(number))
	pass, passErr := wire.SignPass(m.identity, holder, false)
	grant := &wire.Grant{Ticket: ticket, Pass: pass, Subset: r.seats[number].subset[:]}
	if r.deal != nil {
		hand := r.deal.User(number)
		grant.Subset, grant.Subtract = hand.Add, hand.Subtract
	}
	return grant, errors.Join(err, passErr)
}

func (r *run) addSeat(s *seat) (number int) {
	r.seatOf[s.member] = len(r.seats)
	r.seats = append(r.seats, s)
	return len(r.seats) - 1
}
