package mpc_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/roles/mpc"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// The members of an authority are enrolled in order, so a seat that followed from that would name one.
func TestSeatsDoNotShowWhoIsAbsent(t *testing.T) {
	w := newWorld(t, newTask(2), 12)
	for arrival, k := range []int{9, 2, 11, 0, 5} {
		if seat := w.user(k).grants[0].Ticket.Seat; seat != uint32(arrival) {
			t.Errorf("arrival %d has seat %d", arrival, seat)
		}
	}
}

func TestBadUploadsCannotFailTheRun(t *testing.T) {
	t.Parallel()
	const honest, objects = 8, 15
	w := newWorld(t, newTask(objects, expecting(honest+1)), honest+1)
	w.upload(1, honest-1)
	copied := w.copyOf(honest, w.deliver(0, w.crowd[0]))
	wantError(t, w.send(copied), "seeds are not sealed for this cloud")
	random := func(extra int) []byte {
		bits := make([]byte, w.run.Plan.UploadBytes()+extra)
		rand.Read(bits)
		return bits
	}
	wantError(t, w.send(w.forge(honest, random(-1))), "malformed")
	wantError(t, w.send(w.forge(honest, random(1))), "malformed")
	wantError(t, w.send(w.forge(honest, random(0), 0)), "seeds are not sealed for this cloud")
	garbage := w.forge(honest, random(0))
	wantError(t, w.send(parcel{garbage.from, garbage.upload, random(0)}), "not the one that its user signed for")
	wantError(t, w.send(parcel{w.user(0), garbage.upload, garbage.masked}), "not signed by the tickets' holder")
	check(t, w.send(garbage))

	check(t, w.play())
	result := w.ended.Result
	for j, truth := range result.Truths {
		if truth.Status == task.StatusWithheld != (j >= 5) || j < 5 && math.Abs(truth.Value-float64(30+j)) > 5 || result.Users != honest+1 {
			t.Fatalf("got %v\n%s", result.Report(), result.CSV())
		}
	}
}

func TestAHeldUpUploadDoesNotUndoAWithdrawal(t *testing.T) {
	w := newWorld(t, newTask(2), 1)
	slow := w.pack(0, w.crowd[0], false)
	w.withdraw(0, 0)
	w.bootCloud()
	check(t, w.send(slow))
	if !proto.Equal(w.state(0).Held, w.user(0).statement()) || len(w.disk.Load(mpc.MaskedRecords)) > 0 {
		t.Error("the cloud holds an upload again")
	}
}

func TestCloudRefusesTheUploadThatWouldPassTheLimit(t *testing.T) {
	t.Parallel()
	const fit = 10
	terms := newTask(1000, func(t *task.Task) {
		t.MaxReadings, t.Time = task.MaxRows/fit, &task.Time{Start: task.MomentOf(epoch), End: task.MomentOf(epoch.Add(1000 * time.Hour))}
		t.Time.Bucket.Duration, t.PublicPlaces = time.Hour, true
	})
	w := newWorld(t, terms, fit+1)
	for k := range fit {
		check(t, w.send(w.pack(k, nil, false)))
	}
	extra := w.pack(fit, nil, false)
	wantError(t, w.send(extra), "the run is full, with 10 users")
	check(t, w.send(w.pack(0, w.crowd[0], false))) // which replaces one
	w.withdraw(1, 0)
	check(t, w.send(extra))
}

func TestUserSealsOnlyForKeysThatTheServersHaveSigned(t *testing.T) {
	w := newWorld(t, newTask(2), 1)
	d, told := w.user(0), w.state(0)
	d.grants[1].GetSealingKey().Key = told.SealingKey.Key
	_, _, err := d.Greet(told, w.crowd[0], false)
	wantError(t, err, "sealing key is not signed")
}

func TestAuthorityTakesOnlyAUsersOwnStatement(t *testing.T) {
	w := newWorld(t, newTask(2), 2)
	w.withdraw(0)
	_, err := w.submit(1, 0, w.user(0).statement())
	wantError(t, err, "not signed by the tickets' holder")
	a := w.authorities[0]
	_, err = a.Submit(a.users[1], w.user(0).Submission(0))
	wantError(t, err, "not this user's")
}

func TestAStatementIsDeliveredOnceTwoServersHaveIt(t *testing.T) {
	w := newWorld(t, newTask(2), 1)
	w.upload(0, 0)
	if w.withdraw(0, 2); w.user(0).Delivered() {
		t.Error("one server is enough")
	}
	if w.withdraw(0, 1); !w.user(0).Delivered() {
		t.Error("a withdrawal needs the cloud")
	}
}

func TestALaterOrRivalStatementLeavesItsUserOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newTask(2, useCRH), 10)
	w.upload(0, 6)
	w.withdraw(5, 1, 2)
	w.pack(6, shifted(w.crowd[6], 20), false) // which never reaches the cloud
	check(t, w.tell(6, 2))

	// Two statements have one counter.
	check(t, w.send(w.forge(7, w.run.Plan.Upload(w.crowd[7]))))
	must(w.submit(7, 0, w.forge(7, w.run.Plan.Upload(w.crowd[7])).upload.Statement))

	w.user(8) // has its tickets, and sends nothing
	w.wantSolved(w.crowd[:5]...)
	w.wantUncounted(5, 6, 7, 8)
}

