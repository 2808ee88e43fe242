package ta

import (
	"bytes"
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

type seat struct {
	member Member
	peer   peer.ID
	// generation is that of the invite with which peer got its ticket.
	generation uint32
	// moved says that an earlier device of the member's had the seat first.
	moved bool
}

// shownGeneration is the ticket's. The cloud is shown it only in a run where it has two devices to put in order.
// Otherwise it could follow a replaced member from run to run.
func (s seat) shownGeneration() uint32 {
	if s.moved {
		return s.generation
	}
	return 0
}

// seatedEarlier reports whether a user's seat is held by a device whose invite has been replaced.
func (r *Run) seatedEarlier(user Member) bool {
	number, seated := r.seatOf[user]
	return seated && r.seats[number].generation < r.machine.members[user].GetGeneration()
}

// seatsDevice reports whether a user has a seat under its present invite.
func (r *Run) seatsDevice(user Member) bool {
	_, seated := r.seatOf[user]
	return seated && !r.seatedEarlier(user)
}

// closedTo reports whether the run would give a user's device no new ticket.
func (r *Run) closedTo(user Member) bool {
	return r.Closed() || r.seatedEarlier(user) && !r.keeper.MovesSeats()
}

// Seats is how many have been given out.
func (r *Run) Seats() uint32 { return uint32(len(r.seats)) }

// CheckSeats accepts only seats that have been given out, in ascending order. That rules out one user named five times.
func (r *Run) CheckSeats(seats []uint32) error {
	for i, number := range seats {
		if number >= r.Seats() || i > 0 && number <= seats[i-1] {
			return errors.New("the request names a user twice, out of order, or with no ticket")
		}
	}
	return nil
}

func (r *Run) addSeat(s seat) (number uint32) {
	r.seatOf[s.member] = r.Seats()
	r.seats = append(r.seats, s)
	return r.seatOf[s.member]
}

// Offers lists the runs that the user has a ticket for, and those with a cloud that it may join.
func (m *Machine) Offers(now time.Time, user Member) *wire.Offers {
	member := m.members[user]
	all := &wire.Offers{Unopened: member.GetUnopened(), Uncounted: member.GetUncounted(), Now: now.UnixNano()}
	for _, r := range m.runs {
		if r.seatsDevice(user) || r.links > 0 && !expired(now, member) {
			all.Offers = append(all.Offers, m.offer(r, user))
		}
	}
	slices.SortFunc(all.Offers, func(a, b *wire.Offer) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Start, b.Start), slices.Compare(a.Run, b.Run))
	})
	for _, mark := range m.marks {
		if mark.Ended {
			all.Ended = append(all.Ended, mark.Task)
		}
	}
	slices.Sort(all.Ended)
	return all
}

func (m *Machine) offer(r *Run, user Member) *wire.Offer {
	start, _ := r.Task.Period()
	token := sha256.Sum256(m.marks[r.Cloud].GetToken())
	return &wire.Offer{
		Run: r.ID[:], Name: r.Task.Name, CloudPresent: r.links > 0, Closed: r.closedTo(user),
		Cloud: []byte(r.Cloud), Start: start.Unix(), Ends: r.periodEnds, CloudToken: token[:8], Protocol: r.Task.Protocol,
		Summary: r.Task.IsSummary, Opened: r.progress.Opened,
	}
}

func (m *Machine) runOf(raw []byte) (*Run, error) {
	id, err := wire.ParseRunID(raw)
	if err == nil && m.runs[id] == nil {
		err = wire.ErrAnotherRun
	}
	return m.runs[id], err
}

// Describe gives a user a run that it could take part in, so that it can settle
// its readings before it asks for a ticket.
func (m *Machine) Describe(user Member, run []byte) (*roles.Run, error) {
	r, err := m.runOf(run)
	if err != nil {
		return nil, err
	}
	if !r.seatsDevice(user) && r.closedTo(user) {
		return nil, wire.ErrTooLate
	}
	return r.Run, nil
}

