package cloud

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/wire"
)

// Send is one frame for one user's stream. Saved names the record that is the
// payload, for rounds that are no longer in memory.
type Send struct {
	Seat    uint32
	Message *wire.FromCloud
	Payload []byte
	Saved   string
}

// Machine is the cloud's logic for one run in rounds. It adds masked uploads into one running
// sum, has the authorities unmask that sum, and updates the estimates until they settle.
type Machine struct {
	core
	roster   roster
	resendAt time.Time // zero if nothing is due

	keys         keySource
	hand         mask.Hand // with dealt keys
	joined       int       // users, before the opening
	method       *rounds.Cloud
	estimates    []byte // the round's, encoded
	announcement *wire.Announcement
	sum          mask.Words
	counted      []uint32 // the seats in sum, once the round is closed
	signed       []byte   // the receipt, once it is whole
	result       []byte   // encoded, from then on
	salt         []byte
}

// NewMachine starts a run, or resumes it from its saved records.
func NewMachine(now time.Time, run *roles.Run, setup Setup, saved []state.Record) (*Machine, error) {
	m := &Machine{core: newCore(run, setup), roster: newRoster(), keys: roundKeys{}}
	if run.Task.Dealt() {
		m.keys = dealtKeys{}
	}
	// The salt is the same after a restart, or users would see two announcements of one round.
	var err error
	if m.salt, err = m.derive("soothsum salt", rounds.SaltBytes); err != nil {
		return nil, err
	}
	if len(saved) > 0 {
		return m, m.resume(now, saved)
	}
	m.startWait(now, run.Task.JoinWait().Duration)
	if setup.AfterOutage {
		m.putOff(now, 0)
	}
	least, _ := run.Task.Quorum()
	m.emit(event.AwaitingUsers{Expected: run.Task.ExpectedUsers, Least: least, Wait: run.Task.JoinWait().Duration})
	return m, nil
}

func (m *Machine) send(seat uint32, message *wire.FromCloud, payload []byte) {
	m.work.Sends = append(m.work.Sends, Send{Seat: seat, Message: message, Payload: payload})
}

// Join seats a user whose tickets have been checked, or takes one back, and
// shows it the rounds from fromRound on. From here on, the user is known by its
// seat at the first authority. An error is a reason to give the user.
func (m *Machine) Join(now time.Time, seats []uint32, fromRound int) error {
	seat := seats[0]
	switch {
	case m.stage == over:
		return wire.ErrAnotherRun
	case m.stage == joining && !m.roster.inRun(seat) && m.roster.size() == m.run.Plan.MaxUsers, m.stage != joining && !m.roster.known(seat):
		return wire.ErrTooLate
	case !m.seating.add(seats):
		return errors.New("one of the tickets has already been shown with others")
	}
	returning := m.roster.inRun(seat)
	m.roster.connect(seat, m.stage == joining)
	m.send(seat, &wire.FromCloud{Kind: &wire.FromCloud_Welcome{}}, nil)
	switch {
	case m.stage == joining:
		if !returning {
			m.emit(event.Joined{Users: m.roster.size(), Expected: m.run.Task.ExpectedUsers})
		}
		if m.roster.size() == m.run.Task.ExpectedUsers && m.ResendAfter > 0 {
			m.resendAt = now.Add(m.ResendAfter)
		}
	case m.stage == dealing, m.stage == attesting:
	case m.stage == delivering:
		m.sendResult(seat)
	case !returning:
		m.send(seat, &wire.FromCloud{Kind: &wire.FromCloud_Out{}}, nil)
	default:
		for round := fromRound; round < m.method.Round(); round++ {
			past := &wire.FromCloud{Kind: &wire.FromCloud_Past{Past: uint32(round)}}
			m.work.Sends = append(m.work.Sends, Send{Seat: seat, Message: past, Saved: estimatesKey(round)})
		}
		m.sendAnnouncement(seat)
		m.sendEstimates(seat)
	}
	m.Tick(now)
	return nil
}

// Subscribed notes that gossip now reaches a user.
func (m *Machine) Subscribed(now time.Time, seat uint32) {
	m.roster.subscribe(seat)
	m.Tick(now)
}

// Left notes that a user's stream has ended.
func (m *Machine) Left(now time.Time, seat uint32) {
	m.roster.disconnect(seat, now.Add(m.run.Task.ReconnectDeadline.Duration), m.stage == joining)
	m.Tick(now)
}

// Wants reports whether a user's upload for a round would count.
func (m *Machine) Wants(seat uint32, round int) bool {
	return m.stage == collecting && round == m.method.Round() && m.roster.awaits(seat)
}

// Upload adds one whole upload to the sum. A late or repeated one is ignored.
func (m *Machine) Upload(now time.Time, seat uint32, round int, words mask.Words) error {
	if !m.Wants(seat, round) {
		return nil
	}
	if len(words) != len(m.sum) {
		return fmt.Errorf("the upload has %d bytes, and round %d takes %d", len(words), round, len(m.sum))
	}
	m.method.Layout().Add(m.sum, words)
	m.roster.answer(seat)
	m.Tick(now)
	return nil
}

// Received notes that a user has the result.
func (m *Machine) Received(now time.Time, seat uint32) {
	if m.stage == delivering {
		m.roster.answer(seat)
		m.Tick(now)
	}
}

// Deadline is when Tick is next needed. It is zero if time changes nothing.
func (m *Machine) Deadline() time.Time {
	if m.stage == dealing || m.stage == unmasking || m.stage == attesting || m.stage == over {
		return time.Time{}
	}
	next := m.waitEnds()
	if m.stage != delivering {
		next = m.watch.next(next)
	}
	if next.IsZero() || !m.resendAt.IsZero() && m.resendAt.Before(next) {
		return m.resendAt
	}
	return next
}

// waitEnds is the stage's deadline, or sooner if no connected user is awaited.
func (m *Machine) waitEnds() time.Time {
	if m.stage != joining {
		if hopeless, ok := m.roster.allGoneBy(); ok && hopeless.Before(m.deadline) {
			return hopeless
		}
	}
	return m.deadline
}

// Tick moves on if the time, or the users' answers, allow it.
func (m *Machine) Tick(now time.Time) {
	resend := !m.resendAt.IsZero() && !now.Before(m.resendAt)
	if resend {
		m.resendAt = time.Time{}
	}
	switch m.stage {
	case joining:
		// Give the last subscriptions a moment, or the opening would miss them.
		full := m.roster.size() == m.run.Task.ExpectedUsers && m.roster.size() > 0
		if full && (resend || m.roster.allSubscribed()) {
			m.start(now)
		} else {
			m.probeIfDue(now, m.waitEnds())
		}
	case collecting:
		if m.roster.owing == 0 {
			m.closeRound(now)
			m.Tick(now) // a result may have nobody to wait for
			return
		}
		m.probeIfDue(now, m.waitEnds())
		if resend {
			for _, seat := range m.roster.awaited() {
				m.sendAnnouncement(seat)
			}
		}
	case delivering:
		if !now.Before(m.waitEnds()) {
			if missing := m.roster.awaited(); len(missing) > 0 {
				m.emit(event.Unconfirmed{Seats: missing})
			}
			m.save(deliveredKey, []byte{1})
			m.finish(nil)
		}
	default:
	}
}

// Fail ends the run with no result, and tells the users why.
func (m *Machine) Fail(reason error) {
	if m.stage == over {
		return
	}
	for _, seat := range slices.Sorted(maps.Keys(m.roster.users)) {
		m.send(seat, wire.Refuse(reason, wire.Refusal_FAILED), nil)
	}
	m.finish(reason)
}
