package rounds

import (
	"fmt"
	"time"

	"github.com/soothsum/soothsum/internal/wording"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/wire"
)

// start ends the wait for users to join.
func (m *Cloud) start(now time.Time) {
	if quorum, rule := m.run.Task.Quorum(); m.roster.size() < quorum {
		m.Fail(fmt.Errorf("%w: %d had joined at the deadline of %s, and %s; present: %s",
			wire.ErrTooFewUsers, m.roster.size(), m.run.Task.JoinWait(), rule, wording.Seats(m.roster.seats())))
		return
	}
	m.keys.prepare(m, now)
}

// open announces the opening to the users that have joined.
func (m *Cloud) open(now time.Time) {
	m.Due.Begun = true
	m.saveSeating()
	m.joined = m.roster.size()
	m.method = m.run.Plan.NewCloud(m.joined, m.Seed)
	m.announce(now)
}

// announce saves the method's next estimates, and then sends them out: as the
// next round, or as the result.
func (m *Cloud) announce(now time.Time) {
	if m.saveRound(); m.method.Done() {
		m.conclude(now)
		return
	}
	m.await(now)
	m.Save(estimatesKey(m.method.Round()), m.estimates)
	m.mail.Publish = m.announcement
	if m.resendAfter > 0 {
		m.resendAt = now.Add(m.resendAfter)
	}
	for _, seat := range m.roster.awaited() {
		m.sendEstimates(seat)
	}
}

// await starts the wait for users to answer a round.
func (m *Cloud) await(now time.Time) {
	m.roster.awaitMembers()
	m.Enter(cloud.Collecting)
	m.estimates, m.resendAt, m.notice = m.encodeEstimates(), time.Time{}, cloud.StallNotice
	m.sum = m.method.Layout().New()
	m.announcement = wire.Announce(m.run.ID, m.method.Round(), m.estimates)
	m.StartWait(now, now, m.run.Task.RoundWait(len(m.estimates)+len(m.sum)))
}

func (m *Cloud) encodeEstimates() []byte {
	announcement := m.method.Announcement()
	announcement.Previous = m.announcement.GetDigest()
	return announcement.Encode(m.salt)
}

// conclude delivers the result, once every authority has signed for it.
func (m *Cloud) conclude(now time.Time) {
	m.sum, m.resendAt = nil, time.Time{}
	if m.Receipt.Authorities[0].Signature == nil {
		m.Ask(cloud.Attesting, cloud.Attestation)
		return
	}
	if m.signResult(); m.Stage() == cloud.Over {
		return
	}
	m.Enter(cloud.Delivering)
	m.Ends = now.Add(m.run.Task.RoundWait(len(m.result)))
	m.roster.awaitMembers()
	m.roster.awaitOthers(now.Add(m.run.Task.ReconnectDeadline.Duration))
	for _, seat := range m.roster.awaited() {
		m.sendResult(seat)
	}
}

func (m *Cloud) signResult() {
	result, typical := m.method.Result()
	if err := m.Sign(result, nil); err != nil {
		m.Fail(err)
		return
	}
	m.Due.Result, m.signed, m.result = result, result.Receipt, roles.EncodeResult(result, typical)
}

func (m *Cloud) sendAnnouncement(seat uint32) {
	m.send(seat, &wire.FromCloud{Kind: &wire.FromCloud_Announcement{Announcement: m.announcement}}, nil)
}

func (m *Cloud) sendEstimates(seat uint32) {
	if m.announcement.Estimates == nil {
		m.send(seat, &wire.FromCloud{Kind: &wire.FromCloud_Estimates{Estimates: m.announcement.Round}}, m.estimates)
	}
}

func (m *Cloud) sendResult(seat uint32) {
	m.send(seat, &wire.FromCloud{Kind: &wire.FromCloud_Result{Result: m.signed}}, m.result)
}

// closeRound takes no more uploads. Whoever has not answered is out for good. If that
// leaves too few, the round's sum is never unmasked.
func (m *Cloud) closeRound(now time.Time) {
	round, asked := m.method.Round(), m.roster.size()
	missing := m.roster.dismissAwaited()
	for _, seat := range missing {
		m.send(seat, &wire.FromCloud{Kind: &wire.FromCloud_Out{}}, nil)
	}
	m.counted = m.roster.seats()
	m.Emit(event.RoundClosed{Round: round, Phase: string(m.method.Phase()), Asked: asked, Answered: len(m.counted), Missing: missing})
	switch _, rule := m.run.Task.Quorum(); {
	case len(m.counted) >= m.method.Needs():
		m.keys.request(m, now, nil)
	case round == 0:
		m.Fail(fmt.Errorf("%w: %d answered the opening round, and %s", wire.ErrTooFewUsers, len(m.counted), rule))
	default:
		m.Emit(event.Halted{Round: round, Needs: m.method.Needs(), Missing: missing})
		m.method.Halt(len(m.counted))
		m.announce(now)
	}
}
