package mpc_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/roles/mpc"
	"github.com/soothsum/soothsum/roles/rolestest"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// world has the machines of one run, with no network and no clock. An authority restarts after every answer, so it
// gets no credit for what it has not saved.
type world struct {
	t           testing.TB
	now         time.Time
	run         *mpc.Run
	identity    crypto.PrivKey // the cloud's
	cloud       *mpc.Cloud
	disk        rolestest.Disk
	authorities [2]*authority
	users       []*device // nil until they join
	crowd       [][]task.Reading
	references  []task.Reading // as they are at the close

	// mishap befalls every attempt. stops has why each one stopped, at each server, and results counts those that the cloud got.
	mishap  mishap
	stops   [][mpc.Servers]error
	results int

	// These are what the cloud's driver holds.
	requests []*wire.Request
	orders   mpc.Orders
	probing  bool
	events   []event.Event
	ended    *cloud.Work
}

// newWorld opens a run at the epoch, with references allowed at some places.
func newWorld(t testing.TB, terms *task.Task, users int, places ...uint32) *world {
	w := &world{t: t, now: epoch, identity: must(bootstrap.NewIdentity()), authorities: [2]*authority{newAuthority(users), newAuthority(users)}}
	w.crowd = newCrowd(users, min(len(terms.Objects), 5), seesAll)
	w.open(terms, places...)
	return w
}

// open begins a new run, among the same peers.
func (w *world) open(terms *task.Task, places ...uint32) {
	named := *terms
	named.Authorities = []string{idOf(w.authorities[0].Identity).String(), idOf(w.authorities[1].Identity).String()}
	var nonce [16]byte
	rand.Read(nonce[:])
	w.run = must(mpc.NewRun(must(roles.NewRun(&named, places, nonce, idOf(w.identity)))))
	for _, a := range w.authorities {
		check(w.t, a.Admit(w.now, a.cloud, w.run.Cloud, w.run.Run, &wire.Admit{Now: w.now.UnixNano()}))
		a.Save()
	}
	w.users, w.disk = make([]*device, len(w.crowd)), rolestest.Disk{}
	w.bootCloud()
	w.work()
}

func (w *world) runRecords() string { return fmt.Sprintf("run/%x/", w.run.ID[:]) }

// bootCloud starts the cloud from its disk.
func (w *world) bootCloud() {
	w.requests, w.orders, w.probing, w.ended = nil, mpc.Orders{}, false, nil
	w.cloud = must(mpc.NewCloud(w.now, w.run, cloud.Setup{Identity: w.identity}, w.disk.Load(mpc.StateRecords)))
}

// work saves the cloud's, and notes what is left to do.
func (w *world) work() {
	work, orders := w.cloud.TakeWork(), w.cloud.TakeOrders()
	w.disk.Save(work.Save)
	w.events = append(w.events, work.Events...)
	w.probing = w.probing || work.Probe
	if work.Requests != nil {
		w.requests = work.Requests
	}
	if orders.Propose || orders.Compute || work.Over {
		w.orders = orders
	}
	if work.Over {
		w.ended = &work
	}
}

// user gets its tickets the first time that it is needed.
func (w *world) user(k int) *device {
	if w.users[k] == nil {
		w.users[k] = must(w.join(k))
	}
	return w.users[k]
}

func (w *world) join(k int) (*device, error) {
	d := &device{run: w.run, identity: must(bootstrap.NewIdentity()), saved: &state.UserUpload{}}
	for _, a := range w.authorities {
		grant, err := a.Grant(w.now, a.users[k], &wire.TicketRequest{Run: w.run.ID[:], Peer: []byte(d.holder())})
		if err != nil {
			return nil, err
		}
		a.Save()
		d.grants = append(d.grants, grant)
	}
	d.crash()
	return d, nil
}

// state is what the cloud tells a user.
func (w *world) state(k int) *wire.UploadState { return w.cloud.State(w.now, w.user(k).holder()) }

// pack has a user make an upload that the cloud lacks.
func (w *world) pack(k int, readings []task.Reading, provisional bool) parcel {
	w.t.Helper()
	d := w.user(k)
	upload, masked, err := d.Greet(w.state(k), readings, provisional)
	if upload == nil {
		w.t.Fatalf("user %d has nothing to send: %v", k, err)
	}
	d.save()
	return parcel{d, upload, masked}
}

// send gives the cloud an upload.
func (w *world) send(p parcel) error {
	defer w.work()
	return w.cloud.Upload(w.now, p.from.tickets(), p.upload, p.masked)
}

// submit gives an authority a statement of a user's, and returns what it then holds.
func (w *world) submit(k, authority int, statement *wire.UploadStatement) (*wire.UploadState, error) {
	a := w.authorities[authority]
	defer a.Crash()
	defer a.Save()
	return a.Submit(a.users[k], &wire.Submission{Ticket: w.user(k).grants[authority].Ticket, Statement: statement})
}

// tell gives a server a user's latest statement, and the user the answer. The cloud can be told only a withdrawal.
func (w *world) tell(k, server int) error {
	d := w.user(k)
	defer d.save()
	if server > 0 {
		return d.Hear(server, must(w.submit(k, server-1, d.statement())))
	}
	check(w.t, w.send(parcel{from: d, upload: d.Withdrawal()}))
	return d.Hear(0, w.state(k))
}

// deliver takes some readings to all three servers.
func (w *world) deliver(k int, readings []task.Reading) parcel {
	w.t.Helper()
	p := w.pack(k, readings, false)
	check(w.t, w.send(p))
	check(w.t, errors.Join(p.from.Hear(0, w.state(k)), w.tell(k, 1), w.tell(k, 2)))
	return p
}

