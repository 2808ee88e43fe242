// Package mask hides a vector inside a sum: secrets, the masks derived from
// them, the key that takes a sum of masks off, and the packed fixed-point words
// that masks are added to.
package mask

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"sync"
)

const (
	// MaxBits is the widest word.
	MaxBits   = 64
	limbBytes = 8
	// blockBytes of keystream, its zero input and its target fit the L1 cache.
	blockBytes = 6 << 10
)

// Words is a vector in the form it travels in, so that an upload is never
// unpacked or copied on its way to the sum. A [Layout] says how to read it.
type Words []byte

// Segment is Count words of Bits each, packed from the lowest bit of the first
// byte, and padded to eight bytes. Arithmetic on a word is modulo 2^Bits.
type Segment struct{ Count, Bits int }

// Layout is the segments of a vector, in order.
type Layout []Segment

// Bytes is the segment's size.
func (s Segment) Bytes() int { return (s.Count*s.Bits + 63) / 64 * limbBytes }

// Bytes is the vector's size.
func (l Layout) Bytes() (n int) {
	for _, s := range l {
		n += s.Bytes()
	}
	return n
}

// Count is the number of words.
func (l Layout) Count() (n int) {
	for _, s := range l {
		n += s.Count
	}
	return n
}

// New returns a vector of zeros.
func (l Layout) New() Words { return make(Words, l.Bytes()) }

// Part shares the bytes of segment i.
func (l Layout) Part(w Words, i int) Words { return w[l[:i].Bytes():l[:i+1].Bytes()] }

// Add adds other to w, word by word.
func (l Layout) Add(w, other Words) { l.combine(w, other, add) }

// Subtract takes other from w, word by word.
func (l Layout) Subtract(w, other Words) { l.combine(w, other, subtract) }

// An operation works on packed words, whose highest bits are marked in tops.
type operation func(w, other Words, tops []uint64)

func (l Layout) combine(w, other Words, op operation) {
	for at, tops := range l.blocks() {
		op(w[at:], other[at:], tops)
	}
}

// blocks cuts a vector between words. It yields each block's offset, and the
// highest bits of the words in it.
func (l Layout) blocks() iter.Seq2[int, []uint64] {
	return func(yield func(int, []uint64) bool) {
		at := 0
		for _, s := range l {
			tops := topBits[s.Bits]()
			for end := at + s.Bytes(); at < end; {
				block := tops[:min(len(tops), (end-at)/limbBytes)]
				if !yield(at, block) {
					return
				}
				at += len(block) * limbBytes
			}
		}
	}
}

// topBits marks the highest bit of each word in a block, for each width.
var topBits = func() (table [MaxBits + 1]func() []uint64) {
	for width := range table {
		table[width] = sync.OnceValue(func() []uint64 {
			tops := make([]uint64, blockBytes/limbBytes/width*width)
			for bit := width - 1; bit < 64*len(tops); bit += width {
				tops[bit/64] |= 1 << (bit % 64)
			}
			return tops
		})
	}
	return table
}()

// addPortably treats the block as one long number. With each word's highest bit
// held back, no carry passes from one word to the next.
func addPortably(w, other Words, tops []uint64, carry uint64) {
	// Four limbs at a time share their bounds checks.
	const four = 4 * limbBytes
	i := 0
	for ; i+4 <= len(tops); i += 4 {
		at := i * limbBytes
		w, other, tops := w[at:at+four:at+four], other[at:at+four:at+four], tops[i:i+4:i+4]
		carry = addLimb(w, other, tops[0], carry)
		carry = addLimb(w[limbBytes:], other[limbBytes:], tops[1], carry)
		carry = addLimb(w[2*limbBytes:], other[2*limbBytes:], tops[2], carry)
		carry = addLimb(w[3*limbBytes:], other[3*limbBytes:], tops[3], carry)
	}
	for ; i < len(tops); i++ {
		carry = addLimb(w[i*limbBytes:], other[i*limbBytes:], tops[i], carry)
	}
}

// addLimb can add the carry last: it stops at a word's highest bit, and every limb has one.
func addLimb(w, other Words, top, carry uint64) uint64 {
	a, b := binary.LittleEndian.Uint64(w), binary.LittleEndian.Uint64(other)
	topA, topB := a&top, b&top
	sum, out := bits.Add64(a^topA, b^topB, 0)
	binary.LittleEndian.PutUint64(w, (sum+carry)^topA^topB)
	return out
}

// subtract sets each word's highest bit, so that no borrow passes it.
func subtract(w, other Words, tops []uint64) {
	var difference, borrow uint64
	for i, top := range tops {
		limb := w[i*limbBytes : i*limbBytes+limbBytes]
		a, b := binary.LittleEndian.Uint64(limb), binary.LittleEndian.Uint64(other[i*limbBytes:i*limbBytes+limbBytes])
		difference, borrow = bits.Sub64(a|top, b&^top, borrow)
		binary.LittleEndian.PutUint64(limb, difference^^(a^b)&top)
	}
}
