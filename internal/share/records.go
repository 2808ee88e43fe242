package share

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"

	"github.com/soothsum/soothsum/internal/field"
)

// Records are strings of bits of one length, as users upload them. Any bits make valid numbers, so no upload can break
// a bound.
type Records struct {
	p       *Party
	n, size int
	parts   [sides][]byte
}

// spareTail lets a word be read at any byte of the last record.
const spareTail = 8

func (p *Party) newRecords(n, size int) Records {
	r := Records{p: p, n: n, size: size}
	for side := 0; side < sides && !p.isDry; side++ {
		r.parts[side] = make([]byte, n*size+spareTail)[:n*size]
	}
	return r
}

// Input has n records of so many bytes. read sets one component of one of them. The agenda must fix all that it gives.
func (p *Party) Input(n, size int, read func(component, record int, into []byte)) Records {
	r := p.newRecords(n, size)
	for side := 0; side < sides && !p.isDry; side++ {
		onAllCores(n, func(i int) { read(p.component(side), i, r.record(r.parts[side], i)) })
	}
	return r
}

func (r Records) record(all []byte, i int) []byte { return all[i*r.size:][:r.size] }

// Cut has some of each record's bytes.
func (r Records) Cut(from, size int) Records {
	if size == r.size {
		return r
	}
	cut := r.p.newRecords(r.n, size)
	for side := 0; side < sides && !r.p.isDry; side++ {
		for i := range r.n {
			copy(cut.record(cut.parts[side], i), r.record(r.parts[side], i)[from:])
		}
	}
	return cut
}

// Places has one vector for each of so many bits, up to 64, of n rows. start is where a row's bytes begin, among those of
// all the records.
func (r Records) Places(n, count int, start func(row int) int) []Bits {
	return r.p.placesOf(n, count, func(side, from, _ int, words []uint64) {
		for i := range words {
			words[i] = binary.LittleEndian.Uint64(r.parts[side][start(from+i):][:8])
		}
	}).each()
}

// Shuffle is a fresh order of the records, which no server knows.
func (r Records) Shuffle() Order { return r.p.newShuffle(r.n, ascending) }

// In puts the records in an order.
func (r Records) In(order Order) Records {
	for _, pair := range order.pairs {
		move := &recordTurn{pair: pair, sources: order.sources[pair], records: r, moved: r.p.newRecords(r.n, r.size)}
		r.p.waiting.batches = append(r.p.waiting.batches, move)
		r.p.awaitTrip()
		r = move.moved
	}
	return r
}

// recordTurn is a [turn] that moves records. To make numbers of them first would cost twenty times as much.
//
// The message XOR the pad must be the prover's component, moved. A hash that is linear over XOR keeps that equation, and
// its key is drawn after the message. So it is enough to prove it of the records' hashes, as integers: with a and b
// those of the message and the pad, a XOR b is a + b − 2·(a AND b). Each row of that gets a random weight.
type recordTurn struct {
	pair           int
	sources        []int32
	records, moved Records
}

// hashBits keeps a hash, as an integer, under p.
const hashBits = 126

func (s *recordTurn) move(to, from []byte) {
	for place, source := range s.sources {
		copy(s.records.record(to, place), s.records.record(from, int(source)))
	}
}

func (s *recordTurn) prepare() {
	if side, holds := s.records.p.sideOf(s.pair); holds {
		s.move(s.moved.parts[side], s.records.parts[side])
	}
}

func (s *recordTurn) claim(prover int) claim {
	if _, deals := dealt(s.pair, prover); !deals {
		return claim{}
	}
	return claim{(hashBits + 1) * s.records.n, s.records.n * s.records.size, 1}
}

func (s *recordTurn) deal(at *seat) (setClaim func()) {
	size := s.records.n * s.records.size
	var message, pad []byte
	if at.isPadHolder {
		pad = make([]byte, size)
		at.pads.read(pad)
		subtle.XORBytes(s.moved.parts[at.second], s.moved.parts[at.second], pad)
	}
	if at.isReceiver {
		message = at.pass(size, func(message []byte) {
			side, _ := s.records.p.sideOf(s.pair)
			s.move(message, s.records.parts[1-side])
			subtle.XORBytes(message, message, pad)
		})
		subtle.XORBytes(s.moved.parts[at.first], s.moved.parts[at.first], message)
	}
	return func() { s.setClaim(at, message, pad) }
}

func (s *recordTurn) setClaim(at *seat, message, pad []byte) {
	random := at.weights().stream(0)
	hash, weights := newLinearHash(random, s.records.size), make([]field.Element, s.records.n)
	random.numbers(weights)
	if at.isReceiver {
		at.t = s.factor(at.first, at.u, message, hash, weights)
	}
	if at.isPadHolder {
		at.t = s.factor(at.second, at.v, pad, hash, weights)
	}
}

// factor sets u or v from the piece that a verifier knows, and gives its term of t. The claim is
//
//	Σ w·(a + b) = Σ w·(the hash of the record that was moved there) + Σ w·2·(a AND b)
func (s *recordTurn) factor(side int, factor []field.Element, piece []byte, hash linearHash, weights []field.Element) (term field.Element) {
	knowsOrder := s.records.p.component(side) == s.pair
	moved, shared := factor[:len(weights)], factor[len(weights):]
	for row, weight := range weights {
		words := hash.of(s.records.record(piece, row))
		term = term.Add(weight.Mul(field.FromWords(words[0], words[1])))
		ifSet := field.FromInt(1)
		if knowsOrder {
			moved[s.sources[row]] = weight
			ifSet = weight
		} else {
			own := hash.of(s.records.record(s.records.parts[side], row))
			moved[row] = field.FromWords(own[0], own[1])
		}
		for k := range hashBits {
			if knowsOrder {
				ifSet = ifSet.Add(ifSet)
			}
			shared[row*hashBits+k] = [2]field.Element{{}, ifSet}[words[k/wordBits]>>(k%wordBits)&1]
		}
	}
	return term
}

// linearHash is GHASH, which is what is left of a GMAC without that of zeros.
type linearHash struct {
	gcm     cipher.AEAD
	ofZeros []byte
}

func newLinearHash(random stream, size int) linearHash {
	var seed Seed
	random.read(seed[:])
	gcm, _ := cipher.NewGCM(newKey(seed).Block) // it takes any AES
	return linearHash{gcm, gcm.Seal(nil, zeros[:gcm.NonceSize()], nil, make([]byte, size))}
}

// of has the hash's lower word first.
func (h linearHash) of(record []byte) [2]uint64 {
	tag := h.gcm.Seal(make([]byte, 0, aes.BlockSize), zeros[:h.gcm.NonceSize()], nil, record)
	subtle.XORBytes(tag, tag, h.ofZeros)
	return [2]uint64{binary.LittleEndian.Uint64(tag), binary.LittleEndian.Uint64(tag[8:]) >> (2*wordBits - hashBits)}
}
