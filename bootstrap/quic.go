//go:build !js

package bootstrap

import (
	"github.com/libp2p/go-libp2p/core/connmgr"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/transport"
	quic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
)

// newQUIC is libp2p's QUIC, with certificates that suit any clock, and as
// little patience with a silent connection as the other transports have.
func newQUIC(key crypto.PrivKey, conns *quicreuse.ConnManager, gater connmgr.ConnectionGater, resources network.ResourceManager) (transport.Transport, error) {
	// The default notices silence after 30 to 45 s, when a round's deadline has
	// passed. Both ends go by the shorter timeout, so the dialler's is enough.
	conns.ClientConfig().KeepAlivePeriod = pingAfter
	conns.ClientConfig().MaxIdleTimeout = pingTimeout
	return quic.NewTransport(key, conns, nil, gater, resources, quic.WithTLSIdentityOption(timelessCertificate()))
}

// newServerQUIC also makes room for a crowd on the connections that the server
// dials. A cloud dials its relay, which then opens a stream for every user.
// Connections that the server accepts keep libp2p's limit of 256 streams.
func newServerQUIC(key crypto.PrivKey, conns *quicreuse.ConnManager, gater connmgr.ConnectionGater, resources network.ResourceManager) (transport.Transport, error) {
	conns.ClientConfig().MaxIncomingStreams += crowdConns
	return newQUIC(key, conns, gater, resources)
}
