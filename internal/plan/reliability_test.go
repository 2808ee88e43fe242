package plan_test

import (
	"fmt"
	"testing"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/mpc/mpctest"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/task"
)

// scoresOf takes each user's sound levels, one for each object.
func scoresOf(t *testing.T, levels [][]float64) (scores []plan.Score) {
	t.Helper()
	terms := task.Default()
	terms.Name, terms.Protocol, terms.Range = "noise", task.MPC, []float64{20, 130}
	users := make([][]task.Reading, len(levels))
	for j := range levels[0] {
		terms.Objects = append(terms.Objects, fmt.Sprint(j))
		for k := range users {
			users[k] = append(users[k], task.Reading{Object: j, Value: levels[k][j]})
		}
	}
	p, err := mpc.NewPlan(&terms)
	if err != nil {
		t.Fatal(err)
	}
	numbers, err := p.SolveNumbers(t.Context(), users, [32]byte{}, mpctest.Noise(1))
	if err != nil {
		t.Fatal(err)
	}
	result, typical, err := p.ResultOf(numbers, len(users))
	if err != nil {
		t.Fatal(err)
	}
	for _, own := range users {
		scores = append(scores, p.Scores(own, result, typical)...)
	}
	return scores
}

func TestAReadingThatMatchesTheResultScoresWell(t *testing.T) {
	for _, levels := range [][][]float64{
		{{64}, {62}, {63}, {64}, {65}},
		{{64}, {64}, {64}, {64}, {100}},
	} {
		if scores := scoresOf(t, levels); scores[0].Reliability < 0.5 {
			t.Errorf("%v score %+v", levels, scores)
		}
	}
}

// Five meters show whole decibels. They agree, except that the first is off at every other place.
func TestAMeterIsNotFaultyForItsLastDigit(t *testing.T) {
	for off, isFaulty := range map[int]bool{1: false, 10: true} {
		levels := make([][]float64, 5)
		for place := range 12 {
			for k := range levels {
				levels[k] = append(levels[k], float64(50+place))
			}
			levels[0][place] += float64(off * (place % 2))
		}
		if score := scoresOf(t, levels)[0]; score.Faulty != isFaulty {
			t.Errorf("a meter that is %d off scores %+v", off, score)
		}
	}
}
