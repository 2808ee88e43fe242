//go:build !js

package bootstrap

import (
	"errors"
	"fmt"
	"log"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/libp2p/go-libp2p"
	dht "github.com/libp2p/go-libp2p-kad-dht"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	tls "github.com/libp2p/go-libp2p/p2p/security/tls"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/libp2p/go-libp2p/p2p/transport/websocket"
	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/wire"
)

// ErrAddressInUse means that something else listens where this node should.
var ErrAddressInUse = errors.New("the address is in use")

// Config describes a node.
type Config struct {
	Identity crypto.PrivKey
	// Bootstrap holds the bootstrap nodes' addresses, each ending in /p2p/ID.
	Bootstrap []multiaddr.Multiaddr
	// Announce, if set, is what others are told in place of the listening addresses.
	Announce []multiaddr.Multiaddr
	// Server says that the node will listen, for a crowd.
	Server bool
	// MeetingPoint makes this node a bootstrap node too.
	MeetingPoint bool
	// Progress is told what the node is waiting for.
	Progress *log.Logger
	// Options are added to libp2p's, to put the host on a simulated network.
	Options []libp2p.Option
}

// Node is a libp2p host on one Soothsum network.
type Node struct {
	Host      host.Host
	dht       *dht.IpfsDHT
	bootstrap []peer.AddrInfo
	progress  *log.Logger
	passes    atomic.Pointer[[]*wire.Pass]
	gater     gater
	trusted   sync.Map // by peer.ID
	closers   []func() error
}

// New starts a node. It listens nowhere and dials nobody yet.
func New(config Config) (*Node, error) {
	bootstrap, err := peer.AddrInfosFromP2pAddrs(config.Bootstrap...)
	if err != nil {
		return nil, errors.New("a bootstrap address must end in /p2p/ and the node's peer ID, as that node prints it")
	}
	n := &Node{bootstrap: bootstrap, progress: config.Progress}
	n.gater.isRelay = n.isBootstrap
	if n.Host, err = n.newHost(config); err != nil {
		return nil, err
	}
	if err := n.enableCircuits(config.Identity); err != nil {
		return nil, errors.Join(err, n.Host.Close())
	}
	options := []dht.Option{
		dht.ProtocolPrefix("/soothsum"), dht.DisableProviders(), dht.DisableValues(),
		// A stranger in the table would be told every user's address, and whom it seeks.
		dht.RoutingTableFilter(func(_ any, id peer.ID) bool { return n.isBootstrap(id) }),
	}
	if config.MeetingPoint {
		options = append(options, dht.Mode(dht.ModeServer))
	} else {
		options = append(options, dht.Mode(dht.ModeClient), dht.DisableAutoRefresh())
	}
	if n.dht, err = dht.New(n.Host, options...); err != nil {
		return nil, errors.Join(err, n.Host.Close())
	}
	n.closers = []func() error{n.Host.Close, n.dht.Close}
	for _, node := range bootstrap {
		n.Trust(node.ID)
	}
	return n, nil
}

// NewVisitor starts a node that only dials out, under a new peer ID.
func NewVisitor(bootstrap []multiaddr.Multiaddr, progress *log.Logger) (*Node, error) {
	identity, err := NewIdentity()
	if err != nil {
		return nil, err
	}
	return New(Config{Identity: identity, Bootstrap: bootstrap, Progress: progress})
}

func (n *Node) newHost(config Config) (host.Host, error) {
	limits, err := limits(config.Server)
	if err != nil {
		return nil, err
	}
	quic := newQUIC
	if config.Server {
		quic = newServerQUIC
	}
	options := []libp2p.Option{
		libp2p.Identity(config.Identity),
		libp2p.DisableRelay(), // see enableCircuits
		libp2p.NoListenAddrs,
		libp2p.Transport(newTCP),
		libp2p.Transport(quic),
		libp2p.Transport(websocket.New),
		libp2p.Security(tls.ID, newTimelessTLS),
		libp2p.Muxer(yamux.ID, trustingMuxer{n.isTrusted}),
		libp2p.SwarmOpts(swarm.WithDialRanker(directFirst)),
		// These take a server's long outage for a network that blocks UDP or
		// IPv6, and then refuse 99 dials in 100.
		libp2p.UDPBlackHoleSuccessCounter(nil),
		libp2p.IPv6BlackHoleSuccessCounter(nil),
		libp2p.DisableIdentifyAddressDiscovery(),
		libp2p.ConnectionGater(&n.gater),
		metrics.Libp2p(),
		libp2p.Ping(false),
		libp2p.UserAgent("soothsum"),
		limits,
	}
	if config.Server { // for guests; a host that dials prefers TLS
		options = append(options, libp2p.Security(noise.ID, noise.New))
	}
	if len(config.Announce) > 0 {
		options = append(options, libp2p.AddrsFactory(func([]multiaddr.Multiaddr) []multiaddr.Multiaddr { return slices.Clone(config.Announce) }))
	}
	return libp2p.New(append(options, config.Options...)...)
}

// newTCP turns port reuse off, or a second server would quietly share the first
// one's port. Given the option itself, libp2p.Transport makes new reflect types
// for each host. Those are never freed, and a recurring task has a host a window.
func newTCP(upgrader transport.Upgrader, resources network.ResourceManager) (*tcp.TcpTransport, error) {
	return tcp.NewTCPTransport(upgrader, resources, nil, tcp.DisableReuseport())
}

func (n *Node) isBootstrap(id peer.ID) bool {
	return slices.ContainsFunc(n.bootstrap, func(node peer.AddrInfo) bool { return node.ID == id })
}

// Listen opens the node to callers. Set the stream handlers first. Each
// address must work: libp2p by itself is content if any one does.
func (n *Node) Listen(addresses []multiaddr.Multiaddr) error {
	for _, address := range addresses {
		switch err := n.swarm().AddListenAddr(address); {
		case errors.Is(err, errAddressInUse):
			return remedy.With(fmt.Errorf("cannot listen on %s: %w", address, ErrAddressInUse), remedy.Listen, "")
		case errors.Is(err, swarm.ErrNoTransport):
			return fmt.Errorf("cannot listen on %s: give an address, then /tcp/PORT, /tcp/PORT/ws or /udp/PORT/quic-v1", address)
		case err != nil:
			return fmt.Errorf("cannot listen on %s: %w", address, err)
		}
	}
	return nil
}

// Addresses are where other peers are told to dial this node.
func (n *Node) Addresses() []multiaddr.Multiaddr { return n.withID(n.Host.Addrs()) }

// LocalAddresses are where this machine can dial it, whatever it announces.
func (n *Node) LocalAddresses() ([]multiaddr.Multiaddr, error) {
	addresses, err := n.swarm().InterfaceListenAddresses()
	return n.withID(slices.DeleteFunc(addresses, isRelayed)), err
}

func (n *Node) withID(addresses []multiaddr.Multiaddr) []multiaddr.Multiaddr {
	full, _ := peer.AddrInfoToP2pAddrs(&peer.AddrInfo{ID: n.Host.ID(), Addrs: addresses}) // fails only for an empty ID
	return full
}

// Close stops the node.
func (n *Node) Close() (err error) {
	for _, closer := range slices.Backward(n.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (n *Node) swarm() *swarm.Swarm { return n.Host.Network().(*swarm.Swarm) }
