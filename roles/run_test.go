package roles_test

import (
	"testing"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newPeer() (crypto.PrivKey, peer.ID) {
	key := must(bootstrap.NewIdentity())
	return key, must(peer.IDFromPrivateKey(key))
}

func TestATicketIsGoodForOnePeerInOneRun(t *testing.T) {
	authorityKey, authority := newPeer()
	strangerKey, stranger := newPeer()
	_, holder := newPeer()
	terms := task.Default()
	terms.Name, terms.Objects, terms.Range = "t", []string{"a", "b, c"}, []float64{0.1, 1e9}
	run, err := roles.NewRun(&terms, nil, [16]byte{1}, stranger, authority)
	if err != nil || !run.Task.Equal(roles.Under(&terms, authority)) {
		t.Fatalf("the task changed on its way: %+v, %v", run, err)
	}
	rerun, _ := roles.NewRun(&terms, nil, [16]byte{2}, stranger, authority)
	ticket, _ := wire.SignTicket(authorityKey, run.ID, holder, 3, 0, [wire.PseudonymBytes]byte{})
	forged, _ := wire.SignTicket(strangerKey, run.ID, holder, 3, 0, [wire.PseudonymBytes]byte{})
	check := func(run *roles.Run, ticket *wire.Ticket, holder peer.ID) error {
		return run.CheckTickets([]*wire.Ticket{ticket}, holder)
	}
	moved := proto.CloneOf(ticket)
	moved.Seat = 4
	if err := check(run, ticket, holder); err != nil {
		t.Fatal(err)
	}
	for name, err := range map[string]error{
		"another run":  check(rerun, ticket, holder),
		"another peer": check(run, ticket, stranger),
		"another seat": check(run, moved, holder),
		"a forgery":    check(run, forged, holder),
	} {
		if err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func fuzzTask() *task.Task {
	terms := task.Default()
	terms.Name, terms.Objects, terms.Range, terms.ExpectedUsers = "t", []string{"a", "b"}, []float64{0, 1}, 6
	return &terms
}

func FuzzRun(f *testing.F) {
	_, authority := newPeer()
	terms, objects, _ := roles.Under(fuzzTask(), authority).Encode()
	f.Add(terms, objects[0])
	f.Add([]byte("authorities = ['"+authority.String()+"']\nname = 't'\nlabels = ['a', 'b']\nmap = {south = 1, north = 2, east = 1, cell = 5e4}\ntime = {start = 2026-01-01, end = 2026-01-02, bucket = '1h'}"), []byte{})
	f.Fuzz(func(t *testing.T, terms, objects []byte) {
		run, err := roles.ParseRun(wire.Marshal(&wire.RunFields{Terms: terms, Objects: [][]byte{objects}}))
		if err != nil {
			return
		}
		if again, err := roles.NewRun(run.Task, nil, [16]byte{}, ""); err != nil || !again.Task.Equal(run.Task) {
			t.Errorf("%+v does not survive being sent on: %v", run.Task, err)
		}
	})
}
