package audit

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/soothsum/soothsum/internal/vec"
)

func TestAUCCountsATieAsHalf(t *testing.T) {
	if got := auc([]float64{1, 2, 2, 3}, []float64{0, 0, 1, 1}); got != 3.5/4 {
		t.Errorf("got %g", got)
	}
}

func TestSmoothingWrapsAround(t *testing.T) {
	if got := smoothed([]float64{3, 0, 0, 0, 6}, 1); !slices.Equal(got, []float64{3, 1, 0, 2, 3}) {
		t.Errorf("got %v", got)
	}
}

func TestLogisticFindsTheLogOdds(t *testing.T) {
	random, s := rand.New(rand.NewPCG(1, 2)), sample{features: make([][]float64, 2)}
	for range 5000 {
		x := 10 + random.NormFloat64()
		s.features[0], s.features[1] = append(s.features[0], x), append(s.features[1], 7)
		s.answers = append(s.answers, vec.Bit(random.Float64() < 1/(1+math.Exp(20-2*x))))
	}
	if m := logistic(s); math.Abs(m[0]-2) > 0.15 || m[1] != 0 || math.Abs(m[2]+20) > 1.5 {
		t.Errorf("got %v", m)
	}
}

// With as many features as these, a model would fit its own items well.
func TestNoiseScoresAsAGuess(t *testing.T) {
	random, folds := rand.New(rand.NewPCG(1, 2)), make([]sample, 4)
	noise := func() []float64 {
		return apply(make([]float64, 100), func(int, float64) float64 { return random.NormFloat64() })
	}
	for f := range folds {
		folds[f].answers = noise()
		for range 100 {
			folds[f].features = append(folds[f].features, noise())
		}
	}
	if got := heldOut(folds, explained); got > 0.02 {
		t.Errorf("%.3f of the variance is explained", got)
	}
}
