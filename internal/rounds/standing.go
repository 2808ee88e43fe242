package rounds

import (
	"cmp"
	"math"
	"slices"

	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/vec"
)

// A user's standing is its reliability in earlier windows of a recurring task.
// It stays on the user's device, and only ever lowers that user's own weight.
const (
	// memory is the share of the standing that outlasts a window. So one bad
	// window is forgotten in about three.
	memory = 0.6
	// standingReadings is how many readings of the present window say as much
	// about a sensor as its standing does.
	standingReadings = 8
	// averageStanding is that of a user with the crowd's typical error.
	averageStanding, leastStanding = 0.5, 0.01
)

// trust scales the weights of a user's readings.
func (u *User) trust(s *sum, readings int) float64 {
	if s.total.Index != vec.Object || s.quantity >= len(u.Standing) || u.Standing[s.quantity] == 0 {
		return 1
	}
	return math.Pow(min(u.Standing[s.quantity]/averageStanding, 1), standingReadings/float64(standingReadings+readings))
}

// NextStanding adds a window's scores to a user's standing.
func (p *Plan) NextStanding(standing []float64, scores []plan.Score) []float64 {
	if standing = slices.Clone(standing); len(standing) != len(p.Quantities) { // it is new, or the task has changed
		standing = make([]float64, len(p.Quantities))
	}
	for _, score := range scores {
		before := cmp.Or(standing[score.Quantity], averageStanding)
		standing[score.Quantity] = max(memory*before+(1-memory)*score.Reliability, leastStanding)
	}
	return standing
}
