package truth

import (
	"math"

	"github.com/soothsum/soothsum/internal/vec"
)

// These were fitted on public sets and made-up crowds, and then rounded.
const (
	// More iterations gain 0.1 points on public sets, and lose as much on made-up crowds.
	confusionIterations = 4
	// Ratings take more. Their first is plain, which finds the good raters and so pins the scale's level.
	ratingsIterations = 6
	// A dither is fresh in each round. So the last scores are the mean of ditheredRounds, which takes two thirds off it.
	ditheredRounds = 8

	// A user starts with a prior of some labels of the crowd's accuracy: firstPrior until the users' likeness is
	// measured, never none, and never so many that a busy user's own do not count.
	firstPrior, weakestPrior, strongestPrior = 8, 2, 50
	// Public sets do best with priorShare of the prior that the likeness implies, and columnShare of that for each class.
	priorShare, columnShare = 0.75, 0.4
	// A user's bias toward a label starts from biasPrior labels of each kind.
	biasPrior = 2
	// A user's own matrix can drift to describe clusters that are not the classes, so the prior keeps the rest of the weight.
	matrixShare = 0.8
	// Real crowds reward skill more than the likelihood does: by skillBonus typical votes for each unit above the crowd's.
	skillBonus = 0.75
	// Each class starts with classPrior objects, so that chance differences between small classes decide little.
	classPrior = 10

	// A crowd agrees with itself just as well if two labels are swapped, and only gold labels can tell. So enoughGold of
	// them start at goldWeight times all the other objects, and that fades over goldIterations more.
	goldWeight, enoughGold, goldIterations = 10, 16, 3
)

// The bounds of confusion's probabilities, which keep their logarithms finite.
const leastUserError, leastLikelihood = 0x1p-14, 0x1p-30

// confusion is Dawid and Skene's method. With l a label that is given, i a class, and q each object's posterior:
//
//	counts_k[l, i] = Σ q_j[i] over the objects to which k gave l
//	P_k[l | i] = (counts_k[l, i] + R · prior_k[l | i]) / (Σ_l counts_k[l, i] + R)
//	score_j[i] = Σ (0.8 log P_k[l | i] + 0.2 log shape_k[l | i] + bonus_k if l = i) + κ log size_i
//	q_j = softmax(score_j)
//
// prior and shape are a [simpleModel]'s.
type confusion struct {
	labels
	// classWeight is κ.
	classWeight *vec.Vector
	// posterior is q. objectWeight, if it is not nil, is how much each object teaches about the users.
	posterior, objectWeight *vec.Vector
}

func newConfusion(c *crowd) method { return &confusion{labels: labels{crowd: c}} }

func (m *confusion) solve() {
	m.takeVotes()
	m.weighClasses()
	m.posterior = m.votes.Ratio(m.observers, 1)
	iterations := confusionIterations
	if m.Ordered {
		iterations = ratingsIterations
	}
	// Gold comes first, with plain labels, since it may turn a scale upside down.
	first := 0
	if m.gold != nil {
		first = -goldIterations
	}
	m.enter(Weights)
	for i := first; i < iterations; i++ {
		m.weighGold(float64(min(i, 0)) / -goldIterations)
		isLast := i == iterations-1
		m.iterate(m.Ordered && i > 0, isLast)
		if !isLast {
			m.reportSoFar(m.estimates)
			m.posterior = softmax(m.levelled(m.result, 1))
		}
	}
	m.report(m.estimates())
	m.end(Converged)
}

// weighClasses lets class sizes count half, since a mild skew in the votes is often the voters' bias. From a skew of
// about 0.4 they count in full:
//
//	κ = min(0.5 + 3 · skew², 1)        skew = (the commonest label's share − 1/C) / (1 − 1/C)
func (m *confusion) weighClasses() {
	skew := m.votes.Sum(vec.Everyone).Top().Ratio(m.all, 1).Plus(-m.chance()).Times(1 / (1 - m.chance()))
	m.classWeight = skew.Square().Times(3).Plus(0.5).AtMost(1)
}

// weighGold makes the objects with a gold label certain. With G of them among J objects, each counts as
//
//	(10 J / G · min(G / 16, 1)², from 1 to 256) ^ strength
//
// Gold counts by its square until there is enough, so that one or two surprises weigh little.
func (m *confusion) weighGold(strength float64) {
	m.objectWeight = nil
	if m.gold == nil {
		return
	}
	m.posterior = m.hasGold.Choose(m.gold, m.posterior)
	if strength == 0 {
		return
	}
	gold := m.hasGold.Sum(vec.Everyone).AtLeast(1)
	boost := gold.Times(1.0/enoughGold).AtMost(1).Square().Mul(m.objects).Div(gold).Times(goldWeight).Clamp(1, 1<<8)
	m.objectWeight = m.hasGold.Choose(boost.Log().Times(strength).Exp(), m.constant(1))
}

// tally is what each user's labels say, given the posterior.
type tally struct {
	// counts has, for each label that a user gave, the expected number of objects of each class that it gave it to.
	counts *vec.Vector
	// These are each user's: how often it met each class, gave each label, and gave each label rightly.
	met, gave, right *vec.Vector
}

