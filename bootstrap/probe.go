//go:build !js

package bootstrap

import (
	"context"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/identify"
	"github.com/multiformats/go-multistream"
)

// answerWait is many round trips on the slowest link provided for.
const answerWait = 5 * time.Second

// Answers reports whether the process at a connection's far end is running. The
// connection itself outlives one that is frozen or has lost power.
func Answers(conn network.Conn) bool {
	ctx, cancel := context.WithTimeout(context.Background(), answerWait)
	defer cancel()
	stream, err := conn.NewStream(ctx)
	if err != nil {
		return false
	}
	defer stream.Reset() //nolint:errcheck // it is finished with either way
	return stream.SetDeadline(time.Now().Add(answerWait)) == nil && multistream.SelectProtoOrFail(identify.ID, stream) == nil
}

// Conns lists the connections to some peers.
func (n *Node) Conns(peers ...peer.ID) (conns []network.Conn) {
	for _, id := range peers {
		conns = append(conns, n.Host.Network().ConnsToPeer(id)...)
	}
	return conns
}

// AnyAnswers returns as soon as one does.
func AnyAnswers(conns []network.Conn) bool {
	answered := make(chan bool, len(conns))
	for _, conn := range conns {
		go func() { answered <- Answers(conn) }()
	}
	for range conns {
		if <-answered {
			return true
		}
	}
	return false
}

// MeetingPoints lists the bootstrap nodes, or only those that are known to be relays.
func (n *Node) MeetingPoints(relays bool) (ids []peer.ID) {
	for _, node := range n.bootstrap {
		if !relays || n.isRelay(node.ID) {
			ids = append(ids, node.ID)
		}
	}
	return ids
}
