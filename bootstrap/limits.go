//go:build !js

package bootstrap

import (
	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/connmgr"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	rcmgr "github.com/libp2p/go-libp2p/p2p/host/resource-manager"
	trimming "github.com/libp2p/go-libp2p/p2p/net/connmgr"
	"github.com/libp2p/go-libp2p/x/rate"

	"github.com/soothsum/soothsum/wire"
)

// Above trimAbove connections, a server hangs up on peers that have had time
// to show that they belong and have not, until trimTo of those are left.
const trimTo, trimAbove = 16, 256

// crowdConns is room for the largest crowd. A user that redials has two
// connections, until the old one times out.
const crowdConns = 2 * 100_000

// limits go by the largest crowd. libp2p's defaults go by the machine's memory,
// and allow eight connections from one address, which would turn away most of
// a crowd behind one NAT.
func limits(server bool) (libp2p.Option, error) {
	conns := rcmgr.LimitVal(256)
	var trimmer connmgr.ConnManager = connmgr.NullConnMgr{}
	if server {
		conns += crowdConns
		var err error
		if trimmer, err = trimming.NewConnManager(trimTo, trimAbove, trimming.WithGracePeriod(wire.GreetingWait)); err != nil {
			return nil, err
		}
	}
	fixed := rcmgr.PartialLimitConfig{
		System:      rcmgr.ResourceLimits{Conns: conns, Streams: 8 * conns},
		PeerDefault: rcmgr.ResourceLimits{Conns: 16, Streams: 32, Memory: 32 << 20},
	}.Build(rcmgr.InfiniteLimits)
	resources, err := rcmgr.NewResourceManager(rcmgr.NewFixedLimiter(fixed),
		rcmgr.WithNetworkPrefixLimit([]rcmgr.NetworkPrefixLimit{}, []rcmgr.NetworkPrefixLimit{}), // loopback is no exception
		rcmgr.WithLimitPerSubnet([]rcmgr.ConnLimitPerSubnet{}, []rcmgr.ConnLimitPerSubnet{}),
		rcmgr.WithConnRateLimiters(&rate.Limiter{}),
		rcmgr.WithMetricsDisabled(),
	)
	return libp2p.ChainOptions(libp2p.ResourceManager(resources), libp2p.ConnectionManager(trimmer)), err
}

// Protect keeps a participant's connection from being trimmed, until the
// returned function is called.
func (n *Node) Protect(stream network.Stream) (release func()) {
	id := stream.Conn().RemotePeer()
	n.Host.ConnManager().Protect(id, stream.ID())
	return func() { n.Host.ConnManager().Unprotect(id, stream.ID()) }
}

// Trust lifts the limits on one peer, for good. A relay and a cloud need that
// of each other: their one connection has a stream for every user. So do an mpc
// task's servers, which have one for every open window, and long messages.
func (n *Node) Trust(id peer.ID) {
	n.trusted.Store(id, true)
	n.Host.ConnManager().Protect(id, "trusted")
	_ = n.Host.Network().ResourceManager().ViewPeer(id, func(scope network.PeerScope) error { // which does not fail
		scope.(rcmgr.ResourceScopeLimiter).SetLimit(rcmgr.NewFixedLimiter(rcmgr.InfiniteLimits).GetPeerLimits(id))
		return nil
	})
}

func (n *Node) isTrusted(id peer.ID) bool {
	_, trusted := n.trusted.Load(id)
	return trusted
}
