package rounds

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
)

// A factor strays from 1 by up to these. With less, the audit reads more of users than the cloud needs
// to know. Numbers take more, since their many rounds could average it away. It adds 3% to their error.
const numberDither, labelDither = 0.5, 1.0 / 3

// dither multiplies a user's terms by random factors, so that the cloud cannot recognise
// one user's weight in the totals of several objects. All the terms of one reading share a
// factor, as do all of a user's terms for the whole crowd. That varies how much the
// user counts, and leaves what it says as it is. Counts stay exact.
type dither struct{ exact bool }

func (d dither) describe(setup *truth.Setup) {
	switch {
	case d.exact:
	case setup.Labels > 0:
		setup.Tolerance = labelDither
	default:
		setup.Tolerance = numberDither
	}
}

func (d dither) grid(s *sum, _ int) mask.Grid {
	step := s.step / math.Sqrt(float64(s.users)) // their roundings are independent
	if s.step == 1 {
		step = 1
	} else if d.exact {
		step = 0
	}
	return mask.NewGrid(s.words, max(s.terms.High, -s.terms.Low)*(1+s.tolerance)*float64(s.users), step, s.users)
}

func (dither) encode(terms []term, user *draws) []int64 {
	words := make([]int64, len(terms))
	for i, t := range terms {
		if t.sum.step != 1 {
			t.value *= 1 + t.sum.tolerance*user.of(t)
		}
		words[i] = int64(math.RoundToEven(t.value / t.sum.grid.Step))
	}
	return words
}

// draws are one user's random numbers in [-1, 1) for one round.
type draws struct {
	source rand.ChaCha8
	// For each quantity, one for the whole crowd's sums, and then one for each reading.
	drawn [][]float64
}

func (d *draws) reset(seed Seed, quantities int) {
	d.source.Seed(seed)
	d.drawn = make([][]float64, quantities)
}

func (d *draws) of(t term) float64 {
	drawn, at := &d.drawn[t.sum.quantity], 0
	if t.sum.total.Index != vec.Everyone {
		at = 1 + t.reading
	}
	for len(*drawn) <= at {
		*drawn = append(*drawn, float64(int64(d.source.Uint64()))*0x1p-63)
	}
	return (*drawn)[at]
}

// Seed determines one party's randomness for a whole run. A user's seed is a
// secret: whoever holds it can take the dither off.
type Seed [32]byte

// Derive gives a seed that is independent of those for other numbers. A round
// has its own, so a restarted party draws the same again.
func (s Seed) Derive(number int) Seed {
	return sha256.Sum256(binary.BigEndian.AppendUint64(s[:], uint64(number)))
}
