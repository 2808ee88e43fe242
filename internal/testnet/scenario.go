// Package testnet rehearses a run with every part played on one machine: on
// real peers, or as the bare arithmetic that those peers must agree with.
package testnet

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/truth"
	"github.com/soothsum/soothsum/wire"
)

// maxCells limits users × objects, since one machine holds every user's vector.
const maxCells = 100_000_000

// Options say what to rehearse.
type Options struct {
	Readings, Truth, Task string // files; with no Readings, a city is made up
	Users, Objects        int    // of that city
	Kind, Method          string // override the task's, if set
	Exact                 bool
	Leave                 float64 // the share of users that vanish halfway
	Seed                  uint64
}

// Scenario is a task, a crowd, and what will befall them.
type Scenario struct {
	Task  *task.Task
	Users []task.UserReadings
	Known map[int]float64 // true values, by object
	Seed  uint64
	// LeaveAt has the round that each leaver is the first to miss, by user.
	LeaveAt map[int]int

	plan tally.Plan
}

// NewScenario reads or makes up the data, and settles the task.
func NewScenario(ctx context.Context, o Options, progress *log.Logger) (s *Scenario, err error) {
	s = &Scenario{Seed: o.Seed}
	if o.Task != "" {
		if s.Task, err = task.Load(o.Task); err != nil {
			return nil, err
		}
	}
	if o.Readings == "" {
		err = s.makeUp(o.Users, o.Objects)
	} else {
		err = s.read(o.Readings, o.Truth, progress)
	}
	if err != nil {
		return nil, err
	}
	if len(s.Users) < s.Task.MinUsers {
		return nil, fmt.Errorf("%w: there are %d, and the task's min_users is %d", wire.ErrTooFewUsers, len(s.Users), s.Task.MinUsers)
	}
	s.Task.ExpectedUsers = len(s.Users)
	s.Task.Exact = s.Task.Exact || o.Exact
	if o.Kind != "" {
		s.Task.Kind = o.Kind
	}
	if o.Method != "" {
		s.Task.Method = o.Method
	}
	if o.Task == "" {
		// On one machine, a user that is gone is not coming back.
		s.Task.ReconnectDeadline.Duration = time.Second
		s.Task.JoinDeadline.Duration = 30*time.Second + time.Duration(len(s.Users))*100*time.Millisecond
	}
	if s.plan, err = s.Task.Plan(); err != nil {
		return nil, err
	}
	return s, s.pickLeavers(ctx, o.Leave)
}

func checkSize(users, objects int) error {
	if users > task.MaxUsers || objects > task.MaxObjects || users*objects > maxCells {
		return fmt.Errorf("%d users and %d objects are too many for one machine to play: the limits are %d users, %d objects, and %d for their product",
			users, objects, task.MaxUsers, task.MaxObjects, maxCells)
	}
	return nil
}

func (s *Scenario) read(readings, known string, progress *log.Logger) error {
	table, err := task.ReadTable(readings)
	if err != nil {
		return err
	}
	if !table.HasUsers {
		return fmt.Errorf("%s: there is no column named user, to say whose each reading is", readings)
	}
	if s.Task == nil {
		if s.Task, err = task.Infer("testnet", table); err != nil {
			return err
		}
	}
	selection, err := s.Task.Select(table)
	if err != nil {
		return err
	}
	for _, line := range selection.LeftOut {
		progress.Print(line)
	}
	s.Users = selection.Users
	if err := checkSize(len(s.Users), len(s.Task.Objects)); err != nil || known == "" {
		return err
	}
	if s.Known, err = s.readValues(known, progress); err == nil && len(s.Known) == 0 {
		return fmt.Errorf("%s: none of its objects is in %s", known, filepath.Base(readings))
	}
	return err
}

// readValues reads a file with one value for each of some objects.
func (s *Scenario) readValues(path string, progress *log.Logger) (map[int]float64, error) {
	table, err := task.ReadTable(path)
	if err != nil {
		return nil, err
	}
	objects, values := s.Task.Index(), map[int]float64{}
	var unlisted []task.Row
	for _, row := range table.Rows {
		j, listed := objects[row.Object]
		if !listed {
			unlisted = append(unlisted, row)
			continue
		}
		if earlier, repeated := values[j]; repeated && earlier != row.Value {
			return nil, fmt.Errorf("%s:%d: %q already has another true value", path, row.Line, row.Object)
		}
		values[j] = row.Value
	}
	if len(unlisted) > 0 {
		progress.Printf("%s:%d: not scored: %q is not one of the task's objects (%d such rows)", path, unlisted[0].Line, unlisted[0].Object, len(unlisted))
	}
	return values, nil
}

// pickLeavers has a share of the users vanish halfway through the rounds that
// the run would have taken with them.
func (s *Scenario) pickLeavers(ctx context.Context, share float64) error {
	leavers := int(math.Round(share * float64(len(s.Users))))
	if leavers == 0 {
		return nil
	}
	whole, _, err := s.Solve(ctx)
	if err != nil {
		return err
	}
	s.LeaveAt = map[int]int{}
	for _, k := range s.random("leavers").Perm(len(s.Users))[:leavers] {
		s.LeaveAt[k] = max(1, whole.Rounds/2)
	}
	return nil
}

// seedFor derives independent randomness for each purpose.
func (s *Scenario) seedFor(purpose string) truth.Seed {
	return sha256.Sum256(fmt.Appendf(nil, "soothsum testnet %d %s", s.Seed, purpose))
}

func (s *Scenario) userSeed(k int) truth.Seed { return s.seedFor("user " + s.Users[k].Name) }
func (s *Scenario) cloudSeed() truth.Seed     { return s.seedFor("cloud") }

func (s *Scenario) random(purpose string) *rand.Rand {
	return rand.New(rand.NewChaCha8(s.seedFor(purpose)))
}
