//go:build !js

package bootstrap

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	"github.com/multiformats/go-multiaddr"
	"github.com/multiformats/go-multistream"

	"github.com/soothsum/soothsum/wire"
)

const (
	// relayDelay is a direct dial's head start over a relayed one.
	relayDelay = time.Second
	// A reservation ends with its connection. Its date is checked against the
	// cloud's clock, so make that one irrelevant.
	reservationLife  = 100 * 365 * 24 * time.Hour
	maxRelayedClouds = 4096
)

var errNotARelay = errors.New("it is not a relay")

// gate is a relay's list of the connected peers that have shown a pass.
type gate struct {
	node      *Node
	authority peer.ID
	passes    sync.Map // peer.ID → whether it may host
}

// ServeRelay lets the authority's users reach its clouds through this node,
// with no limit on time or bytes. It serves nobody else.
func (n *Node) ServeRelay(authority peer.ID) error {
	g := &gate{node: n, authority: authority}
	service, err := relay.New(readAheadHost{n.Host}, relay.WithACL(g), relay.WithResources(relay.Resources{
		ReservationTTL: reservationLife, MaxCircuits: crowdConns, BufferSize: 16 << 10,
		MaxReservations: maxRelayedClouds, MaxReservationsPerIP: maxRelayedClouds, MaxReservationsPerASN: maxRelayedClouds,
	}))
	if err != nil {
		return err
	}
	n.closers = append(n.closers, service.Close)
	n.Trust(authority)
	n.Host.SetStreamHandler(wire.PassProtocol, g.inspect)
	n.Host.Network().Notify(&network.NotifyBundle{DisconnectedF: func(_ network.Network, conn network.Conn) {
		if id := conn.RemotePeer(); !n.connected(id) {
			g.passes.Delete(id)
			n.Host.ConnManager().Unprotect(id, "pass")
		}
	}})
	return nil
}

func (g *gate) inspect(conn network.Stream) {
	defer conn.Close()
	var pass wire.Pass
	stream, id := wire.NewStream(conn), conn.Conn().RemotePeer()
	if wire.ReceiveGreeting(conn, stream, &pass) != nil || !pass.Valid(g.authority, id) {
		return
	}
	g.passes.Store(id, pass.Host)
	g.node.Host.ConnManager().Protect(id, "pass")
	if pass.Host {
		g.node.Trust(id)
	}
	_ = stream.Send(&wire.Empty{}, nil) // its sender will ask again
}

// AllowReserve implements relay.ACLFilter.
func (g *gate) AllowReserve(id peer.ID, _ multiaddr.Multiaddr) bool {
	host, _ := g.passes.Load(id)
	return host == true
}

// AllowConnect implements relay.ACLFilter.
func (g *gate) AllowConnect(from peer.ID, _ multiaddr.Multiaddr, _ peer.ID) bool {
	_, shown := g.passes.Load(from)
	return shown
}

// UsePass lets the node reach peers through the relays from now on.
// It takes one from each authority, as each may have relays of its own.
func (n *Node) UsePass(passes ...*wire.Pass) { n.passes.Store(&passes) }

// StayReachable keeps a reservation on every relay until ctx ends, so that
// users can call a node that they cannot dial. It returns at once.
func (n *Node) StayReachable(ctx context.Context, passes ...*wire.Pass) {
	for _, node := range n.bootstrap {
		go n.keep(ctx, node, func() error {
			err := n.showAny(ctx, node.ID, passes)
			if err == nil {
				_, err = client.Reserve(ctx, n.Host, node)
			}
			if errors.Is(err, errNotARelay) {
				return nil
			}
			return err
		})
	}
}

func (n *Node) isRelay(id peer.ID) bool {
	spoken, _ := n.Host.Peerstore().SupportsProtocols(id, wire.PassProtocol) // the store is in memory
	return len(spoken) > 0
}

// LacksRelay reports whether every bootstrap node answers, and none is a relay.
func (n *Node) LacksRelay(ctx context.Context) bool {
	mayBeRelay := func(node peer.AddrInfo) bool {
		return n.Dial(ctx, node) != nil || !errors.Is(n.showPass(ctx, node.ID, &wire.Pass{}), errNotARelay)
	}
	return !slices.ContainsFunc(n.bootstrap, mayBeRelay)
}

func (n *Node) showAny(ctx context.Context, to peer.ID, passes []*wire.Pass) error {
	err := errNotARelay
	for _, pass := range passes {
		err = n.showPass(ctx, to, pass)
		if err == nil || errors.Is(err, errNotARelay) {
			break
		}
	}
	return err
}

// showPass asks the node itself whether it is a relay. The peerstore does not know yet if it has only just connected.
func (n *Node) showPass(ctx context.Context, to peer.ID, pass *wire.Pass) error {
	conn, err := n.Host.NewStream(ctx, to, wire.PassProtocol)
	if errors.Is(err, multistream.ErrNotSupported[protocol.ID]{}) {
		return errNotARelay
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Reset() })()
	stream := wire.NewStream(conn)
	if err := stream.Send(pass, nil); err != nil {
		return err
	}
	if wire.ReceiveGreeting(conn, stream, &wire.Empty{}) != nil {
		return errors.New("it relays for another authority")
	}
	return nil
}

// addCircuits lets a dial to the target go through each relay that is up. One
// that is down would hold the others back: libp2p tries them in turn.
func (n *Node) addCircuits(ctx context.Context, target peer.ID) {
	addresses, passes := n.Host.Peerstore(), n.passes.Load()
	for _, node := range n.bootstrap {
		if passes == nil || node.ID == target {
			continue
		}
		var life time.Duration
		if n.connected(node.ID) && n.showAny(ctx, node.ID, *passes) == nil {
			life = peerstore.TempAddrTTL
		}
		addresses.SetAddr(target, multiaddr.StringCast("/p2p/"+node.ID.String()+"/p2p-circuit"), life)
	}
}

func isRelayed(address multiaddr.Multiaddr) bool {
	return slices.ContainsFunc(address, func(c multiaddr.Component) bool { return c.Code() == multiaddr.P_CIRCUIT })
}

func isDirect(address multiaddr.Multiaddr) bool { return !isRelayed(address) }

// Relayed reports whether the node reaches a connected peer only by relay.
func (n *Node) Relayed(id peer.ID) bool {
	return !slices.ContainsFunc(n.Host.Network().ConnsToPeer(id), func(c network.Conn) bool { return isDirect(c.RemoteMultiaddr()) })
}

// directFirst delays relays on every network. libp2p does so only when the
// peer has a public address.
func directFirst(addresses []multiaddr.Multiaddr) []network.AddrDelay {
	ranked := swarm.DefaultDialRanker(addresses)
	for i := range ranked {
		if isRelayed(ranked[i].Addr) && slices.ContainsFunc(addresses, isDirect) {
			ranked[i].Delay += relayDelay
		}
	}
	return ranked
}
