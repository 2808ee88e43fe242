package mpc

import (
	"errors"
	"math"
	"math/bits"

	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
	"github.com/soothsum/soothsum/task"
)

// A result is rounded before it is opened. An exact uncertainty is an exact sum of weights, which would link a user's objects.

const (
	// A level is the logarithm of a figure, in steps of 19%.
	levelsPerDoubling = 4
	// The least uncertainty is this many halvings of the range, or of certainty. The least typical error is its square.
	numberHalvings, labelHalvings = 34, 20
	// valueHalvings puts a value in steps of an eighth to a sixteenth of its uncertainty.
	valueHalvings = 3
	// columns is how many whole numbers an object has in the result.
	columns = 5
)

func levelOf(v *vec.Vector, halvings int) *vec.Vector {
	return v.Clamp(math.Ldexp(1, -halvings), 1).Log().Times(levelsPerDoubling * math.Log2E).Nearest()
}

func fromLevel(level int64) float64 { return math.Exp2(float64(level) / levelsPerDoubling) }

func sequence(s *vec.Space, n int, entry func(i int) float64) *vec.Vector {
	values := make([]float64, n)
	for i := range values {
		values[i] = entry(i)
	}
	return s.Constant(values...)
}

// rounded is a quantity's findings as whole numbers: the typical error, and then each of the objects' columns.
func rounded(setup *truth.Setup, s *vec.Space, f truth.Findings[*vec.Vector]) [1 + columns]*vec.Vector {
	value, level := f.Value, levelOf(f.Uncertainty, labelHalvings)
	if setup.Labels == 0 {
		level = levelOf(f.Uncertainty, numberHalvings)
		// The steps must be an exact power of two, which no exponential gives.
		finer := level.Less(sequence(s, numberHalvings, func(i int) float64 { return float64(-levelsPerDoubling * i) }))
		steps := finer.Mul(sequence(s, numberHalvings, func(i int) float64 { return math.Ldexp(1, i) })).Total().Plus(1).Within(1, 1<<numberHalvings)
		value = value.Mul(steps).Times(1 << valueHalvings)
	}
	doubled := sequence(s, bits.Len(uint(setup.Users)), func(i int) float64 { return math.Ldexp(float64(setup.MinObservers), i+1) - 0.5 })
	return [...]*vec.Vector{
		levelOf(f.Typical, 2*numberHalvings-8).To(vec.Everyone),
		f.Object.Plus(1).Nearest(), value.Nearest(), level, doubled.Less(f.Observers).Total(), f.Tied.Times(2).Add(f.Disputed).Nearest(),
	}
}

// heading comes before a quantity's rounded findings, which are left out if it has no entries.
func heading(rounds int, ending truth.Phase, usedReferences bool, entries int) []float64 {
	return []float64{float64(rounds), 2*vec.Bit(ending == truth.Converged) + vec.Bit(usedReferences), float64(entries)}
}

var errMalformed = errors.New("the servers' shares do not add up to a result")

// result reads each quantity's heading and rounded findings.
func (p *Plan) result(numbers []int64, users int) (result *task.Result, typical []float64, err error) {
	findings, rounds, converged := make([]plan.Findings, len(p.Quantities)), 0, true
	for q := range findings {
		if len(numbers) < 3 || numbers[2] < 0 || numbers[2] > 0 && columns*numbers[2] > int64(len(numbers)-4) {
			return nil, nil, errMalformed
		}
		rounds, converged = max(rounds, int(numbers[0])), converged && numbers[1]&2 != 0
		findings[q] = plan.Findings{UsedReferences: numbers[1]&1 != 0, Typical: []float64{0}}
		entries := int(numbers[2])
		if numbers = numbers[3:]; entries > 0 {
			if !unround(&p.Quantities[q], &findings[q], numbers, entries) {
				return nil, nil, errMalformed
			}
			numbers = numbers[1+columns*entries:]
		}
	}
	result, typical = p.Result(findings)
	result.Converged, result.Rounds, result.Users, result.Stayed = converged, rounds, users, users
	return result, typical, nil
}

// unround reverses [rounded], and reports whether that could have given the numbers.
func unround(setup *truth.Setup, f *plan.Findings, numbers []int64, entries int) bool {
	f.Typical[0] = fromLevel(min(numbers[0], 0))
	for i := range entries {
		column := func(c int) int64 { return numbers[1+c*entries+i] }
		object, value, level, doublings, marks := column(0)-1, float64(column(1)), column(2), column(3), column(4)
		switch {
		case object == -1: // padding
			continue
		case object < 0 || object >= int64(setup.Objects) || level > 0 || doublings < 0 || doublings > 20:
			return false
		case setup.Labels == 0:
			value = min(max(math.Ldexp(value, -valueHalvings-int(levelsPerDoubling-1-level)/levelsPerDoubling), -0.5), 0.5)
		case value < 0 || value >= float64(setup.Labels):
			return false
		}
		f.Object, f.Value, f.Uncertainty = append(f.Object, float64(object)), append(f.Value, value), append(f.Uncertainty, fromLevel(level))
		f.Observers, f.Tied, f.Disputed = append(f.Observers, float64(setup.MinObservers<<doublings)), append(f.Tied, float64(marks>>1)), append(f.Disputed, float64(marks&1))
	}
	return true
}
