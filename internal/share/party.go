// Package share computes on secrets that are split among three parties, of whom one may be curious.
//
// A value is the sum of three components, and each party lacks one of them. Two parties exchange
// messages. The third, the dealer, only sends, so it runs ahead and adds no delay.
//
// All three run the same program. Its steps and the lengths of its messages depend only on public
// sizes and on what [Party.open] has revealed, so no length is ever sent. A [Party] is the whole of
// the interface: a version that catches cheats would replace it, and nothing above it.
package share

import (
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"io"
	"slices"
)

// Role is a party's place among the three.
type Role int

// The roles.
const (
	First Role = iota
	Second
	Dealer
	// Parties is how many there are.
	Parties
)

// MaxMessage caps one write to a link, in bytes.
const MaxMessage = 1 << 20

const keyBytes = 32

// LinkError is a failure to reach another party.
type LinkError struct {
	Peer Role
	Err  error
}

func (e *LinkError) Error() string { return e.Err.Error() }
func (e *LinkError) Unwrap() error { return e.Err }

// ErrInconsistent means that what was opened cannot have come from three parties with the same program and inputs.
var ErrInconsistent = errors.New("the servers' shares do not fit together")

// Party is one of the three, for the length of a computation.
type Party struct {
	role  Role
	links [Parties]*link
	scheduler
	// Opened, if set, is shown everything that is revealed to this party.
	Opened func(values []uint64)
}

// link is what a party has in common with one other.
type link struct {
	peer Role
	conn io.ReadWriter
	// pad is a stream that both can draw from.
	pad                 cipher.Stream
	outbox, sending     []byte
	sent                chan error
	received, keystream []byte
	bytes               int64
}

// Traffic is what a party has sent, and how many times it has had to wait for an answer.
type Traffic struct {
	Bytes  int64
	Rounds int
}

// Run plays one role in a program. links has one to each other party, with buffered reads, and random gives
// their keys. After an error, close the links, which frees any write that is under way.
func Run(role Role, links [Parties]io.ReadWriter, random io.Reader, program func(*Party)) (Traffic, error) {
	p := &Party{role: role}
	for peer, conn := range links {
		if Role(peer) != role {
			p.links[peer] = &link{peer: Role(peer), conn: conn}
		}
	}
	p.run(func() {
		p.agreeKeys(random)
		program(p)
	}, p.flush)
	p.flush() // the last messages
	p.flush() // and the wait for them to leave
	return p.Traffic(), p.err
}

// Traffic is that so far.
func (p *Party) Traffic() Traffic {
	traffic := Traffic{Rounds: p.rounds}
	for _, l := range p.links {
		if l != nil {
			traffic.Bytes += l.bytes + int64(len(l.outbox))
		}
	}
	return traffic
}

// agreeKeys has the later role on each link pick its key.
func (p *Party) agreeKeys(random io.Reader) {
	for peer := range p.role {
		key := p.send(peer, 1, keyBytes).bytes[:keyBytes]
		if _, err := io.ReadFull(random, key); err != nil {
			p.fail(err)
		}
		p.links[peer].setKey(key)
	}
	p.exchange()
	for peer := p.role + 1; peer < Parties; peer++ {
		p.links[peer].setKey(p.receive(peer, 1, keyBytes).bytes[:keyBytes])
	}
}

func (l *link) setKey(key []byte) {
	block, _ := aes.NewCipher(key) // the key has a length that AES takes
	l.pad = cipher.NewCTR(block, zeros[:aes.BlockSize])
}

// other is the party that is neither this one nor the dealer.
func (p *Party) other() Role { return Second - p.role }

func room(buffer *[]byte, bytes int) []byte {
	*buffer = slices.Grow((*buffer)[:0], bytes+wordBytes)[:bytes+wordBytes]
	return *buffer
}

var zeros [8 << 10]byte

// draw takes n words from the link's stream. They are valid until the next draw from it.
func (l *link) draw(n, size int) packed {
	drawn := room(&l.keystream, n*size)
	for part := range slices.Chunk(drawn[:n*size], len(zeros)) {
		l.pad.XORKeyStream(part, zeros[:len(part)])
	}
	return packed{drawn, size}
}

