package cloud

import (
	"errors"
	"fmt"
	"time"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/truth"
	"github.com/soothsum/soothsum/wire"
)

func (m *Machine) start(now time.Time) {
	switch quorum, rule := m.run.Task.Quorum(); {
	case m.roster.size() < quorum:
		m.Fail(fmt.Errorf("%w: %d had joined at the deadline of %s, and %s; present: %s",
			wire.ErrTooFewUsers, m.roster.size(), m.run.Task.JoinDeadline, rule, describeSeats(m.roster.seats())))
	case m.run.Task.Dealt() && m.stage == joining:
		m.stage, m.request = dealing, &wire.KeyRequest{Deal: true}
		m.work.Key = m.request
	default:
		m.method = m.run.Plan.NewCloud(m.roster.size(), m.seed)
		m.announce(now)
	}
}

func (m *Machine) takeHand(now time.Time, secrets []byte) {
	if m.hand = (mask.Hand{Add: secrets}); !m.hand.Valid() {
		m.Fail(errors.New("the authority's secrets are malformed"))
		return
	}
	m.save(handKey, secrets)
	m.say("the keys are dealt, and the authority can leave")
	m.work.Dealt = true
	m.start(now)
}

// announce saves the method's next estimates, and then sends them out: as the
// next round, or as the result.
func (m *Machine) announce(now time.Time) {
	next := m.method.Estimates().Clone()
	before := m.announced
	if next.Phase().Final() {
		before = nil // users that left early get the result too
	}
	m.announced, m.estimates = next, wire.EncodeEstimates(next, before)
	m.saveRound()
	m.await(now)
	if m.stage == delivering {
		for _, seat := range m.roster.awaited() {
			m.sendResult(seat)
		}
		return
	}
	m.work.Publish = m.announcement
	if m.resendAfter > 0 {
		m.resendAt = now.Add(m.resendAfter)
	}
	for _, seat := range m.roster.awaited() {
		m.sendEstimates(seat)
	}
}

// await starts the wait for users to answer what has been announced.
func (m *Machine) await(now time.Time) {
	final := m.announced.Phase().Final()
	m.roster.awaitMembers()
	m.resendAt = time.Time{}
	if final {
		m.stage, m.sum, m.work.Result = delivering, nil, m.announced
		m.roster.awaitOthers(now.Add(m.run.Task.ReconnectDeadline.Duration))
	} else {
		m.stage, m.round = collecting, m.run.Plan.Round(m.announced)
		m.sum = m.round.Layout.New()
		m.announcement = wire.Announce(m.run.ID, m.announced.Round(), m.estimates)
	}
	m.deadline = now.Add(m.run.Task.RoundWait(len(m.estimates) + len(m.sum)))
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
	m.send(seat, &wire.FromCloud{Kind: &wire.FromCloud_Result{}}, m.estimates)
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

// requestKey asks the authority or, with dealt keys, the cloud's own secrets.
func (m *Machine) requestKey(now time.Time, kept []bool) {
	m.stage = unmasking
	request := wire.NewKeyRequest(m.announcement, m.round.Layout, m.counted, kept)
	m.request = request
	if m.run.Task.Dealt() {
		m.Key(now, request, m.run.Key(request, m.hand.Key))
		return
	}
	// The authority answers for one set of users, so a restart must not pick another.
	if kept == nil {
		m.saveSum()
	}
	m.work.Key = request
}

// Key takes the authority's answer. One to any but the last request is ignored.
func (m *Machine) Key(now time.Time, request *wire.KeyRequest, key []byte) {
	if request != m.request {
		return
	}
	switch m.stage {
	case dealing:
		m.takeHand(now, key)
	case unmasking:
		if err := m.unmask(now, key); err != nil {
			m.Fail(fmt.Errorf("round %d: %w", m.announced.Round(), err))
		}
	default:
	}
	m.Tick(now)
}

func (m *Machine) unmask(now time.Time, key mask.Words) error {
	layout, sum := m.round.Layout, m.sum
	countsOnly := m.announced.Round() == 0 && m.request.Kept == nil
	if countsOnly {
		layout = layout[:tally.CountSegments]
	} else if m.request.Kept != nil {
		layout, sum = layout[tally.CountSegments:], sum[layout[:tally.CountSegments].Bytes():]
	}
	if len(key) != layout.Bytes() {
		return errors.New("the authority's key has the wrong length")
	}
	layout.Subtract(sum, key)
	if countsOnly {
		kept, err := m.method.Kept(m.round, len(m.counted), m.sum)
		if err == nil {
			m.requestKey(now, kept)
		}
		return err
	}
	err := m.method.Settle(m.round, len(m.counted), m.sum)
	if err == nil {
		m.announce(now)
	}
	return err
}
