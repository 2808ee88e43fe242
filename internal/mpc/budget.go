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
	// poolingShare of the budget counts the levels of cells. Each level's count is then noisier than the method's
	// own, and must be higher to pass. So a cell that keeps its readings is seldom withheld after all.
	poolingShare = 0.15
)

// budget is the noise of a differentially private run. The servers work out each user's terms themselves,
// so no user can pass the norm that [truth.Clipped] keeps to. Each adds half the variance, so any two add enough.
type budget struct{ sigmas [truth.Releases]int64 }

func (b *budget) errors() (errors [truth.Releases]float64) {
	for release, sigma := range b.sigmas {
		errors[release] = float64(sigma) * math.Sqrt(float64(share.Parties)) / (1 << noiseFrac)
	}
	return errors
}

func (p *Plan) divideBudget() {
	var squares float64
	for _, setup := range p.Quantities {
		// No term is negative, so two users' are at worst at a right angle. Each is rounded by under 2 in its last place.
		terms := float64(setup.Readings*max(setup.Labels, 2) + 64)
		squares += math.Pow(math.Sqrt2*(approximation*(1<<noiseFrac)+2*math.Sqrt(terms)), 2)
	}
	sigma := func(rho float64) int64 { return noise.Sigma(math.Sqrt(squares/2), rho) }
	rho := noise.Rho(p.Task.Epsilon, p.Task.Delta)
	var pooling *budget
	if counted := len(p.poolings[0].ends) - 1; counted > 0 {
		pooling = &budget{[truth.Releases]int64{sigma(rho * poolingShare / float64(counted))}}
		rho *= 1 - poolingShare
	}
	p.budget = &budget{}
	for release, part := range truth.BudgetShares {
		p.budget.sigmas[release] = sigma(rho * part)
	}
	for q := range p.Quantities {
		p.Quantities[q].Errors, p.poolings[q].budget = p.budget.errors(), pooling
	}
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
