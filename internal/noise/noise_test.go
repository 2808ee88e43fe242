package noise

import (
	"math"
	"testing"
)

// Small σ is where a rounded continuous Gaussian, or a miscounted zero, would show.
func TestGaussianHasTheExactChances(t *testing.T) {
	const draws, leastExpected = 400_000, 10
	for _, sigma := range []int64{1, 2, 7} {
		stream, counts := Secret{1}.Stream(int(sigma)), map[int64]float64{}
		for range draws {
			counts[stream.Gaussian(sigma)]++
		}
		density := func(x int64) float64 { return math.Exp(-float64(x*x) / float64(2*sigma*sigma)) }
		var whole, chiSquare, cells float64
		for x := -20 * sigma; x <= 20*sigma; x++ {
			whole += density(x)
		}
		for x := -20 * sigma; x <= 20*sigma; x++ {
			if expected := draws * density(x) / whole; expected >= leastExpected {
				off := counts[x] - expected
				chiSquare, cells = chiSquare+off*off/expected, cells+1
			}
		}
		if chiSquare > cells+4*math.Sqrt(2*cells) {
			t.Errorf("σ = %d: χ² is %.0f over %.0f values", sigma, chiSquare, cells)
		}
	}
}

func TestWideGaussiansHaveNormalMoments(t *testing.T) {
	const draws = 200_000
	for _, sigma := range []int64{1000, 1_234_567, MaxSigma} {
		stream := Secret{2}.Stream(0)
		var mean, variance, fourth, odd float64
		for range draws {
			x := stream.Gaussian(sigma)
			z := float64(x) / float64(sigma)
			mean, variance, fourth, odd = mean+z/draws, variance+z*z/draws, fourth+z*z*z*z/draws, odd+float64(x&1)/draws
		}
		if math.Abs(mean) > 0.01 || math.Abs(variance-1) > 0.01 || math.Abs(fourth-3) > 0.08 || math.Abs(odd-0.5) > 0.005 {
			t.Errorf("σ = %d: mean %g, variance %g, fourth moment %g, odd %g", sigma, mean, variance, fourth, odd)
		}
	}
}

func TestAStreamDependsOnItsSecretAndReleaseAlone(t *testing.T) {
	first := func(s Secret, release int) int64 { return s.Stream(release).Gaussian(MaxSigma) }
	secret := NewSecret()
	if x := first(secret, 1); x != first(secret, 1) || x == first(secret, 2) || x == first(NewSecret(), 1) {
		t.Error("a stream is not repeated, or is shared")
	}
}

// The values are those of cdp_rho in Private-PGM.
func TestRhoHasKnownValues(t *testing.T) {
	for _, c := range []struct{ epsilon, delta, rho float64 }{{1, 1e-9, 0.014973057673588523}, {5, 1e-6, 0.4630649901386301}} {
		if got := Rho(c.epsilon, c.delta); math.Abs(got/c.rho-1) > 1e-9 {
			t.Errorf("Rho(%g, %g) = %.15g, want %.15g", c.epsilon, c.delta, got, c.rho)
		}
	}
}

// A sound conversion allows no more than a Gaussian's exact curve does, and a
// good one no less than ε = ρ + 2√(ρ·log(1/δ)).
func TestRhoLiesBetweenTheSimpleBoundAndTheExactOne(t *testing.T) {
	tail := func(x float64) float64 { return math.Erfc(x/math.Sqrt2) / 2 }
	for _, epsilon := range []float64{0.01, 0.1, 1, 8, 32} {
		for _, delta := range []float64{1e-12, 1e-6, 1e-3} {
			rho := Rho(epsilon, delta)
			shift := math.Sqrt(2 * rho)
			exact := tail(epsilon/shift-shift/2) - math.Exp(epsilon)*tail(epsilon/shift+shift/2)
			if !(exact <= delta && rho+2*math.Sqrt(-rho*math.Log(delta)) >= epsilon) {
				t.Errorf("Rho(%g, %g) = %g, whose exact δ is %g", epsilon, delta, rho, exact)
			}
		}
	}
}

func TestSigmaRoundsUp(t *testing.T) {
	if exact, between := Sigma(10, 0.125), Sigma(10, 1); exact != 20 || between != 8 {
		t.Errorf("got %d and %d, want 20 and 8", exact, between)
	}
}

func BenchmarkGaussian200000(b *testing.B) {
	stream := Secret{}.Stream(0)
	for b.Loop() {
		for range 200_000 {
			stream.Gaussian(1_000_000)
		}
	}
}
