package roles_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// TestSimulationUnderMPC is TestSimulation for the other protocol. A run costs more, so it tries a twentieth of the seeds.
func TestSimulationUnderMPC(t *testing.T) {
	t.Parallel()
	endings, count := map[string]uint64{}, (*seeds+19)/20
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		endings[newMPCSimulation(seeded{t, seed}, seed).play()]++
	}
	t.Log(endings)
	for _, ending := range []string{"one attempt", "several attempts", "too few users"} {
		if endings[ending] < count/20 {
			t.Errorf("only %d runs ended %q", endings[ending], ending)
		}
	}
}

type mpcSimulation struct {
	*mpcWorld
	random    *rand.Rand
	faultRate float64
	inFlight  queue
	// retries are what the cloud's driver would repeat, by whom they are for.
	retries [share.Parties]func()

	crowd    [][]task.Reading
	readings map[string][]task.Reading // by nonce
	// mayCount has each user's last acknowledged nonce and those sent since. An empty one is no upload.
	mayCount [][]string

	list     *wire.UploadList
	attempts int
	released []byte
	result   *task.Result
	ended    *cloud.Work
}

func newMPCSimulation(t testing.TB, seed uint64) *mpcSimulation {
	random := rand.New(rand.NewPCG(seed, 1))
	users, objects := 5+random.IntN(3), 1+random.IntN(2)
	terms := newTask(objects, underMPC, useCRH, closingAfter(time.Minute), func(t *task.Task) { t.MinUsers, t.ExpectedUsers = users-random.IntN(3), users*random.IntN(2) })
	s := &mpcSimulation{mpcWorld: newMPCWorld(t, terms, users), random: random, faultRate: 0.4 * random.Float64(), readings: map[string][]task.Reading{}}
	s.crowd = newCrowd(users, objects, seesAll)
	for k := range users {
		s.mayCount = append(s.mayCount, []string{""})
		s.visit(k, false)
	}
	return s
}

func (s *mpcSimulation) fault() bool { return s.random.Float64() < s.faultRate }

// post sends a message on a stream of the cloud, which does not outlive a crash.
func (s *mpcSimulation) post(deliver func()) {
	from := s.cloud
	s.inFlight = append(s.inFlight, func() {
		if s.cloud == from {
			deliver()
		}
	})
}

// visit has a user upload other readings than before, or withdraw.
func (s *mpcSimulation) visit(k int, withdraw bool) {
	s.inFlight = append(s.inFlight, func() {
		request, masked := &wire.Upload{}, []byte(nil)
		if !withdraw {
			readings := shifted(s.crowd[k], 10*s.random.Float64())
			request, masked = s.mask(k, readings)
			s.readings[string(request.Nonce)] = readings
		}
		visit, to := s.cloud.Arrive(s.seats(k)), s.cloud
		s.mayCount[k] = append(s.mayCount[k], string(request.Nonce))
		sent := len(s.mayCount[k])
		s.post(func() {
			check(s.t, s.cloud.Upload(s.now, visit, request, masked))
			answer := s.cloud.State(s.now, visit)
			// A user hears only the answer to its latest request.
			if s.cloudWorks(); s.cloud == to && sent == len(s.mayCount[k]) && bytes.Equal(answer.Nonce, request.Nonce) && !answer.Closed {
				for i := range sent {
					s.mayCount[k][i] = string(request.Nonce)
				}
			}
		})
	})
}

func (s *mpcSimulation) play() (ending string) {
	for steps := 0; s.ended == nil; steps++ {
		if steps == 300 { // faults that never let up could keep any run from ending
			s.faultRate = 0
		}
		if steps > 10_000 {
			s.t.Fatal("the run does not end")
		}
		if s.cloudWorks(); s.ended != nil {
			break
		} else if s.fault() {
			s.disturb()
		} else {
			s.proceed()
		}
	}
	return s.check()
}

func (s *mpcSimulation) restartCloud() {
	s.retries = [share.Parties]func(){}
	s.bootCloud()
}

// cloudWorks does the cloud's work, unless it crashes before the save, or after it.
func (s *mpcSimulation) cloudWorks() {
	work := s.cloud.Work()
	crashes := len(work.Save) > 0 && s.fault()
	if !crashes || s.random.IntN(2) == 0 {
		s.disk.save(work.Save)
	}
	// Even a result that was opened and never saved must be the only one.
	if work.Result != nil && s.result != nil && !bytes.Equal(work.Result.CSV(), s.result.CSV()) {
		s.t.Fatalf("two results were opened:\n%s%s", s.result.CSV(), work.Result.CSV())
	} else if work.Result != nil {
		s.result = work.Result
	}
	if crashes {
		s.restartCloud()
		return
	}
	for authority, request := range work.Keys {
		s.insist(roles.PartyOf(authority), func() { s.authorityAnswers(authority, request) })
	}
	if work.Probe {
		s.cloud.Reachable(s.now, false)
	}
	if work.Closed {
		s.cloud.List(nil)
	}
	if work.Compute != nil {
		s.insist(share.First, s.attempter(work.Compute))
	}
	if work.Over {
		s.ended = &work
	}
	if work.Probe || work.Closed {
		s.cloudWorks()
	}
}