// dealt draws from the stream that the dealer shares with one of the pair. Only those two call it.
func (p *Party) dealt(with Role, n, size int) packed {
	if p.role == Dealer {
		return p.links[with].draw(n, size)
	}
	return p.links[Dealer].draw(n, size)
}

// send makes room for n words in this round's message. Fill it at once.
func (p *Party) send(to Role, n, size int) packed {
	l := p.links[to]
	start := len(l.outbox)
	l.outbox = slices.Grow(l.outbox, n*size+wordBytes)[:start+n*size]
	return packed{l.outbox[start:cap(l.outbox)], size}
}

// receive reads n words, which are valid until the next from that party. What the dealer
// deals is read in the round in which it is sent. Anything else is read straight after [scheduler.exchange].
func (p *Party) receive(from Role, n, size int) packed {
	l := p.links[from]
	received := room(&l.received, n*size)
	if _, err := io.ReadFull(l.conn, received[:n*size]); err != nil {
		p.fail(&LinkError{from, err})
	}
	return packed{received, size}
}

// flush starts to write the round's messages. It cannot wait for that, since the other party writes too.
func (p *Party) flush() {
	for _, l := range p.links {
		if l == nil || p.err != nil {
			continue
		}
		if l.sent != nil {
			if err := <-l.sent; err != nil {
				p.err = &LinkError{l.peer, err}
			}
			l.sent = nil
		}
		if len(l.outbox) > 0 && p.err == nil {
			l.outbox, l.sending, l.sent = l.sending[:0], l.outbox, make(chan error, 1)
			l.bytes += int64(len(l.sending))
			go write(l.conn, l.sending, l.sent)
		}
	}
}

func write(to io.Writer, bytes []byte, done chan<- error) {
	for message := range slices.Chunk(bytes, MaxMessage) {
		if _, err := to.Write(message); err != nil {
			done <- err
			return
		}
	}
	done <- nil
}

// chunkSize is how many words are padded at a time, so that the pad never leaves the cache.
const chunkSize = 1024

// take adds in what another party has sent.
func (p *Party) take(x []word, g group, from Role) {
	for chunk := range slices.Chunk(x, chunkSize) {
		g.add(chunk, p.receive(from, len(chunk), g.size))
	}
}

// hand moves the terms of the pair to one of them, under a pad that the dealer takes on.
func (p *Party) hand(x []word, g group, to Role) {
	from := Second - to
	for chunk := range slices.Chunk(x, chunkSize) {
		switch p.role {
		case from:
			g.add(chunk, p.dealt(from, len(chunk), g.size))
			p.send(to, len(chunk), g.size).fill(chunk)
			clear(chunk)
		case Dealer:
			g.subtract(chunk, p.dealt(from, len(chunk), g.size))
		}
	}
	if p.exchange(); p.role == to {
		p.take(x, g, from)
	}
}

// fold moves the dealer's terms to the pair, and leaves each of theirs uniformly random.
func (p *Party) fold(x []word, g group) {
	for chunk := range slices.Chunk(x, chunkSize) {
		switch p.role {
		case First:
			g.add(chunk, p.dealt(First, len(chunk), g.size))
		case Second:
			g.add(chunk, p.receive(Dealer, len(chunk), g.size))
		default:
			g.subtract(chunk, p.dealt(First, len(chunk), g.size))
			p.send(Second, len(chunk), g.size).fill(chunk)
			clear(chunk)
		}
	}
}

// open is the only function that reveals anything. It uses x up. The dealer gets nil, unless it is to be told.
func (p *Party) open(x []word, g group, tellDealer bool) []uint64 {
	if p.fold(x, g); p.role != Dealer {
		p.send(p.other(), len(x), g.size).fill(x)
		if tellDealer {
			p.send(Dealer, len(x), g.size).fill(x)
		}
	}
	switch p.exchange(); {
	case p.role != Dealer:
		p.take(x, g, p.other())
	case tellDealer:
		p.take(x, g, First)
		p.take(x, g, Second)
	default:
		return nil
	}
	values := make([]uint64, len(x))
	for i := range x {
		values[i] = x[i].low(uint(8 * g.size)).lo
	}
	if p.Opened != nil {
		p.Opened(values)
	}
	return values
}
