package mpc_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	onshares "github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/roles/rolestest"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

const (
	waitsForUploads = "users to upload"
	uploadStored    = "the cloud has stored the upload"
)

func TestUsersWhoNeverMeetFetchTheResultOnceTheCloudHasLeft(t *testing.T) {
	t.Parallel()
	terms, crowd := newTask(6, expecting(5)), newCrowd(5, 6, seesAll)
	for j := range crowd[4] {
		crowd[4][j].Value += float64(25 - j%2*50)
	}
	onTwoNetworks(t, 5, func(t *testing.T, s *site) {
		c, configs := s.open(terms, waitsForUploads), s.leavers(terms, crowd)
		s.visitAll(uploadStored, configs[:4]...)
		if u := s.visitAll("the result is not ready", configs[0])[0]; strings.Contains(u.String(), uploadStored) {
			t.Error("the same readings were uploaded again")
		}
		s.visitAll(uploadStored, configs[4])
		result := s.wantSolved(c, terms, crowd)
		c.Await(t, "5 of 5 users have uploaded")
		s.Authority, s.second = s.Restart(s.Authority), s.Restart(s.second)
		for k, u := range s.wantFetched(result, configs...) {
			if reliability := u.Outcome.Scores[0].Reliability; reliability < 0.1 != (k == 4) {
				t.Errorf("user %d has a reliability of %.2f", k, reliability)
			}
		}
		s.wantForgotten()
	})
}

func TestCountsEachUsersLastWord(t *testing.T) {
	t.Parallel()
	const objects = 4
	terms := newTask(objects+1, useCRH, closingAfter(2*time.Minute), func(t *task.Task) { t.MaxReadings = objects })
	crowd := newCrowd(8, objects, seesAll)
	onTwoNetworks(t, len(crowd), func(t *testing.T, s *site) {
		c, configs := s.open(terms, waitsForUploads), s.leavers(terms, crowd)
		tooMany := configs[7]
		tooMany.Readings = rolestest.Rows(terms, append(crowd[7], task.Reading{Object: objects, Value: 50}))
		if err := s.fails(s.visit(tooMany), "there are 5 readings, and the task's max_readings is 4"); !wire.IsRefusal(err) || c.At.BytesWith(s.home) > 0 {
			t.Errorf("%v came after %d bytes to the cloud", err, c.At.BytesWith(s.home))
		}
		_ = s.fails(s.visit(withdrawing(configs[0])), "no upload to withdraw")
		s.visitAll(uploadStored, configs[:7]...)

		for k := range 3 {
			crowd[k] = shifted(crowd[k], 20)
			configs[k].Readings = rolestest.Rows(terms, crowd[k])
		}
		s.visitAll("in place of the earlier one", configs[:3]...)
		tooMany.Dir, tooMany.Invites = configs[3].Dir, configs[3].Invites
		_ = s.fails(s.visit(tooMany), "the earlier upload stands")
		s.visitAll("the upload is withdrawn", withdrawing(configs[5]), withdrawing(configs[6]))
		s.visitAll(uploadStored, configs[5])

		// The cloud's folder holds them all, whatever becomes of the task file.
		c.Stop()
		_ = s.fails(s.launch(newTask(objects)), "holds an unfinished run")
		_ = s.fails(s.launch(newTask(objects+1, func(t *task.Task) { t.Protocol = task.Rounds })), "holds an unfinished run")
		_ = s.fails(s.launch(newTask(objects, func(t *task.Task) { t.Every.Duration, t.PublicPlaces = time.Minute, true })), "holds an unfinished run")
		result := s.wantSolved(s.open(terms, "6 users have uploaded"), terms, crowd[:6])
		_ = s.fails(s.visit(withdrawing(configs[0])), "can no longer be withdrawn")
		s.wantFetched(result, configs[:6]...)

		// Readings that were counted are used up, and those that were withdrawn or refused are not.
		s.open(newTask(objects), waitsForUploads)
		_ = s.fails(s.visit(configs[0]), "an earlier run has had some of these readings")
		s.visitAll(uploadStored, configs[6:]...)
	})
}

