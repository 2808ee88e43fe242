// Package testnet rehearses a run with every part played on one machine: on
// real peers, or as the bare arithmetic that those peers must agree with.
package testnet

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/wording"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// maxCells limits users × objects, since one machine holds every user's vector.
const maxCells = 100_000_000

// Options say what to rehearse.
type Options struct {
	Readings       []string    // files or folders; with none, a city is made up
	Truth, Task    string      // files
	Users, Objects int         // of that city, which is a map unless it is given Objects
	Format         task.Format // of Readings
	References     string      // a file, in place of the task's
	Kind           string      // of the readings, if there is no Task
	Scale          string      // likewise
	Ordered        bool        // likewise
	Method         string      // overrides the task's
	Protocol       string      // likewise
	MinObservers   int         // likewise, if not zero
	Authorities    int
	Exact          bool
	Epsilon, Delta float64 // override the task's
	Leave          float64 // the share of users that vanish halfway
	Seed           uint64
	Unpooled       bool // leaves out the task's max_cell
	OmitEmpty      bool
	MayRecur       bool // allows a recurring task
	ShowHomes      bool // has a recurring task's users keep their readings near home
}

// Scenario is a task, a crowd, and what will befall them.
type Scenario struct {
	Task  *task.Task
	Users []readings.User
	Known []task.Reading // true values, in the objects' order
	Seed  uint64
	// Authorities is how many stand in for any that the task names.
	Authorities int
	// Page is where the cloud serves its page, if anywhere.
	Page string
	// OmitEmpty asks for files with no empty lines. CloudFlags are added to the cloud's command.
	OmitEmpty  bool
	CloudFlags []string
	// Guests is how many browsers an mpc run waits for, besides its users.
	Guests int
	// Linger, if Play has left servers running for them, stops those once its context has ended.
	Linger func()
	// LeaveAt has the round that each dropout is the first to miss, by user.
	LeaveAt map[int]int
	// Watch, if set, is shown each round that Solve settles.
	Watch func(rounds.View)

	// Logs has the users' readings of a recurring task. Users then has only their names.
	Logs []readings.Log
	// History is the folder that Play gives the cloud of a recurring task.
	History history.Folder

	hidesHomes bool
	// standings are the users' from earlier windows, by name.
	standings map[string][]float64
	plan      *rounds.Plan
	leftOut   []*readings.Omission
}

// NewScenario reads or makes up the data, and settles the task.
func NewScenario(ctx context.Context, o Options, progress *log.Logger) (s *Scenario, err error) {
	s = &Scenario{Seed: o.Seed, OmitEmpty: o.OmitEmpty, hidesHomes: !o.ShowHomes}
	if o.Task != "" {
		if s.Task, err = task.Load(o.Task); err != nil {
			return nil, err
		}
		if s.Task.Recurs() && !o.MayRecur {
			return nil, fmt.Errorf("%s: this rehearsal is one run: give the task a [time] with a start and an end in place of every", o.Task)
		}
		// This renumbers the objects, and so comes before any reading.
		if m := s.Task.Map; m != nil && m.MaxCell > 0 && (o.Unpooled || o.Protocol == task.Rounds) {
			progress.Print("max_cell is left out: this rehearsal has only the smallest cells")
			m.MaxCell = 0
		}
	}
	if err := s.settleKind(o.Kind); err != nil {
		return nil, err
	}
	if s.Task != nil && s.Task.Recurs() {
		return s, s.settleSeries(o, progress)
	}
	s.hidesHomes = false // the users are given their readings already matched to the objects
	if o.Readings == nil {
		err = s.makeUp(o, progress)
	} else {
		err = s.read(o, progress)
	}
	if err != nil {
		return nil, err
	}
	if len(s.Users) < s.Task.MinUsers {
		err := fmt.Errorf("%w: there are %d, and the task's min_users is %d", wire.ErrTooFewUsers, len(s.Users), s.Task.MinUsers)
		if len(s.leftOut) > 0 {
			err = fmt.Errorf("%w; %s", err, s.leftOut[0])
		}
		return nil, err
	}
	s.Authorities = cmp.Or(o.Authorities, len(s.Task.Authorities), 1)
	if err := s.settleProtocol(o); err != nil {
		return nil, err
	}
	s.Task.ExpectedUsers = len(s.Users)
	s.override(o)
	if o.Task == "" {
		// On one machine, a user that is gone is not coming back.
		s.Task.ReconnectDeadline.Duration = time.Second
		s.Task.JoinDeadline.Duration = 30*time.Second + time.Duration(len(s.Users))*100*time.Millisecond
	}
	if s.plan, err = rounds.NewPlan(s.Task, s.Authorities); err != nil {
		return nil, err
	}
	s.allowPlaces(progress)
	return s, s.pickDropouts(ctx, o.Leave)
}

