package bootstrap

// These run real hosts in virtual time, on a simulated network where no
// address is exempt from libp2p's limits.

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/libp2p/go-libp2p/x/simlibp2p"
	"github.com/marcopolo/simnet"
	"github.com/multiformats/go-multiaddr"
	"github.com/quic-go/quic-go"

	"github.com/soothsum/soothsum/wire"
)

const (
	echoProtocol = "/soothsum/echo/1"
	oneNAT       = "11.0.0.1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type internet struct {
	t     *testing.T
	net   *simnet.Simnet
	nodes []*Node
	// unplugged holds the IP addresses whose packets never arrive.
	unplugged sync.Map
}

func (i *internet) latency(packet *simnet.Packet) time.Duration {
	for _, end := range []net.Addr{packet.From, packet.To} {
		if _, lost := i.unplugged.Load(end.(*net.UDPAddr).IP.String()); lost {
			return 24 * time.Hour
		}
	}
	return 10 * time.Millisecond
}

func simulate(t *testing.T, test func(*internet)) {
	synctest.Test(t, func(t *testing.T) {
		i := &internet{t: t}
		i.net = &simnet.Simnet{LatencyFunc: i.latency, Logger: slog.New(slog.DiscardHandler)}
		i.net.Start()
		t.Cleanup(func() {
			for _, node := range i.nodes {
				node.Close()
			}
			i.net.Close()
			time.Sleep(2 * time.Minute) // virtual: libp2p's timers run out
		})
		test(i)
	})
}

func (i *internet) start(ip string, port int, config Config) *Node {
	link := simnet.LinkSettings{BitsPerSecond: 1000 * simlibp2p.OneMbps}
	config.Options = []libp2p.Option{simlibp2p.QUICSimnet(i.net, simnet.NodeBiDiLinkSettings{Uplink: link, Downlink: link})}
	config.Progress = log.New(io.Discard, "", 0)
	if config.Identity == nil {
		config.Identity = must(NewIdentity())
	}
	node := must(New(config))
	node.Host.SetStreamHandler(echoProtocol, func(stream network.Stream) {
		defer node.Protect(stream)()
		_, _ = io.Copy(stream, stream)
	})
	if err := node.Listen([]multiaddr.Multiaddr{quicAddress(ip, port)}); err != nil {
		i.t.Fatal(err)
	}
	i.nodes = append(i.nodes, node)
	return node
}

func quicAddress(ip string, port int) multiaddr.Multiaddr {
	return must(quicreuse.ToQuicMultiaddr(&net.UDPAddr{IP: net.ParseIP(ip), Port: port}, quic.Version1))
}

func (i *internet) meetingPoint() *Node {
	return i.start("12.0.0.1", 1, Config{Server: true, MeetingPoint: true})
}

func (i *internet) open(from, to *Node, patience time.Duration) (network.Stream, error) {
	return from.Open(i.t.Context(), "it", to.Host.ID(), echoProtocol, patience)
}

func echoes(stream network.Stream, size int) bool {
	sent, got := bytes.Repeat([]byte{7}, size), make([]byte, size)
	go func() { _, _ = stream.Write(sent) }()
	_, err := io.ReadFull(stream, got)
	return err == nil && bytes.Equal(sent, got)
}

func TestACrowdBehindOneAddressIsKeptAndIdleStrangersAreNot(t *testing.T) {
	simulate(t, func(i *internet) {
		server := i.meetingPoint()
		streams := make([]network.Stream, 300)
		var dials sync.WaitGroup
		for k := range streams {
			user := i.start(oneNAT, 1+k, Config{Bootstrap: server.Addresses()})
			dials.Go(func() {
				if stream, err := i.open(user, server, 5*time.Second); err == nil && echoes(stream, 1) {
					streams[k] = stream
				}
			})
		}
		dials.Wait()
		for k := range 2 * trimTo {
			stranger := i.start("13.0.0.1", 1+k, Config{Bootstrap: server.Addresses()})
			if err := stranger.Find(i.t.Context(), server.Host.ID()); err != nil {
				i.t.Fatal(err)
			}
		}
		time.Sleep(150 * time.Second)
		for k, stream := range streams {
			if stream == nil || !echoes(stream, 1) {
				i.t.Fatalf("user %d never connected, or was cut off", k)
			}
		}
		if peers := len(server.Host.Network().Peers()); peers > len(streams)+trimTo {
			i.t.Errorf("the server has %d peers", peers)
		}
	})
}

