// Package bootstrap is how peers meet: it builds a libp2p host with limits
// that suit a crowd, finds peers through a private Kademlia DHT, and sets up
// gossip. It also runs the bootstrap node itself.
package bootstrap

import (
	"errors"
	"fmt"
	"log"
	"syscall"

	golog "github.com/ipfs/go-log/v2"
	"github.com/libp2p/go-libp2p"
	dht "github.com/libp2p/go-libp2p-kad-dht"
	"github.com/libp2p/go-libp2p/core/connmgr"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	rcmgr "github.com/libp2p/go-libp2p/p2p/host/resource-manager"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	tls "github.com/libp2p/go-libp2p/p2p/security/tls"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/libp2p/go-libp2p/x/rate"
	"github.com/multiformats/go-multiaddr"
)

var logger = golog.Logger("soothsum/bootstrap")

// ErrAddressInUse means that something else listens where this node should.
var ErrAddressInUse = errors.New("the address is in use")

// maxStreamWindow bounds what one peer can make another buffer. It allows
// 80 Mbit/s for each user at a round trip of 100 ms.
const maxStreamWindow = 1 << 20

// Config describes a node.
type Config struct {
	Identity crypto.PrivKey
	// Bootstrap holds the bootstrap nodes' addresses, each ending in /p2p/ID.
	Bootstrap []multiaddr.Multiaddr
	// MeetingPoint makes this node a bootstrap node too.
	MeetingPoint bool
	// Crowd is how many peers may be connected at once.
	Crowd int
	// Progress is told what the node is waiting for.
	Progress *log.Logger
}

// Node is a libp2p host on one Soothsum network.
type Node struct {
	Host      host.Host
	dht       *dht.IpfsDHT
	bootstrap []peer.AddrInfo
	progress  *log.Logger
}

// New starts a node. It dials nobody yet.
func New(config Config) (*Node, error) {
	bootstrap, err := peer.AddrInfosFromP2pAddrs(config.Bootstrap...)
	if err != nil {
		return nil, errors.New("a bootstrap address must end in /p2p/ and the node's peer ID, as that node prints it")
	}
	resources, err := newResourceManager(config.Crowd)
	if err != nil {
		return nil, err
	}
	muxer := *yamux.DefaultTransport
	muxer.MaxStreamWindowSize = maxStreamWindow
	h, err := libp2p.New(
		libp2p.Identity(config.Identity),
		libp2p.NoListenAddrs,
		// With port reuse, a second server would quietly share the first one's port.
		libp2p.Transport(tcp.NewTCPTransport, tcp.DisableReuseport()),
		libp2p.Security(tls.ID, tls.New),
		libp2p.Muxer(yamux.ID, &muxer),
		libp2p.ResourceManager(resources),
		// The default manager would cut a cohort down to 160 after a minute.
		libp2p.ConnectionManager(connmgr.NullConnMgr{}),
		libp2p.DisableRelay(),
		libp2p.DisableMetrics(),
		libp2p.Ping(false),
		libp2p.UserAgent("soothsum"),
	)
	if err != nil {
		return nil, errors.Join(err, resources.Close())
	}
	options := []dht.Option{dht.ProtocolPrefix("/soothsum"), dht.DisableProviders(), dht.DisableValues()}
	if config.MeetingPoint {
		options = append(options, dht.Mode(dht.ModeServer))
	} else {
		options = append(options, dht.Mode(dht.ModeClient), dht.DisableAutoRefresh())
	}
	table, err := dht.New(h, options...)
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return &Node{Host: h, dht: table, bootstrap: bootstrap, progress: config.Progress}, nil
}

// Listen opens the node to callers. Set the stream handlers first. Each
// address must work: libp2p by itself is content if any one does.
func (n *Node) Listen(addresses []multiaddr.Multiaddr) error {
	for _, address := range addresses {
		if err := n.swarm().AddListenAddr(address); errors.Is(err, syscall.EADDRINUSE) {
			return fmt.Errorf("cannot listen on %s: %w: choose another with --listen", address, ErrAddressInUse)
		} else if err != nil {
			return fmt.Errorf("cannot listen on %s: %w", address, err)
		}
	}
	return nil
}

// Addresses are where other peers can dial this node.
func (n *Node) Addresses() []multiaddr.Multiaddr {
	addresses, _ := peer.AddrInfoToP2pAddrs(host.InfoFromHost(n.Host)) // fails only for an empty ID
	return addresses
}

// Close stops the node.
func (n *Node) Close() error { return errors.Join(n.dht.Close(), n.Host.Close()) }

// newResourceManager sizes the limits by the crowd. The defaults go by the
// machine's memory, and allow eight connections from one address, which would
// turn away most of a crowd behind one NAT.
func newResourceManager(crowd int) (network.ResourceManager, error) {
	// A user that redials has two connections until the old one times out.
	conns := rcmgr.LimitVal(2*crowd + 256)
	limits := rcmgr.PartialLimitConfig{
		System:      rcmgr.ResourceLimits{Conns: conns, Streams: 8 * conns},
		PeerDefault: rcmgr.ResourceLimits{Conns: 8, Streams: 64, Memory: 64 << 20},
	}.Build(rcmgr.InfiniteLimits)
	return rcmgr.NewResourceManager(rcmgr.NewFixedLimiter(limits),
		rcmgr.WithLimitPerSubnet([]rcmgr.ConnLimitPerSubnet{}, []rcmgr.ConnLimitPerSubnet{}),
		rcmgr.WithConnRateLimiters(&rate.Limiter{}),
		rcmgr.WithMetricsDisabled(),
	)
}

func (n *Node) swarm() *swarm.Swarm { return n.Host.Network().(*swarm.Swarm) }
