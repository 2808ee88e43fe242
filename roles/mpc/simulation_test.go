package mpc_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/roles/mpc"
	"github.com/soothsum/soothsum/roles/rolestest"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

var (
	seeds     = flag.Uint64("seeds", 40, "how many seeds TestSimulation tries; a quarter as many with -short")
	firstSeed = flag.Uint64("first-seed", 0, "the seed that TestSimulation starts from")
)

// TestSimulation drives the three roles' machines through lost, repeated, late and reordered messages, and through
// crashes before and after each save.
func TestSimulation(t *testing.T) {
	t.Parallel()
	endings, count := map[string]uint64{}, *seeds
	if testing.Short() {
		count = (count + 3) / 4
	}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		endings[newSimulation(rolestest.Seeded{TB: t, Package: "./roles/mpc", Seed: seed}, seed).play()]++
	}
	t.Log(endings)
	// Faults so heavy that no run got anywhere would check nothing.
	for _, ending := range []string{"one attempt", "several attempts", "too few users"} {
		if endings[ending] < count/20 {
			t.Errorf("only %d runs ended %q", endings[ending], ending)
		}
	}
}

type simulation struct {
	*world
	random    *rand.Rand
	faultRate float64
	inFlight  []func()
	// retries are what the cloud's driver would repeat, by the server that they are for.
	retries  [mpc.Servers]func()
	accounts []*account

	// crashedLate says that a server has, while a result was opened.
	crashedLate bool
	list        *mpc.List
	result      *task.Result
}

func newSimulation(t testing.TB, seed uint64) *simulation {
	random := rand.New(rand.NewPCG(seed, 1))
	users, objects := 5+random.IntN(3), 1+random.IntN(2)
	terms := newTask(objects, useCRH, closingAfter(time.Minute), expecting(users*random.IntN(2)))
	terms.MinUsers = users - random.IntN(3)
	s := &simulation{world: newWorld(t, terms, users), random: random, faultRate: 0.4 * random.Float64()}
	for k := range users {
		s.accounts = append(s.accounts, &account{device: s.user(k), number: k, readings: map[uint32][]task.Reading{}})
		s.want(s.accounts[k], s.crowd[k])
	}
	return s
}

func (s *simulation) fault() bool { return s.random.Float64() < s.faultRate }

// survives has a peer save, and is false if it crashes before that or after it.
func (s *simulation) survives(save, crash func()) bool {
	crashes := s.fault()
	if !crashes || s.random.IntN(2) == 0 {
		save()
	}
	if crashes {
		crash()
	}
	return !crashes
}

// post sends a message on a stream of the cloud, which does not outlive a crash.
func (s *simulation) post(deliver func()) {
	from := s.cloud
	s.inFlight = append(s.inFlight, func() {
		if s.cloud == from {
			deliver()
		}
	})
}

func (s *simulation) take(i int) func() {
	deliver := s.inFlight[i]
	s.inFlight = slices.Delete(s.inFlight, i, i+1)
	return deliver
}

func (s *simulation) play() (ending string) {
	for steps := 0; s.ended == nil; steps++ {
		if steps == 600 { // faults that never let up could keep any run from ending
			s.faultRate = 0
		}
		if steps > 10_000 {
			s.t.Fatal("the run does not end")
		}
		s.cloudWorks()
		switch {
		case s.ended != nil:
		case s.fault():
			s.disturb()
		default:
			s.proceed()
		}
	}
	s.checkForgotten()
	return s.checkOutcome()
}

func (s *simulation) restartCloud() {
	s.retries = [mpc.Servers]func(){}
	s.bootCloud()
}

// cloudWorks does the cloud's work, and is false if it crashes.
func (s *simulation) cloudWorks() bool {
	work, orders := s.cloud.TakeWork(), s.cloud.TakeOrders()
	// Even a result that was opened and never saved must be the only one.
	if work.Result != nil && s.result != nil && !bytes.Equal(work.Result.CSV(), s.result.CSV()) {
		s.t.Fatalf("two results were opened:\n%s%s", s.result.CSV(), work.Result.CSV())
	} else if work.Result != nil {
		s.result = work.Result
	}
	if len(work.Save) > 0 && !s.survives(func() { s.disk.Save(work.Save) }, s.restartCloud) {
		return false
	}
	for authority, request := range work.Requests {
		s.retries[1+authority] = func() { s.authorityAnswers(authority, request) }
		s.post(s.retries[1+authority])
	}
	if work.Probe {
		s.cloud.Reachable(s.now, false)
	}
	if orders.Propose {
		s.cloud.Propose(nil, plan.Campaign{})
	}
	if orders.Compute {
		s.retries[0] = s.attempter()
		s.post(s.retries[0])
	}
	if work.Over {
		s.ended, s.orders = &work, orders
	}
	return !work.Probe && !orders.Propose || s.cloudWorks()
}

