//go:build !js

package bootstrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/multiformats/go-multiaddr"
	madns "github.com/multiformats/go-multiaddr-dns"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/soothsum/soothsum/wire"
)

// Open finds a peer through the bootstrap nodes and opens a stream to it. It
// keeps trying for as long as patience, and says what it is waiting for. name
// is what to call the peer, such as "the cloud".
func (n *Node) Open(ctx context.Context, name string, id peer.ID, p protocol.ID, patience time.Duration) (stream network.Stream, err error) {
	err = retry(ctx, n.progress, name, patience, func(ctx context.Context) error {
		if err := n.Find(ctx, id); err != nil {
			return err
		}
		stream, err = n.Speak(ctx, name, id, p)
		return err
	})
	return stream, err
}

// Speak opens a stream to a connected peer, unless it speaks only another
// version of the protocol.
func (n *Node) Speak(ctx context.Context, name string, id peer.ID, p protocol.ID) (network.Stream, error) {
	family, ours := path.Split(string(p))
	spoken, _ := n.Host.Peerstore().GetProtocols(id) // the store is in memory
	for _, other := range spoken {
		if theirs, related := strings.CutPrefix(string(other), family); related && !slices.Contains(spoken, p) {
			return nil, &wire.RefusedError{By: name, Reason: fmt.Sprintf("it speaks version %s of the protocol, and this peer version %s: upgrade the older of the two", theirs, ours)}
		}
	}
	return n.Host.NewStream(ctx, id, p)
}

// Join waits for a bootstrap node, if the node was given any, and then stays
// connected.
func (n *Node) Join(ctx context.Context, patience time.Duration) error {
	if len(n.bootstrap) == 0 {
		return nil
	}
	if err := retry(ctx, n.progress, "the network", patience, n.dialBootstrap); err != nil {
		return err
	}
	n.StayConnected(ctx)
	return nil
}

// StayConnected keeps a connection to every bootstrap node until ctx ends,
// which is what lets others find this node. It returns at once.
func (n *Node) StayConnected(ctx context.Context) {
	for _, node := range n.bootstrap {
		go n.keep(ctx, node, func() error { return nil })
	}
}

// KeepOnly hangs up on everyone else, to free the servers that are done with,
// unless one of them is the way to id.
func (n *Node) KeepOnly(id peer.ID) {
	for _, other := range n.Host.Network().Peers() {
		if other != id && !n.Relayed(id) {
			_ = n.Host.Network().ClosePeer(other) // it is closed either way
		}
	}
}

func (n *Node) connected(id peer.ID) bool {
	return n.Host.Network().Connectedness(id) == network.Connected
}

// ErrNotFound means that no bootstrap node knows where a peer is.
var ErrNotFound = errors.New("it has not connected to a bootstrap node")

// Find makes one attempt to look a peer up and connect to it.
func (n *Node) Find(ctx context.Context, id peer.ID) error {
	if n.connected(id) {
		return nil
	}
	// A bootstrap node needs no look-up, which would cost each of the others a handshake.
	at := slices.IndexFunc(n.bootstrap, func(node peer.AddrInfo) bool { return node.ID == id })
	if at >= 0 && n.DialMeetingPoint(ctx, n.bootstrap[at]) == nil {
		return nil
	}
	lookupErr := n.dialBootstrap(ctx)
	hidden := n.gater.hides(id)
	if hidden { // libp2p would look up any names among them, before it asks the gater
		n.Host.Peerstore().ClearAddrs(id)
	}
	n.addCircuits(ctx, id)
	if lookupErr == nil && !hidden {
		n.forgive(id)
		// It also reports as not found a peer whose addresses did not answer.
		if _, err := n.dht.FindPeer(ctx, id); err != nil && !slices.ContainsFunc(n.Host.Peerstore().Addrs(id), isDirect) {
			lookupErr = ErrNotFound
		}
	}
	// A relay, or its last known address, may work when the look-up does not.
	if err := n.Dial(ctx, peer.AddrInfo{ID: id}); err != nil {
		return cmp.Or(lookupErr, err)
	}
	return nil
}

// dialBootstrap dials every bootstrap node, and returns once one answers.
func (n *Node) dialBootstrap(ctx context.Context) error {
	outcomes := make(chan error, len(n.bootstrap))
	for _, node := range n.bootstrap {
		go func() { outcomes <- n.DialMeetingPoint(ctx, node) }()
	}
	var err error
	for range n.bootstrap {
		if err = <-outcomes; err == nil {
			return nil
		}
	}
	return fmt.Errorf("no bootstrap node is reachable: %w", err)
}

