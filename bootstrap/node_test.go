package bootstrap

import (
	"crypto/x509"
	"errors"
	"net"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	p2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
	"github.com/quic-go/quic-go"
)

func TestANodeListensOnlyWhereItIsTold(t *testing.T) {
	node := must(NewVisitor(nil, nil))
	defer node.Close()
	if listening := slices.DeleteFunc(node.Host.Network().ListenAddresses(), isRelayed); len(listening) > 0 {
		t.Errorf("it listens on %v", listening)
	}
}

func TestTLSChecksIdentitiesAndNotClocks(t *testing.T) {
	timeless := func(key crypto.PrivKey) sec.SecureTransport { return must(newTimelessTLS("", key)) }
	stock := func(key crypto.PrivKey) sec.SecureTransport { return must(p2ptls.New(p2ptls.ID, key, nil)) }
	serverKey, clientKey := must(NewIdentity()), must(NewIdentity())
	serverID, clientID := must(peer.IDFromPrivateKey(serverKey)), must(peer.IDFromPrivateKey(clientKey))
	for name, c := range map[string]struct {
		server  sec.SecureTransport // made today
		dialled peer.ID
		works   bool
	}{
		"the stock transport": {stock(serverKey), serverID, false},
		"ours":                {timeless(serverKey), serverID, true},
		"an impostor":         {timeless(must(NewIdentity())), serverID, false},
	} {
		synctest.Test(t, func(t *testing.T) { // where the year is 2000
			near, far := net.Pipe()
			defer near.Close()
			caller := make(chan peer.ID, 1)
			go func() {
				defer close(caller)
				if conn, err := c.server.SecureInbound(t.Context(), far, ""); err == nil {
					caller <- conn.RemotePeer()
				}
			}()
			_ = near.SetDeadline(time.Now().Add(time.Second)) // a pipe has no buffer for an alert
			_, err := timeless(clientKey).SecureOutbound(t.Context(), near, c.dialled)
			if (err == nil) != c.works || c.works != (<-caller == clientID) {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
}

// Each end of a QUIC connection checks the other's certificate by its own clock.
func TestQUICsCertificatesSuitAnyClock(t *testing.T) {
	server, user := startRelay(t, overQUIC), startNode(t, Config{})
	check(t, user.Dial(t.Context(), server.info()))
	for checker, other := range map[*Node]*Node{user: server.Node, server.Node: user} {
		var conn *quic.Conn
		checker.Host.Network().ConnsToPeer(other.Host.ID())[0].As(&conn)
		certificate, roots := conn.ConnectionState().TLS.PeerCertificates[0], x509.NewCertPool()
		roots.AddCert(certificate)
		for _, clock := range []time.Time{time.Unix(0, 0), time.Now().AddDate(200, 0, 0)} {
			if _, err := certificate.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: clock}); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestAPortThatIsTakenIsNamedAsSuch(t *testing.T) {
	for name, transport := range everyTransport {
		taken := startRelay(t, transport).Host.Addrs()
		if err := startNode(t, Config{Server: true}).Listen(taken); !errors.Is(err, ErrAddressInUse) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAClosedNodeLeavesNoMemoryBehind(t *testing.T) {
	const nodes = 200
	heapAfterNodes := func() int64 {
		for range nodes {
			node, err := NewVisitor(nil, nil)
			if err != nil || node.Close() != nil {
				t.Fatal("cannot start and stop a node: ", err)
			}
		}
		runtime.GC()
		runtime.GC() // for pools and finalisers
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		return int64(memory.HeapAlloc)
	}
	if warm, later := heapAfterNodes(), heapAfterNodes(); (later-warm)/nodes > 2000 {
		t.Errorf("each leaves %d bytes", (later-warm)/nodes)
	}
}
