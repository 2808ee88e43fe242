package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	"github.com/multiformats/go-multistream"

	"github.com/soothsum/soothsum/wire"
)

// GatewayPath is where a gateway takes WebSockets, below its URL.
const GatewayPath = "gateway"

// ErrNotForwarded means that a guest has reached its gateway, but not the peer beyond.
var ErrNotForwarded = errors.New("the gateway could not forward")

var errCannotHide = errors.New("the cloud is also a bootstrap node or an authority, and so knows this user's address")

// Guest is a peer with one connection, to a gateway, through which it reaches every other.
// Each of those connections is libp2p's Noise and yamux from end to end, so the gateway
// can read none and pose as nobody. It serves one goroutine.
type Guest struct {
	Identity crypto.PrivKey
	Gateway  peer.ID
	// Dial connects to the gateway.
	Dial     func(context.Context) (net.Conn, error)
	Progress *log.Logger

	passes []*wire.Pass
	conns  map[peer.ID]network.MuxedConn
}

// Open is as [Node.Open].
func (g *Guest) Open(ctx context.Context, name string, id peer.ID, p protocol.ID, patience time.Duration) (stream network.MuxedStream, err error) {
	err = retry(ctx, g.Progress, name, patience, func(ctx context.Context) error {
		stream, err = g.open(ctx, id, p)
		if errors.Is(err, multistream.ErrNotSupported[protocol.ID]{}) {
			return &wire.RefusedError{By: name, Reason: "it speaks another version of the protocol: upgrade the older of it and this page"}
		}
		return err
	})
	return stream, err
}

func (g *Guest) open(ctx context.Context, id peer.ID, p protocol.ID) (network.MuxedStream, error) {
	conn, err := g.connect(ctx, id)
	if err != nil {
		return nil, err
	}
	stream, err := conn.OpenStream(ctx)
	if err != nil {
		return nil, err
	}
	return stream, attempt(ctx, resetter{stream}, func() error { return multistream.SelectProtoOrFail(p, stream) })
}

// attempt closes a connection if a step on it fails, or outlasts ctx.
func attempt(ctx context.Context, conn io.Closer, step func() error) error {
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	err := step()
	if err != nil {
		conn.Close()
	}
	return err
}

func (g *Guest) connect(ctx context.Context, id peer.ID) (conn network.MuxedConn, err error) {
	if conn = g.conns[id]; conn != nil && !conn.IsClosed() {
		return conn, nil
	}
	var raw net.Conn
	if id == g.Gateway {
		raw, err = g.Dial(ctx)
	} else {
		raw, err = g.forward(ctx, id)
	}
	if err == nil {
		err = attempt(ctx, raw, func() (err error) { conn, err = g.secure(ctx, raw, id); return err })
	}
	if err != nil {
		return nil, err
	}
	if g.conns == nil {
		g.conns = map[peer.ID]network.MuxedConn{}
	}
	g.conns[id] = conn
	go func() { // a guest serves no protocol, not even identify
		for stream, err := conn.AcceptStream(); err == nil; stream, err = conn.AcceptStream() {
			_ = stream.Reset()
		}
	}()
	return conn, nil
}

func (g *Guest) forward(ctx context.Context, id peer.ID) (net.Conn, error) {
	stream, err := g.open(ctx, g.Gateway, wire.GatewayProtocol)
	if err != nil {
		return nil, err
	}
	frames := wire.NewStream(stream)
	return tunnel{stream, frames.Raw()}, attempt(ctx, resetter{stream}, func() error {
		var answer wire.FromAuthority
		err := frames.Send(&wire.Forward{Peer: []byte(id), Passes: g.passes}, nil)
		if err == nil {
			_, err = frames.Receive(&answer, wire.SmallMessage, 0)
		}
		if refusal := answer.GetRefusal(); refusal != nil { // worth trying again, since the peer may be restarting
			return fmt.Errorf("%w: %q", ErrNotForwarded, refusal.Reason)
		}
		return err
	})
}

func (g *Guest) secure(ctx context.Context, raw net.Conn, id peer.ID) (network.MuxedConn, error) {
	security, err := noise.New(noise.ID, g.Identity, []upgrader.StreamMuxer{{ID: yamux.ID}})
	if err == nil {
		err = multistream.SelectProtoOrFail(protocol.ID(noise.ID), raw)
	}
	if err != nil {
		return nil, err
	}
	secured, err := security.SecureOutbound(ctx, raw, id) // whose handshake settles the muxer too
	if err != nil {
		return nil, err
	}
	return newMuxer().NewConn(secured, false, nil)
}

// UsePass is as [Node.UsePass].
func (g *Guest) UsePass(passes ...*wire.Pass) { g.passes = passes }

// HideFrom is as [Node.HideFrom]. Only the gateway ever sees a guest's address.
func (g *Guest) HideFrom(id peer.ID) error {
	if id == g.Gateway {
		return errCannotHide
	}
	return nil
}

// Close hangs up, which ends the connections that run through the gateway too.
func (g *Guest) Close() error {
	if conn := g.conns[g.Gateway]; conn != nil {
		return conn.Close()
	}
	return nil
}

type resetter struct{ network.MuxedStream }

func (r resetter) Close() error { return r.Reset() }

// tunnel is a forwarded stream, as a connection.
type tunnel struct {
	network.MuxedStream
	buffered io.Reader
}

func (t tunnel) Read(p []byte) (int, error) { return t.buffered.Read(p) }
func (tunnel) LocalAddr() net.Addr          { return &net.TCPAddr{} }
func (tunnel) RemoteAddr() net.Addr         { return &net.TCPAddr{} }