// upload delivers the usual readings of each user from first to last, and returns their entries.
func (w *world) upload(first, last int) (entries []*wire.UploadEntry) {
	w.t.Helper()
	for k := first; k <= last; k++ {
		entries = append(entries, w.deliver(k, w.crowd[k]).entry())
	}
	return entries
}

// withdraw tells only these servers.
func (w *world) withdraw(k int, servers ...int) {
	w.t.Helper()
	check(w.t, w.user(k).Withdraw())
	for _, server := range servers {
		check(w.t, w.tell(k, server))
	}
}

// consider has an authority answer a request, and save nothing yet.
func (w *world) consider(a *authority, request *wire.Request) ([]byte, error) {
	release, err := a.Answer(w.run.ID, a.Keeper(w.run.ID).Consider(request))
	if err != nil {
		return nil, err
	}
	return release(), nil
}

func (w *world) ask(authority int, request *wire.Request) ([]byte, error) {
	a := w.authorities[authority]
	defer a.Crash()
	defer a.Save()
	return w.consider(a, request)
}

func (w *world) keeper(authority int) *mpc.Keeper {
	return w.authorities[authority].Keeper(w.run.ID).(*mpc.Keeper)
}

func (w *world) call(authority int, from peer.ID, list *mpc.List) (mpc.Readiness, error) {
	return w.keeper(authority).Ready(w.now, from, &wire.Compute{Run: w.run.ID[:], List: list.Hash})
}

func isSetback(err error) bool {
	_, resumable := errors.AsType[*wire.SetbackError](err)
	return resumable
}

// relay takes the cloud's open requests to the authorities. One that meets a setback stays open.
func (w *world) relay() (setback error) {
	for i, request := range w.requests {
		if request == nil {
			continue
		}
		answer, err := w.ask(i, request)
		switch {
		case isSetback(err):
			setback = err
			continue
		case err != nil:
			w.cloud.Fail(err)
		default:
			w.cloud.Answer(w.now, request, answer)
		}
		w.requests[i] = nil
	}
	return setback
}

// step does the next thing that the cloud's driver would, or else lets time pass.
func (w *world) step() {
	w.t.Helper()
	orders := w.orders
	w.orders = mpc.Orders{}
	switch {
	case orders.Propose:
		w.cloud.Propose(w.references, plan.Campaign{})
	case orders.Compute:
		w.attempt(w.mishap)
	case slices.ContainsFunc(w.requests, func(open *wire.Request) bool { return open != nil }):
		check(w.t, w.relay())
	case w.probing:
		w.probing = false
		w.cloud.Reachable(w.now, false)
	case w.cloud.Deadline().IsZero():
		w.t.Fatal("the run is stuck")
	default:
		w.now = w.cloud.Deadline()
		w.cloud.Tick(w.now)
	}
	w.work()
}

func (w *world) playUntil(done func() bool) {
	w.t.Helper()
	for w.work(); !done(); w.step() {
		if w.ended != nil {
			w.t.Fatalf("the run has ended early: %v", w.ended.Failure)
		}
	}
}

// These are for playUntil.
func (w *world) isClosed() bool    { return w.cloud.Stage() != cloud.Joining }
func (w *world) isRepairing() bool { return w.requests != nil && w.requests[0].GetRepair() != nil }
func (w *world) isListing() bool   { return w.requests != nil && w.requests[0].GetList() != nil }
func (w *world) isListed() bool    { return w.orders.Compute }
func (w *world) isOver() bool      { return w.ended != nil }

// play takes the run to its end, leaves the outcome with the authorities, and returns why there is no result.
func (w *world) play() error {
	w.t.Helper()
	w.playUntil(w.isOver)
	for _, a := range w.authorities {
		check(w.t, a.Finish(w.now, a.cloud, w.run.Cloud, &wire.Finish{Run: w.run.ID[:]}, w.orders.Outcome))
		a.Save()
		a.Crash()
	}
	return w.ended.Failure
}

// wantSolved plays the run, whose result must be that of just these readings.
func (w *world) wantSolved(crowd ...[]task.Reading) {
	w.t.Helper()
	check(w.t, w.play())
	w.wantResult(w.ended.Result, crowd)
}

func (w *world) wantResult(result *task.Result, crowd [][]task.Reading) {
	w.t.Helper()
	terms := *w.run.Task
	terms.Known = w.references
	check(w.t, solvedLike(result, &terms, crowd))
	attested, err := soothsum.Verify(result.Lines(), result.Receipt, terms.Authorities...)
	if err != nil || attested.Cohort != len(crowd) {
		w.t.Fatalf("the receipt says %+v: %v", attested, err)
	}
}

// uncounted are the users whom an authority tells that the run went ahead without them.
func (w *world) uncounted(authority int) (users []int) {
	a := w.authorities[authority]
	for k, member := range a.users {
		if slices.ContainsFunc(a.Offers(w.now, member).Uncounted, func(run []byte) bool { return bytes.Equal(run, w.run.ID[:]) }) {
			users = append(users, k)
		}
	}
	return users
}

// wantUncounted checks that each authority tells just these users.
func (w *world) wantUncounted(users ...int) {
	w.t.Helper()
	for i := range w.authorities {
		if told := w.uncounted(i); !slices.Equal(told, users) {
			w.t.Errorf("authority %d tells the users %v that they were not counted, and should tell %v", i, told, users)
		}
	}
}
