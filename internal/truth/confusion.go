package truth

import (
	"math"

	"github.com/soothsum/soothsum/internal/vec"
)

const (
	// Fewer iterations lose on hard tasks with five classes. The result is the mean of the
	// last ones' scores, which takes over two thirds off any error in the totals.
	confusionIterations, averagedIterations = 12, 10
	// A user's own matrix can drift to describe clusters that are not the classes. So it has only
	// matrixShare of the user's weight, and the user's plain accuracy has the rest.
	matrixShare = 0.8
	// A user starts with a prior of some labels of the crowd's accuracy: firstPrior until
	// the users' likeness is measured, never none, and never so many that a busy user's own do not count.
	firstPrior, weakestPrior, strongestPrior = 8, 2, 50
	// Public sets do best with priorShare of the prior that the likeness implies, and rowShare of that for each class.
	priorShare, rowShare = 0.75, 0.4
	// Public sets reward skill more than the likelihood does. So a vote gains skillBonus typical votes for each
	// unit of its user's accuracy above the crowd's, or loses them below it. More hurts independent voters.
	skillBonus = 0.75
	// Each class starts with classPrior objects, so that chance differences between small classes decide little.
	classPrior = 10
	// A crowd agrees with itself just as well if two labels are swapped, and only references can tell. So
	// enoughGold of them start at goldWeight times all the other objects, and fade over goldIterations.
	goldWeight, enoughGold, goldIterations = 10, 16, 6
)

// confusion is Dawid and Skene's method. Each user estimates how likely it is to give each label to
// an object of each class, and adds the logarithms to its objects' scores.
type confusion struct {
	labels
	iteration   int
	classWeight *vec.Vector // how much the classes' sizes count
	// gold has each answer's references, by class. checks and rightChecks count them over the crowd.
	gold, checks, rightChecks, boost *vec.Vector
}

func newConfusion(c *crowd) method { return &confusion{labels: labels{crowd: c}} }

func (m *confusion) start() step {
	m.takeVotes()
	// A mild skew in the votes is often the voters' bias, so it counts half. From about 0.4 it is real, and counts in full.
	all := m.observers.Sum(vec.Everyone).AtLeast(1)
	skew := m.votes.Sum(vec.Everyone).Top().Ratio(all, 1).Plus(-m.chance()).Times(1 / (1 - m.chance()))
	if m.classWeight = skew.Square().Times(3).Plus(0.5).AtMost(1); !m.checked {
		return m.weigh()
	}
	m.gold = m.oneHot(m.references(vec.Check)).Sum(vec.Answer)
	m.checks, m.rightChecks = m.gold.Total().Count(vec.Everyone), m.gold.Mul(m.given).Total().Count(vec.Everyone)
	return step{Review, func() step {
		// Gold counts by its square until there is enough, so that one or two surprises weigh little.
		objects := m.ones(vec.Object).Sum(vec.Everyone)
		gold := m.checks.Mul(objects).Div(all).AtLeast(1)
		m.boost = gold.Times(1.0 / enoughGold).AtMost(1).Square().Mul(objects).Div(gold).Times(goldWeight).AtLeast(1)
		return m.weigh()
	}}
}

// matrices has, for each label that a user gave, the expected number of objects of each class that it gave it to.
func (m *confusion) matrices(posterior *vec.Vector) *vec.Vector {
	if !m.checked {
		m.measureAccuracy(m.constant(0), m.constant(0))
		return posterior.Sum(vec.Answer)
	}
	boost := m.boost.Log().Times(max(1-float64(m.iteration)/goldIterations, 0)).Exp()
	m.measureAccuracy(m.rightChecks.Mul(boost), m.checks.Mul(boost))
	return posterior.Mul(m.hasReference(vec.Reading).Complement()).Sum(vec.Answer).Add(m.gold.Mul(boost))
}

// evidence is the log-likelihood of each answer under each class.
func (m *confusion) evidence(counts *vec.Vector) *vec.Vector {
	seen, right := counts.Sum(vec.User), counts.Mul(m.given).Total().Sum(vec.User)
	accuracy := right.Add(m.prior.Mul(m.accuracy)).Ratio(seen.Total().Add(m.prior), 1).Clamp(vec.LeastWeight, 1-vec.LeastWeight)
	simple := m.given.Choose(accuracy, accuracy.Complement().Times(1/float64(m.Labels-1)))
	share, bonus := matrixShare, m.given.Mul(accuracy.Sub(m.accuracy).Mul(m.typicalVote().Times(skillBonus)))
	if m.Ordered {
		share, bonus, simple = ratingsMatrixShare, m.constant(0), m.ordinal(counts, seen.Total())
	}
	matrix := counts.Add(m.prior.Times(rowShare).Mul(simple)).Share(seen.Add(m.prior.Times(rowShare)))
	logs := matrix.Log().Times(share).Add(simple.Log().Times(1 - share)).Add(bonus)
	return logs.Sub(logs.Top()).Clamp(-math.Log(float64(m.Labels-1)*mostAccuracy/(1-mostAccuracy)), 0)
}

func (m *confusion) weigh() step {
	posterior := softmax(m.scores.To(vec.Reading))
	totals := centred(m.evidence(m.matrices(posterior))).To(vec.Reading).SumInSteps(vec.Object, scoreStep)
	// How far each user's successes go together shows how much users' accuracies vary.
	surprise := posterior.Mul(m.given).Total().Within(0, 1).Sub(m.accuracy)
	together := surprise.Sum(vec.User).Square().Sub(surprise.Square().Sum(vec.User)).Div(m.readings.AtLeast(1))
	covariance, pairs := together.Within(-1, float64(m.Objects)).Sum(vec.Everyone), m.readings.Plus(-1).AtLeast(0).Sum(vec.Everyone)
	return step{Weights, func() step {
		m.prior = m.accuracy.Mul(m.accuracy.Complement()).Mul(pairs).Times(priorShare).Ratio(covariance.AtLeast(vec.LeastWeight), strongestPrior).AtLeast(weakestPrior)
		scores := totals.Add(softmax(m.scores).Sum(vec.Everyone).Plus(classPrior).Log().Mul(m.classWeight))
		m.iteration++
		m.averaged = float64(max(m.iteration+averagedIterations-confusionIterations, 1))
		m.result = m.result.Times(1 - 1/m.averaged).Add(scores.Times(1 / m.averaged))
		if m.iteration == confusionIterations {
			return step{phase: Converged}
		}
		m.scores = m.announced(m.anchored(m.levelled(scores, 1)))
		return m.weigh()
	}}
}
