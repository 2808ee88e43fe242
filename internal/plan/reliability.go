package plan

import (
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
	// One more reading of the crowd's kind keeps a few lucky ones from scoring 1.
	mean := func(figure func(comparison) float64) float64 {
		sum := typical
		for _, c := range comparisons {
			sum += figure(c)
		}
		return sum / float64(len(comparisons)+1)
	}
	if s.Labels > 0 {
		return typical / (typical + mean(func(c comparison) float64 {
			if c.reading == c.Value {
				return c.Uncertainty
			}
			return 1 - c.Uncertainty/float64(s.Labels-1)
		}))
	}
	// A Student-t scale, so that one wild reading does not condemn a sound sensor.
	own := typical
	for range scaleFits {
		own = mean(func(c comparison) float64 {
			residual := s.Scale(c.reading) - s.Scale(c.Value)
			// A reading draws the value toward itself, which hides about this much of its error.
			squared := residual*residual + typical/float64(max(c.Observers, 1))*vec.Bit(c.Status != task.StatusReference)
			return (degrees + 1) * own * squared / (degrees*own + squared)
		})
	}
	return typical / (typical + own)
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
