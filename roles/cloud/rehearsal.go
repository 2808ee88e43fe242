package cloud

import (
	"time"

	"github.com/soothsum/soothsum/task"
)

// rehearsal is the schedule of a recurring task whose readings are all there already. It waits for no clock.
type rehearsal struct{ schedule }

func newRehearsal(config *Config) (schedule, error) {
	s, err := newSeries(config)
	return rehearsal{s}, err
}

func (rehearsal) awaitOpening(*Host, *task.Task, <-chan struct{}) error { return nil }

func (rehearsal) isUnderWay(*task.Task) bool { return false }

// terms have a run close once its users are in, or at once if they are too few.
func (rehearsal) terms(h *Host, run *task.Task) *task.Task {
	const patience = 10 * time.Minute
	t := *run
	t.Time = new(*t.Time)
	t.ExpectedUsers, t.JoinDeadline.Duration, t.Time.Delay = h.Config.Crowd(run), patience, task.Duration{}
	if t.ExpectedUsers < max(t.MinUsers, t.MinObservers) {
		t.ExpectedUsers, t.JoinDeadline.Duration = 0, time.Millisecond
	}
	return &t
}
