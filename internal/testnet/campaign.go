package testnet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"time"

	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// quiet is for reading the references again, once [NewScenario] has told of them.
var quiet = log.New(io.Discard, "", 0)

// Run is one window or summary of a recurring task.
type Run struct {
	Result *task.Result
	// Withheld is why it has no values, or empty.
	Withheld string
	// Users are those who had readings for it.
	Users []readings.User
	// Plan and Typical are what a user scores itself with, unless the run is withheld.
	Plan    *plan.Plan
	Typical []float64

	uncorrected *task.Result
}

// campaign is what a recurring task's cloud and devices carry from one run to the next.
type campaign struct {
	*Scenario
	residents []home.Resident // by user
	standings map[string][]float64
	drift     plan.Drift
	biases    map[string]plan.Bias
	// summary is the open one, if any.
	summary *task.Task
	levels  plan.Levels
}

// SolveSeries is [Scenario.Solve] for a recurring task. It gives each its runs in turn, a summary after its windows.
func (s *Scenario) SolveSeries(ctx context.Context, each func(Run) error) error {
	c := &campaign{Scenario: s, standings: map[string][]float64{}, drift: plan.Drift{}}
	for k := range s.Logs {
		secret := s.userSeed(k)
		c.residents = append(c.residents, home.Resident{Offset: home.OffsetOf(secret[:])})
	}
	start, _ := s.Task.Window(time.Time{}).Period()
	if err := c.openSummary(start); err != nil {
		return err
	}
	for window := range windowsOf(s.Task) {
		run, err := c.solve(ctx, window, plan.Campaign{Biases: c.biases})
		if err != nil {
			return err
		}
		if err := each(run); err != nil {
			return err
		}
		if err := c.summarise(ctx, run, each); err != nil {
			return err
		}
	}
	return nil
}

func (c *campaign) openSummary(start time.Time) (err error) {
	if c.Task.Summary == nil {
		return nil
	}
	c.summary, c.levels = c.Task.SummaryFrom(start), plan.Levels{}
	if c.summary == nil {
		return nil
	}
	if c.summary.Summary.Stations, err = readings.FindStations(c.Task.References, c.summary, quiet); err != nil {
		return err
	}
	c.levels.Stations, err = readings.StationLevels(c.Task, c.summary)
	return err
}

// summarise takes a window's levels, and closes the summary if the window reaches its end.
func (c *campaign) summarise(ctx context.Context, window Run, each func(Run) error) error {
	_, reached := window.Result.Task.Period()
	for c.summary != nil {
		if window.uncorrected != nil { // one that runs on into the next summary counts in both
			c.levels.Add(c.summary, window.uncorrected)
		}
		_, end := c.summary.Period()
		if reached.Before(end) {
			return nil
		}
		run, err := c.solve(ctx, c.summary, plan.Campaign{Biases: c.biases, Periods: c.levels.Periods(c.summary)})
		if err != nil {
			return err
		}
		if run.Plan != nil {
			c.biases = run.Plan.Biases()
		}
		if err := each(run); err != nil {
			return err
		}
		if err := c.openSummary(end); err != nil {
			return err
		}
	}
	return nil
}

func (c *campaign) solve(ctx context.Context, t *task.Task, earlier plan.Campaign) (run Run, err error) {
	if ctx.Err() != nil {
		return run, context.Cause(ctx)
	}
	if err := readings.LoadReferences(t, quiet); err != nil {
		return run, err
	}
	if run.Users, err = c.crowd(t); err != nil {
		return run, err
	}
	switch {
	case len(run.Users) < t.MinUsers:
		run.Result, run.Withheld = task.Withheld(t), wire.ErrTooFewUsers.Error()
	case t.Protocol == task.MPC:
		err = c.underMPC(ctx, t, earlier, &run)
	default:
		err = c.underRounds(ctx, t, &run)
	}
	if err != nil {
		return run, fmt.Errorf("the run from %s: %w", t.Time.Start, err)
	}
	return run, nil
}

// crowd has what each device would send to a run.
func (c *campaign) crowd(t *task.Task) (users []readings.User, err error) {
	start, end := t.Period()
	hidesHomes := c.hidesHomes && t.HidesHomes()
	for k, own := range c.Logs {
		if len(readings.Between(own.Rows, start, end)) == 0 {
			continue
		}
		device := readings.Device{Levels: c.levels}
		if hidesHomes {
			if device.Gaps, err = readings.Gaps(t, own.Source(), &c.residents[k]); err != nil {
				return nil, err
			}
		}
		selection, err := device.Select(t, own.Source())
		if errors.Is(err, readings.ErrNothingUsable) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("user %q: %w", own.Name, err)
		}
		user := selection.Users[0]
		user.Name = own.Name
		users = append(users, user)
	}
	return users, nil
}

func (c *campaign) underMPC(ctx context.Context, t *task.Task, earlier plan.Campaign, run *Run) error {
	p, err := mpc.NewPlan(t)
	if err != nil {
		return err
	}
	uploads := make([][]task.Reading, len(run.Users))
	for k, user := range run.Users {
		if err := p.CheckReadings(user.Readings); err != nil {
			return fmt.Errorf("user %q: %w", user.Name, err)
		}
		uploads[k] = user.Readings
	}
	seed := c.scenarioOf(t, run.Users).cloudSeed()
	numbers, err := p.SolveNumbers(ctx, uploads, seed, noise.Secret(seed))
	if err != nil {
		return err
	}
	if t.Summary != nil && !t.IsSummary {
		if run.uncorrected, _, err = p.ResultOf(numbers, len(uploads)); err != nil {
			return err
		}
	}
	p.Drift, p.Campaign = c.drift, earlier
	run.Plan = p.Plan
	run.Result, run.Typical, err = p.ResultOf(numbers, len(uploads))
	return err
}

func (c *campaign) underRounds(ctx context.Context, t *task.Task, run *Run) (err error) {
	if err := checkSize(len(run.Users), t.Layout().Objects); err != nil {
		return err
	}
	window := c.scenarioOf(t, run.Users)
	if window.plan, err = rounds.NewPlan(t, c.Authorities); err != nil {
		return err
	}
	window.plan.Drift = c.drift
	cloud, _, err := window.solveUnderRounds(ctx)
	if err != nil {
		return err
	}
	run.Plan = window.plan.Plan
	run.Result, run.Typical = cloud.Result()
	for _, user := range run.Users {
		scores := run.Plan.Scores(user.Readings, run.Result, run.Typical)
		c.standings[user.Name] = run.Plan.NextStanding(c.standings[user.Name], scores)
	}
	return nil
}

// scenarioOf is one run's. With epsilon it has a seed of its own, or an average over windows would keep all the noise.
func (c *campaign) scenarioOf(t *task.Task, users []readings.User) *Scenario {
	s := &Scenario{Task: t, Users: users, Seed: c.Seed, Authorities: c.Authorities, standings: c.standings}
	if t.Private() {
		s.Seed = c.random("run " + string(t.Time.Start)).Uint64()
	}
	return s
}
