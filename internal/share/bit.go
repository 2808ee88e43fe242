package share

import (
	"encoding/binary"
	"math"
	"slices"
)

// Bit is a vector of secret bits, 64 to a limb. It is shared by XOR, as a [Fixed] is by
// addition. After an AND it is only terms, in a, until it is reshared.
type Bit struct {
	a, b   []uint64
	n      int
	paired bool // for terms: the dealer's are zero
}

func limbs(n int) int { return (n + 63) / 64 }

func xorLimbs(a, b []uint64) []uint64 {
	sum := make([]uint64, len(a))
	for i := range sum {
		sum[i] = a[i] ^ b[i]
	}
	return sum
}

func (p *Party) bitTerms(x Bit) Bit {
	switch {
	case x.b == nil:
		return x
	case p.role == First:
		return Bit{a: xorLimbs(x.a, x.b), n: x.n, paired: true}
	case p.role == Second:
		return Bit{a: x.b, n: x.n, paired: true}
	}
	return Bit{a: make([]uint64, len(x.a)), n: x.n, paired: true}
}

func (p *Party) xor(x, y Bit) Bit {
	if x.b != nil && y.b != nil {
		return Bit{a: xorLimbs(x.a, y.a), b: xorLimbs(x.b, y.b), n: x.n}
	}
	x, y = p.bitTerms(x), p.bitTerms(y)
	return Bit{a: xorLimbs(x.a, y.a), n: x.n, paired: x.paired && y.paired}
}

func (p *Party) not(x Bit) Bit {
	if p.role == First || p.role == Second && x.b != nil {
		x.a = slices.Clone(x.a)
		for i := range x.a {
			x.a[i] = ^x.a[i]
		}
	}
	return x
}

// and takes bits that have been reshared.
func (p *Party) and(x, y Bit) Bit {
	terms := make([]uint64, len(x.a))
	for i := range terms {
		switch xa, xb, ya, yb := x.a[i], x.b[i], y.a[i], y.b[i]; p.role {
		case First:
			terms[i] = xa&(ya^yb) ^ xb&ya
		case Second:
			terms[i] = xa&yb ^ xb&ya
		default:
			terms[i] = (xa ^ xb) & (ya ^ yb)
		}
	}
	return Bit{a: terms, n: x.n}
}

// A vector of bits travels as one word of as many bytes as it needs.
func (p *Party) sendLimbs(to Role, x []uint64, n int) {
	message := p.send(to, 1, bytesFor(n)).bytes
	for i, limb := range x {
		binary.LittleEndian.PutUint64(message[8*i:], limb)
	}
}

// mixed is a new vector, x XOR some bytes. A nil x is zero.
func mixed(x []uint64, other packed) []uint64 {
	sum := make([]uint64, limbs(8*other.size))
	copy(sum, x)
	for i := range sum {
		sum[i] ^= binary.LittleEndian.Uint64(other.bytes[8*i:])
	}
	return sum
}

// foldBits is [Party.fold].
func (p *Party) foldBits(x Bit) Bit {
	switch size := bytesFor(x.n); {
	case x.paired:
	case p.role == First:
		x.a = mixed(x.a, p.dealt(First, 1, size))
	case p.role == Second:
		x.a = mixed(x.a, p.receive(Dealer, 1, size))
	default:
		p.sendLimbs(Second, mixed(x.a, p.dealt(First, 1, size)), x.n)
		x.a = make([]uint64, len(x.a))
	}
	x.paired = true
	return x
}

// reshareBits takes one round, or none if every one has been reshared.
func (p *Party) reshareBits(all ...*Bit) {
	var pending []*Bit
	for _, x := range all {
		if x.b != nil {
			continue
		}
		*x, pending = p.foldBits(*x), append(pending, x)
		if size := bytesFor(x.n); p.role == Dealer {
			x.a, x.b = mixed(nil, p.dealt(First, 1, size)), mixed(nil, p.dealt(Second, 1, size))
		} else {
			x.b = mixed(nil, p.dealt(p.role, 1, size))
			x.a = xorLimbs(x.a, x.b)
			p.sendLimbs(p.other(), x.a, x.n)
		}
	}
	if pending == nil {
		return
	}
	if p.exchange(); p.role != Dealer {
		for _, x := range pending {
			x.a = mixed(x.a, p.receive(p.other(), 1, bytesFor(x.n)))
		}
	}
}

func pointers(bits []Bit) (all []*Bit) {
	for i := range bits {
		all = append(all, &bits[i])
	}
	return all
}

// all is the AND of some bits.
func (p *Party) all(bits []Bit) Bit {
	for bits = slices.Clone(bits); len(bits) > 1; bits = bits[:(len(bits)+1)/2] {
		p.reshareBits(pointers(bits[:len(bits)&^1])...)
		for i := 0; i < len(bits); i += 2 {
			if bits[i/2] = bits[i]; i+1 < len(bits) {
				bits[i/2] = p.and(bits[i], bits[i+1])
			}
		}
	}
	return bits[0]
}