func (m *confusion) iterate(asRatings, isLast bool) {
	q, observers := m.posterior, m.observers
	if m.objectWeight != nil {
		q, observers = q.Mul(m.objectWeight), observers.Mul(m.objectWeight)
	}
	agreed := m.votes.Mul(q)
	m.setAccuracy(agreed.Total().Sum(vec.Everyone), observers.Sum(vec.Everyone))

	told := m.roundToStep(q)
	if m.objectWeight == nil {
		told = told.AddingUpTo(1)
	}
	counts := told.To(vec.Reading).Sum(vec.Answer)
	t := tally{
		counts: counts, met: counts.Sum(vec.User),
		gave: counts.Total().Mul(m.given).Sum(vec.User), right: counts.Mul(m.given).Sum(vec.User),
	}
	var simple simpleModel
	if asRatings {
		simple = m.ratingModel(t, q)
	} else {
		simple = m.plainModel(t)
	}
	evidence := centred(m.evidence(t, simple, agreed, q)).To(vec.Reading)

	total := evidence.SumInSteps(vec.Object, scoreStep)
	if m.objectWeight == nil {
		m.measureLikeness(t, agreed)
	}
	m.averaged = 1
	for isLast && m.Tolerance > 0 && m.averaged < ditheredRounds {
		m.space.EndRound()
		total = total.Add(evidence.SumInSteps(vec.Object, scoreStep))
		m.averaged++
	}
	sizes := m.posterior.Sum(vec.Everyone).Plus(classPrior)
	m.result = total.Times(1 / m.averaged).Add(sizes.Log().Mul(m.classWeight))
}

// A simpleModel says from a few figures what a user's matrix should be:
//
//	prior_k[l | i] = shape_k[l | i] · bias_k[l]        shape_k[l | i] = likelihood_k[l, i] / Σ_l likelihood_k[l, i] · bias_k[l]
type simpleModel struct {
	// likelihood and its logarithm are for each answer and class, and bias is for each answer.
	likelihood, logLikelihood, bias *vec.Vector
	// normaliser is the sum over l, and diagonal is likelihood[i, i] · bias[i]. Each is for a user and a class.
	normaliser, diagonal *vec.Vector
	// strength is R.
	strength *vec.Vector
}

// plainModel has a user give the right label at odds of its own, and favour some labels:
//
//	p_k = (hits + A · accuracy) / (n + A)        likelihood[l, i] = p_k (C − 1) / (1 − p_k) if l = i, and otherwise 1
//	bias_k[l] = (times it gave l + 2) / (times it met class l + 2)        R = 0.4 A
func (m *confusion) plainModel(t tally) simpleModel {
	hits, n := t.right.Total(), t.met.Total()
	accuracy := hits.Add(m.prior.Mul(m.accuracy)).Ratio(n.Add(m.prior), 1).Clamp(leastUserError, 1-leastUserError)
	odds := m.oddsOf(accuracy)
	bias := t.gave.Plus(biasPrior).Div(t.met.Plus(biasPrior))
	diagonal := odds.Mul(bias)
	others := bias.Total().Sub(bias).Within(bias.Low, math.Inf(1)) // there are at least two labels
	return simpleModel{
		likelihood: m.given.Choose(odds, m.constant(1)), logLikelihood: m.given.Mul(odds.Log()),
		bias:       m.given.Mul(bias).Total().Within(0, bias.High),
		normaliser: diagonal.Add(others), diagonal: diagonal, strength: m.prior.Times(columnShare),
	}
}

// evidence is what each answer adds to the score of each class. Besides the terms of [confusion]:
//
//	bonus_k = 0.75 · (a typical vote) · (skill_k − the crowd's skill)        skill_k = the mean over classes of P_k[i | i]
//
// So a user who always gives the commonest label has no skill, however often that makes it right.
func (m *confusion) evidence(t tally, simple simpleModel, agreed, q *vec.Vector) *vec.Vector {
	columns := t.met.Add(simple.strength)
	smoothed := func(counts, unnormalised *vec.Vector) *vec.Vector {
		prior := unnormalised.Share(simple.normaliser)
		return counts.Add(prior.Mul(simple.strength)).Share(columns)
	}
	matrix := smoothed(t.counts, simple.likelihood.Mul(simple.bias))

	recall := agreed.Sum(vec.Everyone).Ratio(m.observers.Mul(q).Sum(vec.Everyone).Plus(1e-6), 1)
	skill := smoothed(t.right, simple.diagonal).Sub(recall).Total().Times(m.chance())
	bonus := skill.Mul(m.typicalVote().Times(skillBonus))

	logShape := simple.logLikelihood.Sub(simple.normaliser.Log())
	logMatrix := matrix.Plus(leastLikelihood).Log()
	return logMatrix.Times(matrixShare).Add(logShape.Times(1 - matrixShare)).Add(m.given.Mul(bonus))
}

// measureLikeness sets A from the beta law that the users' hits imply by their moments, with a the accuracy:
//
//	A = 0.75 · a (1 − a) · Σ (n_k − 1) / Σ ((hits_k − n_k a)² / n_k − what chance gives)
func (m *confusion) measureLikeness(t tally, agreed *vec.Vector) {
	chance := agreed.Mul(m.posterior).Total().Sum(vec.Everyone).Ratio(m.all, 1).Sub(m.accuracy.Square())
	surprise := t.right.Total().Sub(m.readings.Mul(m.accuracy))
	squares := surprise.Square().Ratio(m.readingsOrOne, float64(m.space.Readings))
	varied := squares.Sub(chance.Mul(m.present)).Sum(vec.Everyone)
	users := m.present.Count(vec.Everyone)

	m.users = users.AtLeast(1)
	spread := m.accuracy.Mul(m.accuracy.Complement()).Mul(m.all.Sub(m.users)).Times(priorShare)
	m.prior = spread.Ratio(varied.AtLeast(1e-6), strongestPrior).AtLeast(weakestPrior)
}