// Grant gives a user its one ticket for a run. If the protocol allows it, a new device takes over a replaced one's seat.
func (m *Machine) Grant(now time.Time, user Member, request *wire.TicketRequest) (*wire.Grant, error) {
	r, err := m.runOf(request.GetRun())
	if err = cmp.Or(m.CheckMember(now, user), err); err != nil {
		return nil, err
	}
	holder, err := peer.IDFromBytes(request.Peer)
	if err != nil {
		return nil, errors.New("the peer ID is malformed")
	}
	number, seated := r.seatOf[user]
	isRepeat := r.seatsDevice(user)
	switch {
	case isRepeat && r.seats[number].peer != holder:
		return nil, errors.New("this user already has a ticket for the run: another copy of its folder has joined, or this one is a backup")
	case !isRepeat && r.closedTo(user):
		return nil, wire.ErrTooLate
	case seated:
	case len(r.seats) == task.MaxUsers:
		return nil, fmt.Errorf("the run has reached the limit of %d users", task.MaxUsers)
	default:
		number = r.Seats()
	}
	grant := &wire.Grant{}
	if err := r.keeper.Grant(number, grant); err != nil {
		return nil, err
	}
	taken := seat{member: user, peer: holder, generation: m.members[user].Generation, moved: seated}
	if !seated {
		r.saveSeat(r.addSeat(taken))
	} else if !isRepeat {
		r.seats[number] = taken
		r.saveSeat(number)
	}
	pseudonym, err := r.pseudonym(user)
	if err == nil {
		grant.Ticket, err = wire.SignTicket(m.identity, r.ID, holder, number, r.seats[number].shownGeneration(), pseudonym)
	}
	if err == nil {
		grant.Pass, err = wire.SignPass(m.identity, holder, false)
	}
	return grant, err
}

// pseudonyms has a key that follows from the authority's own, so that no backup lacks it.
func (r *Run) pseudonyms() (cipher.Block, error) {
	secret, err := r.Identity().Raw()
	if err != nil {
		return nil, err
	}
	key, err := hkdf.Key(sha256.New, secret, r.ID[:], "soothsum pseudonym", 32)
	if err != nil {
		return nil, err
	}
	return aes.NewCipher(key)
}

func (r *Run) pseudonym(member Member) (pseudonym [wire.PseudonymBytes]byte, err error) {
	block, err := r.pseudonyms()
	if err == nil {
		copy(pseudonym[:], member.bytes())
		block.Encrypt(pseudonym[:], pseudonym[:])
	}
	return pseudonym, err
}

// SeatsOf takes tickets that this authority has signed for the run. It seats again any member that it has forgotten,
// as a backup may have. So a ticket's own seat number plays no part.
func (r *Run) SeatsOf(tickets ...*wire.Ticket) (seats []uint32, err error) {
	block, err := r.pseudonyms()
	if err != nil {
		return nil, err
	}
	for _, ticket := range tickets {
		var plain [wire.PseudonymBytes]byte
		block.Decrypt(plain[:], ticket.Pseudonym)
		member := Member(binary.BigEndian.Uint64(plain[:]))
		if _, seated := r.seatOf[member]; !seated {
			forgotten := seat{member: member, peer: peer.ID(ticket.Peer), moved: ticket.Generation > 0}
			forgotten.generation = max(ticket.Generation, r.machine.members[member].GetGeneration())
			r.saveSeat(r.addSeat(forgotten))
		}
		seats = append(seats, r.seatOf[member])
	}
	return seats, nil
}

// Submit passes a user's statement to its run's keeper.
func (m *Machine) Submit(user Member, submission *wire.Submission) (*wire.UploadState, error) {
	ticket := submission.GetTicket()
	r, err := m.runOf(ticket.GetRun())
	if err != nil {
		return nil, err
	}
	own, err := r.pseudonym(user)
	if err != nil || !bytes.Equal(ticket.Pseudonym, own[:]) || !r.Signatures.Ticket(r.Authorities[r.Place()], ticket) {
		return nil, cmp.Or(err, errors.New("the ticket is not this user's"))
	}
	return r.keeper.Submit(submission)
}