func TestTellsEveryoneWhyARunHasNoResult(t *testing.T) {
	t.Parallel()
	terms, crowd := newTask(2, useCRH, closingAfter(time.Minute)), newCrowd(6, 2, seesAll)
	onTwoNetworks(t, len(crowd), func(t *testing.T, s *site) {
		c, configs := s.open(terms, waitsForUploads), s.leavers(terms, crowd)
		s.visitAll(uploadStored, configs[:3]...)
		patient := configs[3]
		patient.NoWait = false
		for _, r := range []*rolestest.Role{s.visit(patient), c, s.visit(configs[0]), s.visit(configs[1]), s.visit(configs[2])} {
			if err := s.fails(r, "4 had uploaded at the deadline, and a result needs 5"); !errors.Is(err, wire.ErrTooFewUsers) {
				t.Errorf("%v is of another kind", err)
			}
		}

		// That used up no reading.
		terms.ExpectedUsers = 6
		c = s.open(terms, waitsForUploads)
		s.visitAll(uploadStored, configs...)
		s.wantFetched(s.wantSolved(c, terms, crowd), configs...)

		// Without one user, a second result would show that user's readings.
		terms.ExpectedUsers = 5
		c = s.open(terms, waitsForUploads)
		for k := range configs {
			configs[k].AllowReuse = true
		}
		s.visitAll(uploadStored, configs[:4]...)
		s.visitAll(uploadStored, configs[4])
		c.Await(t, "this is a rerun.*The uploads are kept")
		s.visitAll("the result is not ready", configs[0])
		if len(c.Results) > 0 {
			t.Fatal("the rerun has a result")
		}

		// Each authority has a code of its own, which its operator can allow.
		for _, a := range []*rolestest.Role{s.Authority, s.second} {
			s.AllowedReruns = append(s.AllowedReruns, a.Await(t, `allow-rerun (\w+)`))
		}
		s.Authority, s.second = s.Restart(s.Authority), s.Restart(s.second)
		s.wantFetched(s.wantSolved(c, terms, crowd[:5]), configs[:5]...)
		s.wantForgotten()
	})
}

func TestUserThatCouldNotReachTheCloudUploadsLater(t *testing.T) {
	t.Parallel()
	terms, crowd := newTask(2, useCRH, expecting(5)), newCrowd(5, 2, seesAll)
	onTwoNetworks(t, len(crowd), func(t *testing.T, s *site) {
		c, configs := s.open(terms, waitsForUploads), s.leavers(terms, crowd)
		c.At.Unplug() // the authorities still offer its run, so the user gets its tickets
		if err := s.fails(s.visit(configs[0]), "the cloud"); !errors.Is(err, wire.ErrGaveUp) {
			t.Errorf("%v is of another kind", err)
		}
		c.At.PlugIn()
		s.visitAll(uploadStored, configs...)
		s.wantSolved(c, terms, crowd)
	})
}

func TestNamesAnAbsentServerAndWaitsForIt(t *testing.T) {
	t.Parallel()
	terms, crowd := newTask(2, useCRH, expecting(5)), newCrowd(5, 2, seesAll)
	onTwoNetworks(t, len(crowd), func(t *testing.T, s *site) {
		c, configs := s.open(terms, waitsForUploads), s.leavers(terms, crowd)
		s.visitAll(uploadStored, configs[:4]...)
		configs[4].NoWait = false
		u := s.StartUsers(s.home, configs[4])[0]
		c.Await(t, "computed on shares")
		s.second.At.Unplug()
		time.Sleep(10 * time.Minute)
		name := s.CloudInvite.Name(s.CloudInvite[1])
		if said := c.String(); len(c.Results) > 0 || !strings.Contains(said, "waiting for "+name) || strings.Contains(said, "waiting for "+s.CloudInvite.Name(s.CloudInvite[0])) {
			t.Errorf("without %s, the cloud printed:\n%s", name, said)
		}
		s.second.At.PlugIn()
		s.WantResults(c, []*rolestest.Role{u}, s.wantSolved(c, terms, crowd))
	})
}