func TestAServerIsFoundSoonAfterItAndItsBootstrapNodeComeUp(t *testing.T) {
	simulate(t, func(i *internet) {
		pointKey, serverKey := must(NewIdentity()), must(NewIdentity())
		point := []multiaddr.Multiaddr{multiaddr.StringCast("/ip4/12.0.0.1/udp/1/quic-v1/p2p/" + must(peer.IDFromPrivateKey(pointKey)).String())}
		server, user := i.start("12.0.0.2", 1, Config{Identity: serverKey, Server: true, Bootstrap: point}), i.start(oneNAT, 1, Config{Bootstrap: point})
		server.StayConnected(i.t.Context())
		opened := make(chan error)
		go func() {
			_, err := i.open(user, server, time.Hour)
			opened <- err
		}()
		// By now libp2p's own backoff would be minutes long.
		time.Sleep(10 * time.Minute)
		first := i.start("12.0.0.1", 1, Config{Identity: pointKey, Server: true, MeetingPoint: true})
		up := time.Now()
		if err := <-opened; err != nil || time.Since(up) > 15*time.Second {
			i.t.Errorf("found after %s: %v", time.Since(up), err)
		}

		// A bootstrap node forgets everyone when it restarts.
		first.Close()
		i.start("12.0.0.1", 1, Config{Identity: pointKey, Server: true, MeetingPoint: true})
		if _, err := i.open(i.start(oneNAT, 2, Config{Bootstrap: point}), server, time.Minute); err != nil {
			i.t.Error(err)
		}
	})
}

func TestTheFirstDialAfterALongOutageWorks(t *testing.T) {
	for serverIP, userIP := range map[string]string{"12.0.0.1": oneNAT, "2a00::1": "2a00::2"} {
		simulate(t, func(i *internet) {
			key, user := must(NewIdentity()), i.start(userIP, 1, Config{})
			server := peer.AddrInfo{ID: must(peer.IDFromPrivateKey(key)), Addrs: []multiaddr.Multiaddr{quicAddress(serverIP, 1)}}
			for range 120 { // libp2p takes 100 failures for a black hole
				if user.Dial(i.t.Context(), server) == nil {
					i.t.Fatal("reached a server that is down")
				}
			}
			i.start(serverIP, 1, Config{Identity: key, Server: true})
			if err := user.Dial(i.t.Context(), server); err != nil {
				i.t.Error(err)
			}
		})
	}
}

func TestBothEndsGiveUpASilentConnectionInTime(t *testing.T) {
	simulate(t, func(i *internet) {
		server, user := i.meetingPoint(), i.start(oneNAT, 1, Config{})
		check(i.t, user.Dial(i.t.Context(), server.info()))
		time.Sleep(time.Second)
		i.unplugged.Store(oneNAT, true)
		time.Sleep(pingAfter + pingTimeout)
		if user.connected(server.Host.ID()) || server.connected(user.Host.ID()) {
			i.t.Error("one of them is still waiting")
		}
	})
}

func TestTheDHTIsPrivate(t *testing.T) {
	simulate(t, func(i *internet) {
		point := i.meetingPoint()
		stranger := i.start("13.0.0.1", 1, Config{Server: true, MeetingPoint: true, Bootstrap: point.Addresses()})
		server, user := i.start("12.0.0.2", 1, Config{Server: true, Bootstrap: point.Addresses()}), i.start(oneNAT, 1, Config{Bootstrap: point.Addresses()})
		stranger.StayConnected(i.t.Context())
		time.Sleep(time.Minute)
		if _, err := i.open(user, server, 10*time.Second); err == nil {
			i.t.Fatal("found a server that had not joined")
		}
		server.StayConnected(i.t.Context())
		must(i.open(user, server, 10*time.Second))
		if stranger.connected(user.Host.ID()) || stranger.connected(server.Host.ID()) {
			i.t.Error("a stranger that serves the DHT was told of a peer")
		}
		for node, serves := range map[*Node]bool{point: true, server: false, user: false} {
			if protocols := fmt.Sprint(node.Host.Mux().Protocols()); strings.Contains(protocols, "/ipfs/kad") || strings.Contains(protocols, "/soothsum/kad") != serves {
				i.t.Errorf("it speaks %s", protocols)
			}
		}
	})
}

