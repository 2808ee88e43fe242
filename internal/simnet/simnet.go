// Package simnet is a simulated internet, for tests of whole roles on real libp2p hosts in virtual time.
// Everyone uses QUIC, except to a server whose line says TCP.
package simnet

import (
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	wires "github.com/marcopolo/simnet"
	"github.com/multiformats/go-multiaddr"
	"github.com/quic-go/quic-go"
	"go.uber.org/fx"
)

const (
	// mappingLife is how long a router lets replies in, as Linux does for UDP at first.
	mappingLife = 30 * time.Second
	serverPort  = 4710
)

// Internet joins premises, and notes who sends what to whom.
type Internet struct {
	packets   *wires.Simnet
	listeners sync.Map // by address

	mu       sync.Mutex
	premises map[netip.Addr]*Premises
	sent     map[[2]netip.Addr]int // bytes, by source and destination
}

// Premises is one public address, and the link that it has.
type Premises struct {
	internet *Internet
	ip       netip.Addr
	line     Line

	// The internet's lock guards these.
	lastPort    uint16
	uplinkFree  time.Time // when what TCP has queued is sent
	unplugged   bool
	unsolicited int // packets that its router has Dropped
}

// Line describes a link. With NAT, its router lets in only replies.
type Line struct {
	BitsPerSecond int
	Delay         time.Duration // each way
	NAT           bool
	// TCP has a server listen on that in place of QUIC. It knows nothing of NAT, or of being unplugged.
	TCP bool
}

// These are the usual lines of a server and of a home.
var (
	DataCentre = Line{BitsPerSecond: 1e9, Delay: time.Millisecond}
	Broadband  = Line{BitsPerSecond: 100e6, Delay: 10 * time.Millisecond, NAT: true}
)

// New starts an internet with nobody on it.
func New() *Internet {
	i := &Internet{premises: map[netip.Addr]*Premises{}, sent: map[[2]netip.Addr]int{}}
	i.packets = &wires.Simnet{LatencyFunc: i.latency, Logger: slog.New(slog.DiscardHandler)}
	i.packets.Start()
	return i
}

// Close stops carrying packets.
func (i *Internet) Close() { i.packets.Close() }

func ipOf(address net.Addr) netip.Addr { return address.(*net.UDPAddr).AddrPort().Addr().Unmap() }

func (i *Internet) latency(packet *wires.Packet) (total time.Duration) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, end := range []net.Addr{packet.From, packet.To} {
		if p := i.premises[ipOf(end)]; p != nil {
			total += p.line.Delay
		}
	}
	return total
}

// Connect gives new premises an address from a range that is kept for examples.
func (i *Internet) Connect(line Line) *Premises {
	i.mu.Lock()
	defer i.mu.Unlock()
	p := &Premises{internet: i, ip: netip.AddrFrom4([4]byte{203, 0, 113, byte(1 + len(i.premises))}), line: line, lastPort: 30_000}
	i.premises[p.ip] = p
	return p
}

// BytesWith is what the two have sent each other, whether or not it arrived.
func (p *Premises) BytesWith(others ...*Premises) (bytes int) {
	p.internet.mu.Lock()
	defer p.internet.mu.Unlock()
	for _, other := range others {
		bytes += p.internet.sent[[2]netip.Addr{p.ip, other.ip}] + p.internet.sent[[2]netip.Addr{other.ip, p.ip}]
	}
	return bytes
}

// Dropped counts the packets that the router has turned away.
func (p *Premises) Dropped() int {
	p.internet.mu.Lock()
	defer p.internet.mu.Unlock()
	return p.unsolicited
}

// SetLine changes the link. Sockets that are open keep their speed.
func (p *Premises) SetLine(line Line) {
	p.internet.mu.Lock()
	defer p.internet.mu.Unlock()
	p.line = line
}

// Unplug loses every packet from now on, so nobody gets a reset.
func (p *Premises) Unplug() {
	p.internet.mu.Lock()
	defer p.internet.mu.Unlock()
	p.unplugged = true
}

