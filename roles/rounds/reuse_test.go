package rounds_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/wording"
	"github.com/soothsum/soothsum/roles/rolestest"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

func revising(t *task.Task) { t.Revises = true }

// run has every user take part in a task, and returns its result.
func (s *site) run(terms *task.Task, configs []rolestest.UserConfig) *task.Result {
	s.t.Helper()
	c := s.startCloud(s.cloudConfig(terms, len(configs)))
	rolestest.Succeed(s.t, append(s.startUsers(configs...), c)...)
	return c.Result()
}

// declines checks that users stay out of a task, and then withdraws it.
func (s *site) declines(t *testing.T, terms *task.Task, reason string, configs ...rolestest.UserConfig) {
	t.Helper()
	config := s.cloudConfig(terms, 20)
	c := s.startCloud(config)
	for _, u := range s.startUsers(configs...) {
		if wantError(t, u.Wait(), reason); !wire.IsRefusal(u.Err) {
			t.Errorf("%v is no refusal", u.Err)
		}
	}
	c.Stop()
	must(s.operator().Do(t.Context(), &wire.Operation{Revoke: true, Members: []string{config.Invites[0].Text()}}))
}

func TestASecondRunIsRightOrDoesNotHappen(t *testing.T) {
	items := func(names ...string) *task.Task {
		return newTask(0, func(t *task.Task) { t.Objects, t.Range, t.Labels = names, nil, []string{"ok", "fraud"} })
	}
	s := newSite(t)
	firms := s.userConfigs(items(), make([][]task.Reading, 8))
	for k := range firms {
		firms[k].Readings = task.Rows{{Object: "A", Label: "ok"}}
	}
	s.run(items("A"), firms)
	for k := range firms {
		firms[k].Readings = task.Rows{{Object: "A", Label: map[bool]string{true: "fraud", false: "ok"}[k < 3]}, {Object: "B", Label: "ok"}, {Object: "C", Label: "fraud"}}
	}
	// Those who changed their label decline too, or they alone would decide.
	s.declines(t, items("A", "B"), "revises = true", firms...)

	week2, week3 := items("A", "B"), items("A", "B", "C")
	week2.Revises, week3.Revises = true, true
	wantRemedy(t, s.startCloud(s.cloudConfig(week2, 8)).Wait(), remedy.AllowRevises, "")
	s.authority.Stop()
	s.allowRevises = true
	s.startAuthority()
	for _, week := range []*task.Task{week2, week3} {
		for line := range s.run(week, firms).Lines() {
			if line.Observers != 8 || line.Value != map[string]string{"A": "ok", "B": "ok", "C": "fraud"}[line.Object] {
				t.Errorf("got %+v", line)
			}
		}
	}
}

func TestARunThatOpensNothingUsesUpNoReading(t *testing.T) {
	s, crowd := newSite(t), newCrowd(6, 3, seesAll)
	configs := s.userConfigs(newTask(3), crowd)
	// Every object is under the floor.
	thin := newTask(3, func(t *task.Task) { t.MinObservers = 6 })
	configs[5].Readings = configs[5].Readings.(task.Rows)[2:]
	configs[4].Readings = configs[4].Readings.(task.Rows)[:2]
	if got := s.run(thin, configs).Report(); got.Withheld != 3 {
		t.Fatal(got)
	}
	// The authority refuses the opening, which the users have sent.
	refused := s.startCloud(s.cloudConfig(newTask(3), 5))
	for _, u := range s.startUsers(configs[:5]...) {
		wantError(t, u.Wait(), "this is a rerun")
	}
	wantError(t, refused.Wait(), "this is a rerun")

	if got := s.run(newTask(3), configs).Report(); got.Withheld != 0 {
		t.Error(got)
	}
	s.declines(t, newTask(3), "an earlier run has had some of these readings", configs[0])
}

func TestEpsilonAddsUpToTheFirstTasksTotal(t *testing.T) {
	s := &site{t: t, dir: t.TempDir(), allowRevises: true}
	s.startAuthority()
	configs := s.userConfigs(newTask(2), newCrowd(5, 2, seesAll))
	private := func(epsilon, total float64) *task.Task {
		return newTask(2, revising, func(t *task.Task) { t.Epsilon, t.Delta, t.TotalEpsilon = epsilon, 1e-6, total })
	}
	s.run(private(0.1, 0.3), configs)
	s.run(private(0.1, 0), configs)
	s.declines(t, private(0.2, 100), "to 0.4, and the first task that had them set a total_epsilon of 0.3", configs[0])
	s.run(private(0.1, 100), configs)
	configs[0].AllowReuse = true
	s.declines(t, private(0.1, 100), "total_epsilon of 0.3", configs[0])
	s.declines(t, newTask(2, revising), "this task has no epsilon", configs[0])
}