func (s *Scenario) loadReferences(o Options, progress *log.Logger) error {
	if o.References != "" {
		s.Task.References = &task.References{File: o.References}
	}
	return readings.LoadReferences(s.Task, progress)
}

// override puts the options' terms in place of the task's.
func (s *Scenario) override(o Options) {
	s.Task.Authorities = nil
	s.Task.MinObservers = cmp.Or(o.MinObservers, s.Task.MinObservers)
	s.Task.Exact = s.Task.Exact || o.Exact
	s.setBudget(o.Epsilon, o.Delta)
	if o.Method != "" {
		s.Task.UseMethod(o.Method)
	}
}

func (s *Scenario) settleProtocol(o Options) error {
	t := s.Task
	if t.Protocol = cmp.Or(o.Protocol, t.Protocol, task.Rounds); t.Protocol != task.MPC {
		if t.MaxReadings = 0; t.Map != nil {
			t.Map.MaxCell = 0
		}
		if t.Recurs() {
			return nil
		}
		return checkSize(len(s.Users), t.Layout().Objects)
	}
	switch s.Authorities = 2; {
	case o.Authorities != 0 && o.Authorities != s.Authorities:
		return errors.New("mpc takes exactly 2 authorities")
	case o.Leave > 0:
		return errors.New("--leave is for rounds: under mpc, every user leaves once it has uploaded")
	case t.Recurs(): // each run's uploads are checked as it comes
		return nil
	}
	most := 1
	common, err := plan.New(t)
	if err != nil {
		return err
	}
	for _, user := range s.Users {
		for _, own := range common.Split(user.Readings) {
			most = max(most, len(own))
		}
	}
	if o.Task == "" || o.Readings == nil && t.MaxReadings == 0 && most > task.UsualMaxReadings {
		t.MaxReadings = most
	}
	uploads, err := mpc.NewPlan(t)
	for _, user := range s.Users {
		if err != nil {
			break
		}
		if err = uploads.CheckReadings(user.Readings); err != nil {
			err = fmt.Errorf("user %q: %w", user.Name, err)
		}
	}
	return err
}

// Readings counts all the users'.
func (s *Scenario) Readings() (n int64) {
	for _, user := range s.Users {
		n += int64(len(user.Readings))
	}
	return n
}

func checkSize(users, objects int) error {
	if users > task.MaxUsers || objects > task.MaxObjects || users*objects > maxCells {
		return fmt.Errorf("%d users and %d objects are too many for one machine to play: the limits are %d users, %d objects, and %d for their product",
			users, objects, task.MaxUsers, task.MaxObjects, maxCells)
	}
	return nil
}

func (s *Scenario) settleKind(kind string) error {
	switch {
	case kind != "" && kind != task.Number && kind != task.Label:
		return fmt.Errorf("--kind %q is neither number nor label", kind)
	case kind != "" && s.Task != nil && slices.ContainsFunc(s.Task.Measured(), func(q task.Quantity) bool { return q.Kind != kind }):
		return fmt.Errorf("--kind is %s, and the task says otherwise", kind)
	}
	return nil
}

