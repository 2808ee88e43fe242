// Package wire is what peers say to each other: the messages, the protocol
// IDs, invites, tickets, receipts, and size-capped framing.
//
// It may change in any release. The stable API is the root package, soothsum.
package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"time"

	pool "github.com/libp2p/go-buffer-pool"
	"github.com/libp2p/go-libp2p/core/protocol"
	"google.golang.org/protobuf/proto"
)

// The protocols that the servers speak. The number after the last slash changes
// whenever an older peer could not take part.
const (
	AuthorityProtocol protocol.ID = "/soothsum/authority/3"
	PassProtocol      protocol.ID = "/soothsum/pass/1"
	CloudProtocol     protocol.ID = "/soothsum/cloud/3"
	UploadProtocol    protocol.ID = "/soothsum/upload/2"
	ComputeProtocol   protocol.ID = "/soothsum/compute/3"
	GatewayProtocol   protocol.ID = "/soothsum/gateway/1"
)

// Caps on one message, not counting its payload.
const (
	// SmallMessage holds all that a stranger or a user may send.
	SmallMessage = 2 << 10
	// LargeMessage holds a key request for the largest task.
	LargeMessage = 4 << 20
)

const (
	// GreetingWait is how long a server waits for a stranger's first message.
	GreetingWait = 30 * time.Second
	// FarewellWait bounds each goodbye, once the outcome no longer depends on it.
	FarewellWait = 2 * time.Second
)

// A payload up to this size is copied behind its message, to save a write.
const coalesceBytes = 16 << 10

// ErrTooLarge means that a peer announced more bytes than its message allows.
var ErrTooLarge = errors.New("the peer sent a message larger than the protocol allows")

// Stream carries frames: two varint lengths, a message, and its payload. Any
// goroutine may send, and one at a time may receive.
type Stream struct {
	reader  *bufio.Reader
	payload io.LimitedReader // what is unread of the last frame

	// sending is a lock. A mutex would stop virtual time while one sender waits for another's slow write.
	sending chan struct{}
	writer  io.Writer
}

// NewStream frames a connection.
func NewStream(conn io.ReadWriter) *Stream {
	reader := bufio.NewReaderSize(conn, SmallMessage)
	return &Stream{reader: reader, payload: io.LimitedReader{R: reader}, sending: make(chan struct{}, 1), writer: conn}
}

// Raw is the connection with no frames, for bytes whose number both ends know.
func (s *Stream) Raw() io.ReadWriter {
	return struct {
		io.Reader
		io.Writer
	}{s.reader, s.writer}
}

// Send writes one frame.
func (s *Stream) Send(message proto.Message, payload []byte) error {
	size := proto.Size(message)
	lent := pool.Get(2*binary.MaxVarintLen64 + size + min(len(payload), coalesceBytes))
	defer pool.Put(lent)
	frame := binary.AppendUvarint(lent[:0], uint64(size))
	frame = binary.AppendUvarint(frame, uint64(len(payload)))
	frame, err := proto.MarshalOptions{}.MarshalAppend(frame, message)
	if err != nil {
		return err
	}
	if len(payload) <= coalesceBytes {
		frame, payload = append(frame, payload...), nil
	}
	s.sending <- struct{}{}
	defer func() { <-s.sending }()
	if _, err = s.writer.Write(frame); err == nil && payload != nil {
		_, err = s.writer.Write(payload)
	}
	return err
}

// Next reads a frame's message, checking both caps before it allocates. The
// payload can be read until the following call, which skips what is left.
func (s *Stream) Next(message proto.Message, maxMessage, maxPayload int) (payload io.Reader, payloadBytes int, err error) {
	if s.payload.N > 0 {
		if _, err := io.Copy(io.Discard, &s.payload); err != nil {
			return nil, 0, err
		}
	}
	var sizes [2]int
	for i, limit := range [2]int{maxMessage, maxPayload} {
		size, err := binary.ReadUvarint(s.reader)
		if err != nil {
			return nil, 0, err
		}
		if size > uint64(limit) {
			return nil, 0, ErrTooLarge
		}
		sizes[i] = int(size)
	}
	encoded := make([]byte, sizes[0])
	if _, err := io.ReadFull(s.reader, encoded); err != nil {
		return nil, 0, err
	}
	if err := Unmarshal(encoded, message); err != nil {
		return nil, 0, err
	}
	s.payload.N = int64(sizes[1])
	return &s.payload, sizes[1], nil
}

// Receive reads a whole frame.
func (s *Stream) Receive(message proto.Message, maxMessage, maxPayload int) ([]byte, error) {
	return s.ReceiveInto(func(size int) []byte { return make([]byte, size) }, message, maxMessage, maxPayload)
}

// ReceiveInto is Receive, with the payload in memory that allocate gives.
func (s *Stream) ReceiveInto(allocate func(size int) []byte, message proto.Message, maxMessage, maxPayload int) ([]byte, error) {
	reader, size, err := s.Next(message, maxMessage, maxPayload)
	if err != nil {
		return nil, err
	}
	payload := allocate(size)
	_, err = io.ReadFull(reader, payload)
	return payload, err
}

// ReceiveFromAuthority reads one frame, and turns a refusal into an error.
func (s *Stream) ReceiveFromAuthority(maxPayload int) (*FromAuthority, []byte, error) {
	var message FromAuthority
	payload, err := s.Receive(&message, LargeMessage, maxPayload)
	if refusal := message.GetRefusal(); err == nil && refusal != nil {
		err = refusal.From("the authority")
	}
	return &message, payload, err
}

// Greet opens a conversation with the authority.
func (s *Stream) Greet(hello *Hello) error {
	return s.Send(&ToAuthority{Kind: &ToAuthority_Hello{Hello: hello}}, nil)
}

// ReceiveGreeting reads a stranger's first message, which must be small and prompt.
func ReceiveGreeting(conn interface{ SetReadDeadline(time.Time) error }, s *Stream, message proto.Message) error {
	if err := conn.SetReadDeadline(time.Now().Add(GreetingWait)); err != nil {
		return err
	}
	if _, err := s.Receive(message, SmallMessage, 0); err != nil {
		return err
	}
	return conn.SetReadDeadline(time.Time{})
}