func TestNoZoneGetsAReadingPastTheGuard(t *testing.T) {
	t.Parallel()
	day := func(zone string, every time.Duration) *task.Task {
		return newTask(1, func(t *task.Task) {
			t.Name, t.Every.Duration, t.JoinDeadline.Duration = fmt.Sprint(zone, every), every, 8*time.Second
			t.PublicPlaces = true
			t.Time = &task.Time{Start: "2026-03-08T02:00:00", End: "2026-03-08T04:00:00", Bucket: task.Duration{Duration: 2 * time.Hour}, Timezone: zone}
		})
	}
	for _, first := range []time.Duration{0, 2 * time.Hour} {
		s := &site{t: t, dir: t.TempDir()}
		s.startAuthority()
		configs := s.userConfigs(newTask(1), make([][]task.Reading, 5))
		for k := range configs {
			path := s.path(fmt.Sprint(k, ".csv"))
			check(t, os.WriteFile(path, fmt.Appendf(nil, "object,time,value\no0,2026-03-08 02:30,%d\no0,2026-03-08 02:40,#REF!", k), 0o600))
			configs[k].Readings = must(task.Follow(path, task.Format{}))
		}
		s.run(day("UTC", first), configs)
		s.declines(t, day("Asia/Tokyo", 0), "an earlier run has had", configs[0])
		s.declines(t, day("America/New_York", 0), "an earlier run has had", configs[0]) // whose clocks skip that time
		s.declines(t, newTask(1), "an earlier run has had", configs[0])

		c, u := s.startCloud(s.cloudConfig(day("Asia/Tokyo", 2*time.Hour), 5)), s.startUsers(configs[0])[0]
		u.Await(t, "an earlier run has had")
		rolestest.Succeed(t, u) // it sits the window out, and that was the task's last
		c.Stop()
	}
}

func TestAnOutcomeListsWhatWasLeftOutAndOutlivesAFailedStore(t *testing.T) {
	s, terms := newSite(t), newTask(3)
	configs := s.userConfigs(terms, newCrowd(5, 3, seesAll))
	configs[0].Readings = append(configs[0].Readings.(task.Rows), task.Row{Object: "o1", Value: -1})
	c, full := s.startCloud(s.cloudConfig(terms, 5)), errors.New("disk full")
	failing := start(t, func(ctx context.Context, _ *rolestest.Role, progress *log.Logger) error {
		config := configs[0]
		config.Emit = wording.To(progress)
		config.Progress, config.Store = progress, func(*user.Outcome) error { return full }
		return config.Run(ctx)
	})
	rolestest.Succeed(t, append(s.startUsers(configs[1:]...), c)...)
	wantError(t, failing.Wait(), "disk full; the result is saved")
	s.authority.Stop()
	again := s.startUsers(configs[0])[0]
	rolestest.Succeed(t, again)
	got := again.Outcome
	if !bytes.Equal(got.Result.CSV(), c.Result().CSV()) || !bytes.Equal(got.Result.Receipt, c.Result().Receipt) || len(got.Scores) != 1 {
		t.Errorf("got %+v", got)
	}
	if len(got.LeftOut) != 1 || got.LeftOut[0].String() != "reading 4: left out: the reading is outside the task's range, 0 to 100" {
		t.Errorf("left out: %v", got.LeftOut)
	}
}

func TestNoCopyOfAUsersFolderSendsOtherReadings(t *testing.T) {
	for _, keys := range []func(*task.Task){useCRH, dealt(5)} {
		s, terms, crowd := newSite(t), newTask(3, keys), newCrowd(5, 3, seesAll)
		configs := s.userConfigs(terms, crowd)
		before, after := configs[0], configs[0]
		before.Dir, before.Readings, after.Dir, after.Readings = s.path("before"), configs[1].Readings, s.path("after"), configs[1].Readings

		original := s.startUsers(configs[0])[0]
		original.Await(t, "waiting for a cloud")
		copyFolder(t, configs[0].Dir, before.Dir)
		c := s.startCloud(s.cloudConfig(terms, 5))
		original.Await(t, "joined in seat")
		copyFolder(t, configs[0].Dir, after.Dir)
		original.Stop()

		wantError(t, s.startUsers(before)[0].Wait(), "another copy of its folder has joined")
		rolestest.Succeed(t, append(s.startUsers(append(configs[1:], after)...), c)...)
		wantUndisturbed(t, c.Result(), terms, crowd)
	}
}

func TestAnAuthorityCannotTestAGuessAtTheEstimates(t *testing.T) {
	w := newWorld(t, newAuthority(), newTask(1), newCrowd(5, 1, seesAll)).play()
	request := w.view.requests[2]
	known := w.disk[fmt.Sprintf("estimates/%04d", request.Round)]
	guess := func(salt []byte) []byte {
		return wire.Announce(w.run.ID, 1, w.view.estimates[1].Encode(salt)).Digest
	}
	var fields wire.Estimates
	message, _ := protowire.ConsumeBytes(known)
	check(t, proto.Unmarshal(message, &fields))
	salt := fields.Salt
	if !bytes.Equal(guess(salt), request.Digest) || bytes.Equal(guess(nil), request.Digest) || len(salt) < 16 || bytes.Contains(w.run.Bytes, salt) {
		t.Error("the digest does not hang on a secret salt")
	}
}