func (s *Scenario) read(o Options, progress *log.Logger) error {
	table, err := readings.Read(o.Format, wording.Flag, o.Readings...)
	if err != nil {
		return err
	}
	if s.Task == nil {
		if s.Task, err = readings.Infer("testnet", o.Kind, table, o.References); err != nil {
			return err
		}
		if err := refine(s.Task, o); err != nil {
			return err
		}
	}
	if err := s.Task.CheckRun(); err != nil {
		return err
	}
	selection, err := readings.Select(s.Task, table)
	if errors.Is(err, readings.ErrWrongFormat) && o.Task == "" && o.Kind == "" {
		return fmt.Errorf("%w; labels that look like numbers need --kind label", err)
	} else if err != nil {
		return err
	}
	if s.Users = selection.Users; s.Users[0].Name == "" {
		return errNoUserColumn(o.Readings[0])
	}
	if s.leftOut = selection.LeftOut; o.Scale == task.Log {
		s.startRangeNearReadings()
	}
	selection.Tell(progress, true)
	if o.Task == "" && o.Kind == "" && s.Task.Kind == task.Number && s.looksLikeLabels() {
		progress.Print("the values are a few whole numbers, and are averaged: if they are labels, pass --kind label")
	}
	if err := s.readTruths(o, progress); err != nil {
		return err
	}
	return s.loadReferences(o, progress)
}

func (s *Scenario) readTruths(o Options, progress *log.Logger) error {
	if o.Truth == "" {
		return nil
	}
	answers, err := readings.ReadAnswers(unbounded(s.Task), wording.Flag, o.Truth)
	if err != nil {
		return err
	}
	answers.Tell(progress, true)
	s.Known = answers.Users[0].Readings
	return nil
}

func errNoUserColumn(path string) error {
	return fmt.Errorf("%s: there is no column named user, to say whose each reading is: pick one with --column user=NAME", path)
}

func (s *Scenario) looksLikeLabels() bool {
	const few = 10
	seen := map[float64]bool{}
	for _, user := range s.Users {
		for _, r := range user.Readings {
			if seen[r.Value] = true; len(seen) > few || r.Value != math.Trunc(r.Value) {
				return false
			}
		}
	}
	return true
}

// unbounded lets a truth be scored though it lies outside the readings' range.
func unbounded(t *task.Task) *task.Task {
	wide, everything := *t, []float64{math.Inf(-1), math.Inf(1)}
	wide.Range, wide.Quantities = everything, slices.Clone(t.Quantities)
	for q := range wide.Quantities {
		wide.Quantities[q].Range = everything
	}
	return &wide
}

// pickDropouts has a share of the users vanish halfway through the rounds that
// the run would have taken with them.
func (s *Scenario) pickDropouts(ctx context.Context, share float64) error {
	dropouts := int(math.Round(share * float64(len(s.Users))))
	if dropouts == 0 {
		return nil
	}
	whole, _, err := s.Solve(ctx)
	if err != nil {
		return err
	}
	s.LeaveAt = map[int]int{}
	for _, k := range s.random("dropouts").Perm(len(s.Users))[:dropouts] {
		s.LeaveAt[k] = max(1, whole.Rounds/2)
	}
	return nil
}

// seedFor derives independent randomness for each purpose.
func (s *Scenario) seedFor(purpose string) rounds.Seed {
	return sha256.Sum256(fmt.Appendf(nil, "soothsum testnet %d %s", s.Seed, purpose))
}

func (s *Scenario) userSeed(k int) rounds.Seed { return s.seedFor("user " + s.Users[k].Name) }
func (s *Scenario) cloudSeed() rounds.Seed     { return s.seedFor("cloud") }

func (s *Scenario) random(purpose string) *rand.Rand {
	return rand.New(rand.NewChaCha8(s.seedFor(purpose)))
}

// Literal is the scenario under the paper's protocol as it is written: crh on exact sums, with no floors.
func (s *Scenario) Literal() Scenario {
	literal, t := *s, s.Task.SelfContained()
	t.Exact, t.MinObservers, t.Start, t.Known = true, 1, "mean", nil
	t.Protocol, t.MaxReadings = task.Rounds, 0
	t.Epsilon, t.Delta, t.TotalEpsilon = 0, 0, 0
	t.UseMethod(truth.CRH)
	literal.Task, literal.LeaveAt = t, nil
	literal.plan, _ = rounds.NewPlan(t, 1) // these terms suit any valid task
	return literal
}
