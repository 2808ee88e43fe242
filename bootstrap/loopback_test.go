package bootstrap

import (
	"io"
	"log"
	"testing"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/wire"
)

const overTCP, overWebSocket, overQUIC = "/tcp/0", "/tcp/0/ws", "/udp/0/quic-v1"

var everyTransport = map[string]string{"TCP": overTCP, "WebSocket": overWebSocket, "QUIC": overQUIC}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startNode(t *testing.T, config Config) *Node {
	config.Identity, config.Progress = must(NewIdentity()), log.New(io.Discard, "", 0)
	node := must(New(config))
	t.Cleanup(func() { node.Close() })
	return node
}

func (n *Node) info() peer.AddrInfo { return peer.AddrInfo{ID: n.Host.ID(), Addrs: n.Host.Addrs()} }

// loopbackRelay is a relay on a real socket, with the key that signs its passes.
type loopbackRelay struct {
	*Node
	authority crypto.PrivKey
}

func startRelay(t *testing.T, transport string) loopbackRelay {
	relay := loopbackRelay{startNode(t, Config{Server: true, MeetingPoint: true}), must(NewIdentity())}
	check(t, relay.ServeRelay(must(peer.IDFromPrivateKey(relay.authority))))
	check(t, relay.Listen([]multiaddr.Multiaddr{multiaddr.StringCast("/ip4/127.0.0.1" + transport)}))
	return relay
}

// admitCloud connects a cloud to the relay, and shows its pass.
func (r loopbackRelay) admitCloud(t *testing.T, cloud *Node) {
	check(t, cloud.Host.Connect(t.Context(), r.info()))
	check(t, cloud.showPass(t.Context(), r.Host.ID(), must(wire.SignPass(r.authority, cloud.Host.ID(), true))))
}
