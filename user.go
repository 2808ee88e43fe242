package soothsum

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// User holds readings. It only dials out, and sends nothing that is not masked.
type User struct {
	// Invites has one from each of the task's authorities, or one invite or link that is good at both.
	Invites []string
	// Readings are [task.Rows] in memory, a file from [task.Follow] or, for a
	// recurring task, a [task.Window] function.
	Readings task.Source
	// Task names the one to join. It is needed only if several are open.
	Task string
	// TaskWait is how long to wait for a task to open.
	TaskWait time.Duration
	// Floors are the weakest terms that the user accepts.
	Floors task.Floors
	// Home is "LAT,LON", and readings near it are left out of a fine map that recurs. It is "none" for a site that may be
	// seen, such as a school. The default is the readings' fixed position, or else where most of their walks begin or end.
	Home string
	// AllowReuse takes part even if an earlier run has had some of the readings, and
	// the task does not revise it. Two results that share a reading reveal more than either does.
	AllowReuse bool
	// Abandon gives up an unfinished run, which is otherwise resumed.
	Abandon bool
	// NoWait, for a task under mpc, returns once the upload is stored, with no outcome. A later Run
	// replaces the upload if the readings have changed and the run is open, or else fetches its outcome.
	NoWait bool
	// OnOutcome, if set, is given each run's outcome before the cloud is told
	// that it has arrived. After a crash it may be given the same one again. If it
	// fails, the outcome is saved, and the next Run gives it again.
	OnOutcome func(*Outcome) error
	Options
}

// Outcome is what a user takes away from a run.
type Outcome struct {
	// Run is short for the run's hash.
	Run string
	// Result has the user's own readings in place of what is withheld.
	Result *task.Result
	// Reliability has a score for each quantity in which the user was compared
	// with others: 0 is useless, ½ is the crowd's average and 1 is flawless.
	// Nobody else learns it. A task's only quantity has the name "".
	Reliability map[string]float64
	// Standing is, for a recurring task, that score over recent windows.
	Standing map[string]float64
	// Comparisons stand in for those where the cells are too coarse to score a sensor by.
	Comparisons map[string]Comparison
	// Faulty names the quantities in which the sensor seems to be: it is far from the others, or it never varies.
	Faulty []string
	// LeftOut lists the readings that did not count, by reason.
	LeftOut []task.Omission
	// Dir is the user's state folder.
	Dir string
}

// Comparison is a sensor's mean beside that of its area, over recent windows.
type Comparison struct {
	Own, Area float64
	// Values is how many the means are of.
	Values int
	// Stuck says that the sensor has hardly varied, while the area has.
	Stuck bool
}

// Run takes part in one run, and returns its outcome. If the task recurs, it
// takes part in each window until the task or ctx ends, and returns the last
// outcome, which may be nil.
func (u *User) Run(ctx context.Context) (*Outcome, error) { return u.run(ctx, u.Readings, false) }

// Withdraw takes back the user's uploads to a task under mpc, from every run that is still open. It needs no Readings.
func (u *User) Withdraw(ctx context.Context) error {
	_, err := u.run(ctx, task.Rows{}, true)
	return err
}

func (u *User) run(ctx context.Context, readings task.Source, withdraw bool) (last *Outcome, err error) {
	script := u.script()
	config := user.Config{
		Protocols: userProtocols(script), NoWait: u.NoWait, Withdraw: withdraw,
		Join: u.Task, Floors: floorsOr(u.Floors), AllowReuse: u.AllowReuse, Abandon: u.Abandon,
		Wait: u.wait(), TaskWait: cmp.Or(u.TaskWait, DefaultTaskWait), Progress: u.progress(), Emit: u.emit(),
		Haste: script.Haste,
	}
	if script.Seed != nil {
		config.HomeSecret = script.Seed[:]
	}
	if readings == nil {
		return nil, errors.New("a user needs readings")
	}
	place := u.Home
	if feed, isFeed := readings.(*task.Feed); isFeed {
		place = cmp.Or(place, feed.Format.Position)
	}
	if config.Home, err = home.Parse(place); err != nil {
		return nil, err
	}
	var dir string
	if config.Invites, dir, err = u.participant(wire.User, u.Invites); err != nil {
		return nil, err
	}
	config.Store = func(outcome *user.Outcome) error {
		if last = newOutcome(outcome, dir); u.OnOutcome == nil {
			return nil
		}
		return u.OnOutcome(last)
	}
	err = user.Run(ctx, config, dir, readings)
	return last, err
}

func newOutcome(o *user.Outcome, dir string) *Outcome {
	outcome := &Outcome{Run: o.Run.String(), Result: o.Result, Reliability: map[string]float64{}, Standing: map[string]float64{}, LeftOut: o.LeftOut, Dir: dir}
	quantities := o.Result.Task.Measured()
	for _, score := range o.Scores {
		outcome.Reliability[quantities[score.Quantity].Name] = score.Reliability
		if score.Faulty {
			outcome.Faulty = append(outcome.Faulty, quantities[score.Quantity].Name)
		}
	}
	outcome.Comparisons = map[string]Comparison{}
	for _, c := range o.Comparisons {
		name := quantities[c.Quantity].Name
		outcome.Comparisons[name] = Comparison{c.Own, c.Area, c.Values, c.Stuck}
		if c.Stuck && !slices.Contains(outcome.Faulty, name) {
			outcome.Faulty = append(outcome.Faulty, name)
		}
	}
	for q, standing := range o.Standing {
		if standing > 0 {
			outcome.Standing[quantities[q].Name] = standing
		}
	}
	return outcome
}