// DialMeetingPoint makes one attempt to connect to a bootstrap node.
func (n *Node) DialMeetingPoint(ctx context.Context, node peer.AddrInfo) error {
	if err := n.Dial(ctx, node); err != nil {
		return err
	}
	// The DHT would add it too, a little later, and until then find nobody.
	_, err := n.dht.RoutingTable().TryAddPeer(node.ID, true, false)
	return err
}

// keep stays connected to a bootstrap node, and calls then on each connection.
func (n *Node) keep(ctx context.Context, node peer.AddrInfo, then func() error) {
	lost := make(chan struct{}, 1)
	watcher := &network.NotifyBundle{DisconnectedF: func(_ network.Network, conn network.Conn) {
		if conn.RemotePeer() == node.ID {
			select {
			case lost <- struct{}{}:
			default:
			}
		}
	}}
	n.Host.Network().Notify(watcher)
	defer n.Host.Network().StopNotify(watcher)
	for {
		for backoff := (Backoff{}); n.DialMeetingPoint(ctx, node) != nil || then() != nil; {
			if backoff.Wait(ctx) != nil {
				return
			}
		}
		select {
		case <-lost:
		case <-ctx.Done():
			return
		}
	}
}

// forgive lifts libp2p's own backoff, which refuses to dial a peer for up to
// five minutes after one failure.
func (n *Node) forgive(id peer.ID) { n.swarm().Backoff().Clear(id) }

// Dial makes one attempt to connect, and words a failure in one line.
func (n *Node) Dial(ctx context.Context, target peer.AddrInfo) error {
	n.forgive(target.ID)
	err := n.Host.Connect(ctx, target)
	if err == nil {
		return nil
	}
	failure, ok := errors.AsType[*swarm.DialError](err)
	if !ok || len(failure.DialErrors) == 0 {
		return n.explainSilence(ctx, target.ID)
	}
	// A server's loopback address and its relays are the least telling.
	telling := failure.DialErrors[max(0, slices.IndexFunc(failure.DialErrors, func(e swarm.TransportError) bool {
		return isDirect(e.Address) && !manet.IsIPLoopback(e.Address)
	}))]
	cause := telling.Cause
	if _, ok := errors.AsType[sec.ErrPeerIDMismatch](cause); ok {
		cause = ErrAnotherPeer
	} else if call, ok := errors.AsType[*os.SyscallError](cause); ok {
		cause = call.Err
	} else if timeout, ok := errors.AsType[net.Error](cause); ok && timeout.Timeout() {
		cause = errors.New("no answer")
	}
	return fmt.Errorf("%s: %w", telling.Address, cause)
}

// explainSilence looks names up again, as libp2p drops one that fails without a word.
func (n *Node) explainSilence(ctx context.Context, id peer.ID) error {
	addresses := n.Host.Peerstore().Addrs(id)
	for _, address := range addresses {
		if resolved, err := madns.Resolve(ctx, address); ctx.Err() == nil && (err != nil || len(resolved) == 0) {
			return fmt.Errorf("%s: %w", address, ErrNoSuchName)
		}
	}
	return fmt.Errorf("no answer from %v", addresses)
}

// Two causes of a failed dial that need different cures from the rest.
var (
	ErrAnotherPeer = errors.New("a peer with another ID is there")
	ErrNoSuchName  = errors.New("the name does not resolve")
)

// mostAddresses fit a greeting.
const mostAddresses = 8

// AddressesOf are where this node would dial a peer, for telling a third.
func (n *Node) AddressesOf(id peer.ID) (encoded [][]byte) {
	var addresses []multiaddr.Multiaddr
	for _, conn := range n.Conns(id) {
		addresses = append(addresses, conn.RemoteMultiaddr())
	}
	for _, address := range append(addresses, n.Host.Peerstore().Addrs(id)...) {
		if isDirect(address) && len(encoded) < mostAddresses {
			encoded = append(encoded, address.Bytes())
		}
	}
	return encoded
}

// Reach makes one attempt to connect to a peer that may be on another network, at what [Node.AddressesOf] gave.
func (n *Node) Reach(ctx context.Context, id peer.ID, encoded [][]byte) error {
	target := peer.AddrInfo{ID: id}
	for _, raw := range encoded[:min(len(encoded), mostAddresses)] {
		if address, err := multiaddr.NewMultiaddrBytes(raw); err == nil && isDirect(address) {
			target.Addrs = append(target.Addrs, address)
		}
	}
	err := n.Dial(ctx, target)
	if err != nil && n.Find(ctx, id) == nil {
		return nil
	}
	return err
}
