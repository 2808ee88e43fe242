package roles_test

import (
	"testing"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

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
	run, err := roles.NewRun(&terms, [16]byte{1}, stranger, authority)
	if err != nil || !run.Task.Equal(roles.Under(&terms, authority)) {
		t.Fatalf("the task changed on its way: %+v, %v", run, err)
	}
	rerun, _ := roles.NewRun(&terms, [16]byte{2}, stranger, authority)
	ticket, _ := wire.SignTicket(authorityKey, run.ID, holder, 3)
	forged, _ := wire.SignTicket(strangerKey, run.ID, holder, 3)
	check := func(run *roles.Run, ticket *wire.Ticket, holder peer.ID) error {
		_, err := run.CheckTickets([]*wire.Ticket{ticket}, holder)
		return err
	}
	if err := check(run, ticket, holder); err != nil {
		t.Fatal(err)
	}
	for name, err := range map[string]error{
		"another run":  check(rerun, ticket, holder),
		"another peer": check(run, ticket, stranger),
		"another seat": check(run, &wire.Ticket{Run: ticket.Run, Peer: ticket.Peer, Seat: 4, Signature: ticket.Signature}, holder),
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
		if again, err := roles.NewRun(run.Task, [16]byte{}, ""); err != nil || !again.Task.Equal(run.Task) {
			t.Errorf("%+v does not survive being sent on: %v", run.Task, err)
		}
	})
}

// Whatever announcement a user accepts, in any round, it can answer. Whatever result it accepts, it can write.
func FuzzAnnouncementsAndResults(f *testing.F) {
	crowd := newMixedCrowd(6, 2)
	w := newWorld(f, newAuthority(), newTask(2, withALabel, func(t *task.Task) { t.Known = []task.Reading{{Value: 30}, {Object: 3, Value: 1}} }), crowd).play()
	for round, announcement := range w.view.estimates {
		f.Add(uint8(round), announcement.Encode(nil))
	}
	f.Add(uint8(0), roles.EncodeResult(w.view.shadow.Result()))
	f.Fuzz(func(t *testing.T, round uint8, data []byte) {
		if result, typical, err := w.run.DecodeResult(data); err == nil {
			w.run.Plan.Scores(crowd[0], result, typical)
			result.CSV()
		}
		user := w.run.Plan.NewUsers(rounds.User{Readings: crowd[0]})
		for _, honest := range w.view.estimates[:int(round)%len(w.view.estimates)] {
			check(t, user.Hear(honest))
		}
		if announcement, err := w.run.Plan.DecodeAnnouncement(data); err != nil || user.Hear(announcement) != nil {
			return
		}
		upload := user.Layout().New()
		if user.AddAnswers(upload); head(upload) != 1 || len(upload) > w.run.Plan.MaxBytes() {
			t.Errorf("the upload has %d bytes", len(upload))
		}
	})
}
