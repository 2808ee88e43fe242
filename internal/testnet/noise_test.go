package testnet

import (
	"slices"
	"testing"

	"github.com/soothsum/soothsum/task"
)

// privateScores runs the city with several seeds.
func privateScores(t *testing.T, o Options) (scores []task.Score) {
	t.Helper()
	for o.Seed = range uint64(10) {
		s, err := NewScenario(t.Context(), o, quiet)
		if err != nil {
			t.Fatal(err)
		}
		scores = append(scores, s.Score(slices.Collect(solve(t, s).Lines()))...)
	}
	return scores
}

func TestErrorFallsAsEpsilonAndTheCrowdGrowAndIntervalsHold(t *testing.T) {
	measure := func(users int, epsilon float64) (meanError float64) {
		scores := privateScores(t, Options{Users: users, Objects: 40, Epsilon: epsilon})
		var covered float64
		for _, score := range scores {
			meanError, covered = meanError+score.Errors.Soothsum/float64(len(scores)), covered+score.Errors.Covered/float64(len(scores))
		}
		t.Logf("%d users, ε = %g: error %.2f, and %.1f%% covered", users, epsilon, meanError, 100*covered)
		if covered < 0.89 || covered > 0.985 {
			t.Error("95% intervals should cover about 90 to 98%")
		}
		return meanError
	}
	base := measure(1000, 4)
	if tighter, looser, larger := measure(1000, 2), measure(1000, 8), measure(3000, 4); tighter < 1.5*base || looser > base/1.5 || larger > base/1.5 {
		t.Error("the error does not fall")
	}
}

func TestPrivateLabelsKnowHowOftenTheyAreWrong(t *testing.T) {
	var right, expected float64
	scores := privateScores(t, Options{Users: 100, Objects: 100, Kind: task.Label, Epsilon: 32})
	for _, score := range scores {
		right, expected = right+score.Accuracy.Soothsum/float64(len(scores)), expected+score.Accuracy.Expected/float64(len(scores))
	}
	if right < 0.85 || expected < right-0.04 || expected > right+0.04 {
		t.Errorf("%.3f are right, and %.3f were foretold", right, expected)
	}
}

func TestNoiseRarelyKeepsAnObjectThatNobodySaw(t *testing.T) {
	const runs = 20
	var kept int
	for seed := range uint64(runs) {
		s, err := NewScenario(t.Context(), Options{Users: 5, Objects: 5000, Epsilon: 1, Seed: seed}, quiet)
		if err != nil {
			t.Fatal(err)
		}
		for k := range s.Users {
			s.Users[k].Readings = nil
		}
		result := solve(t, s)
		kept += len(result.Truths) - result.Report().Withheld
		if s.Score(slices.Collect(result.Lines())) != nil {
			t.Error("an object with no readings is scored")
		}
	}
	if kept == 0 || kept > runs {
		t.Errorf("%d are kept in %d runs, and about half as many as runs should be", kept, runs)
	}
}
