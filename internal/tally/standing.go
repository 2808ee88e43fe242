package tally

import (
	"slices"

	"github.com/soothsum/soothsum/internal/truth"
)

// Remember gives the user its standing in each quantity, before the first round.
func (u *User) Remember(standing []float64) {
	for q := range min(len(standing), len(u.halves)) {
		u.halves[q].Remember(standing[q])
	}
}

// NextStanding adds a window's scores to a user's standing.
func (p Plan) NextStanding(standing []float64, scores []Score) []float64 {
	if standing = slices.Clone(standing); len(standing) != len(p.Quantities) { // it is new, or the task has changed
		standing = make([]float64, len(p.Quantities))
	}
	for _, score := range scores {
		standing[score.Quantity] = truth.NextStanding(standing[score.Quantity], score.Reliability)
	}
	return standing
}
