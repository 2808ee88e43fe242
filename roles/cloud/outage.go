package cloud

import (
	"slices"
	"time"

	"github.com/soothsum/soothsum/roles/event"
)

// A deadline must not run while users cannot reach the cloud. So while it waits for
// them it probes the servers in between, and a wait ends only on a prompt answer.
// A late answer also shows that the cloud itself was frozen or asleep.

const (
	// probeSlack is how late an answer can be without an outage.
	probeSlack = 2 * time.Second
	// rejoinWait lets users notice that a server is back: they redial every two
	// seconds, and a dial or a keep-alive can take ten more.
	rejoinWait = 15 * time.Second
	// stallNotice is when a round first says whom it waits for.
	stallNotice = 5 * time.Second
)

// watch schedules the probes of one wait.
type watch struct {
	period time.Duration
	// began is when the wait did, and clear when the way to the cloud was last known to be open.
	began, clear time.Time
	// asked is when the probe that is under way was asked for, or zero.
	asked time.Time
	// notice is how long the wait must have lasted for it to be reported again.
	notice time.Duration
}

// next is when the next probe is due, or zero while one is under way.
func (w *watch) next(waitEnds time.Time) time.Time {
	if !w.asked.IsZero() {
		return time.Time{}
	}
	return slices.MinFunc([]time.Time{w.clear.Add(w.period), waitEnds}, time.Time.Compare)
}

func (m *core) startWait(now time.Time, wait time.Duration) {
	m.deadline = now.Add(wait)
	m.watch = watch{period: min(max(wait/20, 100*time.Millisecond), 10*time.Second), began: now, clear: now, asked: m.watch.asked, notice: stallNotice}
}

func (m *core) probeIfDue(now, waitEnds time.Time) {
	if due := m.watch.next(waitEnds); !due.IsZero() && !now.Before(due) {
		m.watch.asked, m.work.Probe = now, true
	}
}

// A verdict is what a probe's answer means for the wait.
type verdict int

const (
	stale verdict = iota // it was for an earlier wait
	outage
	goesOn
	expired
)

// judge takes a probe's answer, and puts the deadline off after an outage.
func (m *core) judge(now time.Time, broken bool, waitEnds time.Time) verdict {
	w := m.watch
	m.watch.asked, m.watch.clear = time.Time{}, now
	switch lasted := now.Sub(w.clear); {
	case m.stage != joining && m.stage != collecting, w.asked.Before(w.began) && lasted <= probeSlack:
		return stale
	case broken || now.Sub(w.asked) > probeSlack || lasted > w.period+probeSlack:
		m.putOff(now, lasted)
		m.emit(event.Outage{Lasted: lasted, More: m.deadline.Sub(now)})
		return outage
	case w.asked.Before(waitEnds):
		return goesOn
	}
	return expired
}

// Reachable answers a probe. broken says that a server has been away since the last one.
func (m *Machine) Reachable(now time.Time, broken bool) {
	switch verdict := m.judge(now, broken, m.waitEnds()); {
	case verdict == outage:
		m.roster.waitUntil(m.backBy(now))
	case verdict == goesOn:
		m.noteStall(now)
	case verdict == expired && m.joining():
		m.start(now)
	case verdict == expired:
		m.closeRound(now)
	}
	m.Tick(now)
}

// makeDo lets the deadline pass though no more users can join. It is false if too few have.
func (m *Machine) makeDo(now time.Time) bool {
	if quorum, _ := m.run.Task.Quorum(); m.joining() && m.roster.size() < quorum {
		return false
	}
	if m.joining() && !now.Before(m.deadline) {
		m.start(now)
	}
	return true
}

// backBy is when users should have found their way back, after an outage that has just ended.
func (m *core) backBy(now time.Time) time.Time { return now.Add(rejoinWait + m.run.Task.Scatter()) }

func (m *core) putOff(now time.Time, outage time.Duration) {
	m.deadline = slices.MaxFunc([]time.Time{m.deadline.Add(outage), m.backBy(now)}, time.Time.Compare)
}

func (m *Machine) noteStall(now time.Time) {
	if m.stage == collecting && now.Sub(m.watch.began) >= m.watch.notice {
		m.watch.notice = 2 * now.Sub(m.watch.began)
		m.emit(event.Stalled{Round: m.method.Round(), Seats: m.roster.awaited(), More: m.waitEnds().Sub(now)})
	}
}

func (m *core) joining() bool { return m.stage == joining }