func TestTheRelayServesThisNetworkWithoutLimitAndNobodyElse(t *testing.T) {
	simulate(t, func(i *internet) {
		authority, other := must(NewIdentity()), must(NewIdentity())
		point := i.meetingPoint()
		if err := point.ServeRelay(must(peer.IDFromPrivateKey(authority))); err != nil {
			i.t.Fatal(err)
		}
		port := 0
		behindNAT := func(signer crypto.PrivKey, host bool) (*Node, *wire.Pass) {
			port++
			node := i.start(oneNAT, port, Config{Server: host, Bootstrap: point.Addresses(), Announce: []multiaddr.Multiaddr{multiaddr.StringCast("/ip4/10.0.0.1/udp/1/quic-v1")}})
			pass := must(wire.SignPass(signer, node.Host.ID(), host))
			node.UsePass(pass)
			return node, pass
		}
		// More reservations from one address, and circuits to one peer, than the defaults allow.
		var cloud *Node
		var cloudPass *wire.Pass
		for range 10 {
			cloud, cloudPass = behindNAT(authority, true)
			cloud.StayReachable(i.t.Context(), cloudPass)
			time.Sleep(time.Second)
		}
		var streams []network.Stream
		for range 40 {
			user, _ := behindNAT(authority, false)
			streams = append(streams, must(i.open(user, cloud, 5*time.Second)))
			if !echoes(streams[len(streams)-1], 1) {
				i.t.Fatalf("circuit %d does not work", len(streams))
			}
		}
		time.Sleep(3 * time.Minute)
		if !echoes(streams[0], 1<<20) || !echoes(streams[39], 1) {
			i.t.Error("a circuit ran out of bytes or of time")
		}

		relayInfo := peer.AddrInfo{ID: point.Host.ID(), Addrs: point.Host.Addrs()}
		circuit := peer.AddrInfo{ID: cloud.Host.ID(), Addrs: []multiaddr.Multiaddr{multiaddr.StringCast("/p2p/" + point.Host.ID().String() + "/p2p-circuit")}}
		for who, c := range map[string]struct {
			pass    func(peer.ID) *wire.Pass
			mayCall bool
		}{
			"no pass":                {func(peer.ID) *wire.Pass { return &wire.Pass{} }, false},
			"another network's pass": {func(id peer.ID) *wire.Pass { return must(wire.SignPass(other, id, true)) }, false},
			"a stolen pass":          {func(peer.ID) *wire.Pass { return cloudPass }, false},
			"a user's pass":          {func(id peer.ID) *wire.Pass { return must(wire.SignPass(authority, id, false)) }, true},
		} {
			node, _ := behindNAT(other, false)
			if err := node.Dial(i.t.Context(), relayInfo); err != nil {
				i.t.Fatal(err)
			}
			_ = node.showPass(i.t.Context(), relayInfo.ID, c.pass(node.Host.ID()))
			if _, err := client.Reserve(i.t.Context(), node.Host, relayInfo); err == nil {
				i.t.Errorf("%s got a reservation", who)
			}
			if err := node.Dial(i.t.Context(), circuit); (err == nil) != c.mayCall {
				i.t.Errorf("%s, calling the cloud: %v", who, err)
			}
		}
	})
}

// libp2p learns a peer's protocols a little after it connects, and a second dial does not wait for that.
func TestARelayIsUsedThoughItHasOnlyJustConnected(t *testing.T) {
	simulate(t, func(i *internet) {
		authority, point := must(NewIdentity()), i.meetingPoint()
		if err := point.ServeRelay(must(peer.IDFromPrivateKey(authority))); err != nil {
			i.t.Fatal(err)
		}
		justConnected := func(port int) *Node {
			node := i.start(oneNAT, port, Config{Server: true, Bootstrap: point.Addresses()})
			node.Host.Peerstore().AddAddrs(point.Host.ID(), point.Host.Addrs(), time.Hour)
			must(node.swarm().DialPeer(i.t.Context(), point.Host.ID()))
			return node
		}
		if justConnected(1).LacksRelay(i.t.Context()) {
			i.t.Error("the relay is taken for a plain bootstrap node")
		}
		cloud := justConnected(2)
		cloud.StayReachable(i.t.Context(), must(wire.SignPass(authority, cloud.Host.ID(), true)))
		user := justConnected(3)
		user.UsePass(must(wire.SignPass(authority, user.Host.ID(), false)))
		if err := user.HideFrom(cloud.Host.ID()); err != nil {
			i.t.Fatal(err)
		}
		if _, err := i.open(user, cloud, 5*time.Second); err != nil {
			i.t.Error(err)
		}
	})
}

func TestAnotherVersionSaysSo(t *testing.T) {
	simulate(t, func(i *internet) {
		server := i.meetingPoint()
		_, err := i.start(oneNAT, 1, Config{Bootstrap: server.Addresses()}).Open(i.t.Context(), "the cloud", server.Host.ID(), "/soothsum/echo/2", time.Hour)
		if !wire.IsRefusal(err) || !strings.Contains(err.Error(), "speaks version 1 of the protocol, and this peer version 2") {
			i.t.Errorf("got %v", err)
		}
	})
}
