package roles_test

import (
	"crypto/rand"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

func (w *mpcWorld) listOf(users ...int) *wire.UploadList {
	list := &wire.UploadList{Nonces: make([]byte, len(users)*mask.NonceBytes)}
	for _, k := range users {
		list.Seats = append(list.Seats, w.seats(k)...)
	}
	return list
}

func (w *mpcWorld) ask(authority int, request *wire.KeyRequest) error {
	_, err := w.authorities[authority].Release(w.run.ID, request)
	w.authorities[authority].restart()
	return err
}

func (w *mpcWorld) call(authority int, from peer.ID, list *wire.UploadList) error {
	_, err := w.authorities[authority].Compute(w.now, from, &wire.Compute{Run: w.run.ID[:], List: must(w.run.ReadList(list)).Hash[:]})
	return err
}

func TestMPCAuthorityChecksTheListForItself(t *testing.T) {
	w := newMPCWorld(t, newTask(2, underMPC), 7)
	good, stranger, short := w.listOf(0, 1, 2, 3, 4), w.listOf(0, 1, 2, 3, 4), w.listOf(0, 1, 2, 3, 4)
	stranger.Seats[0], stranger.Seats[1], short.Nonces = 7, 7, short.Nonces[1:]
	otherNonce, otherReferences := w.listOf(0, 1, 2, 3, 4), w.listOf(0, 1, 2, 3, 4)
	otherNonce.Nonces[0], otherReferences.ReferenceObjects, otherReferences.ReferenceValues = 1, []uint32{0}, []float64{50}
	for a := range w.authorities {
		wantError(t, w.call(a, w.run.Cloud, good), "has no list")
		wantError(t, w.ask(a, &wire.KeyRequest{List: w.listOf(0, 1, 2, 3)}), "min_users is 5")
		wantError(t, w.ask(a, &wire.KeyRequest{List: w.listOf(0, 1, 2, 3, 0)}), "names a user twice")
		wantError(t, w.ask(a, &wire.KeyRequest{List: stranger}), "with no ticket")
		wantError(t, w.ask(a, &wire.KeyRequest{List: short}), "malformed")
		check(t, w.ask(a, &wire.KeyRequest{List: good}))
		check(t, w.ask(a, &wire.KeyRequest{List: good}))
		for _, other := range []*wire.UploadList{w.listOf(0, 1, 2, 3, 4, 5), otherNonce, otherReferences} {
			wantError(t, w.ask(a, &wire.KeyRequest{List: other}), "gets only one")
		}
		wantError(t, w.call(a, newPeerID(), good), "has no list")
		check(t, w.call(a, w.run.Cloud, good))
		if _, err := w.authorities[a].Grant(w.authorities[a].member(7), &wire.TicketRequest{Run: w.run.ID[:], Peer: []byte(newPeerID())}, mask.NewSubset()); !errors.Is(err, wire.ErrTooLate) {
			t.Errorf("a ticket after the list: %v", err)
		}
	}
}

func TestMPCAuthoritiesComputeOnlyOnTheSameList(t *testing.T) {
	w := newMPCWorld(t, newTask(2, underMPC), 6)
	lists := []*wire.UploadList{w.listOf(0, 1, 2, 3, 4), w.listOf(0, 1, 2, 3, 5)}
	for a, list := range lists {
		check(t, w.ask(a, &wire.KeyRequest{List: list}))
	}
	wantError(t, w.call(1, w.run.Authorities[0], lists[0]), "different lists")
	check(t, w.call(1, w.run.Authorities[0], lists[1]))
}

func TestMPCAuthorityReleasesOneAttempt(t *testing.T) {
	w := newMPCWorld(t, newTask(2, underMPC), 5)
	list, first, second := w.listOf(0, 1, 2, 3, 4), []byte("first"), []byte("second")
	for i, a := range w.authorities {
		check(t, w.ask(i, &wire.KeyRequest{List: list}))
		wantError(t, w.ask(i, &wire.KeyRequest{Attempt: first}), "no share")
		for _, attempt := range [][]byte{first, second} {
			check(t, a.Computed(w.run.ID, attempt, mpc.Output{Share: attempt, Rounds: 1}))
		}
		wantError(t, w.ask(i, &wire.KeyRequest{Attest: true}), "nothing to sign for")
		wantError(t, w.ask(i, &wire.KeyRequest{Attempt: first}), "no share")
		check(t, w.ask(i, &wire.KeyRequest{Attempt: second}))
		wantError(t, w.call(i, w.run.Cloud, list), "has had its result")
		wantError(t, a.Computed(w.run.ID, first, mpc.Output{Share: first}), "has had its result")
		if again := must(a.Release(w.run.ID, &wire.KeyRequest{Attempt: second}))(); string(again) != "second" {
			t.Errorf("asked again, it released %q", again)
		}
	}
}

// Trying list after list would tell a cloud which seats were in an earlier run.
func TestMPCAuthorityTakesNothingAfterARefusal(t *testing.T) {
	w := newMPCWorld(t, newTask(2, underMPC), 5)
	w.authorities[0].Refuse(w.run.ID, errors.New("this is a rerun"))
	w.authorities[0].restart()
	wantError(t, w.ask(0, &wire.KeyRequest{List: w.listOf(0, 1, 2, 3, 4)}), "this is a rerun")
}

// The members of an authority are enrolled in order, so a seat that followed from that would name one.
func TestMPCSeatsDoNotShowWhoIsAbsent(t *testing.T) {
	w := newMPCWorld(t, newTask(2, underMPC), 0)
	a := w.authorities[0]
	for arrival, k := range []int{9, 2, 11, 0, 5} {
		if seat := must(a.Grant(a.member(k), &wire.TicketRequest{Run: w.run.ID[:], Peer: []byte(newPeerID())}, mask.NewSubset())).Ticket.Seat; seat != uint32(arrival) {
			t.Errorf("arrival %d has seat %d", arrival, seat)
		}
	}
}

func TestMPCBadUploadsCannotFailTheRun(t *testing.T) {
	t.Parallel()
	const honest, objects = 8, 15
	w := newMPCWorld(t, newTask(objects, underMPC, expecting(honest+1)), honest+2)
	for k, readings := range newCrowd(honest, objects, func(_, j int) bool { return j < 5 }) {
		check(t, w.upload(k, readings))
	}
	request, masked := w.mask(honest, nil)
	wantError(t, w.send(honest, request, masked[1:]), "malformed")
	wantError(t, w.send(honest, request, append(masked, 0)), "malformed")
	wantError(t, w.send(honest, &wire.Upload{Nonce: request.Nonce[1:]}, masked), "malformed")
	borrowed := []uint32{w.seats(honest + 1)[0], w.seats(0)[1]}
	wantError(t, w.cloud.Upload(w.now, w.cloud.Arrive(borrowed), request, masked), "already been shown")
	rand.Read(masked)
	check(t, w.send(honest, request, masked))

	result := w.play()
	for j, truth := range result.Truths {
		if truth.Status == task.StatusWithheld != (j >= 5) || j < 5 && math.Abs(truth.Value-float64(30+j)) > 5 || result.Users != honest+1 {
			t.Fatalf("got %v\n%s", result.Report(), result.CSV())
		}
	}
}

func TestMPCAHeldUpUploadDoesNotUndoAWithdrawal(t *testing.T) {
	w := newMPCWorld(t, newTask(2, underMPC), 1)
	slow := w.cloud.Arrive(w.seats(0))
	check(t, w.upload(0, nil))
	check(t, w.send(0, &wire.Upload{}, nil))
	request, masked := w.mask(0, nil)
	if check(t, w.cloud.Upload(w.now, slow, request, masked)); w.cloud.State(w.now, slow).Nonce != nil {
		t.Error("the cloud holds an upload again")
	}
}

func TestMPCRefusesTheUploadThatWouldPassTheLimit(t *testing.T) {
	t.Parallel()
	const fit = 10
	terms := newTask(1000, underMPC, func(t *task.Task) {
		t.MaxReadings, t.Time = task.MaxRows/fit, &task.Time{Start: task.MomentOf(newYear), End: task.MomentOf(newYear.Add(1000 * time.Hour))}
		t.Time.Bucket.Duration = time.Hour
	})
	w := newMPCWorld(t, terms, fit+1)
	request, masked := w.mask(0, nil)
	for k := range fit {
		check(t, w.send(k, request, masked))
	}
	wantError(t, w.send(fit, request, masked), "the run is full, with 10 users")
	check(t, w.send(0, request, masked)) // which replaces one
	check(t, w.send(1, &wire.Upload{}, nil))
	check(t, w.send(fit, request, masked))
}