// attempter makes one attempt, which can be cut off at any server.
func (s *simulation) attempter() func() {
	done := false
	return func() {
		if done {
			return
		}
		done = true
		var faults mishap
		if s.faultRate > 0 && s.random.IntN(4) >= 1+2*min(len(s.stops), 1) {
			// Most of an attempt lies before its opening.
			crash := afterSavingTheAttempt
			if s.random.IntN(2) == 0 {
				crash = point(1 + s.random.IntN(int(points)-1))
			}
			faults.crashes[s.random.IntN(mpc.Servers)] = crash
			s.crashedLate = s.crashedLate || crash >= beforeSavingTheOpening
		}
		s.attempt(faults)
		if faults.crashes[0] != nowhere {
			s.restartCloud()
		}
		if s.results > 1 {
			s.t.Fatal("two results were opened")
		}
	}
}

func (s *simulation) authorityAnswers(authority int, request *wire.Request) {
	a := s.authorities[authority]
	answer, err := s.consider(a, request)
	if err != nil && request.GetAttest() != nil && s.crashedLate {
		s.post(func() { s.cloud.Fail(wire.ErrLinkLost) })
		return
	}
	if err != nil {
		s.t.Fatalf("an authority refused an honest cloud: %v", err)
	}
	if agreement := request.GetList(); agreement != nil {
		list := must(s.run.Settle(agreement))
		if s.list != nil && !bytes.Equal(list.Hash, s.list.Hash) {
			s.t.Fatal("the run had two lists")
		}
		s.list = list
	}
	if s.survives(a.Save, a.Crash) {
		s.post(func() { s.cloud.Answer(s.now, request, answer) })
	}
}

func (s *simulation) proceed() {
	switch deadline := s.cloud.Deadline(); {
	case len(s.inFlight) > 0:
		s.take(0)()
	case !deadline.IsZero():
		s.now = deadline
		s.cloud.Tick(s.now)
		for _, u := range s.accounts {
			s.resume(u)
		}
	default:
		for _, deliver := range s.retries {
			if deliver != nil {
				s.post(deliver)
			}
		}
	}
}

func (s *simulation) disturb() {
	u := s.accounts[s.random.IntN(len(s.accounts))]
	switch choice := s.random.IntN(12); {
	case choice < 4 && len(s.inFlight) > 0:
		deliver := s.take(s.random.IntN(len(s.inFlight)))
		if choice&1 != 0 { // late, or with the next, repeated
			s.inFlight = append(s.inFlight, deliver)
		}
		if choice&2 != 0 { // out of order, or with neither, lost
			deliver()
		}
	case choice == 4:
		s.restartCloud()
	case choice == 5:
		s.authorities[s.random.IntN(2)].Crash()
	case choice == 6:
		u.crash()
	case choice == 7:
		s.resume(u)
	case choice == 8:
		s.want(u, nil)
	default:
		s.want(u, shifted(s.crowd[u.number], 10*s.random.Float64()))
	}
}

func (s *simulation) checkForgotten() {
	for _, a := range s.authorities {
		for repeats := 0; repeats < 2; {
			check(s.t, a.Finish(s.now, a.cloud, s.run.Cloud, &wire.Finish{Run: s.run.ID[:]}, s.orders.Outcome))
			if s.survives(a.Save, a.Crash) {
				repeats++
			}
		}
		if !bytes.Equal(a.Disk[fmt.Sprintf("outcome/%x", s.run.ID[:])], s.orders.Outcome) {
			s.t.Fatal("an authority does not hold the outcome")
		}
	}
	for _, record := range slices.Concat(s.disk.Load(""), s.authorities[0].Disk.Load("run/"), s.authorities[1].Disk.Load("run/")) {
		if record.Key != mpc.StateRecords+"outcome" {
			s.t.Fatalf("%s is still saved", record.Key)
		}
	}
}

func (s *simulation) checkOutcome() (ending string) {
	if errors.Is(s.ended.Failure, wire.ErrTooFewUsers) {
		certain := slices.DeleteFunc(slices.Clone(s.accounts), (*account).mayBeLeftOut)
		if len(certain) >= s.run.Task.MinUsers {
			s.t.Fatalf("%v, though %d uploads were delivered", s.ended.Failure, len(certain))
		}
		return "too few users"
	}
	if errors.Is(s.ended.Failure, wire.ErrLinkLost) && (s.crashedLate || len(s.stops) == 3) {
		return "stopped"
	}
	check(s.t, s.ended.Failure)
	var counted [][]task.Reading
	var uncounted []int
	statements := s.list.Counted()
	for k, u := range s.accounts {
		at := slices.IndexFunc(statements, func(listed *wire.UploadStatement) bool { return string(listed.Holder) == string(u.holder()) })
		switch {
		case at < 0 && u.mayBeLeftOut():
			uncounted = append(uncounted, k)
		case at < 0 || statements[at].Counter < u.delivered.GetCounter():
			s.t.Fatalf("the list does not have what user %d was last told is delivered", k)
		case statements[at].Counter == u.delivered.GetCounter() && !proto.Equal(statements[at], u.delivered):
			s.t.Fatalf("user %d sent two statements with one counter", k)
		default:
			counted = append(counted, u.readings[statements[at].Counter])
		}
	}
	s.wantUncounted(uncounted...)
	s.wantResult(s.result, counted)
	if len(s.stops) > 1 {
		return "several attempts"
	}
	return "one attempt"
}
