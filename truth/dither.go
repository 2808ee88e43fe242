package truth

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"math/rand/v2"
)

const (
	// ditherWidth is how far a factor strays from 1.
	ditherWidth = 0.25
	// coverShare is the summed cover noise, as a share of one typical weight.
	coverShare = 0.14
	// ditherHeadroom is what the factor and the cover noise together can make
	// of the largest weight.
	ditherHeadroom = 1.5
)

// Seed determines one party's randomness for a whole run. A user's seed is a
// secret: whoever holds it can take the dither off.
type Seed [32]byte

// forRound starts a stream that is independent of every other round's, so a
// restarted party draws the same numbers again.
func (s Seed) forRound(round int) *rand.ChaCha8 {
	return rand.NewChaCha8(sha256.Sum256(binary.BigEndian.AppendUint64(s[:], uint64(round))))
}

// symmetric draws from [-1, 1). It uses every bit that a float64 has, because
// noise on a coarse lattice could be told apart from what it covers.
func symmetric(source *rand.ChaCha8) float64 {
	return float64(int64(source.Uint64())>>10) * 0x1p-53
}

// dither is one user's noise for one round. A nil dither adds none.
type dither struct{ source *rand.ChaCha8 }

func (d *dither) factor() float64 {
	if d == nil {
		return 1
	}
	return 1 + ditherWidth*symmetric(d.source)
}

// cover fills the objects' words with this user's share of the cover noise.
// The share is uniform, so that it is bounded and sums cannot overflow.
func (d *dither) cover(objects []float64, e *Estimates, m method) {
	if d == nil {
		clear(objects)
		return
	}
	share := e.coverWidth()
	typicalWeight, deviation := m.typicalWeight(e.Cohort), math.Sqrt(m.typicalError(e))
	for j, t := range e.Values {
		width := share * e.coverSigma(j, typicalWeight)
		w := width * symmetric(d.source)
		objects[ObjectWords*j] = w
		objects[ObjectWords*j+1] = w*t + width*deviation*symmetric(d.source)
	}
}

// coverWidth is the most that one user adds, in units of coverSigma.
func (e *Estimates) coverWidth() float64 { return math.Sqrt(3 / float64(e.Answering)) }

// coverSigma is the standard deviation of all users' cover noise on object j's
// weight. It shrinks with the object's weight, or it would drown an object
// whose estimate is still far from every reading.
func (e *Estimates) coverSigma(j int, typicalWeight float64) float64 {
	return coverShare * min(typicalWeight, e.Weights[j]/float64(e.keptObservers[j]))
}

// ditherLevel is the width that the stopping rules must allow for.
func (s Setup) ditherLevel() float64 {
	if s.Exact {
		return 0
	}
	return ditherWidth
}
