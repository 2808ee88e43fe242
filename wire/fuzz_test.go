package wire

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/multiformats/go-multiaddr"
)

func FuzzInvite(f *testing.F) {
	f.Add(Marshal(&InviteFields{Bootstrap: [][]byte{multiaddr.StringCast("/dns4/a/tcp/1").Bytes()}, Authority: []byte{0, 1, 7}, Token: make([]byte, len(Token{}))}))
	f.Add([]byte("soothsum1aaaa"))
	f.Fuzz(func(t *testing.T, data []byte) {
		// With a right checksum too, or the fuzzer would never get past it.
		checked := invitePrefix + inviteEncoding.EncodeToString(binary.BigEndian.AppendUint32(bytes.Clone(data), crc32.ChecksumIEEE(data)))
		for _, text := range []string{string(data), checked} {
			if invite, err := ParseInvite(text); err == nil {
				if again, err := ParseInvite(invite.Text()); err != nil || again.Token != invite.Token || again.Authority != invite.Authority {
					t.Errorf("%q does not survive being written out: %v", text, err)
				}
			}
		}
	})
}

func FuzzFrames(f *testing.F) {
	_, authority := newPeer(f)
	var frames bytes.Buffer
	_ = NewStream(&frames).Send(&ToCloud{Kind: &ToCloud_Join{Join: &Join{Tickets: []*Ticket{{Seat: 1}}}}}, []byte("payload"))
	f.Add(frames.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		stream, read := NewStream(bytes.NewBuffer(data)), 0
		for {
			var message ToCloud
			payload, err := stream.Receive(&message, SmallMessage, 100)
			if len(payload) > 100 {
				t.Fatalf("a payload of %d bytes passed the cap", len(payload))
			}
			if err != nil {
				return
			}
			if read += 2 + len(payload); read > len(data) {
				t.Fatal("more was read than was sent")
			}
			if slices.ContainsFunc(message.GetJoin().GetTickets(), func(ticket *Ticket) bool { return ticket.SignedBy(authority) }) {
				t.Fatal("an unsigned ticket was accepted")
			}
		}
	})
}
