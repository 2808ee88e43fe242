package bootstrap

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	p2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/wire"
)

// curiousCloud is a stock libp2p host that keeps the bytes of each relayed handshake.
type curiousCloud struct {
	gater
	id peer.ID

	mu         sync.Mutex
	streams    []*tappedStream
	handshakes [][]byte
}

func startCuriousCloud(t *testing.T, relay loopbackRelay, security ...libp2p.Option) *curiousCloud {
	c := &curiousCloud{}
	host := must(libp2p.New(libp2p.NoListenAddrs, libp2p.EnableRelay(), libp2p.ConnectionGater(c), libp2p.ChainOptions(security...)))
	t.Cleanup(func() { _ = host.Close() })
	c.id = host.ID()
	node := &Node{Host: host}
	relay.admitCloud(t, node)
	must(client.Reserve(t.Context(), host, relay.info()))
	handle := node.swarm().StreamHandler()
	node.swarm().SetStreamHandler(func(stream network.Stream) { handle(c.tap(stream)) })
	return c
}

func (c *curiousCloud) tap(stream network.Stream) *tappedStream {
	c.mu.Lock()
	defer c.mu.Unlock()
	tapped := &tappedStream{Stream: stream, mu: &c.mu}
	c.streams = append(c.streams, tapped)
	return tapped
}

// InterceptSecured is called as a handshake ends. The relay begins each circuit
// with its caller's ID.
func (c *curiousCloud) InterceptSecured(_ network.Direction, caller peer.ID, _ network.ConnMultiaddrs) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, stream := range c.streams {
		if bytes.Contains(stream.received, []byte(caller)) {
			c.handshakes = append(c.handshakes, slices.Clone(stream.received))
		}
	}
	return true
}

// fingerprint is the bytes that all the handshakes share, with dots for those that vary.
func (c *curiousCloud) fingerprint() (handshakes int, shared string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var text strings.Builder
	for at, first := range slices.MaxFunc(c.handshakes, func(a, b []byte) int { return len(a) - len(b) }) {
		if slices.ContainsFunc(c.handshakes, func(h []byte) bool { return at >= len(h) || h[at] != first }) {
			text.WriteString("..")
		} else {
			fmt.Fprintf(&text, "%02x", first)
		}
	}
	return len(c.handshakes), text.String()
}

type tappedStream struct {
	network.Stream
	mu       *sync.Mutex
	received []byte
}

// Read gives one byte at a time, so that no buffer reads past the handshake.
func (s *tappedStream) Read(p []byte) (int, error) {
	n, err := s.Stream.Read(p[:min(len(p), 1)])
	s.mu.Lock()
	defer s.mu.Unlock()
	s.received = append(s.received, p[:n]...)
	return n, err
}

// callThroughRelay connects a new user to a cloud, as in a recurring task.
func callThroughRelay(t *testing.T, relay multiaddr.Multiaddr, authority crypto.PrivKey, cloud peer.ID) (*Node, error) {
	user := startNode(t, Config{Bootstrap: []multiaddr.Multiaddr{relay}})
	user.UsePass(must(wire.SignPass(authority, user.Host.ID(), false)))
	check(t, user.HideFrom(cloud))
	return user, user.Find(t.Context(), cloud)
}

var offerTLS, offerNoise = libp2p.Security(p2ptls.ID, p2ptls.New), libp2p.Security(noise.ID, noise.New)

// Go reads the CPU's features as it starts, so the users are in child processes.
func TestARelayedHandshakeIsTheSameOnEveryCPU(t *testing.T) {
	const variable, calls = "SOOTHSUM_TEST_CALL", 8
	if call := strings.Fields(os.Getenv(variable)); len(call) > 0 {
		authority := must(crypto.UnmarshalPrivateKey(must(hex.DecodeString(call[1]))))
		for range calls {
			must(callThroughRelay(t, multiaddr.StringCast(call[0]), authority, must(peer.Decode(call[2]))))
		}
		return
	}
	relay := startRelay(t, overTCP)
	fingerprintWith := func(godebug string) string {
		cloud := startCuriousCloud(t, relay, offerTLS, offerNoise)
		call := fmt.Sprintf("%s %x %s", relay.Addresses()[0], must(crypto.MarshalPrivateKey(relay.authority)), cloud.id)
		child := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "GODEBUG="+godebug, variable+"="+call)
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		handshakes, shared := cloud.fingerprint()
		if handshakes != calls {
			t.Fatalf("the cloud saw %d handshakes", handshakes)
		}
		return shared
	}
	if usual, withoutAES := fingerprintWith(""), fingerprintWith("cpu.aes=off"); usual != withoutAES {
		t.Errorf("the cloud can tell the two apart:\n%.600s\n%.600s", usual, withoutAES)
	}
}

func TestACloudCannotTalkARelayedUserIntoTLS(t *testing.T) {
	relay := startRelay(t, overTCP)
	cloud := startCuriousCloud(t, relay, offerTLS)
	if _, err := callThroughRelay(t, relay.Addresses()[0], relay.authority, cloud.id); err == nil || !strings.Contains(err.Error(), "failed to negotiate security protocol") {
		t.Errorf("got %v", err)
	}
}

func TestADirectConnectionKeepsTLS(t *testing.T) {
	server, user := startRelay(t, overTCP), startNode(t, Config{})
	check(t, user.Dial(t.Context(), server.info()))
	if security := user.Host.Network().ConnsToPeer(server.Host.ID())[0].ConnState().Security; security != p2ptls.ID {
		t.Errorf("it uses %s", security)
	}
}

func TestAUserDoesNotShowTheCloudItsClock(t *testing.T) {
	relay := startRelay(t, overTCP)
	cloud := startNode(t, Config{Server: true, Bootstrap: relay.Addresses()})
	relay.admitCloud(t, cloud)
	must(client.Reserve(t.Context(), cloud.Host, relay.info()))
	identified := must(cloud.Host.EventBus().Subscribe(new(event.EvtPeerIdentificationCompleted)))
	defer identified.Close()
	user := must(callThroughRelay(t, relay.Addresses()[0], relay.authority, cloud.Host.ID()))
	for e := range identified.Out() {
		told := e.(event.EvtPeerIdentificationCompleted)
		if told.Peer != user.Host.ID() {
			continue
		}
		if told.SignedPeerRecord != nil {
			t.Errorf("it says that it started at %s", time.Unix(0, int64(must(told.SignedPeerRecord.Record()).(*peer.PeerRecord).Seq)))
		}
		return
	}
}
