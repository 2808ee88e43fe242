package plan

import (
	"math"
	"slices"

	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
	"github.com/soothsum/soothsum/task"
)

// comparison is a user's reading of an object, beside what the result says of it.
type comparison struct {
	reading float64
	task.Truth
}

// scaleFits is enough for a Student-t scale to settle, to the two digits that a score needs.
const scaleFits = 20

// degrees of freedom cost a sound sensor little, and yet a wild reading counts for nothing.
const degrees = 8

// reliability scores a user against a result, from 0 to 1. One whose error is the
// result's typical one scores ½. It needs a comparison, and a typical error above zero.
func reliability(s *truth.Setup, comparisons []comparison, typical float64) float64 {
	if s.Labels > 0 {
		return 1 / (1 + relativeMistakes(s, comparisons, typical))
	}
	return 1 / (1 + relativeVariance(s, comparisons, typical))
}

// meanWithPrior adds one more reading of the crowd's kind, which keeps a few lucky ones from scoring 1.
func meanWithPrior(sum float64, count int) float64 { return (sum + 1) / float64(count+1) }

// relativeMistakes is the user's expected share of wrong labels, over the typical one.
func relativeMistakes(s *truth.Setup, comparisons []comparison, typical float64) float64 {
	mistakes := 0.0
	for _, c := range comparisons {
		if c.reading == c.Value {
			mistakes += c.Uncertainty
		} else {
			mistakes += 1 - c.Uncertainty/float64(s.Labels-1)
		}
	}
	return meanWithPrior(mistakes/typical, len(comparisons))
}

// relativeVariance is the user's squared error, over the typical one.
//
// Where many readings are equal, as whole numbers often are, the typical error can be almost zero. So no residual is
// held to less than what rounding does to two readings, or than half the result's own uncertainty. The whole of that
// would excuse a noisy sensor among three, since it is that sensor's noise.
func relativeVariance(s *truth.Setup, comparisons []comparison, typical float64) float64 {
	step := resolution(s, comparisons)
	var squares []float64
	for _, c := range comparisons {
		rounding := square(widthOnScale(s, c.Value, step)) / 6
		expected := max(typical, square(widthOnScale(s, c.Value, c.Uncertainty/2)), rounding)
		residual := s.Scale(c.reading) - s.Scale(c.Value)
		// A reading draws the value toward itself, which hides about this much of its error.
		hidden := vec.Bit(c.Status != task.StatusReference) / float64(max(c.Observers, 1))
		squares = append(squares, square(residual)/expected+hidden)
	}
	// A Student-t scale, so that one wild reading does not condemn a sound sensor.
	variance := 1.0
	for range scaleFits {
		sum := 0.0
		for _, squared := range squares {
			sum += (degrees + 1) * variance * squared / (degrees*variance + squared)
		}
		variance = meanWithPrior(sum, len(squares))
	}
	return variance
}

// widthOnScale converts a small distance from a value. It goes toward the middle, so as to stay within the range.
func widthOnScale(s *truth.Setup, value, distance float64) float64 {
	other := value + math.Copysign(distance, (s.Low+s.High)/2-value)
	return math.Abs(s.Scale(min(max(other, s.Low), s.High)) - s.Scale(value))
}

// resolution is the step that all of a user's readings are rounded to: 1, 0.1 or 0.01, or else zero.
// A step over a fiftieth of the range is more likely a few round values, as from a stuck sensor.
func resolution(s *truth.Setup, comparisons []comparison) float64 {
	for _, step := range []float64{1, 0.1, 0.01} {
		isFiner := func(c comparison) bool { return math.Abs(math.Remainder(c.reading, step)) > step/1e6 }
		if step <= (s.High-s.Low)/50 && !slices.ContainsFunc(comparisons, isFiner) {
			return step
		}
	}
	return 0
}

// Score is a user's reliability for one quantity, from 0 to 1.
type Score struct {
	Quantity    int
	Reliability float64
	// Faulty says that the user is far enough off, often enough, for its owner to be told.
	Faulty bool
}

// A score of a tenth is three times the typical error.
const faultyScore, faultyComparisons = 0.1, 10

// Scores has one for each quantity in which a user can be compared with the result. A reading
// that was pooled is compared with the cell that it counted in, unless that is coarse.
func (p *Plan) Scores(readings []task.Reading, result *task.Result, typical []float64) (scores []Score) {
	layout := p.Task.Layout()
	for q, own := range p.Split(readings) {
		var comparisons []comparison
		for _, r := range own {
			if object, published := layout.Covering(result.Truths, p.FirstObject(q)+r.Object); published && layout.IsFine(object) {
				comparisons = append(comparisons, comparison{r.Value, result.Truths[object]})
			}
		}
		if len(comparisons) > 0 && typical[q] > 0 {
			score := reliability(&p.Quantities[q], comparisons, typical[q])
			scores = append(scores, Score{q, score, score < faultyScore && len(comparisons) >= faultyComparisons})
		}
	}
	return scores
}
