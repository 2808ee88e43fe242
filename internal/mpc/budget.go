package mpc

import (
	"math"

	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/truth"
)

const (
	// noiseFrac is the bits after the point in a noisy total.
	noiseFrac = 15
	// noiseReach is how many σ noise is taken to reach, for the totals' bounds.
	noiseReach = 10
	// approximation allows for the quotients and roots by which a method keeps a user's norm at 1.
	approximation = 1.01
)

// budget is the noise of a differentially private run. The servers work out each user's terms themselves,
// so no user can pass the norm that [truth.Clipped] keeps to. Each adds half the variance, so any two add enough.
type budget struct{ sigmas [truth.Releases]int64 }

func newBudget(p *Plan) *budget {
	var squares float64
	for _, setup := range p.Quantities {
		// No term is negative, so two users' are at worst at a right angle. Each is rounded by under 2 in its last place.
		terms := float64(setup.Readings*max(setup.Labels, 2) + 64)
		squares += math.Pow(math.Sqrt2*(approximation*(1<<noiseFrac)+2*math.Sqrt(terms)), 2)
	}
	b, rho := &budget{}, noise.Rho(p.Task.Epsilon, p.Task.Delta)
	for release, part := range truth.BudgetShares {
		b.sigmas[release] = noise.Sigma(math.Sqrt(squares/2), rho*part)
		for q := range p.Quantities {
			p.Quantities[q].Errors[release] = float64(b.sigmas[release]) * math.Sqrt(float64(share.Parties)) / (1 << noiseFrac)
		}
	}
	return b
}

// releases follows one quantity's method through its sums over users.
type releases struct {
	budget                  *budget
	quantity, release, sums int
}

// draw is the noise that the holders of some secrets add to the next sum.
func (r *releases) draw(n int, secrets ...noise.Secret) []int64 {
	r.sums++
	values := make([]int64, n)
	for _, secret := range secrets {
		stream := secret.Stream(r.quantity<<16 | r.sums)
		for i := range values {
			values[i] += stream.Gaussian(r.budget.sigmas[r.release])
		}
	}
	return values
}
