// Package audit measures what a curious cloud could work out about users. It
// rehearses a run many times, records what the cloud sees, and scores the known
// ways to read that against the readings, which only a rehearsal has. Under mpc, the
// cloud sees no totals, and so the attacks have only the rounded result.
package audit

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/testnet"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/task"
)

const (
	// maxWords limits one upload, since every round's totals are kept.
	maxWords = 100_000
	// maxWork limits users × words × quantities, which sets the time of a trial.
	maxWork = 5_000_000
	// An attack gets as many trials as fit in these budgets of work and of objects.
	trialWork, trialObjects  = 8_000_000, 100_000
	fewestTrials, mostTrials = 8, 40
)

// Run audits each quantity of the scenario. One seed gives one report.
func Run(ctx context.Context, s *testnet.Scenario) (*Report, error) {
	plan, err := rounds.NewPlan(s.Task, s.Authorities)
	if err != nil {
		return nil, err
	}
	var words int
	for _, setup := range plan.Quantities {
		words += setup.Objects * objectWords(&setup)
	}
	work := len(s.Users) * words * len(plan.Quantities)
	if words > maxWords || work > maxWork {
		return nil, fmt.Errorf("%d users with %d words each are too many to audit: the limits are %d words, and %d for users × words × quantities. "+
			"Audit one district or one period, with all its users", len(s.Users), words, maxWords, maxWork)
	}
	trials := min(max(min(trialWork/work, trialObjects/plan.Objects()), fewestTrials), mostTrials)
	report := &Report{Protocol: s.Task.Protocol, Seed: s.Seed, Users: len(s.Users), MinObservers: s.Task.MinObservers, Trials: trials}
	for q, measured := range s.Task.Measured() {
		a := newAuditor(s, plan, q, trials)
		findings, err := a.audit(ctx)
		if err != nil {
			return nil, err
		}
		findings.Name = measured.Name
		report.Quantities = append(report.Quantities, findings)
	}
	return report, nil
}

// An auditor audits one quantity.
type auditor struct {
	scenario *testnet.Scenario
	plan     *rounds.Plan
	quantity int
	setup    truth.Setup
	crowd    crowd
	trials   int
	random   *rand.Rand
	runs     uint64 // so far; each has its own dither

	// whole is the run as the operator gave it, in each column.
	whole [columns]*view
}

// A crowd has each user's readings of one quantity.
type crowd [][]truth.Value

func newAuditor(s *testnet.Scenario, plan *rounds.Plan, quantity, trials int) *auditor {
	a := &auditor{
		scenario: s, plan: plan, quantity: quantity, setup: plan.Quantities[quantity],
		trials: trials, random: rand.New(rand.NewPCG(s.Seed, uint64(quantity))),
	}
	for _, user := range s.Users {
		a.crowd = append(a.crowd, plan.Split(user.Readings)[quantity])
	}
	return a
}

func (a *auditor) audit(ctx context.Context) (f Findings, err error) {
	if a.whole, err = a.play(ctx, a.crowd); err != nil {
		return f, err
	}
	f = Findings{Method: a.setup.Method, Objects: a.setup.Objects, Withheld: a.setup.Objects - len(a.whole[soothsum].kept)}
	if f.Withheld == f.Objects {
		return f, nil
	}
	observers := make([]int, f.Objects)
	for _, r := range slices.Concat(a.crowd...) {
		if observers[r.Object]++; observers[r.Object] == len(a.crowd) {
			f.SeenByAll++
		}
	}
	for _, attack := range []func(context.Context) ([]Section, error){a.namedUsers, a.routes, a.thinObjects, a.eachUser, a.votes, a.homes} {
		sections, err := attack(ctx)
		if err != nil {
			return f, err
		}
		// With no unseen object to rank against, an AUC of ½ would pass for safety.
		f.Sections = append(f.Sections, slices.DeleteFunc(sections, func(s Section) bool { return s.Unit == unitAUC && f.SeenByAll == f.Objects-f.Withheld })...)
	}
	return f, nil
}

// play runs the task's protocol and the paper's.
func (a *auditor) play(ctx context.Context, c crowd) (views [columns]*view, err error) {
	if views[soothsum], err = a.playAs(ctx, *a.scenario, c); err != nil {
		return views, err
	}
	views[published] = views[soothsum].resultAlone()
	views[literal], err = a.playAs(ctx, a.scenario.Literal(), c)
	return views, err
}

func (a *auditor) playAs(ctx context.Context, s testnet.Scenario, c crowd) (*view, error) {
	first := s.Task.Layout().Blocks[a.quantity].First
	s.Seed, s.Users = s.Seed+a.runs, slices.Clone(s.Users)
	a.runs++
	for k := range s.Users {
		// No quantity's sums depend on another's readings.
		s.Users[k].Readings = nil
		for _, r := range c[k] {
			s.Users[k].Readings = append(s.Users[k].Readings, task.Reading{Object: first + r.Object, Value: r.Value})
		}
	}
	var seen []rounds.View
	s.Watch = func(round rounds.View) { seen = append(seen, round) }
	result, _, err := s.Solve(ctx)
	if err != nil {
		return nil, err
	}
	setup := a.setup
	setup.Method = s.Task.Measured()[a.quantity].Method
	return newView(setup, result.Truths[first:][:setup.Objects], seen, a.quantity), nil
}

// stayers lists, in a random order, those who stay to the end and have at least
// so many readings of objects that are not withheld.
func (a *auditor) stayers(readings int) []int {
	return slices.DeleteFunc(a.random.Perm(len(a.crowd)), func(k int) bool {
		_, leaves := a.scenario.LeaveAt[k]
		return leaves || len(a.whole[soothsum].among(a.crowd[k])) < readings
	})
}
