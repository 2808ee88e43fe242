package share

import (
	"crypto/aes"
	"crypto/sha256"
	"hash"
	"slices"

	"github.com/soothsum/soothsum/internal/field"
)

// In a step, a prover works out a vector that only it knows. It subtracts a pad that it has in common with the server
// after it, and sends the rest to the server before it. It then proves a claim u·v = t. The receiver knows u, the pad's
// holder knows v, and each of them knows one term of t.

// A batch is some steps of one trip that share a proof.
type batch interface {
	// prepare does the part of the work that needs no message.
	prepare()
	claim(prover int) claim
	// deal has a seat add its part of the prover's vector to the output. It returns what sets up its part of the claim.
	deal(*seat) (setClaim func())
}

// claim is the size of one, and of what is sent to set it up. A prover with no terms has no part in the batch.
type claim struct{ terms, messageBytes, challenges int }

const (
	// maskTerms hide the last entries of u and v.
	maskTerms = 2
	// challengeBytes make a field element, or an AES key.
	challengeBytes = field.Bytes
)

// sizes are those of all that the prover sends to the receiver, and to the pad's holder.
func (c claim) sizes() (message, challenges int) {
	if c.terms == 0 {
		return 0, 0
	}
	halvings := halvingsOf(c.terms + maskTerms)
	return c.messageBytes + halvings*2*field.Bytes, (c.challenges + halvings) * challengeBytes
}

// A seat is one server's place in one proof. The prover does what both its verifiers do.
type seat struct {
	batch  batch
	prover int
	// isReceiver is set for the receiver, isPadHolder for the pad's holder, and both for the prover.
	isReceiver, isPadHolder bool
	// first and second are the sides on which this server has the prover's components, if it does.
	first, second int
	// salts are unknown to the pad's holder, and pads to the receiver.
	salts, pads stream
	// message goes to the receiver, and challenges to the pad's holder.
	message, challenges cursor
	// transcript has all that the receiver has been sent, once it has caught up with unhashed.
	transcript hash.Hash
	unhashed   []byte

	// allChallenges has the bytes that the cursor deals out.
	allChallenges []byte

	setClaim func()
	u, v     []field.Element
	t        field.Element
	half     *half

	// These save each halving from making its own.
	digest      Digest
	others, pad [2]field.Element
}

func (s *seat) isProver() bool { return s.isReceiver && s.isPadHolder }

// seat gives the server its place in a prover's proof of each batch, or nil if there is none. bodies has, as far as the
// server sees them, those that the prover sends on each of its sides.
func (p *Party) seat(batches []batch, prover int, bodies [sides]*cursor) []*seat {
	seats := make([]*seat, len(batches))
	for i, b := range batches {
		messageSize, challengesSize := b.claim(prover).sizes()
		if messageSize == 0 {
			continue
		}
		s := &seat{batch: b, prover: prover, challenges: cursor{make([]byte, challengesSize)}}
		s.first, s.isReceiver = p.sideOf(prover)
		s.second, s.isPadHolder = p.sideOf((prover + 1) % Servers)
		streamOn := func(side int) stream {
			if prover == p.server {
				return p.links[side].mine.stream(p.batches + uint64(i))
			}
			return p.links[side].theirs.stream(p.batches + uint64(i))
		}
		if s.isReceiver {
			s.salts, s.message = streamOn(s.first), cursor{bodies[before].next(messageSize)}
		}
		if s.isPadHolder {
			s.pads, s.challenges = streamOn(s.second), cursor{bodies[after].next(challengesSize)}
		}
		seats[i] = s
	}
	return seats
}

// begin takes a seat as far as the batch's output.
func (s *seat) begin() {
	s.allChallenges = s.challenges.rest
	if s.isReceiver {
		var salt Seed // or the pad's holder could test guesses against a challenge
		s.salts.read(salt[:])
		s.transcript = sha256.New()
		s.transcript.Write(salt[:])
	}
	s.setClaim = s.batch.deal(s)
}

// finish takes it through the proof. A verifier is left with its half.
func (s *seat) finish() {
	terms := s.batch.claim(s.prover).terms
	if s.isReceiver {
		space := spareNumbers.borrow(terms + maskTerms + 1)
		defer spareNumbers.giveBack(space)
		s.u = (*space)[:terms]
	}
	if s.isPadHolder {
		space := spareNumbers.borrow(terms + maskTerms + 1)
		defer spareNumbers.giveBack(space)
		s.v = (*space)[:terms]
	}
	s.setClaim()
	s.mask()
	if s.isProver() {
		s.proveByHalving()
		return
	}
	factor := s.lastEntry()
	*s.half = half{factor: factor, term: s.t, challenges: sha256.Sum256(s.allChallenges)}
}

// pass takes bytes from the prover, who writes them, to the receiver. The pad's holder must not call it.
// They are hashed only when they must be, so that the output need not wait for that.
func (s *seat) pass(n int, write func([]byte)) []byte {
	s.catchUp()
	passed := s.message.next(n)
	if s.isProver() {
		write(passed)
	}
	s.unhashed = passed
	return passed
}

func (s *seat) catchUp() {
	s.transcript.Write(s.unhashed)
	s.unhashed = nil
}

// split cuts the prover's values in a message and a pad, and gives each seat those that it knows.
// The prover's values come in place of the message.
func (s *seat) split(message, pad []field.Element) {
	if s.isPadHolder {
		s.pads.numbers(pad)
	}
	if !s.isReceiver {
		return
	}
	encoded := s.pass(len(message)*field.Bytes, func(encoded []byte) {
		inStretches(len(message), func(part span) {
			field.Sub(part.of(message), part.of(message), part.of(pad))
			field.Encode(encoded[part.from*field.Bytes:], part.of(message))
		})
	})
	if !s.isProver() {
		inStretches(len(message), func(part span) { field.Decode(part.of(message), encoded[part.from*field.Bytes:]) })
	}
}

// challenge depends on all that the prover has sent. The pad's holder is told it, and later compares it with the receiver.
func (s *seat) challenge() []byte {
	c := s.challenges.next(challengeBytes)
	if s.isReceiver {
		s.catchUp()
		copy(c, s.transcript.Sum(s.digest[:0]))
	}
	return c
}

// weights is a key that nobody could know before the prover's message was fixed.
func (s *seat) weights() key {
	block, _ := aes.NewCipher(s.challenge()) // a challenge has a length that AES takes
	return key{block}
}

// mask appends two terms, each a random number times zero. Without them, the last entries of u and v would leak.
func (s *seat) mask() {
	var random [1]field.Element
	if s.isReceiver {
		s.salts.numbers(random[:])
		s.u = append(s.u, random[0], field.Element{})
	}
	if s.isPadHolder {
		s.pads.numbers(random[:])
		s.v = append(s.v, field.Element{}, random[0])
	}
}

// fold moves t to a random point of a polynomial whose middle coefficient it is, and returns the point.
// The prover has the other coefficients, from the lowest, and deals them. pad is room for as many.
func (s *seat) fold(others, pad []field.Element) (point field.Element) {
	s.split(others, pad)
	if !s.isReceiver {
		others = pad
	}
	var challenge [1]field.Element
	field.Decode(challenge[:], s.challenge())
	point = challenge[0]

	var value field.Element
	for i, coefficient := range slices.Backward(others) {
		value = value.Mul(point).Add(coefficient)
		if i == len(others)/2 {
			value = value.Mul(point).Add(s.t)
		}
	}
	s.t = value
	return point
}
