package tally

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

// A run's releases are numbered: the opening's two parts, then one a round.
const (
	CountsRelease = iota
	ValuesRelease
)

// percentages split the budget among the releases.
var percentages = [ValuesRelease + truth.PrivateRounds]float64{20, 4, 16, 2, 20, 2, 36}

// Private reports whether the run is differentially private.
func (p Plan) Private() bool { return p.Rho > 0 }

// Affords reports whether the budget has a share for a release.
func (p Plan) Affords(release int) bool { return !p.Private() || release < len(percentages) }

// Sigma is that of one authority's noise on each word of a release.
func (p Plan) Sigma(release int) int64 {
	return noise.Sigma(Sensitivity, p.Rho*percentages[release]/100)
}

// totalSigma is that of all the authorities' noise.
func (p Plan) totalSigma(release int) float64 {
	return float64(p.Sigma(release)) * math.Sqrt(float64(p.Authorities))
}

// reach is the most that noise adds to a word of a release, or takes from it.
func (p Plan) reach(release int) int64 { return int64(noiseReach * p.totalSigma(release)) }

// segment has words that hold any honest sum and its noise.
func (p Plan) segment(release, count, users int) mask.Segment {
	return mask.Segment{Count: count, Bits: bits.Len64(uint64(int64(users)*Norm+p.reach(release))) + 1}
}

// Blur takes one authority's noise from the key of a release, which leaves it
// in the sum that the key unmasks. layout is the whole round's. Only the head
// word is spared.
func (p Plan) Blur(key mask.Words, layout mask.Layout, release int, secret noise.Secret) {
	if !p.Private() {
		return
	}
	switch release {
	case CountsRelease:
		key, layout = key[head.Bytes():], layout[marksSegment:CountSegments]
	case ValuesRelease:
		layout = layout[CountSegments:]
	default:
		key, layout = key[head.Bytes():], layout[headSegment+1:]
	}
	stream, sigma := secret.Stream(release), p.Sigma(release)
	for _, segment := range layout {
		words := segment.Values(key)
		for i := range words {
			words[i] -= stream.Gaussian(sigma)
		}
		segment.Pack(key, words)
		key = key[segment.Bytes():]
	}
}

// AddNoise does to a round's plain sum what one authority's keys would.
func (p Plan) AddNoise(sum mask.Words, layout mask.Layout, round int, secret noise.Secret) {
	key := layout.New()
	if round == 0 {
		p.Blur(key, layout, CountsRelease, secret)
		p.Blur(key[layout[:CountSegments].Bytes():], layout, ValuesRelease, secret)
	} else {
		p.Blur(key, layout, ValuesRelease+round, secret)
	}
	layout.Subtract(sum, key)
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