// number reads bits as an unsigned number, the lowest first. A bit is m XOR r, and
// the pair know m, so it is linear in the r that the dealer shares among them.
func (p *Party) number(bits ...Bit) Terms {
	return Terms{exact: true, paired: true, words: func(frac, size int) []word {
		bits = slices.Clone(bits)
		p.reshareBits(pointers(bits)...)
		sum, r := make([]word, bits[0].n), make([]word, bits[0].n)
		for place, x := range bits {
			if clear(r); p.role == Dealer {
				for i := range r {
					r[i].lo = (x.a[i/64] ^ x.b[i/64]) >> (i % 64) & 1
				}
			}
			// Its highest bytes are shifted out.
			if p.fold(r, group{size: size - (place+frac)/8}); p.role == Dealer {
				continue
			}
			one := word{uint64(Second - p.role), 0}
			for i, term := range r {
				m := -(x.a[i/64] >> (i % 64) & 1)
				sum[i] = sum[i].add(term.xor(one.sub(term).xor(term).and(m)).left(uint(place + frac)))
			}
		}
		return sum
	}}
}

// Number reads bits as an unsigned number, the lowest first.
func (p *Party) Number(bits ...Bit) Fixed {
	return p.Reshare(p.number(bits...), math.Ldexp(1, len(bits))-1)
}

// Equals says where bits, the lowest first, spell a value.
func (p *Party) Equals(bits []Bit, value int) Bit {
	matches := slices.Clone(bits)
	for i, x := range bits {
		if value>>i&1 == 0 {
			matches[i] = p.not(x)
		}
	}
	return p.all(matches)
}

// planes turns some bits of each word into one vector for each place.
func planes(words []word, from, count int) [][]uint64 {
	all, flat := make([][]uint64, count), make([]uint64, count*limbs(len(words)))
	for i := range all {
		all[i] = flat[i*limbs(len(words)):][:limbs(len(words))]
	}
	for first := 0; first < count; first += 64 {
		for limb := range limbs(len(words)) {
			var square [64]uint64
			for i, w := range words[64*limb : min(64*limb+64, len(words))] {
				square[i] = w.right(uint(from + first)).lo
			}
			transpose(&square)
			for i, plane := range all[first:min(first+64, count)] {
				plane[limb] = square[i]
			}
		}
	}
	return all
}

// unplanes reverses [planes].
func unplanes(all [][]uint64, n int) []word {
	words := make([]word, n)
	for first := 0; first < len(all); first += 64 {
		for limb := range limbs(n) {
			var square [64]uint64
			for i, plane := range all[first:min(first+64, len(all))] {
				square[i] = plane[limb]
			}
			transpose(&square)
			for i := range min(64, n-64*limb) {
				if first == 0 {
					words[64*limb+i].lo = square[i]
				} else {
					words[64*limb+i].hi = square[i]
				}
			}
		}
	}
	return words
}

// transpose swaps ever smaller blocks across the diagonal. Eight rows at a time stay in registers for three sizes of block.
func transpose(square *[64]uint64) {
	for i := range 8 {
		swapEight(square, i, 8, 0x00000000ffffffff, 0x0000ffff0000ffff, 0x00ff00ff00ff00ff)
	}
	for i := range 8 {
		swapEight(square, 8*i, 1, 0x0f0f0f0f0f0f0f0f, 0x3333333333333333, 0x5555555555555555)
	}
}

func swapEight(s *[64]uint64, i, step int, large, medium, small uint64) {
	swap := func(x, y uint64, by int, mask uint64) (uint64, uint64) {
		moved := (x>>(by&63) ^ y) & mask
		return x ^ moved<<(by&63), y ^ moved
	}
	a, e := swap(s[i&63], s[(i+4*step)&63], 4*step, large)
	b, f := swap(s[(i+step)&63], s[(i+5*step)&63], 4*step, large)
	c, g := swap(s[(i+2*step)&63], s[(i+6*step)&63], 4*step, large)
	d, h := swap(s[(i+3*step)&63], s[(i+7*step)&63], 4*step, large)
	a, c = swap(a, c, 2*step, medium)
	b, d = swap(b, d, 2*step, medium)
	e, g = swap(e, g, 2*step, medium)
	f, h = swap(f, h, 2*step, medium)
	s[i&63], s[(i+step)&63] = swap(a, b, step, small)
	s[(i+2*step)&63], s[(i+3*step)&63] = swap(c, d, step, small)
	s[(i+4*step)&63], s[(i+5*step)&63] = swap(e, f, step, small)
	s[(i+6*step)&63], s[(i+7*step)&63] = swap(g, h, step, small)
}
