package bootstrap

import (
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/internal/simnet"
)

// memoryGranted sends on some streams at once over a long, fast line. It gives the memory that the receiver grants.
func memoryGranted(t *testing.T, isTrusted bool, streams int) (granted int64) {
	synctest.Test(t, func(t *testing.T) {
		internet := simnet.New()
		defer time.Sleep(2 * time.Minute) // for libp2p's timers to run out
		defer internet.Close()
		line := simnet.Line{BitsPerSecond: 2e9, Delay: 250 * time.Millisecond, TCP: true}
		at := internet.Connect(line)
		receiver := must(New(Config{Identity: must(NewIdentity()), Server: true, Options: at.Options()}))
		defer receiver.Close()
		sender := must(New(Config{Identity: must(NewIdentity()), Options: internet.Connect(line).Options()}))
		defer sender.Close()

		const bytes = 24 << 20
		received := make(chan struct{})
		receiver.Host.SetStreamHandler("/bulk", func(stream network.Stream) {
			_, _ = io.CopyN(io.Discard, stream, bytes)
			received <- struct{}{}
		})
		check(t, receiver.Listen([]multiaddr.Multiaddr{at.ServerAddress()}))
		check(t, sender.Dial(t.Context(), peer.AddrInfo{ID: receiver.Host.ID(), Addrs: receiver.Host.Addrs()}))
		if isTrusted { // as a server does, once it has heard who is calling
			receiver.Trust(sender.Host.ID())
		}
		message := make([]byte, bytes)
		for range streams {
			stream := must(sender.Host.NewStream(t.Context(), receiver.Host.ID(), "/bulk"))
			go func() { _, _ = stream.Write(message) }()
		}
		for range streams {
			<-received
		}
		check(t, receiver.Host.Network().ResourceManager().ViewPeer(sender.Host.ID(), func(scope network.PeerScope) error {
			granted = scope.Stat().Memory
			return nil
		}))
	})
	return granted
}

func TestOnlyATrustedPeerGetsWideWindowsAndOnlyUpToItsAllowance(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	if granted := memoryGranted(t, false, 1); granted != maxStreamWindow {
		t.Errorf("a stranger is granted %d bytes", granted)
	}
	const streams = 5
	if granted := memoryGranted(t, true, streams); granted < trustedStreamWindow || granted > trustedAllowance+streams*maxStreamWindow {
		t.Errorf("a trusted peer is granted %d bytes", granted)
	}
}