// PlugIn undoes Unplug.
func (p *Premises) PlugIn() {
	p.internet.mu.Lock()
	defer p.internet.mu.Unlock()
	p.unplugged = false
}

// ServerAddress is where a server on the premises listens.
func (p *Premises) ServerAddress() multiaddr.Multiaddr {
	p.internet.mu.Lock()
	defer p.internet.mu.Unlock()
	if p.line.TCP {
		return p.tcpAddress()
	}
	return multiaddr.StringCast(fmt.Sprintf("/ip4/%s/udp/%d/quic-v1", p.ip, serverPort))
}

// Options put a role's hosts on the premises.
func (p *Premises) Options() []libp2p.Option {
	return []libp2p.Option{libp2p.Transport(p.newTCP), libp2p.QUICReuse(func(lifecycle fx.Lifecycle, resetKey quic.StatelessResetKey, tokenKey quic.TokenGeneratorKey) (*quicreuse.ConnManager, error) {
		conns, err := quicreuse.NewConnManager(resetKey, tokenKey, quicreuse.OverrideListenUDP(p.listenUDP),
			quicreuse.OverrideSourceIPSelector(func() (quicreuse.SourceIPSelector, error) { return p, nil }))
		if err == nil {
			lifecycle.Append(fx.StopHook(conns.Close))
		}
		return conns, err
	})}
}

// PreferredSourceIPForDestination implements quicreuse.SourceIPSelector.
func (p *Premises) PreferredSourceIPForDestination(*net.UDPAddr) (net.IP, error) {
	return p.ip.AsSlice(), nil
}

func (p *Premises) listenUDP(_ string, local *net.UDPAddr) (net.PacketConn, error) {
	p.internet.mu.Lock()
	defer p.internet.mu.Unlock()
	port := uint16(local.Port)
	if port == 0 {
		p.lastPort++
		port = p.lastPort
	}
	link := wires.LinkSettings{BitsPerSecond: p.line.BitsPerSecond}
	conn := p.internet.packets.NewEndpoint(&net.UDPAddr{IP: p.ip.AsSlice(), Port: int(port)}, wires.NodeBiDiLinkSettings{Uplink: link, Downlink: link})
	conn.SetLocalAddr(&net.UDPAddr{IP: local.IP, Port: int(port)})
	return &socket{SimConn: conn, at: p, lastSent: map[string]time.Time{}}, nil
}

// socket is a socket, with its router's mappings.
type socket struct {
	*wires.SimConn
	at       *Premises
	lastSent map[string]time.Time // by remote address and port
}

func (s *socket) WriteTo(packet []byte, to net.Addr) (int, error) {
	if !s.letsOut(len(packet), to) {
		return len(packet), nil
	}
	// The library tells the 4-byte form of an address from the 16-byte one.
	return s.SimConn.WriteTo(packet, &net.UDPAddr{IP: ipOf(to).AsSlice(), Port: to.(*net.UDPAddr).Port})
}

func (s *socket) ReadFrom(packet []byte) (int, net.Addr, error) {
	for {
		n, from, err := s.SimConn.ReadFrom(packet)
		if err != nil || s.letsIn(from) {
			return n, from, err
		}
	}
}

func (s *socket) letsOut(bytes int, to net.Addr) bool {
	s.at.internet.mu.Lock()
	defer s.at.internet.mu.Unlock()
	s.lastSent[to.String()] = time.Now()
	s.at.internet.sent[[2]netip.Addr{s.at.ip, ipOf(to)}] += bytes
	return !s.at.unplugged
}

func (s *socket) letsIn(from net.Addr) bool {
	s.at.internet.mu.Lock()
	defer s.at.internet.mu.Unlock()
	if s.at.line.NAT && time.Since(s.lastSent[from.String()]) > mappingLife {
		s.at.unsolicited++
		return false
	}
	return !s.at.unplugged
}
