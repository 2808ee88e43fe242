package rounds

import (
	"math"
	"slices"
	"testing"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/noise"
)

func TestTheReleasesSpendTheBudgetAndNoMore(t *testing.T) {
	// The first is the least that a task can have.
	for _, rho := range []float64{noise.Rho(0.01, 1e-12), 0.02, 14} {
		p := Plan{cover: budget{rho, 1, 1}}
		var spent float64
		for release := 0; ; release++ {
			whole, affordable := p.Sigma(release)
			if !affordable {
				break
			}
			sigma := float64(whole)
			if spent += Sensitivity * Sensitivity / (2 * sigma * sigma); sigma > noise.MaxSigma {
				t.Errorf("ρ = %g: release %d has σ = %g", rho, release, sigma)
			}
		}
		if spent > rho || spent < 0.999*rho {
			t.Errorf("%g of %g is spent", spent, rho)
		}
	}
}

func TestBoundHoldsForAnyValues(t *testing.T) {
	for _, values := range [][]float64{
		{Norm}, {Norm, 1}, {Norm + 1}, {-Norm, 5}, {math.NaN(), math.Inf(1), math.Inf(-1), 1e300},
		slices.Repeat([]float64{65.99}, 1_100_000), slices.Repeat([]float64{math.MaxFloat64}, 1000),
	} {
		words := bound(values)
		var squares int64
		for _, word := range words {
			squares += word * word
		}
		if squares > Norm*Norm || squares == 0 || slices.Min(words) < 0 {
			t.Errorf("%d values from %g: the squared norm is %d, and the least word %d", len(values), values[0], squares, slices.Min(words))
		}
	}
}

func TestEachAuthorityAddsTheFullNoiseAndNoneWraps(t *testing.T) {
	const words, users, round = 20_000, 5, 1
	for _, authorities := range []int{1, 4} {
		b := budget{0.001, authorities, 1}
		p, segment := Plan{cover: b}, b.grid(&sum{words: words, release: ValuesRelease + round}, users).Segment
		layout := mask.Layout{head, segment}
		sum := layout.New()
		segment.Pack(layout.Part(sum, 1), slices.Repeat([]int64{users * Norm}, words))
		for a := range authorities {
			p.AddNoise(sum, layout, ValuesRelease+round, noise.Secret{byte(a)})
		}
		var variance float64
		for _, word := range segment.Values(layout.Part(sum, 1)) {
			variance += math.Pow(float64(word-users*Norm)/float64(b.sigma(ValuesRelease+round)), 2) / words
		}
		if math.Abs(variance/float64(authorities)-1) > 0.03 || head.Values(sum)[0] != 0 {
			t.Errorf("%d authorities: the variance is %.2f σ², and the head word %d", authorities, variance, head.Values(sum)[0])
		}
	}
}
