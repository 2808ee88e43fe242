package bootstrap

import (
	"crypto/rand"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
)

const (
	// maxStreamWindow bounds what a peer that is not trusted can make another buffer, and what a
	// ping can queue behind. It allows 20 to 40 Mbit/s at a round trip of 100 ms.
	maxStreamWindow = 512 << 10
	// A silent connection is given up after these two, which leaves time to
	// redial within a round's default deadline.
	pingAfter, pingTimeout = 10 * time.Second, 15 * time.Second
)

func newMuxer() *yamux.Transport {
	muxer := *yamux.DefaultTransport
	muxer.MaxStreamWindowSize = maxStreamWindow
	muxer.KeepAliveInterval = pingAfter
	muxer.ConnectionWriteTimeout = pingTimeout
	return &muxer
}

// NewIdentity makes a libp2p key, whose peer ID holds its public half.
func NewIdentity() (crypto.PrivKey, error) {
	key, _, err := crypto.GenerateEd25519Key(rand.Reader)
	return key, err
}
