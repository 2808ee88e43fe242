package rounds

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles/cloud"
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

// Mail is what the cloud has for users, once the rest of its work is done.
type Mail struct {
	Publish *wire.Announcement
	Sends   []Send
}

// Cloud is the cloud's machine for one run in rounds. It adds masked uploads into one running sum, has the authorities
// unmask that sum, and updates the estimates until they settle. It moves
//
//	joining → (dealing) → collecting ⇄ unmasking → attesting → delivering → over
//
// and, when too few users answer, from collecting straight to attesting.
type Cloud struct {
	cloud.Core
	run     *Run
	mail    Mail
	seating seating
	// resendAfter is when a user that has not answered an announcement gets it on its stream. Zero is never.
	resendAfter time.Duration
	// notice is how long a round must have waited for it to be reported again.
	notice   time.Duration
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

// NewCloud starts a run, or resumes it from its saved records.
func NewCloud(now time.Time, run *Run, setup cloud.Setup, resendAfter time.Duration, saved []state.Record) (*Cloud, error) {
	m := &Cloud{Core: cloud.NewCore(run.Run, setup, wire.PlainReceipt), run: run, resendAfter: resendAfter, seating: newSeating(), roster: newRoster(), keys: roundKeys{}}
	run.Plan.Drift = m.Drift
	if run.Task.Dealt() {
		m.keys = dealtKeys{}
	}
	// The salt is the same after a restart, or users would see two announcements of one round.
	var err error
	if m.salt, err = cloud.Derive(setup.Identity, run.ID, "soothsum salt", rounds.SaltBytes); err != nil {
		return nil, err
	}
	if len(saved) > 0 {
		return m, m.resume(now, saved)
	}
	m.StartWait(now, now, run.Task.JoinWait().Duration)
	if setup.AfterOutage {
		m.PutOff(now, 0)
	}
	least, _ := run.Task.Quorum()
	m.Emit(event.AwaitingUsers{Expected: run.Task.ExpectedUsers, Least: least, Wait: run.Task.JoinWait().Duration})
	return m, nil
}

// TakeMail hands over what has become due since the last call.
func (m *Cloud) TakeMail() Mail {
	mail := m.mail
	m.mail = Mail{}
	return mail
}

// Status implements [cloud.Machine].
func (m *Cloud) Status() cloud.Status {
	if m.Stage() == cloud.Joining || m.Stage() == cloud.Dealing {
		return m.StatusWith(m.roster.size(), 0)
	}
	return m.StatusWith(m.roster.size(), m.roster.size()-m.roster.owing)
}

func (m *Cloud) send(seat uint32, message *wire.FromCloud, payload []byte) {
	m.mail.Sends = append(m.mail.Sends, Send{Seat: seat, Message: message, Payload: payload})
}

// Join seats a user whose tickets have been checked, or takes one back, and
// shows it the rounds from fromRound on. From here on, the user is known by its
// seat at the first authority. An error is a reason to give the user.
func (m *Cloud) Join(now time.Time, seats []uint32, fromRound int) error {
	seat := seats[0]
	switch {
	case m.Stage() == cloud.Over:
		return wire.ErrAnotherRun
	case m.Stage() == cloud.Joining && !m.roster.inRun(seat) && m.roster.size() == m.run.Plan.MaxUsers, m.Stage() != cloud.Joining && !m.roster.known(seat):
		return wire.ErrTooLate
	case !m.seating.add(seats):
		return errors.New("one of the tickets has already been shown with others")
	}
	returning := m.roster.inRun(seat)
	m.roster.connect(seat, m.Stage() == cloud.Joining)
	m.send(seat, &wire.FromCloud{Kind: &wire.FromCloud_Welcome{}}, nil)
	switch {
	case m.Stage() == cloud.Joining:
		if !returning {
			m.Emit(event.Joined{Users: m.roster.size(), Expected: m.run.Task.ExpectedUsers})
		}
		if m.roster.size() == m.run.Task.ExpectedUsers && m.resendAfter > 0 {
			m.resendAt = now.Add(m.resendAfter)
		}
	case m.Stage() == cloud.Dealing, m.Stage() == cloud.Attesting:
	case m.Stage() == cloud.Delivering:
		m.sendResult(seat)
	case !returning:
		m.send(seat, &wire.FromCloud{Kind: &wire.FromCloud_Out{}}, nil)
	default:
		for round := fromRound; round < m.method.Round(); round++ {
			past := &wire.FromCloud{Kind: &wire.FromCloud_Past{Past: uint32(round)}}
			m.mail.Sends = append(m.mail.Sends, Send{Seat: seat, Message: past, Saved: estimatesKey(round)})
		}
		m.sendAnnouncement(seat)
		m.sendEstimates(seat)
	}
	m.Tick(now)
	return nil
}

// Subscribed notes that gossip now reaches a user.
func (m *Cloud) Subscribed(now time.Time, seat uint32) {
	m.roster.subscribe(seat)
	m.Tick(now)
}

// Left notes that a user's stream has ended.
func (m *Cloud) Left(now time.Time, seat uint32) {
	m.roster.disconnect(seat, now.Add(m.run.Task.ReconnectDeadline.Duration), m.Stage() == cloud.Joining)
	m.Tick(now)
}

// Wants reports whether a user's upload for a round would count.
func (m *Cloud) Wants(seat uint32, round int) bool {
	return m.Stage() == cloud.Collecting && round == m.method.Round() && m.roster.awaits(seat)
}

// Upload adds one whole upload to the sum. A late or repeated one is ignored.
func (m *Cloud) Upload(now time.Time, seat uint32, round int, words mask.Words) error {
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
func (m *Cloud) Received(now time.Time, seat uint32) {
	if m.Stage() == cloud.Delivering {
		m.roster.answer(seat)
		m.Tick(now)
	}
}

// Deadline is when Tick is next needed. It is zero if time changes nothing.
func (m *Cloud) Deadline() time.Time {
	if m.Stage() == cloud.Dealing || m.Stage() == cloud.Unmasking || m.Stage() == cloud.Attesting || m.Stage() == cloud.Over {
		return time.Time{}
	}
	next := m.waitEnds()
	if m.Stage() != cloud.Delivering {
		next = m.NextProbe(next)
	}
	if next.IsZero() || !m.resendAt.IsZero() && m.resendAt.Before(next) {
		return m.resendAt
	}
	return next
}

// waitEnds is the stage's deadline, or sooner if no connected user is awaited.
func (m *Cloud) waitEnds() time.Time {
	if m.Stage() != cloud.Joining {
		if hopeless, ok := m.roster.allGoneBy(); ok && hopeless.Before(m.Ends) {
			return hopeless
		}
	}
	return m.Ends
}

// Tick moves on if the time, or the users' answers, allow it.
func (m *Cloud) Tick(now time.Time) {
	resend := !m.resendAt.IsZero() && !now.Before(m.resendAt)
	if resend {
		m.resendAt = time.Time{}
	}
	switch m.Stage() {
	case cloud.Joining:
		// Give the last subscriptions a moment, or the opening would miss them.
		full := m.roster.size() == m.run.Task.ExpectedUsers && m.roster.size() > 0
		if full && (resend || m.roster.allSubscribed()) {
			m.start(now)
		} else {
			m.ProbeIfDue(now, m.waitEnds())
		}
	case cloud.Collecting:
		if m.roster.owing == 0 {
			m.closeRound(now)
			m.Tick(now) // a result may have nobody to wait for
			return
		}
		m.ProbeIfDue(now, m.waitEnds())
		if resend {
			for _, seat := range m.roster.awaited() {
				m.sendAnnouncement(seat)
			}
		}
	case cloud.Delivering:
		if !now.Before(m.waitEnds()) {
			if missing := m.roster.awaited(); len(missing) > 0 {
				m.Emit(event.Unconfirmed{Seats: missing})
			}
			m.Save(deliveredKey, []byte{1})
			m.Finish(nil)
		}
	default:
	}
}

// Reachable implements [cloud.Machine].
func (m *Cloud) Reachable(now time.Time, broken bool) {
	switch verdict := m.Judge(now, broken, m.waitEnds()); {
	case verdict == cloud.Outage:
		m.roster.waitUntil(m.BackBy(now))
	case verdict == cloud.GoesOn:
		m.noteStall(now)
	case verdict == cloud.Expired && m.Stage() == cloud.Joining:
		m.start(now)
	case verdict == cloud.Expired:
		m.closeRound(now)
	}
	m.Tick(now)
}

// MakeDo is false if too few users have joined.
func (m *Cloud) MakeDo(now time.Time) bool {
	if m.Stage() != cloud.Joining {
		return true
	}
	if quorum, _ := m.run.Task.Quorum(); m.roster.size() < quorum {
		return false
	}
	if !now.Before(m.Ends) {
		m.start(now)
	}
	return true
}

func (m *Cloud) noteStall(now time.Time) {
	if m.Stage() == cloud.Collecting && now.Sub(m.Began) >= m.notice {
		m.notice = 2 * now.Sub(m.Began)
		m.Emit(event.Stalled{Round: m.method.Round(), Seats: m.roster.awaited(), More: m.waitEnds().Sub(now)})
	}
}

// Fail ends the run with no result, and tells the users why.
func (m *Cloud) Fail(reason error) {
	if m.Stage() == cloud.Over {
		return
	}
	for _, seat := range slices.Sorted(maps.Keys(m.roster.users)) {
		m.send(seat, wire.Refuse(reason, wire.Refusal_FAILED), nil)
	}
	m.Finish(reason)
}
