package share

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/soothsum/soothsum/internal/field"
)

// gateWords is about how many words of ANDs share a proof.
const gateWords = blockSize

// And is x AND y.
func (x Bits) And(y Bits) Bits { return And([]Bits{x}, []Bits{y})[0] }

// And takes vectors of one length in pairs, on one trip.
func And(x, y []Bits) []Bits {
	if len(x) == 0 {
		return nil
	}
	p, n := x[0].p, x[0].n
	z, q := p.newBits(len(x), n), &p.waiting
	if q.gates == nil || q.gates.bits > gateWords*wordBits {
		q.gates = &gateBatch{}
		q.batches = append(q.batches, q.gates)
	}
	for i := range z {
		q.gates.gates = append(q.gates.gates, gate{x[i], y[i], z[i]})
		q.gates.bits += int64(n)
	}
	p.awaitTrip()
	return z
}

type gate struct{ x, y, z Bits }

// gateBatch is the step for ANDs, which is that of a product.
//
// Let X and Y be the XORs of the prover's two components. Just one of the four bits (X+a)(Y+b) is set. Each of them,
// plus any error in the message, is the XOR of a bit that the receiver knows and one that the pad's holder knows. So the
// two differ in one place of four for a right gate, and in three for a wrong one. The claim counts those places.
type gateBatch struct {
	gates []gate
	bits  int64
	// x and y have all the gates' inputs, end to end with no gaps.
	x, y [sides][]uint64
}

const (
	// placesPerGate is the four of them.
	placesPerGate = 4
	// otherCoefficients are those of a product of two words as polynomials, but for the middle one.
	otherCoefficients = 2*wordBits - 2
)

func (b *gateBatch) words() int { return int((b.bits + wordBits - 1) / wordBits) }

func (b *gateBatch) claim(int) claim {
	return claim{placesPerGate * b.words(), 8*b.words() + otherCoefficients*field.Bytes, 1}
}

func (b *gateBatch) prepare() {
	for side := range sides {
		b.x[side], b.y[side] = make([]uint64, b.words()+1), make([]uint64, b.words()+1)
		at := 0
		for _, g := range b.gates {
			insertBits(b.x[side], at, g.x.parts[side], g.x.n)
			insertBits(b.y[side], at, g.y.parts[side], g.y.n)
			at += g.x.n
			for i, word := range g.x.parts[side] {
				g.z.parts[side][i] = word & g.y.parts[side][i]
			}
		}
	}
}

// insertBits writes n bits over zeros, from a place on. all must have a word to spare.
func insertBits(all []uint64, at int, words []uint64, n int) {
	all, shift := all[at/wordBits:], uint(at%wordBits)
	for i, word := range words {
		if left := n - i*wordBits; left < wordBits {
			word &= 1<<left - 1
		}
		all[i] |= word << shift
		all[i+1] = word >> (wordBits - shift)
	}
}

// addToOutputs takes a message or a pad, with a word to spare.
func (b *gateBatch) addToOutputs(side int, all []uint64) {
	at := 0
	for _, g := range b.gates {
		from, shift, output := all[at/wordBits:], uint(at%wordBits), g.z.parts[side]
		for i := range output {
			output[i] ^= from[i]>>shift | from[i+1]<<(wordBits-shift)
		}
		at += g.z.n
	}
}

func (b *gateBatch) state(s *seat) {
	n := b.words()
	space := spareWords.borrow((2*placesPerGate+1)*n + 1)
	defer spareWords.giveBack(space)
	u, v, piece := (*space)[:placesPerGate*n], (*space)[placesPerGate*n:][:placesPerGate*n], (*space)[2*placesPerGate*n:]
	piece[n] = 0
	if s.isPadHolder {
		pad := spareBytes.borrow(8 * n)
		defer spareBytes.giveBack(pad)
		s.pads.read(*pad)
		decodeWords(piece[:n], *pad)
		b.addToOutputs(s.second, piece)
		for i, r := range piece[:n] {
			x, y := b.x[s.second][i], b.y[s.second][i]
			v[i], v[n+i], v[2*n+i], v[3*n+i] = r^x&y, r^x&^y, r^y&^x, r^(x|y)
		}
	}
	if s.isReceiver {
		message := s.pass(8*n, func(message []byte) {
			for i, r := range piece[:n] {
				cross := b.x[before][i]&b.y[after][i] ^ b.x[after][i]&b.y[before][i]
				binary.LittleEndian.PutUint64(message[8*i:], cross^r)
			}
		})
		decodeWords(piece[:n], message)
		b.addToOutputs(s.first, piece)
		for i, m := range piece[:n] {
			x, y := b.x[s.first][i], b.y[s.first][i]
			u[i], u[n+i], u[2*n+i], u[3*n+i] = m^x&y, m^x&^y, m^y&^x, m^^(x|y)
		}
	}
	s.claimDistance(u, v, n*wordBits)
}

func decodeWords(words []uint64, encoded []byte) {
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(encoded[8*i:])
	}
}

// claimDistance claims that two strings of bits differ in so many places. That is their ones, less twice their inner
// product. It then folds each word into one entry. Read a word of u as a polynomial, and one of v as a polynomial in
// reverse: the inner product is the middle coefficient of the sum of their products.
func (s *seat) claimDistance(u, v []uint64, distance int) {
	others := make([]field.Element, otherCoefficients)
	var twice int64
	switch {
	case s.isProver():
		for i, count := range overlaps(u, v) {
			others[wordBits-1+i] = field.FromInt(count)
		}
		for i, count := range overlaps(v, u) {
			others[wordBits-2-i] = field.FromInt(count)
		}
	case s.isReceiver:
		twice = ones(u) - int64(distance)
	default:
		twice = ones(v)
	}
	s.t = field.FromInt(twice).Mul(field.PowerOfTwo(-1))

	point := s.fold(others)
	powers := [wordBits]field.Element{field.FromInt(1)}
	for i := 1; i < wordBits; i++ {
		powers[i] = powers[i-1].Mul(point)
	}
	field.WeighBits(s.u, u, &powers)
	slices.Reverse(powers[:])
	field.WeighBits(s.v, v, &powers)
}

func ones(words []uint64) (count int64) {
	for _, word := range words {
		count += int64(bits.OnesCount64(word))
	}
	return count
}
