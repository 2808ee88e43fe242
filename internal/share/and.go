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

// And takes bits in pairs, on one trip.
func And(x, y []Bits) []Bits {
	z, gates := make([]Bits, len(x)), int64(0)
	for i := range z {
		z[i] = x[i].p.newBits(x[i].places, x[i].n)
		gates += int64(x[i].places) * int64(x[i].n)
	}
	if gates == 0 {
		return z
	}
	p := x[0].p
	q := &p.waiting
	if q.gates == nil || q.gates.bits > gateWords*wordBits {
		q.gates = &gateBatch{}
		q.batches = append(q.batches, q.gates)
	}
	for i := range z {
		q.gates.gates = append(q.gates.gates, gate{&x[i], &y[i], &z[i]})
	}
	q.gates.bits += gates
	p.awaitTrip()
	return z
}

type gate struct{ x, y, z *Bits }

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
			for place := range g.z.places {
				x, y, z := g.x.words(side, place), g.y.words(side, place), g.z.words(side, place)
				insertBits(b.x[side], at, x, g.z.n)
				insertBits(b.y[side], at, y, g.z.n)
				at += g.z.n
				for i := range z {
					z[i] = x[i] & y[i]
				}
			}
		}
	}
}

// insertBits writes n bits over zeros, from a place on. all must have a word to spare.
func insertBits(all []uint64, at int, words []uint64, n int) {
	all, shift := all[at/wordBits:][:len(words)+1], uint(at)%wordBits
	below := all[0]
	for i, word := range words {
		all[i] = below | word<<shift
		below = word >> 1 >> (wordBits - 1 - shift) // in two shifts, since one of 64 places is slow
	}
	all[len(words)] = below
	// The last word's spare bits must not get into the next gate.
	end := int(shift) + n
	all[end/wordBits] &= 1<<(end%wordBits) - 1
	clear(all[end/wordBits+1:])
}

// addToOutputs takes a message or a pad, with a word to spare.
func (b *gateBatch) addToOutputs(side int, all []uint64) {
	at := 0
	for _, g := range b.gates {
		for place := range g.z.places {
			output := g.z.words(side, place)
			from, shift := all[at/wordBits:][:len(output)+1], uint(at)%wordBits
			for i := range output {
				output[i] ^= from[i]>>shift | from[i+1]<<1<<(wordBits-1-shift)
			}
			at += g.z.n
		}
	}
}

func (b *gateBatch) deal(s *seat) (setClaim func()) {
	n := b.words()
	space := spareWords.borrow(2 * (n + 1))
	message, pad := (*space)[:n+1], (*space)[n+1:]
	message[n], pad[n] = 0, 0
	var receiver, padHolder view
	if s.isPadHolder {
		encoded := spareBytes.borrow(8 * n)
		defer spareBytes.giveBack(encoded)
		s.pads.read(*encoded)
		decodeWords(pad[:n], *encoded)
		b.addToOutputs(s.second, pad)
		padHolder = view{b.x[s.second], b.y[s.second], pad}.slice(0, n)
	}
	if s.isReceiver {
		receiver = view{b.x[s.first], b.y[s.first], message}.slice(0, n)
		encoded := s.pass(8*n, func(encoded []byte) {
			for i, r := range padHolder.piece {
				cross := receiver.x[i]&padHolder.y[i] ^ padHolder.x[i]&receiver.y[i]
				binary.LittleEndian.PutUint64(encoded[8*i:], cross^r)
			}
		})
		decodeWords(message[:n], encoded)
		b.addToOutputs(s.first, message)
	}
	return func() {
		s.claimDistance(receiver, padHolder, n)
		spareWords.giveBack(space)
	}
}

// The two verifiers' four bits are made alike, but that the receiver flips its last.
const receiverFlip, padHolderFlip = ^uint64(0), 0

// fourBits sets a verifier's string: the first bit of every gate, then the second, and so on.
func (v view) fourBits(all []uint64, flip uint64) {
	n := len(v.piece)
	xs, ys := v.x[:n], v.y[:n]
	both, onlyX, onlyY, either := all[:n], all[n:][:n], all[2*n:][:n], all[3*n:][:n]
	for i, piece := range v.piece {
		x, y := xs[i], ys[i]
		both[i], onlyX[i], onlyY[i], either[i] = piece^x&y, piece^x&^y, piece^y&^x, piece^(x|y)^flip
	}
}

func decodeWords(words []uint64, encoded []byte) {
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(encoded[8*i:])
	}
}

// claimDistance claims that the verifiers' strings, for n words of gates, differ in one place for each gate. Their
// distance is their ones, less twice their inner product. It then folds each word into one entry. Read a word of u as a
// polynomial, and one of v as a polynomial in reverse: the inner product is the middle coefficient of the sum of their
// products.
func (s *seat) claimDistance(receiver, padHolder view, n int) {
	space := spareWords.borrow(2 * placesPerGate * n)
	defer spareWords.giveBack(space)
	u, v := (*space)[:placesPerGate*n], (*space)[placesPerGate*n:]
	receiver.fourBits(u, receiverFlip)
	padHolder.fourBits(v, padHolderFlip)

	coefficients := spareNumbers.borrow(2 * otherCoefficients)
	defer spareNumbers.giveBack(coefficients)
	others, pad := (*coefficients)[:0], (*coefficients)[otherCoefficients:]
	var twice int64
	switch {
	case s.isProver():
		for i, count := range overlaps(receiver, padHolder, v[3*n:]) {
			if i != wordBits-1 {
				others = append(others, field.FromInt(count))
			}
		}
	case s.isReceiver:
		twice = ones(u) - int64(n)*wordBits
	default:
		twice = ones(v)
	}
	s.t = field.FromInt(twice).Mul(field.PowerOfTwo(-1))

	point := s.fold(others[:otherCoefficients], pad)
	powers := [wordBits]field.Element{field.FromInt(1)}
	for i := 1; i < wordBits; i++ {
		powers[i] = powers[i-1].Mul(point)
	}
	if s.isReceiver {
		field.WeighBits(s.u, u, &powers)
	}
	if s.isPadHolder {
		slices.Reverse(powers[:])
		field.WeighBits(s.v, v, &powers)
	}
}

func ones(words []uint64) (count int64) {
	for _, word := range words {
		count += int64(bits.OnesCount64(word))
	}
	return count
}
