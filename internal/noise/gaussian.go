// Package noise is the arithmetic of differential privacy: an exact discrete
// Gaussian, and the zero-concentrated (zCDP) budget that sizes it. Both follow
// Canonne, Kamath and Steinke, "The Discrete Gaussian for Differential Privacy".
package noise

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	mathrand "math/rand/v2"
)

// MaxSigma keeps 2σ² within a word.
const MaxSigma = 1 << 31

// Secret determines all of one authority's noise in one run. Whoever holds it
// can take that noise off.
type Secret [32]byte

// NewSecret draws one from crypto/rand.
func NewSecret() (s Secret) {
	rand.Read(s[:])
	return s
}

// Stream is the noise of one release. It uses whole numbers only, since the
// gaps between floating-point numbers would show what lies under the noise.
type Stream struct{ source *mathrand.ChaCha8 }

// Stream is the same each time for one release, and independent of the others'.
func (s Secret) Stream(release int) Stream {
	mac := hmac.New(sha256.New, s[:])
	mac.Write(binary.BigEndian.AppendUint64([]byte("soothsum noise"), uint64(release)))
	return Stream{mathrand.NewChaCha8([sha256.Size]byte(mac.Sum(nil)))}
}

// Gaussian draws x with a chance in proportion to exp(−x²/2σ²), for a σ from 1
// to [MaxSigma]. It proposes from a discrete Laplace law of scale σ, and
// accepts with the chance exp(−(|x| − σ)²/2σ²).
func (s Stream) Gaussian(sigma int64) int64 {
	scale := uint64(sigma)
	for {
		x := s.laplace(scale)
		off := max(x, -x) - sigma
		distance := uint64(max(off, -off))
		// The square is taken in three terms, so that none can overflow.
		whole, rest := distance/scale, distance%scale
		if s.decays(whole*whole, 2) && s.decays(whole*rest, scale) && s.decays(rest*rest, 2*scale*scale) {
			return x
		}
	}
}

// laplace draws x with a chance in proportion to exp(−|x|/scale).
func (s Stream) laplace(scale uint64) int64 {
	for {
		size := s.below(scale)
		if !s.decaysOnce(size, scale) {
			continue
		}
		for s.decaysOnce(1, 1) {
			size += scale
		}
		if s.below(2) == 0 {
			return int64(size)
		}
		if size > 0 { // or zero would count twice
			return -int64(size)
		}
	}
}

// decays is true with the chance exp(−n/d).
func (s Stream) decays(n, d uint64) bool {
	for ; n > d; n -= d {
		if !s.decaysOnce(1, 1) {
			return false
		}
	}
	return s.decaysOnce(n, d)
}

// decaysOnce is decays for n ≤ d. It counts coins of chance n/d, n/2d, n/3d, …
// up to the first that fails, and that count is odd with the chance wanted.
func (s Stream) decaysOnce(n, d uint64) bool {
	count := uint64(1)
	for s.coin(n, d) && s.coin(1, count) {
		count++
	}
	return count%2 == 1
}

// coin is true with the chance n/d.
func (s Stream) coin(n, d uint64) bool { return n == d || n > 0 && s.below(d) < n }

// below draws from [0, n), with no bias.
func (s Stream) below(n uint64) uint64 {
	for {
		if high, low := bits.Mul64(s.source.Uint64(), n); low >= n || low >= -n%n {
			return high
		}
	}
}
