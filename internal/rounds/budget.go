package rounds

import (
	"math"
	"math/bits"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/truth"
)

// This file is all that the guarantee of differential privacy rests on: what a
// user may put in a release, and the noise that an authority adds to it. Neither
// depends on anything that the cloud says.

const (
	// Norm bounds the L2 norm of one user's words in one release.
	Norm = 1 << 16
	// Sensitivity is how far two users' words can be apart. No word is
	// negative, so two vectors are at worst at a right angle.
	Sensitivity = math.Sqrt2 * Norm
	// noiseReach is how many σ noise is taken to reach. It passes that with a
	// chance of under 10⁻²¹ a word.
	noiseReach = 10
)

// budget is the cover of a differentially private run.
type budget struct {
	rho                     float64 // for the whole run, in zCDP
	authorities, quantities int     // each authority adds the full noise
}

func (b budget) sigma(release int) int64 {
	return noise.Sigma(Sensitivity, b.rho*truth.BudgetShares[release])
}

// totalSigma is that of all the authorities' noise.
func (b budget) totalSigma(release int) float64 {
	return float64(b.sigma(release)) * math.Sqrt(float64(b.authorities))
}

// unit is what a quantity's norm of 1 stands for. The quantities share [Norm] evenly.
func (b budget) unit() float64 { return Norm / math.Sqrt(float64(b.quantities)) }

func (b budget) describe(setup *truth.Setup) {
	for release := range setup.Errors {
		setup.Errors[release] = b.totalSigma(release) / b.unit()
	}
}

// grid goes by all who joined, since the counts of observers are noisy.
func (b budget) grid(s *sum, joined int) mask.Grid {
	most := int64(joined)*Norm + int64(noiseReach*b.totalSigma(s.release))
	return mask.Grid{Segment: mask.Segment{Count: s.words, Bits: bits.Len64(uint64(most)) + 1}, Step: 1 / b.unit()}
}

func (b budget) encode(_ []int64, terms []term, _ *draws) []int64 {
	var values []float64
	for _, t := range terms {
		for _, value := range t.values {
			values = append(values, t.trust*value*b.unit())
		}
	}
	return bound(values)
}

// ToleratesDropouts reports whether the totals are noisy enough to hide a user that stops answering.
func (p *Plan) ToleratesDropouts() bool {
	_, noisy := p.cover.(budget)
	return noisy
}

// Sigma is that of one authority's noise on each word of a release. It is zero in a run with
// no noise, and ok is false if the budget has no share for the release.
func (p *Plan) Sigma(release int) (sigma int64, ok bool) {
	b, noisy := p.cover.(budget)
	if !noisy || release >= truth.Releases {
		return 0, !noisy
	}
	return b.sigma(release), true
}

// AddNoise takes one authority's noise from the key of a release, which leaves it in the
// sum that the key unmasks. layout is the whole round's. Only the head is spared.
func (p *Plan) AddNoise(key mask.Words, layout mask.Layout, release int, secret noise.Secret) {
	sigma, _ := p.Sigma(release)
	switch {
	case sigma == 0:
		return
	case release == CountsRelease:
		key, layout = key[head.Bytes():], layout[1:p.CountSegments()]
	case release == ValuesRelease:
		layout = layout[p.CountSegments():]
	default:
		key, layout = key[head.Bytes():], layout[1:]
	}
	stream := secret.Stream(release)
	for _, segment := range layout {
		words := segment.Values(key)
		for i := range words {
			words[i] -= stream.Gaussian(sigma)
		}
		segment.Pack(key, words)
		key = key[segment.Bytes():]
	}
}

// bound rounds values to words that are not negative and are within [Norm],
// whatever the values are. The test is in whole numbers, after the rounding.
func bound(values []float64) []int64 {
	words := make([]int64, len(values))
	var squares int64
	for i, v := range values {
		if v > 0 { // which NaN is not
			words[i] = int64(min(v, Norm))
			squares += words[i] * words[i]
		}
	}
	if squares <= Norm*Norm {
		return words
	}
	length := int64(math.Sqrt(float64(squares)))
	for length*length < squares {
		length++
	}
	for i := range words {
		words[i] = words[i] * Norm / length
	}
	return words
}
