package cloud

import (
	"slices"
	"time"

	"github.com/soothsum/soothsum/roles/event"
)

const (
	// probeSlack is how late an answer can be without an outage.
	probeSlack = 2 * time.Second
	// rejoinWait lets users notice that a server is back: they redial every two
	// seconds, and a dial or a keep-alive can take ten more.
	rejoinWait = 15 * time.Second
	// longestProbePeriod is the most time between probes.
	longestProbePeriod = 10 * time.Second
	// StallNotice is when a run first says whom it waits for.
	StallNotice = 5 * time.Second
)

// Wait is one for users. Its deadline must not run while they cannot reach the cloud. So the cloud probes the servers
// in between, and a wait ends only on a prompt answer. A late answer also shows that it was itself frozen or asleep.
type Wait struct {
	// Began is when its time began to run, which may be to come. Ends is its deadline, or zero if there is no wait.
	Began, Ends time.Time

	period time.Duration
	// started is when its probes did, and clear when the way to the cloud was last known to be open.
	started, clear time.Time
	// asked is when the probe that is under way was asked for, or zero.
	asked time.Time
}

// StartWait gives users some time, from when it begins to run.
func (m *Core) StartWait(now, begins time.Time, wait time.Duration) {
	period := min(max(wait/20, 100*time.Millisecond), longestProbePeriod)
	m.Wait = Wait{Began: begins, Ends: begins.Add(wait), period: period, started: now, clear: now, asked: m.asked}
}

// nextPeriod is long while the wait's time has yet to run, since an outage then costs users nothing.
func (w *Wait) nextPeriod() time.Duration {
	if w.clear.Add(longestProbePeriod).Before(w.Began) {
		return longestProbePeriod
	}
	return w.period
}

// NextProbe is when one is due, or zero while one is under way.
func (w *Wait) NextProbe(waitEnds time.Time) time.Time {
	if !w.asked.IsZero() {
		return time.Time{}
	}
	return slices.MinFunc([]time.Time{w.clear.Add(w.nextPeriod()), waitEnds}, time.Time.Compare)
}

// ProbeIfDue asks for a probe.
func (m *Core) ProbeIfDue(now, waitEnds time.Time) {
	if due := m.NextProbe(waitEnds); !due.IsZero() && !now.Before(due) {
		m.asked, m.Due.Probe = now, true
	}
}

// A Verdict is what a probe's answer means for the wait.
type Verdict int

// The verdicts. A stale answer was for an earlier wait.
const (
	Stale Verdict = iota
	Outage
	GoesOn
	Expired
)

// Judge takes a probe's answer, and puts the deadline off after an outage.
func (m *Core) Judge(now time.Time, broken bool, waitEnds time.Time) Verdict {
	w := m.Wait
	m.asked, m.clear = time.Time{}, now
	switch lasted := now.Sub(w.clear); {
	case m.stage != Joining && m.stage != Collecting, w.asked.Before(w.started) && lasted <= probeSlack:
		return Stale
	case broken || now.Sub(w.asked) > probeSlack || lasted > w.nextPeriod()+probeSlack:
		m.PutOff(now, lasted)
		m.Emit(event.Outage{Lasted: lasted, More: m.Ends.Sub(now)})
		return Outage
	case w.asked.Before(waitEnds):
		return GoesOn
	}
	return Expired
}

// BackBy is when users should have found their way back, after an outage that has just ended.
func (m *Core) BackBy(now time.Time) time.Time { return now.Add(rejoinWait + m.run.Task.Scatter()) }

// PutOff gives users back what an outage that has just ended took of their time.
func (m *Core) PutOff(now time.Time, outage time.Duration) {
	lost := max(min(outage, now.Sub(m.Began)), 0)
	m.Ends = slices.MaxFunc([]time.Time{m.Ends.Add(lost), m.BackBy(now)}, time.Time.Compare)
}
