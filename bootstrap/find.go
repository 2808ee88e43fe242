package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
)

// Nothing announces that an absent peer is back, so it is redialled, at
// intervals that double between these.
const (
	firstRetry = 20 * time.Millisecond
	lastRetry  = 2 * time.Second
)

// Backoff spaces out attempts. The zero value is ready to use.
type Backoff struct{ interval time.Duration }

// Wait pauses for longer each time, or until ctx ends.
func (b *Backoff) Wait(ctx context.Context) error {
	b.interval = min(max(2*b.interval, firstRetry), lastRetry)
	select {
	case <-time.After(b.interval/2 + rand.N(b.interval/2)): // so that a crowd does not redial in step
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Open finds a peer through the bootstrap nodes and opens a stream to it. It
// keeps trying for as long as patience, and says what it is waiting for. name
// is what to call the peer, such as "the cloud".
func (n *Node) Open(ctx context.Context, name string, id peer.ID, p protocol.ID, patience time.Duration) (stream network.Stream, err error) {
	err = n.retry(ctx, name, patience, func(ctx context.Context) error {
		if err := n.find(ctx, id); err != nil {
			return err
		}
		stream, err = n.Host.NewStream(ctx, id, p)
		return err
	})
	return stream, err
}

// Join waits for a bootstrap node, if the node was given any, and then stays
// connected.
func (n *Node) Join(ctx context.Context, patience time.Duration) error {
	if len(n.bootstrap) == 0 {
		return nil
	}
	if err := n.retry(ctx, "the network", patience, n.dialBootstrap); err != nil {
		return err
	}
	n.StayConnected(ctx)
	return nil
}

// StayConnected keeps a connection to every bootstrap node until ctx ends,
// which is what lets others find this node. It returns at once.
func (n *Node) StayConnected(ctx context.Context) {
	for _, node := range n.bootstrap {
		go n.stayConnected(ctx, node)
	}
}

// KeepOnly hangs up on everyone else, to free the servers that are done with.
func (n *Node) KeepOnly(id peer.ID) {
	for _, other := range n.Host.Network().Peers() {
		if other != id {
			_ = n.Host.Network().ClosePeer(other) // it is closed either way
		}
	}
}

func (n *Node) retry(ctx context.Context, name string, patience time.Duration, attempt func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// A dial into a black hole says nothing for a long time, so say it here.
	silence := time.AfterFunc(time.Second, func() { n.progress.Printf("waiting for %s, for up to %s", name, patience) })
	defer silence.Stop()
	var backoff Backoff
	cause := errors.New("no answer")
	for failures := 1; ; failures++ {
		err := attempt(limited)
		if err == nil {
			return nil
		}
		logger.Debugw("not reached", "peer", name, "cause", err)
		if limited.Err() == nil || failures == 1 {
			cause = err
		}
		// One failure may be a peer that is a moment from ready.
		if failures == 2 && silence.Stop() {
			n.progress.Printf("waiting for %s, for up to %s: %v", name, patience, cause)
		}
		if backoff.Wait(limited) != nil {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return fmt.Errorf("gave up on %s after %s (see --wait): %w", name, patience, cause)
		}
	}
}

func (n *Node) connected(id peer.ID) bool {
	return n.Host.Network().Connectedness(id) == network.Connected
}

func (n *Node) find(ctx context.Context, id peer.ID) error {
	if n.connected(id) {
		return nil
	}
	// Its last known address may still work when no bootstrap node does.
	found := peer.AddrInfo{ID: id}
	lookupErr := n.dialBootstrap(ctx)
	if lookupErr == nil {
		n.forgive(id)
		if _, err := n.dht.FindPeer(ctx, id); err != nil {
			lookupErr = errors.New("it has not connected to a bootstrap node")
		}
	}
	if lookupErr != nil && len(n.Host.Peerstore().Addrs(id)) == 0 {
		return lookupErr
	}
	err := n.dial(ctx, found)
	if err != nil && lookupErr != nil {
		return lookupErr
	}
	return err
}

// dialBootstrap dials every bootstrap node, and returns once one answers.
func (n *Node) dialBootstrap(ctx context.Context) error {
	outcomes := make(chan error, len(n.bootstrap))
	for _, node := range n.bootstrap {
		go func() { outcomes <- n.dialMeetingPoint(ctx, node) }()
	}
	var err error
	for range n.bootstrap {
		if err = <-outcomes; err == nil {
			return nil
		}
	}
	return fmt.Errorf("no bootstrap node is reachable: %w", err)
}

func (n *Node) dialMeetingPoint(ctx context.Context, node peer.AddrInfo) error {
	if err := n.dial(ctx, node); err != nil {
		return err
	}
	// The DHT would add it too, a little later, and until then find nobody.
	_, err := n.dht.RoutingTable().TryAddPeer(node.ID, true, false)
	return err
}

func (n *Node) stayConnected(ctx context.Context, node peer.AddrInfo) {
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
		for backoff := (Backoff{}); n.dialMeetingPoint(ctx, node) != nil; {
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

// dial connects, and words a failure in one line.
func (n *Node) dial(ctx context.Context, target peer.AddrInfo) error {
	n.forgive(target.ID)
	err := n.Host.Connect(ctx, target)
	if err == nil {
		return nil
	}
	failure, ok := errors.AsType[*swarm.DialError](err)
	if !ok || len(failure.DialErrors) == 0 {
		return fmt.Errorf("no answer from %v", n.Host.Peerstore().Addrs(target.ID))
	}
	first := failure.DialErrors[0]
	if _, ok := errors.AsType[sec.ErrPeerIDMismatch](first.Cause); ok {
		return fmt.Errorf("%s: a peer with another ID is there", first.Address)
	}
	if call, ok := errors.AsType[*os.SyscallError](first.Cause); ok {
		return fmt.Errorf("%s: %w", first.Address, call.Err)
	}
	return fmt.Errorf("%s: %w", first.Address, first.Cause)
}
