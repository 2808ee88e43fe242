//go:build !js

package bootstrap

import (
	"context"
	"sync"

	pool "github.com/libp2p/go-buffer-pool"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
)

// maxReadAhead is all that a cloud can have in flight to one user: a window for
// the user's stream, and one for gossip.
const maxReadAhead = 2 * maxStreamWindow

// readAheadHost is the host that the relay service opens its streams to clouds on.
// A QUIC connection's streams share one window, and libp2p has no option for its
// size. Bytes left unread for a few slow or silent users would fill it, and stall
// the whole crowd. Yamux has no shared window.
type readAheadHost struct{ host.Host }

func (h readAheadHost) NewStream(ctx context.Context, id peer.ID, protocols ...protocol.ID) (network.Stream, error) {
	stream, err := h.Host.NewStream(ctx, id, protocols...)
	if err != nil || stream.Conn().ConnState().Transport != "quic-v1" {
		return stream, err
	}
	return readAhead(stream), nil
}

// readAheadStream takes bytes off its stream before they are asked for.
type readAheadStream struct {
	network.Stream

	mu       sync.Mutex
	changed  sync.Cond
	buffered pool.Buffer
	err      error // what follows the buffered bytes
}

func readAhead(stream network.Stream) *readAheadStream {
	s := &readAheadStream{Stream: stream}
	s.changed.L = &s.mu
	go s.fill()
	return s
}

func (s *readAheadStream) fill() {
	chunk := make([]byte, 4<<10)
	for s.awaitRoom() {
		n, err := s.Stream.Read(chunk)
		s.deliver(chunk[:n], err)
	}
}

// awaitRoom returns false once the stream has ended.
func (s *readAheadStream) awaitRoom() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.buffered.Len() >= maxReadAhead && s.err == nil {
		s.changed.Wait()
	}
	return s.err == nil
}

func (s *readAheadStream) deliver(bytes []byte, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		_, _ = s.buffered.Write(bytes) // it does not fail
		s.err = err
	}
	s.changed.Broadcast()
}

func (s *readAheadStream) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.buffered.Len() == 0 && s.err == nil {
		s.changed.Wait()
	}
	if s.buffered.Len() == 0 {
		return 0, s.err
	}
	s.changed.Broadcast()
	return s.buffered.Read(p)
}

// Close and Reset are the two ways in which the relay ends a stream. Each has to
// wake fill, which may be waiting for room.
func (s *readAheadStream) Close() error {
	s.deliver(nil, network.ErrReset)
	return s.Stream.Close()
}

func (s *readAheadStream) Reset() error {
	s.deliver(nil, network.ErrReset)
	return s.Stream.Reset()
}
