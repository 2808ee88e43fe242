package cloud

import (
	"math"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/task"
)

// Status is how far a cloud has come. It holds counts, and nothing of any one user.
type Status struct {
	Task string
	// Run is empty while a recurring task waits for a window to end.
	Run string
	// Start and End are the time that the objects cover, or zero.
	Start, End time.Time
	// Stage is waiting, joining, dealing, collecting, unmasking, attesting, delivering or over.
	Stage string
	// Failure is why a run that is over has no result.
	Failure string
	// Deadline is when the stage ends at the latest, or zero.
	Deadline time.Time
	// Users are in the run, and Answered have answered its open round. Expected
	// is the task's number, or zero.
	Users, Answered, Expected int
	// Rounds are those that have closed since the cloud last started.
	Rounds []RoundStatus
}

// RoundStatus is a closed round.
type RoundStatus struct {
	Round           int
	Phase           string
	Asked, Answered int
	// Moved is the root mean square of the change in the estimates: a share of
	// the range, or of the likeliest label's probability. It is zero in a round that changes none.
	Moved float64
}

func statusOf(t *task.Task) Status {
	start, end := t.Period()
	return Status{Task: t.Name, Start: start, End: end, Expected: t.ExpectedUsers}
}

var stageNames = [...]string{joining: "joining", dealing: "dealing", collecting: "collecting", unmasking: "unmasking", attesting: "attesting", delivering: "delivering", over: "over"}

// Status is the machine's, at this moment.
func (m *Machine) Status() Status {
	status := m.about
	status.Stage, status.Users, status.Rounds = stageNames[m.stage], m.roster.size(), slices.Clone(m.closed)
	status.Answered = m.answered()
	if m.stage == joining || m.stage == collecting || m.stage == delivering {
		status.Deadline = m.deadline
	}
	if m.failure != nil {
		status.Failure = m.failure.Error()
	}
	return status
}

func (m *Machine) answered() int {
	if m.stage == joining || m.stage == dealing {
		return 0
	}
	return m.roster.size() - m.roster.owing
}

// noteMove compares the next estimates with those of the round that has closed.
func (m *Machine) noteMove(next tally.Estimates) {
	if len(m.closed) == 0 {
		return
	}
	var squares, count float64
	for q, before := range m.announced {
		labels := m.run.Plan.Quantities[q].Labels > 0
		for i, was := range before.Values {
			step := next[q].Values[i] - was
			if labels { // each label's odds against the likeliest
				step = math.Exp(was+step) - math.Exp(was)
			}
			squares += step * step
		}
		count += float64(len(before.Values))
	}
	m.closed[len(m.closed)-1].Moved = math.Sqrt(squares / max(count, 1))
}
