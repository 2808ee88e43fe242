package wire_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/soothsum/soothsum/wire"
)

func TestALargeMessageOfEmptyPartsIsRefusedBeforeItIsDecoded(t *testing.T) {
	for entry, due := range map[*wire.UploadEntry]error{
		{MaskedHash: make([]byte, 32)}: nil,
		{MaskedHash: make([]byte, 32), Tickets: slices.Repeat([]*wire.Ticket{{}}, 10)}: wire.ErrTooLarge,
	} {
		stream := wire.NewStream(new(bytes.Buffer))
		sent := &wire.Proposal{Entries: slices.Repeat([]*wire.UploadEntry{entry}, 20_000)}
		err := stream.Send(sent, nil)
		if err == nil {
			_, err = stream.Receive(&wire.Proposal{}, wire.LargeMessage, 0)
		}
		if !errors.Is(err, due) {
			t.Errorf("got %v, and want %v", err, due)
		}
	}
}