func (s *mpcSimulation) insist(on share.Role, deliver func()) {
	s.retries[on] = deliver
	s.post(deliver)
}

// attempter makes attempts until one has been saved by all three. Each can be cut off at any server.
func (s *mpcSimulation) attempter(list *roles.List) func() {
	done := false
	return func() {
		if done {
			return
		}
		s.attempts++
		attempt, outputs, whole := fmt.Append(nil, s.attempts), s.compute(list), true
		for i, a := range s.authorities {
			check(s.t, a.Computed(s.run.ID, attempt, outputs[roles.PartyOf(i)]))
			whole = s.saves(a) && whole
		}
		if done = whole && !s.fault(); done {
			s.cloud.Computed(attempt, outputs[share.First].Share)
		}
	}
}

// saves is false if the authority crashes, before its save or after.
func (s *mpcSimulation) saves(a *authority) bool {
	crashes := s.fault()
	if !crashes || s.random.IntN(2) == 0 {
		a.disk.save(a.Unsaved())
	}
	if crashes {
		a.crash()
	}
	return !crashes
}

func (s *mpcSimulation) authorityAnswers(authority int, request *wire.KeyRequest) {
	a := s.authorities[authority]
	release, err := a.Release(s.run.ID, request)
	switch {
	case err != nil:
		s.t.Fatalf("an authority refused an honest cloud: %v", err)
	case request.List != nil && s.list != nil && !bytes.Equal(wire.Marshal(request.List), wire.Marshal(s.list)):
		s.t.Fatal("the run had two lists")
	case request.List != nil:
		s.list = request.List
	case request.Attempt != nil && s.released != nil && !bytes.Equal(request.Attempt, s.released):
		s.t.Fatal("two attempts were released")
	case request.Attempt != nil:
		s.released = request.Attempt
	}
	if s.saves(a) {
		s.post(func() { s.cloud.Key(s.now, request, release()) })
	}
}

func (s *mpcSimulation) proceed() {
	switch deadline := s.cloud.Deadline(); {
	case len(s.inFlight) > 0:
		s.inFlight.take(0)()
	case !deadline.IsZero():
		s.now = deadline
		s.cloud.Tick(s.now)
	default:
		for _, deliver := range s.retries {
			if deliver != nil {
				s.post(deliver)
			}
		}
	}
}

func (s *mpcSimulation) disturb() {
	switch choice := s.random.IntN(10); {
	case choice < 4 && len(s.inFlight) > 0:
		deliver := s.inFlight.take(s.random.IntN(len(s.inFlight)))
		if choice&1 != 0 { // late, or with the next, repeated
			s.inFlight = append(s.inFlight, deliver)
		}
		if choice&2 != 0 { // out of order, or with neither, lost
			deliver()
		}
	case choice == 4:
		s.restartCloud()
	case choice == 5:
		s.authorities[s.random.IntN(2)].crash()
	default:
		s.visit(s.random.IntN(len(s.crowd)), choice == 9)
	}
}

func (s *mpcSimulation) check() (ending string) {
	for i, a := range s.authorities {
		for repeats := 0; repeats < 2; {
			if check(s.t, a.Finish(s.now, s.owners[i], &wire.Finish{Run: s.run.ID[:]}, s.ended.Outcome)); s.saves(a) {
				repeats++
			}
		}
		if !bytes.Equal(a.disk[fmt.Sprintf("outcome/%x", s.run.ID[:])], s.ended.Outcome) {
			s.t.Fatal("an authority does not hold the outcome")
		}
	}
	for _, record := range slices.Concat(s.disk.load(), s.authorities[0].disk.load(), s.authorities[1].disk.load()) {
		if strings.HasPrefix(record.Key, "run/") && !strings.HasSuffix(record.Key, "/outcome") {
			s.t.Fatalf("%s is still saved", record.Key)
		}
	}
	if errors.Is(s.ended.Failure, wire.ErrTooFewUsers) {
		if certain := slices.DeleteFunc(s.mayCount, func(nonces []string) bool { return slices.Contains(nonces, "") }); len(certain) >= s.run.Task.MinUsers {
			s.t.Fatalf("%v, though %d uploads were acknowledged", s.ended.Failure, len(certain))
		}
		return "too few users"
	}
	check(s.t, s.ended.Failure)
	list, listed := must(s.run.ReadList(s.list)), map[uint32]string{}
	var counted [][]task.Reading
	for user := range list.Users {
		nonce := list.Nonce(user)
		listed[list.Seat(user, 0)], counted = string(nonce[:]), append(counted, s.readings[string(nonce[:])])
	}
	for k, nonces := range s.mayCount {
		if !slices.Contains(nonces, listed[s.seats(k)[0]]) {
			s.t.Fatalf("the list does not have what user %d was last told is stored", k)
		}
	}
	check(s.t, solvedLike(s.result, s.run.Task, counted))
	_, err := soothsum.Verify(s.result.Lines(), s.result.Receipt, s.run.Task.Authorities...)
	if check(s.t, err); s.attempts > 1 {
		return "several attempts"
	}
	return "one attempt"
}
