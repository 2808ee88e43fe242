package rounds

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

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

func (dither) encode(words []int64, terms []term, user *draws) []int64 {
	for _, t := range terms {
		width, perStep, tolerance := t.terms.Width, 1/t.grid.Step, t.tolerance*vec.Bit(t.step != 1)
		for entry, draw := range user.of(t) {
			factor := t.trust * (1 + tolerance*draw) * perStep
			for _, value := range t.values[entry*width:][:width] {
				words = append(words, int64(math.RoundToEven(value*factor)))
			}
		}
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
	if len(d.drawn) != quantities {
		d.drawn = make([][]float64, quantities)
	}
	for q := range d.drawn {
		d.drawn[q] = d.drawn[q][:0]
	}
}

// of has one for each of a term's entries.
func (d *draws) of(t term) []float64 {
	drawn, entries := &d.drawn[t.quantity], len(t.values)/t.terms.Width
	for *drawn = slices.Grow(*drawn, max(1+entries-len(*drawn), 0)); len(*drawn) <= entries; {
		*drawn = append(*drawn, float64(int64(d.source.Uint64()))*0x1p-63)
	}
	if t.total.Index == vec.Everyone {
		return slices.Repeat((*drawn)[:1], entries)
	}
	return (*drawn)[1:][:entries]
}

// Seed determines one party's randomness for a whole run. A user's seed is a
// secret: whoever holds it can take the dither off.
type Seed [32]byte

// Derive gives a seed that is independent of those for other numbers. A round
// has its own, so a restarted party draws the same again.
func (s Seed) Derive(number int) Seed {
	return sha256.Sum256(binary.BigEndian.AppendUint64(s[:], uint64(number)))
}
