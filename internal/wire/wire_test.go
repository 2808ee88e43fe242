package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/task"
)

func newPeer(t testing.TB) (crypto.PrivKey, peer.ID) {
	key, public, err := crypto.GenerateEd25519Key(nil)
	if err != nil {
		t.Fatal(err)
	}
	id, err := peer.IDFromPublicKey(public)
	if err != nil {
		t.Fatal(err)
	}
	return key, id
}

func TestInvitesSurviveEmailAndCatchEveryTypo(t *testing.T) {
	_, id := newPeer(t)
	invite := Invite{Bootstrap: []multiaddr.Multiaddr{multiaddr.StringCast("/ip4/127.0.0.1/tcp/1/p2p/" + id.String())}, Authority: id, Token: Token{byte(User), 7}}
	text := invite.Text()
	for _, pasted := range []string{text, " " + text[:70] + "\r\n" + text[70:] + "\n", strings.ToUpper(text)} {
		if got, err := ParseInvite(pasted); err != nil || !reflect.DeepEqual(got, invite) {
			t.Errorf("%q: %v", pasted, err)
		}
	}
	for i := range text {
		wrong := "a"
		if text[i] == 'a' {
			wrong = "b"
		}
		for _, typo := range []string{text[:i], text[:i] + text[i+1:], text[:i] + wrong + text[i+1:], text[:i] + "0" + text[i+1:]} {
			if _, err := ParseInvite(typo); err == nil {
				t.Fatalf("a typo at %d was accepted", i)
			}
		}
	}
}

func TestFrames(t *testing.T) {
	var conn bytes.Buffer
	stream, payloads := NewStream(&conn), [][]byte{{}, []byte("skipped"), bytes.Repeat([]byte{9}, 3*coalesceBytes)}
	for round, payload := range payloads {
		if err := stream.Send(&ToCloud{Kind: &ToCloud_Upload{Upload: uint32(round)}}, payload); err != nil {
			t.Fatal(err)
		}
	}
	for round, want := range payloads {
		var message ToCloud
		got, err := want, error(nil)
		if round == 1 {
			_, _, err = stream.Next(&message, SmallMessage, len(want))
		} else {
			got, err = stream.Receive(&message, SmallMessage, len(want))
		}
		if err != nil || int(message.GetUpload()) != round || !bytes.Equal(got, want) {
			t.Errorf("frame %d: %v, %v", round, &message, err)
		}
	}

	for _, sizes := range [][2]uint64{{SmallMessage + 1, 0}, {0, 11}, {0, 1 << 63}} {
		frame := bytes.NewBuffer(binary.AppendUvarint(binary.AppendUvarint(nil, sizes[0]), sizes[1]))
		if _, err := NewStream(frame).Receive(&ToCloud{}, SmallMessage, 10); !errors.Is(err, ErrTooLarge) {
			t.Errorf("sizes %v: %v", sizes, err)
		}
	}
}

func TestATicketIsGoodForOnePeerInOneRun(t *testing.T) {
	authorityKey, authority := newPeer(t)
	strangerKey, stranger := newPeer(t)
	_, holder := newPeer(t)
	terms := task.Default()
	terms.Name, terms.Objects, terms.Range = "t", []string{"a", "b, c"}, []float64{0.1, 1e9}
	run, err := NewRun(&terms, [16]byte{1}, stranger, authority)
	if err != nil || !run.Task.Equal(Under(&terms, authority)) {
		t.Fatalf("the task changed on its way: %+v, %v", run, err)
	}
	rerun, _ := NewRun(&terms, [16]byte{2}, stranger, authority)
	ticket, _ := SignTicket(authorityKey, run.ID, holder, 3)
	forged, _ := SignTicket(strangerKey, run.ID, holder, 3)
	check := func(run *Run, ticket *Ticket, holder peer.ID) error {
		_, err := run.CheckTickets([]*Ticket{ticket}, holder)
		return err
	}
	if err := check(run, ticket, holder); err != nil {
		t.Fatal(err)
	}
	for name, err := range map[string]error{
		"another run":  check(rerun, ticket, holder),
		"another peer": check(run, ticket, stranger),
		"another seat": check(run, &Ticket{Run: ticket.Run, Peer: ticket.Peer, Seat: 4, Signature: ticket.Signature}, holder),
		"a forgery":    check(run, forged, holder),
	} {
		if err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestARefusalCannotDriveATerminal(t *testing.T) {
	if got := (&RefusedError{By: "the cloud", Reason: "no\x1b[2J\nway"}).Error(); got != "the cloud refused: no [2J way" {
		t.Errorf("got %q", got)
	}
}
