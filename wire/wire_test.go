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

func TestARefusalCannotDriveATerminal(t *testing.T) {
	if got := (&RefusedError{By: "the cloud", Reason: "no\x1b[2J\nway"}).Error(); got != "the cloud refused: no [2J way" {
		t.Errorf("got %q", got)
	}
}
