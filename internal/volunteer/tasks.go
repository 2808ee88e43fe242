package volunteer

import (
	"cmp"
	"slices"
	"time"

	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/wire"
)

// listed is a run as the last look found it.
type listed struct {
	ID wire.RunID
	// Closed says that it takes no more uploads, and Paused that it will when its cloud is back.
	Closed, Paused bool
	// Gone says that it is over, and only stands for its task. Ended says that no other run of the task will follow.
	Gone, Ended bool
	Opened      time.Time `json:",omitzero"`
	run         *roles.Run
}

// inOrder puts windows before summaries, and each kind with its earliest first.
func inOrder(a, b listed) int {
	kind := map[bool]int{false: 0, true: 1}
	startA, _ := a.run.Task.Period()
	startB, _ := b.run.Task.Period()
	return cmp.Or(kind[a.run.Task.IsSummary]-kind[b.run.Task.IsSummary], startA.Compare(startB))
}

// closes is the run's deadline, or zero if that is not known. An outage can put it off, and a full crowd bring it forward.
func (r *listed) closes() time.Time {
	_, from := r.run.Task.Period()
	if r.Opened.After(from) {
		from = r.Opened
	}
	if from.IsZero() {
		return from
	}
	return from.Add(r.run.Task.UploadWait())
}

// Stage is how far a task has got.
type Stage string

// The stages. Readings can be added in the first three.
const (
	Open Stage = "open"
	// Paused is an open task whose cloud is away.
	Paused Stage = "paused"
	// Between is a recurring task with no open run.
	Between   Stage = "between"
	Computing Stage = "computing"
	Over      Stage = "over"
)

func (s Stage) takesReadings() bool { return s != Computing && s != Over }

func (n *notes) stage(name string) Stage {
	open, last := n.open(name), n.latest(name)
	switch {
	case slices.ContainsFunc(open, func(r listed) bool { return !r.Paused }):
		return Open
	case len(open) > 0:
		return Paused
	case last.run.Task.Recurs() && !last.run.Task.LastWindow && !last.Ended:
		return Between
	case !last.Gone:
		return Computing
	}
	return Over
}

// names lists the tasks.
func (n *notes) names() (names []string) {
	for _, r := range n.Runs {
		names = append(names, r.run.Task.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// chosen is the task on the screen. It is empty if there is none.
func (n *notes) chosen() string {
	names := n.names()
	if slices.Contains(names, n.Chosen) {
		return n.Chosen
	}
	for _, name := range names {
		if n.stage(name) != Over {
			return name
		}
	}
	return cmp.Or(names...)
}

// forgetEmptyTasks keeps a task that is over only while it has readings to account for.
func (n *notes) forgetEmptyTasks() {
	for _, name := range n.names() {
		if n.stage(name) == Over && n.Drafts[name].isEmpty() {
			n.Runs = slices.DeleteFunc(n.Runs, func(r listed) bool { return r.run.Task.Name == name })
		}
	}
}

// find gives a run by the text of its ID, or nil.
func (n *notes) find(id string) *listed {
	at := slices.IndexFunc(n.Runs, func(r listed) bool { return r.ID.String() == id })
	if at < 0 {
		return nil
	}
	return &n.Runs[at]
}

func (n *notes) runsOf(name string) []listed {
	return slices.DeleteFunc(slices.Clone(n.Runs), func(r listed) bool { return r.run.Task.Name != name })
}

// open lists a task's runs that have not closed.
func (n *notes) open(name string) []listed {
	return slices.DeleteFunc(n.runsOf(name), func(r listed) bool { return r.Closed })
}

// latest is the run whose terms stand for a task: the last that is open or, with none open, the last.
func (n *notes) latest(name string) listed {
	runs := n.open(name)
	if len(runs) == 0 {
		runs = n.runsOf(name)
	}
	return runs[len(runs)-1]
}
