package truth

import (
	"math"

	"github.com/soothsum/soothsum/internal/vec"
)

const (
	// voteIterations is far more than a weighted vote takes to settle, unless it goes round in a circle.
	voteIterations = 20
	// The paper's weights are logarithms, too alike to outvote a majority. So a label keeps only misuseCredit
	// of its weight for each time more that the references show the user to misuse it than to use it rightly.
	misuseCredit, leastCredit = 0.2, 0.02
	// flippedShare is the share of objects whose winner the back end can change, for each unit of its tolerance.
	flippedShare = 0.1
)

// vote is crh for labels. A user's distance is the share of its labels that are
// not the estimate, and the estimate is the weighted vote.
type vote struct {
	labels
	iteration int
	winners   *vec.Vector // the labels that are the estimate: one, or those that are tied
	// Each user's wrong labels, and all its labels, among its checks.
	wrongChecks, checks *vec.Vector
	credit              *vec.Vector // for each answer
}

func newVote(c *crowd) method { return &vote{labels: labels{crowd: c}} }

func (m *vote) start() step {
	m.takeVotes()
	m.winners = winners(m.scores)
	if m.wrongChecks, m.checks, m.credit = m.constant(0), m.constant(0), m.constant(1); m.checked {
		m.takeChecks()
	}
	return m.measure()
}

// takeChecks calls a label misused if it is both given wrongly and missed. Either alone is normal for a rare or a common class.
func (m *vote) takeChecks() {
	gold := m.oneHot(m.references(vec.Check)).Sum(vec.Answer)
	right := gold.Mul(m.given).Total()
	wrong, missed := gold.Total().Sub(right), gold.Sum(vec.User).Mul(m.given).Total().Sub(right)
	m.wrongChecks, m.checks = wrong.Sum(vec.User).AtLeast(0), gold.Total().Sum(vec.User)
	m.credit = wrong.Min(missed).Sub(right).Times(math.Log(misuseCredit)).Clamp(math.Log(leastCredit), 0).Exp()
}

func (m *vote) measure() step {
	won, counted := m.winners.To(vec.Reading), m.ones(vec.Reading)
	if m.checked { // the checks stand for these
		counted = m.hasReference(vec.Reading).Complement()
	}
	wrong := won.Mul(m.given).Total().Ratio(won.Total().AtLeast(1), 1).Complement().Mul(counted).Sum(vec.User).Add(m.wrongChecks)
	// Half a mistake more keeps a user with a few lucky labels from outweighing all.
	distance := wrong.Plus(0.5).Ratio(counted.Sum(vec.User).Add(m.checks).Plus(1), 1)
	all := distance.Mul(m.readings.AtMost(1)).Sum(vec.Everyone)
	return step{Distance, func() step { return m.weigh(paperWeight(distance, all.AtLeast(distance.Low))) }}
}

func (m *vote) weigh(weight *vec.Vector) step {
	votes := m.given
	if m.Tolerance > 0 { // with exact sums, it is the paper's to the letter
		votes = centred(votes)
	}
	totals := votes.Mul(weight.Mul(m.credit)).To(vec.Reading).SumInSteps(vec.Object, weightStep)
	typical := vec.Means(m.readings, weight)
	return step{Weights, func() step {
		last := m.winners
		m.result = totals.Div(typical()[0].AtLeast(weightStep)).Mul(m.typicalVote())
		m.scores = m.anchored(m.levelled(m.result, 1))
		m.winners, m.iteration = winners(m.scores), m.iteration+1
		m.measureAccuracy(m.constant(0), m.constant(0))
		changed := m.winners.Sub(last).Square().Top().Plus(-crhTolerance - flippedShare*m.Tolerance).Sum(vec.Everyone)
		// The rule compares two iterations, and the start is not one.
		settled := m.iteration > 1 && m.space.Backend.Decide(changed.Below(0))
		if settled || m.iteration == voteIterations {
			return step{phase: endingIf(settled)}
		}
		return m.measure()
	}}
}
