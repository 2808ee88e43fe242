package cloud

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
)

// Status is how far a cloud has come. It holds counts, and nothing of any one user.
type Status struct {
	Task, Protocol string
	// Run is empty while a recurring task waits for a window's run to open.
	Run string
	// Start and End are the time that the objects cover, or zero.
	Start, End time.Time
	Stage      Stage
	// Failure is why a run that is over has no result.
	Failure string
	// Awaited names the servers that the cloud needs and cannot reach.
	Awaited []string
	// Deadline is when the stage ends at the latest, or zero.
	Deadline time.Time
	// Users are in the run, and Answered have answered its open round. Expected
	// is the task's number, or zero, and Least the fewest that give a result.
	Users, Answered, Expected, Least int
	// Epsilon is the task's.
	Epsilon float64
	// Rounds are those that have closed since the cloud last started.
	Rounds []RoundStatus
}

// Stage is where a run stands.
type Stage = string

// The stages. A failure ends a run from any of them.
const (
	Starting   Stage = "starting"
	Waiting    Stage = "waiting"    // for a window's run to open
	Joining    Stage = "joining"    // users join, or upload
	Dealing    Stage = "dealing"    // the authorities deal the cloud's own secrets
	Collecting Stage = "collecting" // a round is announced, and takes uploads
	Computing  Stage = "computing"  // the servers agree on the uploads, and compute on them
	Unmasking  Stage = "unmasking"  // a sum is saved, and waits for the authorities' parts
	Attesting  Stage = "attesting"  // the result is found, and waits for the authorities' statements
	Delivering Stage = "delivering" // the result is out, and users are confirming it
	Over       Stage = "over"
)

// RoundStatus is a closed round.
type RoundStatus struct {
	Round           int
	Phase           string
	Asked, Answered int
	// Moved is that of [event.Settled].
	Moved float64
}

// StatusOf is that of a cloud that has yet to open a run of a task.
func StatusOf(t *task.Task) Status {
	start, end := t.Period()
	least, _ := t.Quorum()
	return Status{Stage: Starting, Least: least, Epsilon: t.Epsilon, Task: t.Name, Protocol: cmp.Or(t.Protocol, task.Rounds), Start: start, End: end, Expected: t.ExpectedUsers}
}

// StatusWith is the run's, at this moment. Its driver adds the rounds.
func (m *Core) StatusWith(users, answered int) Status {
	status := m.about
	status.Stage, status.Deadline = m.stage, m.Ends
	status.Users, status.Answered = users, answered
	if m.failure != nil {
		status.Failure = m.failure.Error()
	}
	return status
}

// follow keeps the list of rounds up to date.
func follow(closed []RoundStatus, e event.Event) []RoundStatus {
	switch e := e.(type) {
	case event.RoundClosed:
		closed = append(closed, RoundStatus{Round: e.Round, Phase: e.Phase, Asked: e.Asked, Answered: e.Answered})
	case event.Computed:
		closed = append(closed[:min(e.Round, len(closed))], RoundStatus{Round: e.Round, Phase: e.Phase, Asked: e.Users, Answered: e.Users})
	case event.Settled:
		closed[len(closed)-1].Moved = e.Moved
	}
	return closed
}

// awaited has the servers that a cloud is calling, each with when it began to.
type awaited struct{ calls sync.Map }

// add notes a call, until done is.
func (a *awaited) add(name string) (done func()) {
	since := new(time.Now())
	a.calls.Store(since, name)
	return func() { a.calls.Delete(since) }
}

// overdue names those that have had time enough to answer.
func (a *awaited) overdue() (names []string) {
	for since, name := range a.calls.Range {
		if time.Since(*since.(*time.Time)) > probeSlack {
			names = append(names, name.(string))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// watched has each status that is given to Watch say whom the cloud cannot reach.
func (c Config) watched() Config {
	watch, calls := c.Watch, &awaited{}
	c.awaited, c.Watch = calls, func(status func() Status) {
		if watch != nil {
			watch(func() Status {
				now := status()
				now.Awaited = calls.overdue()
				return now
			})
		}
	}
	starting := StatusOf(c.Task)
	if c.Task.Recurs() { // the period is not yet a window's
		starting.Start, starting.End = time.Time{}, time.Time{}
	}
	c.Watch(func() Status { return starting })
	return c
}
