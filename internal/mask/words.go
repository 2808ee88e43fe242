// Package mask hides a vector inside a sum: secrets, the masks derived from
// them, the key that takes a sum of masks off, and the fixed-point words that
// masks are added to.
package mask

import "encoding/binary"

// WordBytes is the size of a word. Arithmetic on words is modulo 2^64.
const WordBytes = 8

// Words is a vector in the form it travels in, little-endian, so that an
// upload is never converted or copied on its way to the sum.
type Words []byte

// NewWords returns n words of zero.
func NewWords(n int) Words { return make(Words, n*WordBytes) }

// Len is the number of words.
func (w Words) Len() int { return len(w) / WordBytes }

// Slice shares the words [from, to).
func (w Words) Slice(from, to int) Words { return w[from*WordBytes : to*WordBytes] }

// At reads word i as a signed number.
func (w Words) At(i int) int64 { return int64(binary.LittleEndian.Uint64(w[i*WordBytes:])) }

// Set writes word i.
func (w Words) Set(i int, v int64) { binary.LittleEndian.PutUint64(w[i*WordBytes:], uint64(v)) }

// Add adds other, which is at least as long, to w.
func (w Words) Add(other Words) {
	le := binary.LittleEndian
	other = other[:len(w)]
	// Four words a step, through array pointers, leaves no bounds check inside.
	for len(w) >= 32 && len(other) >= 32 {
		a, b := (*[32]byte)(w), (*[32]byte)(other)
		le.PutUint64(a[0:], le.Uint64(a[0:])+le.Uint64(b[0:]))
		le.PutUint64(a[8:], le.Uint64(a[8:])+le.Uint64(b[8:]))
		le.PutUint64(a[16:], le.Uint64(a[16:])+le.Uint64(b[16:]))
		le.PutUint64(a[24:], le.Uint64(a[24:])+le.Uint64(b[24:]))
		w, other = w[32:], other[32:]
	}
	for i := range w.Len() {
		w.Set(i, w.At(i)+other.At(i))
	}
}

// Subtract takes other, which is at least as long, from w.
func (w Words) Subtract(other Words) {
	for i := range w.Len() {
		w.Set(i, w.At(i)-other.At(i))
	}
}
