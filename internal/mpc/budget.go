package mpc

import (
	"crypto/sha256"
	"math"

	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/truth"
)

const (
	// noiseFrac is the bits after the point in a noisy total.
	noiseFrac = 15
	// noiseReach is how many σ noise is taken to reach, for the totals' bounds. It passes that with a chance of 2⁻⁷⁵.
	noiseReach = 10
	// approximation allows for the quotients and roots by which a method keeps a user's norm at 1.
	approximation = 1.01
	// poolingShare of the budget counts the levels of cells. Each level's count is then noisier than the method's
	// own, and must be higher to pass. So a cell that keeps its readings is seldom withheld after all.
	poolingShare = 0.15
)

// budget is the noise of a differentially private run. The servers work out each user's terms themselves,
// so no user can pass the norm that [truth.Clipped] keeps to. Each pair draws a part of the noise. A server knows two of
// the three parts, so each has the whole variance.
type budget struct{ sigmas [truth.Releases]int64 }

func (b *budget) errors() (errors [truth.Releases]float64) {
	for release, sigma := range b.sigmas {
		errors[release] = float64(sigma) * math.Sqrt(float64(share.Servers)) / (1 << noiseFrac)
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
	sigma := func(rho float64) int64 { return noise.Sigma(math.Sqrt(squares), rho) }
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

func (r *releases) nextRelease() { r.release++ }

// nextSum gives what draws one pair's part of the noise for the next sum.
func (r *releases) nextSum() (draw func(n int, secret noise.Secret) []int64) {
	r.sums++
	number, sigma := r.quantity<<16|r.sums, r.budget.sigmas[r.release]
	return func(n int, secret noise.Secret) []int64 {
		values, stream := make([]int64, n), secret.Stream(number)
		for i := range values {
			values[i] = stream.Gaussian(sigma)
		}
		return values
	}
}

// pairSecrets are behind the noise of a server's two components. They are fresh in each attempt.
func pairSecrets(party *share.Party, in Input) (secrets [2]noise.Secret) {
	for side, seed := range party.CommonSeeds() {
		secrets[side] = seed
		if in.RehearsalNoise != nil {
			secrets[side] = rehearsalSecrets(*in.RehearsalNoise)[(in.Server+side)%share.Servers]
		}
	}
	return secrets
}

// rehearsalSecrets are those of the three components.
func rehearsalSecrets(seed noise.Secret) (secrets [share.Servers]noise.Secret) {
	for component := range secrets {
		secrets[component] = sha256.Sum256(append(seed[:], byte(component)))
	}
	return secrets
}
