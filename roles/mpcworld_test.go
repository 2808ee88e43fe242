package roles_test

import (
	"crypto/rand"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/roles/ta"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// mpcWorld has the machines of one run under mpc, with no network and no clock.
type mpcWorld struct {
	t           testing.TB
	now         time.Time
	run         *roles.Run
	identity    crypto.PrivKey // the cloud's
	cloud       *cloud.Collector
	disk        disk
	authorities [2]*authority
	owners      [2]ta.Member    // the cloud, at each
	grants      [][]*wire.Grant // by user
}

func newMPCWorld(t testing.TB, terms *task.Task, users int) *mpcWorld {
	w := &mpcWorld{t: t, now: epoch, identity: must(bootstrap.NewIdentity()), disk: disk{}, grants: make([][]*wire.Grant, users)}
	named := *terms
	for i := range w.authorities {
		w.authorities[i] = newAuthority()
		named.Authorities = append(named.Authorities, must(peer.IDFromPrivateKey(w.authorities[i].identity)).String())
	}
	w.run = must(roles.NewRun(&named, [16]byte{}, must(peer.IDFromPrivateKey(w.identity))))
	for i, a := range w.authorities {
		w.owners[i] = a.enrol(wire.Cloud)
		check(t, a.Admit(w.owners[i], w.run.Cloud, w.run, nil, nil))
		for k := range users {
			k = (k + i) % users // each seats them in another order
			w.grants[k] = append(w.grants[k], must(a.Grant(a.member(k), &wire.TicketRequest{Run: w.run.ID[:], Peer: []byte(newPeerID())}, mask.NewSubset())))
		}
		a.restart()
	}
	w.bootCloud()
	return w
}

func (w *mpcWorld) bootCloud() {
	saved := slices.DeleteFunc(w.disk.load(), func(r state.Record) bool { return !strings.HasPrefix(r.Key, cloud.StateKey(w.run.ID)) })
	w.cloud = must(cloud.NewCollector(w.now, w.run, cloud.Setup{Identity: w.identity}, saved))
}

func (w *mpcWorld) seats(k int) []uint32 {
	return []uint32{w.grants[k][0].Ticket.Seat, w.grants[k][1].Ticket.Seat}
}

func (w *mpcWorld) mask(k int, readings []task.Reading) (*wire.Upload, []byte) {
	var nonce [mask.NonceBytes]byte
	rand.Read(nonce[:])
	return &wire.Upload{Nonce: nonce[:]}, must(w.run.MaskUpload(readings, nonce, w.grants[k]...))
}

func (w *mpcWorld) send(k int, request *wire.Upload, masked []byte) error {
	return w.cloud.Upload(w.now, w.cloud.Arrive(w.seats(k)), request, masked)
}

func (w *mpcWorld) upload(k int, readings []task.Reading) error {
	request, masked := w.mask(k, readings)
	return w.send(k, request, masked)
}

// work saves the cloud's.
func (w *mpcWorld) work() cloud.Work {
	work := w.cloud.Work()
	w.disk.save(work.Save)
	return work
}

// compute plays an attempt. Nobody has saved its share when it returns.
func (w *mpcWorld) compute(list *roles.List) (outputs [share.Parties]mpc.Output) {
	inputs := [share.Parties]mpc.Input{{Users: list.Users, Seed: w.run.ID, Term: func(user int) []byte { return w.disk[cloud.MaskedKey(w.run.ID, list.Seat(user, 0))] }}}
	for i, a := range w.authorities {
		job, err := a.Compute(w.now, w.run.Cloud, &wire.Compute{Run: w.run.ID[:], List: list.Hash[:]})
		check(w.t, err)
		inputs[roles.PartyOf(i)] = job.Input
	}
	check(w.t, share.Locally(func(role share.Role, links [share.Parties]io.ReadWriter) (err error) {
		inputs[role].Random = rand.Reader
		outputs[role], err = list.Plan.Compute(inputs[role], links)
		return err
	}))
	return outputs
}

// play takes a run that has all its users to its result.
func (w *mpcWorld) play() *task.Result {
	for {
		switch work := w.work(); {
		case work.Over:
			check(w.t, work.Failure)
			return work.Result
		case work.Closed:
			w.cloud.List(nil)
		case work.Compute != nil:
			outputs := w.compute(work.Compute)
			for i, a := range w.authorities {
				check(w.t, a.Computed(w.run.ID, []byte("only"), outputs[roles.PartyOf(i)]))
			}
			w.cloud.Computed([]byte("only"), outputs[share.First].Share)
		case work.Keys != nil:
			for i, request := range work.Keys {
				w.cloud.Key(w.now, request, must(w.authorities[i].Release(w.run.ID, request))())
			}
		default:
			w.t.Fatal("the run is stuck")
		}
	}
}