func TestWithSeveralQuantitiesAndLateReferences(t *testing.T) {
	t.Parallel()
	const objects = 3
	crowd := newCrowd(5, objects, seesAll)
	onTwoNetworks(t, len(crowd), func(t *testing.T, s *site) {
		start, references := time.Now().UTC().Add(-time.Hour), filepath.Join(s.Dir, "references.csv")
		terms := newTask(objects, expecting(5), func(t *task.Task) {
			t.Time = &task.Time{Start: task.MomentOf(start), End: task.MomentOf(start.Add(time.Hour))}
			t.Time.Bucket.Duration, t.Time.Delay.Duration, t.References = time.Hour, 20*time.Minute, &task.References{File: references}
		})
		configs := s.leavers(terms, crowd)
		rolestest.AddLabels(terms, crowd)
		for k := range configs {
			var rows task.Rows
			for _, r := range crowd[k][:objects] {
				rows = append(rows, task.Row{Time: start, Object: terms.Objects[r.Object], Quantity: "level", Value: r.Value},
					task.Row{Time: start, Object: terms.Objects[r.Object], Quantity: "parity", Label: []string{"even", "odd"}[int(r.Value)%2]})
			}
			configs[k].Readings = rows
		}
		row := func(object string, value int) string {
			return fmt.Sprintf("%s,%s,level,%d\n", start.Format(time.RFC3339), object, value)
		}
		// The second station has reported only before the period, which is enough to name its place.
		earlier := start.Add(-time.Hour).Format(time.RFC3339) + ",o1,level,20\n"
		check(t, os.WriteFile(references, []byte("time,object,quantity,value\n"+row("o0", 25)+earlier), 0o600))
		c := s.open(terms, waitsForUploads)
		s.visitAll(uploadStored, configs[:4]...)
		time.Sleep(15 * time.Minute) // past the usual deadline
		check(t, os.WriteFile(references, []byte("time,object,quantity,value\n"+row("o0", 25)+row("o1", 26)), 0o600))
		s.visitAll(uploadStored, configs[4])

		known := *terms
		known.Known = []task.Reading{{Object: 0, Value: 25}, {Object: 1, Value: 26}}
		result := s.wantSolved(c, &known, crowd)
		if got := result.Truths; got[0].Value != 25 || got[1].Value != 26 {
			t.Errorf("the references are not in the result:\n%s", result.CSV())
		}
		if u := s.wantFetched(result, configs[0])[0]; len(u.Outcome.Scores) != 2 {
			t.Errorf("a user has the scores %v", u.Outcome.Scores)
		}
	})
}

func TestWithEpsilonSpendsTheUsersBudget(t *testing.T) {
	t.Parallel()
	terms := newTask(8, expecting(20), func(t *task.Task) { t.Epsilon, t.Delta = 32, 1e-5 })
	crowd := newCrowd(20, 8, seesAll)
	onTwoNetworks(t, len(crowd), func(t *testing.T, s *site) {
		c, configs := s.open(terms, waitsForUploads), s.leavers(terms, crowd)
		s.Finish(s.StartUsers(s.home, configs...)...)
		s.Finish(c)
		result, moved := c.Results[0], false
		for j, noiseless := range must(must(onshares.NewPlan(terms)).Solve(t.Context(), crowd, [32]byte{}, [32]byte{})).Truths {
			moved = moved || math.Abs(result.Truths[j].Value-noiseless.Value) > noiseless.Uncertainty/6 // a value's step is an eighth, at most
		}
		if s.wantReceipt(result); result.Users != len(crowd) || !moved {
			t.Errorf("the result has no noise, or not every user:\n%s", result.CSV())
		}
		s.wantFetched(result, configs[0])
		s.open(terms, waitsForUploads)
		configs[0].AllowReuse = true
		_ = s.fails(s.visit(configs[0]), "would bring the epsilon spent on these readings to 64")
	})
}
