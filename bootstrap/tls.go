//go:build !js

package bootstrap

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/big"
	"net"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	p2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
)

// timelessTLS is libp2p's TLS, with its own certificates and checks, but for the
// certificates' dates. The stock transport starts them an hour ago and has no
// option for it, so a device whose clock is behind cannot connect at all.
type timelessTLS struct {
	identity *p2ptls.Identity
	local    peer.ID
}

func newTimelessTLS(_ protocol.ID, key crypto.PrivKey) (*timelessTLS, error) {
	local, err := peer.IDFromPrivateKey(key)
	if err != nil {
		return nil, err
	}
	identity, err := p2ptls.NewIdentity(key, timelessCertificate())
	return &timelessTLS{identity, local}, err
}

// timelessCertificate serves one identity, since libp2p writes to the template.
func timelessCertificate() p2ptls.IdentityOption {
	return p2ptls.WithCertTemplate(&x509.Certificate{
		SerialNumber: big.NewInt(1),
		NotBefore:    time.Date(1960, 1, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:     time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
	})
}

func (*timelessTLS) ID() protocol.ID { return p2ptls.ID }

func (t *timelessTLS) SecureInbound(ctx context.Context, conn net.Conn, remote peer.ID) (sec.SecureConn, error) {
	return t.handshake(ctx, conn, remote, tls.Server)
}

func (t *timelessTLS) SecureOutbound(ctx context.Context, conn net.Conn, remote peer.ID) (sec.SecureConn, error) {
	return t.handshake(ctx, conn, remote, tls.Client)
}

func (t *timelessTLS) handshake(ctx context.Context, conn net.Conn, remote peer.ID, side func(net.Conn, *tls.Config) *tls.Conn) (sec.SecureConn, error) {
	config, verified := t.identity.ConfigForPeer(remote)
	config.NextProtos = append([]string{yamux.ID}, config.NextProtos...) // saves a round trip
	records := &batchingConn{Conn: conn}
	secured := &tlsConn{Conn: side(records, config), records: records, local: t.local}
	err := secured.HandshakeContext(ctx)
	if err == nil {
		select {
		case secured.remoteKey = <-verified:
		default:
		}
		if secured.remoteKey == nil {
			err = errors.New("the peer showed no identity")
		} else {
			secured.remote, err = peer.IDFromPublicKey(secured.remoteKey)
		}
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return secured, nil
}

type tlsConn struct {
	*tls.Conn
	local, remote peer.ID
	remoteKey     crypto.PubKey

	records *batchingConn
	// batching is held during a write of several records.
	batching sync.Mutex
}

// recordBytes is the most that a TLS record holds.
const recordBytes = 16 << 10

// Write sends all of its records at once.
func (c *tlsConn) Write(p []byte) (int, error) {
	if len(p) <= recordBytes {
		return c.Conn.Write(p)
	}
	c.batching.Lock()
	defer c.batching.Unlock()
	c.records.hold(len(p) + len(p)/16) // with room for the records' headers
	n, err := c.Conn.Write(p)
	if failure := c.records.flush(); failure != nil {
		return 0, failure
	}
	return n, err
}

// Close breaks off a write that is under way, as TLS itself does, and does not queue its goodbye behind it.
func (c *tlsConn) Close() error {
	if !c.batching.TryLock() {
		return c.records.Close()
	}
	defer c.batching.Unlock()
	return c.Conn.Close()
}

func (c *tlsConn) LocalPeer() peer.ID             { return c.local }
func (c *tlsConn) RemotePeer() peer.ID            { return c.remote }
func (c *tlsConn) RemotePublicKey() crypto.PubKey { return c.remoteKey }

func (c *tlsConn) ConnState() network.ConnectionState {
	if c.ConnectionState().NegotiatedProtocol != yamux.ID {
		return network.ConnectionState{}
	}
	return network.ConnectionState{StreamMultiplexer: yamux.ID, UsedEarlyMuxerNegotiation: true}
}
