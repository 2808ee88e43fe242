package wire

import (
	"crypto/rand"
	"testing"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"
)

func TestACheckerRemembersOnlyWhatWasSigned(t *testing.T) {
	key, _, err := crypto.GenerateEd25519Key(rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	signer, _ := peer.IDFromPrivateKey(key) // the key is well formed
	ticket, err := SignTicket(key, RunID{1}, signer, 7, 0, [PseudonymBytes]byte{})
	if err != nil {
		t.Fatal(err)
	}
	moved, forged := proto.CloneOf(ticket), proto.CloneOf(ticket)
	moved.Seat++
	forged.Signature[0]++
	unsigned := &UploadStatement{Holder: []byte(signer), Signature: ticket.Signature}

	var checker Checker
	for range 2 {
		if !checker.Ticket(signer, ticket) {
			t.Error("a good ticket is refused")
		}
		if checker.Ticket(signer, moved) || checker.Ticket(signer, forged) || checker.Ticket("other", ticket) || checker.Statement(unsigned) {
			t.Error("something passes for the good ticket")
		}
	}
}
