package cloud

import (
	"fmt"
	"time"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/wire"
	"github.com/soothsum/soothsum/task"
)

func (m *Machine) start(now time.Time) {
	switch quorum, rule := m.run.Task.Quorum(); {
	case m.roster.size() < quorum:
		m.Fail(fmt.Errorf("%w: %d had joined at the deadline of %s, and %s; present: %s",
			wire.ErrTooFewUsers, m.roster.size(), m.run.Task.JoinWait(), rule, describeSeats(m.roster.seats())))
	case m.run.Task.Dealt() && m.stage == joining:
		m.ask(dealing, func(int) *wire.KeyRequest { return &wire.KeyRequest{Deal: true} })
	default:
		m.saveSeating()
		m.method = m.run.Plan.NewCloud(m.roster.size(), m.Seed)
		m.announce(now)
	}
}

// announce saves the method's next estimates, and then sends them out: as the
// next round, or as the result.
func (m *Machine) announce(now time.Time) {
	next := m.method.Estimates().Clone()
	before := m.announced
	if next.Phase().Final() {
		before = nil // users that left early get the result too
	}
	m.noteMove(next)
	m.announced, m.estimates = next, wire.EncodeEstimates(next, before, m.salt)
	m.saveRound()
	if next.Phase().Final() {
		m.conclude(now)
		return
	}
	m.await(now)
	m.work.Publish = m.announcement
	if m.ResendAfter > 0 {
		m.resendAt = now.Add(m.ResendAfter)
	}
	for _, seat := range m.roster.awaited() {
		m.sendEstimates(seat)
	}
}

// await starts the wait for users to answer a round.
func (m *Machine) await(now time.Time) {
	m.roster.awaitMembers()
	m.stage, m.round, m.resendAt = collecting, m.run.Plan.Round(m.announced), time.Time{}
	m.sum = m.round.Layout.New()
	m.announcement = wire.Announce(m.run.ID, m.announced.Round(), m.estimates)
	m.startWait(now, m.run.Task.RoundWait(len(m.estimates)+len(m.sum)))
}

// conclude delivers the result, once every authority has signed for it.
func (m *Machine) conclude(now time.Time) {
	m.sum, m.resendAt = nil, time.Time{}
	if !m.attested() {
		m.ask(attesting, attestation)
		return
	}
	if m.signResult(); m.stage == over {
		return
	}
	m.stage, m.deadline = delivering, now.Add(m.run.Task.RoundWait(len(m.result)))
	m.roster.awaitMembers()
	m.roster.awaitOthers(now.Add(m.run.Task.ReconnectDeadline.Duration))
	for _, seat := range m.roster.awaited() {
		m.sendResult(seat)
	}
}

func (m *Machine) signResult() {
	result := task.NewResult(m.run.Task, m.run.Plan, m.announced)
	lines, cells := results.Digest(result.Lines())
	statement, err := m.receipt.Sign(m.Identity, wire.Statement{Cohort: result.Users, Rounds: result.Rounds, Result: lines, Cells: cells})
	m.receipt.Cloud = statement
	result.Receipt = m.receipt.JSON()
	if err == nil {
		_, err = wire.ParseReceipt(result.Receipt) // the authorities may have signed for other rounds
	}
	if err != nil {
		m.Fail(err)
		return
	}
	m.work.Result, m.signed, m.result = result, result.Receipt, wire.EncodeResult(m.estimates, result.Truths)
}

func (m *Machine) sendAnnouncement(seat uint32) {
	m.send(seat, &wire.FromCloud{Kind: &wire.FromCloud_Announcement{Announcement: m.announcement}}, nil)
}

func (m *Machine) sendEstimates(seat uint32) {
	if m.announcement.Estimates == nil {
		m.send(seat, &wire.FromCloud{Kind: &wire.FromCloud_Estimates{Estimates: m.announcement.Round}}, m.estimates)
	}
}

func (m *Machine) sendResult(seat uint32) {
	m.send(seat, &wire.FromCloud{Kind: &wire.FromCloud_Result{Result: m.signed}}, m.result)
}

// closeRound takes no more uploads. Whoever has not answered is out for good:
// its last contribution stays in the totals, so no two sums differ by it.
func (m *Machine) closeRound(now time.Time) {
	e, asked := m.announced, m.roster.size()
	missing := m.roster.dismissAwaited()
	for _, seat := range missing {
		m.send(seat, &wire.FromCloud{Kind: &wire.FromCloud_Out{}}, nil)
	}
	m.counted = m.roster.seats()
	absent := ""
	if len(missing) > 0 {
		absent = "; missing: " + describeSeats(missing)
	}
	m.say("round %d (%s): %d of %d users answered%s", e.Round(), e.Phase(), len(m.counted), asked, absent)
	m.closed = append(m.closed, RoundStatus{Round: e.Round(), Phase: e.Phase().String(), Asked: asked, Answered: len(m.counted)})
	switch quorum, rule := m.run.Task.Quorum(); {
	case len(m.counted) >= quorum:
		m.requestKey(now, nil)
	case e.Phase() == truth.Opening:
		m.Fail(fmt.Errorf("%w: %d answered the opening round, and %s", wire.ErrTooFewUsers, len(m.counted), rule))
	default:
		m.say("too few users still answer (%s), so the run ends with the last estimates", rule)
		m.method.Halt(len(m.counted))
		m.announce(now)
	}
}
