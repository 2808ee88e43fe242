package truth

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/binary"
	"math"
)

// ditherWidth is how far a factor strays from 1.
const ditherWidth = 0.25

// Seed determines one party's randomness for a whole run. A user's seed is a
// secret: whoever holds it can take the dither off.
type Seed [32]byte

// Derive gives a seed that is independent of those for other numbers. A round
// has its own, so a restarted party draws the same again.
func (s Seed) Derive(number int) Seed {
	return sha256.Sum256(binary.BigEndian.AppendUint64(s[:], uint64(number)))
}

// dither is one user's noise for one round. A nil dither adds none. It draws
// from AES-CTR, which gives bytes in bulk faster than any other secure source.
type dither struct {
	stream cipher.Stream
	drawn  [drawBatch * drawBytes]byte
	unused []byte
}

const (
	// A draw has 32 bits, so that the noise lies on no lattice that is coarser
	// than the words. Otherwise it could be told apart from what it covers.
	drawBytes = 4
	drawBatch = 512
)

func newDither(seed Seed) *dither {
	block, err := aes.NewCipher(seed[:])
	if err != nil {
		panic(err) // only for a length that AES does not take
	}
	return &dither{stream: cipher.NewCTR(block, make([]byte, aes.BlockSize))}
}

// draw returns the bytes of n draws, at most drawBatch.
func (d *dither) draw(n int) []byte {
	if len(d.unused) < n*drawBytes {
		// Fresh keystream over the old is as random as over zeros.
		d.unused = d.drawn[:]
		d.stream.XORKeyStream(d.unused, d.unused)
	}
	drawn := d.unused[:n*drawBytes]
	d.unused = d.unused[n*drawBytes:]
	return drawn
}

// symmetric reads a draw as a number in [-1, 1).
func symmetric(draw []byte) float64 {
	return float64(int32(binary.LittleEndian.Uint32(draw))) * 0x1p-31
}

func (d *dither) factor() float64 {
	if d == nil {
		return 1
	}
	return 1 + ditherWidth*symmetric(d.draw(1))
}

// coverWidth is the most that one user adds to a word, in units of the σ of all
// users' cover noise. Its share is uniform, so that sums cannot overflow.
func (e *Estimates) coverWidth() float64 { return math.Sqrt(3 / float64(e.Answering)) }

// loudestCover bounds the noise that any round's users add to a word.
func (e *Estimates) loudestCover(sigma float64) float64 {
	return sigma * math.Sqrt(3*float64(e.Cohort))
}

// ditherLevel is the width that the stopping rules must allow for.
func (s Setup) ditherLevel() float64 {
	if s.Exact {
		return 0
	}
	return ditherWidth
}
