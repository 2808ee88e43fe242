package simnet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// tcp stands in for TCP, so that connections have TLS and yamux. It has a line's speed and delay, but no loss and no
// congestion control. Its addresses say sctp, since a host has the real TCP already.
type tcp struct {
	at        *Premises
	upgrader  transport.Upgrader
	resources network.ResourceManager
}

func (p *Premises) newTCP(upgrader transport.Upgrader, resources network.ResourceManager) *tcp {
	return &tcp{p, upgrader, resources}
}

func (p *Premises) tcpAddress() multiaddr.Multiaddr {
	return multiaddr.StringCast(fmt.Sprintf("/ip4/%s/sctp/%d", p.ip, serverPort))
}

func (*tcp) Protocols() []int { return []int{multiaddr.P_SCTP} }
func (*tcp) Proxy() bool      { return false }

func (*tcp) CanDial(address multiaddr.Multiaddr) bool {
	return len(address) == 2 && address[1].Code() == multiaddr.P_SCTP
}

func (t *tcp) Listen(address multiaddr.Multiaddr) (transport.Listener, error) {
	l := &listener{at: t.at, callers: make(chan manet.Conn), closed: make(chan struct{})}
	t.at.internet.listeners.Store(address.String(), l)
	return t.upgrader.UpgradeGatedMaListener(t, t.upgrader.GateMaListener(l)), nil
}

var errRefused = errors.New("nothing listens there")

func (t *tcp) Dial(ctx context.Context, address multiaddr.Multiaddr, id peer.ID) (transport.CapableConn, error) {
	found, _ := t.at.internet.listeners.Load(address.String())
	l, listens := found.(*listener)
	if !listens {
		return nil, errRefused
	}
	ours, ourSide := net.Pipe()
	theirs, theirSide := net.Pipe()
	select {
	case l.callers <- tcpConn{theirs, l.at, t.at}:
	case <-l.closed:
		return nil, errRefused
	}
	go t.at.carry(ourSide, theirSide, l.at)
	go l.at.carry(theirSide, ourSide, t.at)
	scope, err := t.resources.OpenConnection(network.DirOutbound, false, address)
	if err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	return t.upgrader.Upgrade(ctx, t, tcpConn{ours, t.at, l.at}, network.DirOutbound, id, scope)
}

// carry passes one direction's bytes on, each when it would arrive.
func (p *Premises) carry(from, to net.Conn, destination *Premises) {
	type segment struct {
		bytes   []byte
		arrives time.Time
	}
	const mostInFlight = 1 << 13
	inFlight := make(chan segment, mostInFlight)
	defer close(inFlight)
	go func() {
		defer to.Close()
		for s := range inFlight {
			time.Sleep(time.Until(s.arrives))
			_, _ = to.Write(s.bytes) // what follows a hang-up is lost
		}
	}()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		inFlight <- segment{append([]byte(nil), buffer[:n]...), p.send(n, destination)}
	}
}

// send queues some bytes on the uplink, and gives when they arrive.
func (p *Premises) send(bytes int, to *Premises) time.Time {
	p.internet.mu.Lock()
	defer p.internet.mu.Unlock()
	p.internet.sent[[2]netip.Addr{p.ip, to.ip}] += bytes
	if now := time.Now(); p.uplinkFree.Before(now) {
		p.uplinkFree = now
	}
	p.uplinkFree = p.uplinkFree.Add(time.Duration(8*bytes) * time.Second / time.Duration(p.line.BitsPerSecond))
	return p.uplinkFree.Add(p.line.Delay + to.line.Delay)
}

type listener struct {
	at      *Premises
	callers chan manet.Conn
	closed  chan struct{}
	closing sync.Once
}

func (l *listener) Multiaddr() multiaddr.Multiaddr { return l.at.tcpAddress() }
func (l *listener) Addr() net.Addr                 { return &net.TCPAddr{IP: l.at.ip.AsSlice(), Port: serverPort} }

func (l *listener) Accept() (manet.Conn, error) {
	select {
	case conn := <-l.callers:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

type tcpConn struct {
	net.Conn
	local, remote *Premises
}

func (c tcpConn) LocalMultiaddr() multiaddr.Multiaddr  { return c.local.tcpAddress() }
func (c tcpConn) RemoteMultiaddr() multiaddr.Multiaddr { return c.remote.tcpAddress() }
