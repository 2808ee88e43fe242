//go:build !js

package bootstrap

import (
	"context"
	"errors"
	"log/slog"
	"time"

	golog "github.com/ipfs/go-log/v2"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/identify"

	"github.com/soothsum/soothsum/wire"
)

var errStranger = errors.New("the peer has no part in this run")

// Gossip joins a GossipSub topic, until ctx ends, on which only the peers that
// admit accepts can subscribe, publish or ask for anything.
func (n *Node) Gossip(ctx context.Context, topic string, admit func(peer.ID) bool) (*pubsub.Topic, error) {
	// A heartbeat tends the mesh, and there is none, since the cloud does not subscribe. By default it wakes a device every second.
	params := pubsub.DefaultGossipSubParams()
	params.HeartbeatInterval = 30 * time.Second
	router, err := pubsub.NewGossipSub(ctx, n.Host,
		pubsub.WithGossipSubParams(params),
		// Users connect only to the cloud, so nobody would pass a message on.
		pubsub.WithFloodPublish(true),
		// Flood publishing ignores WithPeerFilter. Dropping a stranger's every
		// RPC keeps it off the topic's list altogether.
		pubsub.WithAppSpecificRpcInspector(func(from peer.ID, _ *pubsub.RPC) error {
			if !admit(from) {
				return errStranger
			}
			return nil
		}),
		pubsub.WithValidateWorkers(1),
		// A stranger's RPC is read before it is dropped.
		pubsub.WithMaxMessageSize(2*wire.MaxAnnouncement),
		pubsub.WithLogger(slog.New(golog.SlogHandler()).With("logger", "pubsub")),
	)
	if err != nil {
		return nil, err
	}
	return router.Join(topic)
}

// Identified is closed once this node knows which protocols the peer on conn
// speaks. Until then, gossip for that peer is silently dropped.
func (n *Node) Identified(conn network.Conn) <-chan struct{} {
	return n.Host.(interface{ IDService() identify.IDService }).IDService().IdentifyWait(conn)
}
