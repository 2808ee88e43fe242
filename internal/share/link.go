package share

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/soothsum/soothsum/internal/field"
)

// A message is its length, its sender's halves of the proofs of the trip before, and a body.
const lengthBytes = 8

// link is what a server has in common with one other.
type link struct {
	keys
	peer int
	conn io.ReadWriter
	// halves are this server's, of the third server's last proofs. The peer has the other halves.
	halves             []*half
	outgoing, incoming []byte
}

func (l *link) bodyStart() int { return lengthBytes + len(l.halves)*halfBytes }

// newBody makes room for that of the next message.
func (l *link) newBody(size int) []byte {
	l.outgoing = resized(l.outgoing, l.bodyStart()+size)
	return l.outgoing[l.bodyStart():]
}

// resized has whatever was in the buffer. One that a rare, long message has left is let go.
func resized(buffer []byte, size int) []byte {
	const alwaysKept = 2 * waveSize * field.Bytes
	if cap(buffer) > max(size+size/4, alwaysKept) {
		buffer = nil
	}
	return slices.Grow(buffer[:0], size)[:size]
}

func (l *link) send() error {
	binary.LittleEndian.PutUint64(l.outgoing, uint64(len(l.outgoing)))
	for i, own := range l.halves {
		copy(l.outgoing[lengthBytes+i*halfBytes:], own.encode())
	}
	_, err := l.conn.Write(l.outgoing)
	return err
}

const errLength = checkError("a message has the wrong length")

// receive reads a message, and compares the halves in it with this server's.
func (l *link) receive(bodySize int) error {
	size := l.bodyStart() + bodySize
	l.incoming = resized(l.incoming, size)
	if _, err := io.ReadFull(l.conn, l.incoming[:lengthBytes]); err != nil {
		return err
	}
	if binary.LittleEndian.Uint64(l.incoming) != uint64(size) {
		return errLength
	}
	if _, err := io.ReadFull(l.conn, l.incoming[lengthBytes:]); err != nil {
		return err
	}
	for i, own := range l.halves {
		if !own.fits(l.incoming[lengthBytes+i*halfBytes:][:halfBytes]) {
			return checkError("a server's proof is wrong")
		}
	}
	return nil
}

// exchange is one trip, and the only function that sends. It sends the bodies that [link.newBody] made room for, and
// gives those of the sizes that are expected, which are valid until the next trip.
//
// It returns only when it has all of the trip from both links, and every check in that has passed. Only the scheduler's
// one thread of control calls it. So nothing of the next trip is sent before then: a half that left one check
// early could give away the sign of a secret.
func (p *Party) exchange(expected [sides]int) (bodies [sides][]byte) {
	p.awaitHalves()
	var sent, received [sides]error
	var sending sync.WaitGroup
	for side, l := range p.links {
		sending.Go(func() { sent[side] = l.send() })
	}
	// No read waits for another, since each send has its own goroutine. The long message is from the server after.
	for _, side := range [...]int{after, before} {
		received[side] = p.links[side].receive(expected[side])
	}
	// After a wrong length the peer's message is unread, so the peer may never read this server's.
	if !errors.Is(errors.Join(received[:]...), errLength) {
		sending.Wait() // the other honest server needs this one's halves, to find the cheat for itself
	}
	for _, err := range received {
		if errors.Is(err, ErrCheck) {
			p.Stop(err)
		}
	}
	for side, l := range p.links {
		if err := errors.Join(received[side], sent[side]); err != nil {
			p.Stop(&LinkError{l.peer, err})
		}
		bodies[side] = l.incoming[l.bodyStart():]
		l.halves = l.halves[:0]
	}
	p.cost.Trips++
	p.unchecked = false
	return bodies
}

// tell is a trip for messages that need no proof. No other task may be waiting for one.
func (p *Party) tell(bodies [sides][]byte, expected [sides]int) (heard [sides][]byte) {
	for side, l := range p.links {
		copy(l.newBody(len(bodies[side])), bodies[side])
	}
	for side, body := range p.exchange(expected) {
		heard[side] = bytes.Clone(body)
	}
	return heard
}

// A half is what one verifier has left of a claim u·v = t: its entry of u or of v, and its term of t.
// Halves are never logged.
type half struct {
	factor, term field.Element
	challenges   Digest
}

const halfBytes = 2*field.Bytes + len(Digest{})

func (h half) encode() []byte { return append(field.Canonical(h.factor, h.term), h.challenges[:]...) }

func (h half) fits(encoded []byte) bool {
	var numbers [2]field.Element
	field.Decode(numbers[:], encoded)
	other := half{numbers[0], numbers[1], h.challenges}
	sameChallenges := bytes.Equal(encoded, other.encode())
	return sameChallenges && h.factor.Mul(other.factor).Equal(h.term.Add(other.term))
}
