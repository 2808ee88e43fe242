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
	// The least uncertainty is this many halvings of the range, or of certainty. A variance can have more.
	numberHalvings, labelHalvings, varianceHalvings = 34, 20, 60
	// valueHalvings puts a value in steps of 1/16 to 1/27 of its uncertainty. So one that rounding on shares takes
	// over the edge of a step is still within a tenth.
	valueHalvings = 4
	// A quantity has so many whole numbers in its heading, for the crowd, and for each object.
	headingSize, crowdSize, columns = 3, 4, 5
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

// inSteps is a number in steps that suit the level of its standard error.
func inSteps(s *vec.Space, value, level *vec.Vector) *vec.Vector {
	// The steps must be an exact power of two, which no exponential gives. Its exponent is found as two digits.
	const base = 6
	steps := s.Constant(1)
	for _, halvings := range []int{base, 1} {
		reaches := level.Less(sequence(s, base-1, func(i int) float64 { return float64(levelsPerDoubling * (1 - halvings*(i+1))) }))
		growth := sequence(s, base-1, func(i int) float64 { return math.Ldexp(1, halvings*(i+1)) - math.Ldexp(1, halvings*i) })
		steps = steps.Mul(reaches.Mul(growth).Total().Plus(1).Within(1, math.Ldexp(1, halvings*(base-1))))
		level = level.Add(reaches.Total().Times(float64(levelsPerDoubling * halvings)))
	}
	return value.Mul(steps).Times(1 << valueHalvings).Nearest()
}

func fromSteps(steps, level int64) float64 {
	return math.Ldexp(float64(steps), -valueHalvings-int(levelsPerDoubling-1-min(level, 0))/levelsPerDoubling)
}

// rounded is a quantity's findings as whole numbers: the crowd's figures, and then each of the objects' columns.
func rounded(setup *truth.Setup, s *vec.Space, f truth.Findings[*vec.Vector]) []*vec.Vector {
	crowd := []*vec.Vector{levelOf(f.Typical, varianceHalvings), s.Constant(make([]float64, crowdSize-1)...)}
	if hasLevel(setup) {
		centre := inSteps(s, f.Level.Centre, crowd[0].Times(0.5).Plus(0.25).Nearest())
		crowd = append(crowd[:1], centre, levelOf(f.Level.Offset, varianceHalvings), levelOf(f.Level.Gain, varianceHalvings))
	}
	for i, v := range crowd {
		crowd[i] = v.To(vec.Everyone)
	}
	var value, level *vec.Vector
	if setup.Labels > 0 {
		value, level = f.Value.Nearest(), levelOf(f.Uncertainty, labelHalvings)
	} else {
		level = levelOf(f.Uncertainty, numberHalvings)
		value = inSteps(s, f.Value, level)
	}
	doubled := sequence(s, bits.Len(uint(setup.Users)), func(i int) float64 { return math.Ldexp(float64(setup.MinObservers), i+1) - 0.5 })
	return append(crowd, f.Object.Plus(1).Nearest(), value, level, doubled.Less(f.Observers).Total(), f.Tied.Times(2).Add(f.Disputed).Nearest())
}

// hasLevel reports whether the crowd's level is opened apart from the uncertainties, for references to correct.
func hasLevel(setup *truth.Setup) bool { return setup.Labels == 0 && len(setup.References) > 0 }

// heading comes before a quantity's rounded findings, which are left out if it has no entries.
func heading(rounds int, ending truth.Phase, entries int) []float64 {
	return []float64{float64(rounds), vec.Bit(ending == truth.Converged), float64(entries)}
}

var errMalformed = errors.New("the numbers are not those of a result")

// ResultOf reads each quantity's heading and rounded findings. typical has each quantity's typical error.
func (p *Plan) ResultOf(numbers []int64, users int) (result *task.Result, typical []float64, err error) {
	findings, rounds, converged := make([]plan.Findings, len(p.Quantities)), 0, true
	for q := range findings {
		if len(numbers) < headingSize || numbers[2] < 0 || numbers[2] > 0 && columns*numbers[2] > int64(len(numbers)-headingSize-crowdSize) {
			return nil, nil, errMalformed
		}
		rounds, converged = max(rounds, int(numbers[0])), converged && numbers[1] != 0
		findings[q] = plan.NoFindings()
		entries := int(numbers[2])
		if numbers = numbers[headingSize:]; entries > 0 {
			if !unround(&p.Quantities[q], &findings[q], numbers, entries) {
				return nil, nil, errMalformed
			}
			numbers = numbers[crowdSize+columns*entries:]
		}
	}
	result, typical = p.Result(findings)
	result.Converged, result.Rounds, result.Users, result.Stayed = converged, rounds, users, users
	return result, typical, nil
}

// unround reverses [rounded], and reports whether that could have given the numbers.
func unround(setup *truth.Setup, f *plan.Findings, numbers []int64, entries int) bool {
	f.Typical[0] = fromLevel(min(numbers[0], 0))
	if hasLevel(setup) {
		f.Level.Centre[0] = fromSteps(numbers[1], (numbers[0]+1)>>1)
		f.Level.Offset[0], f.Level.Gain[0] = fromLevel(min(numbers[2], 0)), fromLevel(min(numbers[3], 0))
	}
	for i := range entries {
		column := func(c int) int64 { return numbers[crowdSize+c*entries+i] }
		object, value, level, doublings, marks := column(0)-1, float64(column(1)), column(2), column(3), column(4)
		switch {
		case object == -1: // padding
			continue
		case object < 0 || object >= int64(setup.Objects) || level > 0 || doublings < 0 || doublings > 20:
			return false
		case setup.Labels == 0:
			value = min(max(fromSteps(column(1), level), -0.5), 0.5)
		case value < 0 || value >= float64(setup.Labels):
			return false
		}
		f.Object, f.Value, f.Uncertainty = append(f.Object, float64(object)), append(f.Value, value), append(f.Uncertainty, fromLevel(level))
		f.Observers, f.Tied, f.Disputed = append(f.Observers, float64(setup.MinObservers<<doublings)), append(f.Tied, float64(marks>>1)), append(f.Disputed, float64(marks&1))
	}
	return true
}
