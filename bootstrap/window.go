//go:build !js

package bootstrap

import (
	"net"
	"sync"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
)

const (
	// trustedStreamWindow allows servers about 600 Mbit/s at a round trip of 100 ms.
	trustedStreamWindow = 16 << 20
	// trustedAllowance is what all of one connection's streams may have beyond maxStreamWindow. It is shared, since a
	// relay is trusted and carries a stream for every user.
	trustedAllowance = 2 * trustedStreamWindow
)

// trustingMuxer lets a stream's window grow past maxStreamWindow only once its peer is trusted. Yamux has one limit
// for all, but it asks the peer's scope for the memory each time that it would double a window, and takes no for an answer.
type trustingMuxer struct{ isTrusted func(peer.ID) bool }

func (m trustingMuxer) NewConn(conn net.Conn, isServer bool, scope network.PeerScope) (network.MuxedConn, error) {
	muxer := newMuxer()
	muxer.MaxStreamWindowSize = trustedStreamWindow
	return muxer.NewConn(conn, isServer, &streamWindows{PeerScope: scope, isTrusted: m.isTrusted})
}

// streamWindows are those of one connection.
type streamWindows struct {
	network.PeerScope
	isTrusted func(peer.ID) bool

	mu sync.Mutex
	// excess is how much of the allowance they have.
	excess int
}

func (all *streamWindows) BeginSpan() (network.ResourceScopeSpan, error) {
	span, err := all.PeerScope.BeginSpan()
	return &window{ResourceScopeSpan: span, all: all}, err
}

// window is one stream's. It only grows, until the stream is done.
type window struct {
	network.ResourceScopeSpan
	all  *streamWindows
	size int
}

func excessOf(size int) int { return max(size-maxStreamWindow, 0) }

func (w *window) ReserveMemory(more int, priority uint8) error {
	w.all.mu.Lock()
	defer w.all.mu.Unlock()
	excess := excessOf(w.size+more) - excessOf(w.size)
	if excess > 0 && (!w.all.isTrusted(w.all.Peer()) || w.all.excess+excess > trustedAllowance) {
		return network.ErrResourceLimitExceeded
	}
	if err := w.ResourceScopeSpan.ReserveMemory(more, priority); err != nil {
		return err
	}
	w.size += more
	w.all.excess += excess
	return nil
}

func (w *window) Done() {
	w.all.mu.Lock()
	defer w.all.mu.Unlock()
	w.all.excess -= excessOf(w.size)
	w.size = 0
	w.ResourceScopeSpan.Done()
}