func TestNoServerTakesAStatementAfterTheClose(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newTask(2, useCRH), 7)
	w.upload(0, 4)
	late := w.pack(5, w.crowd[5], false)
	w.playUntil(w.isListing)
	w.bootCloud()
	check(t, w.user(0).Withdraw())
	for server := range mpc.Servers {
		if err := w.tell(0, server); !errors.Is(err, wire.ErrTooLate) {
			t.Errorf("server %d answers a withdrawal with %v", server, err)
		}
	}
	check(t, w.send(late))
	_, joinErr := w.join(6)
	for i, err := range []error{late.from.Hear(0, w.state(5)), w.tell(5, 1), w.tell(5, 2), joinErr} {
		if !errors.Is(err, wire.ErrTooLate) {
			t.Errorf("late call %d ends with %v", i, err)
		}
	}
	w.wantSolved(w.crowd[:5]...)
	w.wantUncounted(5)
}

// spoil uploads a user's readings, with seeds that some servers cannot open.
func (w *world) spoil(k int, servers ...int) {
	check(w.t, w.send(w.forge(k, w.run.Plan.Upload(w.crowd[k]), servers...)))
}

func TestSeedsThatOneAuthorityCannotOpenAreRepaired(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newTask(2, useCRH), 6)
	w.upload(0, 2)
	w.spoil(3, 1)
	w.spoil(4, 2)
	w.spoil(5, 1, 2)
	w.playUntil(w.isListing)

	// The cloud sees all the repairs, and so does each authority.
	agreement := w.requests[0].GetList()
	opened := map[int]int{}
	for _, repair := range agreement.Repairs {
		entry, component := agreement.Proposal.Entries[repair.Entry], int(repair.Component)
		for server := range mpc.Servers {
			seed, err := unseal(w.sealingKey(server), mpc.Binding("repair", entry.Statement, component), repair.Sealed)
			if err != nil {
				continue
			}
			opened[server]++
			if lacks := (server + 2) % mpc.Servers; bytes.Equal(seed, w.seedsOf(entry)[lacks]) {
				t.Errorf("server %d is sent the seed that it should lack", server)
			}
		}
	}
	if len(agreement.Repairs) != 4 || opened[1] != 2 || opened[2] != 2 || opened[0] != 0 {
		t.Errorf("of %d repairs, the servers can open %v", len(agreement.Repairs), opened)
	}
	w.wantSolved(w.crowd[:5]...)
	w.wantUncounted(5)
}

func TestAWrongRepairStopsTheRun(t *testing.T) {
	for name, component := range map[string]uint32{"the cloud's": 1, "the other authority's": 2} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, newTask(2, expecting(5)), 5)
			w.upload(0, 3)
			w.spoil(4, 1)
			w.playUntil(w.isListing)
			agreement := w.requests[0].GetList()
			repair := agreement.Repairs[slices.IndexFunc(agreement.Repairs, func(r *wire.Repair) bool { return r.Component == component })]
			info := mpc.Binding("repair", agreement.Proposal.Entries[repair.Entry].Statement, int(component))
			repair.Sealed = must(mpc.Seal(w.sealingKey(1).PublicKey(), info, make([]byte, 32)))
			wantError(t, w.play(), "a seed that is not its user's")
		})
	}
}

// An authority that deviates says that it can open nothing.
func TestOneAuthoritysWordDropsNoUpload(t *testing.T) {
	w := newWorld(t, newTask(2, expecting(5)), 5)
	agreement := w.agree(proposalOf(w.upload(0, 4)))
	objections := agreement.Objections[1]
	objections.Unopened = []uint32{0, 0, 1, 2, 3, 4, 4, 99}
	objections.Signature = must(wire.Signature(w.authorities[1].Identity, objections))
	must(w.ask(0, listing(agreement)))

	var repairs wire.Repairs
	check(t, proto.Unmarshal(must(w.ask(0, &wire.Request{Kind: &wire.Request_Repair{Repair: agreement}})), &repairs))
	if len(repairs.Repairs) != 5 {
		t.Errorf("five uploads get %d repairs", len(repairs.Repairs))
	}
}

func TestAuthoritySavesNoSecretForEachUser(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newTask(2, useCRH, expecting(5)), 5)
	w.upload(0, 3)
	w.spoil(4, 1)
	w.playUntil(w.isRepairing)
	var secrets [][]byte
	for _, entry := range w.requests[0].GetRepair().Proposal.Entries {
		seeds := w.seedsOf(entry)
		secrets = append(secrets, seeds[:]...)
	}
	wantNone := func(when string) {
		for i, a := range w.authorities {
			for key, value := range a.Disk {
				if slices.ContainsFunc(secrets, func(secret []byte) bool { return bytes.Contains(value, secret) }) {
					t.Errorf("%s, authority %d has a secret in %s", when, i, key)
				}
			}
		}
	}
	w.playUntil(w.isListed)
	wantNone("after the list")

	// The sealing keys are what would open the seeds later.
	for server := range mpc.Servers {
		secrets = append(secrets, must(w.sealingKey(server).Bytes()))
	}
	check(t, w.play())
	wantNone("at the end")
	for key := range w.disk {
		if !strings.HasSuffix(key, "/outcome") {
			t.Errorf("the cloud still has %s", key)
		}
	}
}

// The driver proposes once the earlier windows are over, and the run may have failed by then.
func TestARunThatHasFailedProposesNothing(t *testing.T) {
	w := newWorld(t, newTask(2, expecting(5)), 5)
	w.upload(0, 4)
	w.cloud.Fail(errors.New("an authority has refused the cloud"))
	w.work()
	w.cloud.Propose(nil, plan.Campaign{})
	if work := w.cloud.TakeWork(); work.Save != nil || work.Requests != nil {
		t.Errorf("it saves %d records, and makes %d requests", len(work.Save), len(work.Requests))
	}
}
