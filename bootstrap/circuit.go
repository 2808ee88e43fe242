//go:build !js

package bootstrap

import (
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
)

// enableCircuits lets the node call, and be called, through relays. Those
// connections use only Noise, which has one cipher suite and no dates. Go's TLS
// orders its suites by the CPU, which would let a cloud follow a rare device
// from one window to the next.
func (n *Node) enableCircuits(identity crypto.PrivKey) error {
	muxers := []upgrader.StreamMuxer{{ID: yamux.ID, Muxer: newMuxer()}}
	security, err := noise.New(noise.ID, identity, muxers)
	if err != nil {
		return err
	}
	circuits, err := upgrader.New([]sec.SecureTransport{security}, muxers, nil, n.Host.Network().ResourceManager(), &n.gater)
	if err != nil {
		return err
	}
	return client.AddTransport(n.Host, circuits)
}
