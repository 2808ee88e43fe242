package truth

import "github.com/soothsum/soothsum/internal/vec"

const (
	// mostAccuracy keeps a crowd that agrees from being certain.
	mostAccuracy = 0.99
	// leastScore is as unlikely as a label is ever taken to be, in log-odds.
	leastScore = -16
	// scoreStep is the precision of scores, in log-odds. Finer would change no probability by over 2%.
	scoreStep = 0x1p-4
	// Weights decide nothing unless they set two labels apart by this share of each one's votes, or by half a vote.
	decisiveShare, halfVote = 0.15, 0.5
	// Nor do they within tieTolerances of the back end's tolerance for each vote: about four standard deviations.
	tieTolerances = 3.5
	// The estimates follow most shared errors, and hide them. On public sets the correlation is unseenErrors times what shows.
	unseenErrors = 6
	// A user with few labels vouches for itself. Made-up crowds need overfit/(labels a user + prior) more
	// temperature, and raters, whose bias and spread are fitted too, ratingsOverfit more.
	overfit, ratingsOverfit = 7, 0.5
)

func (c *crowd) oneHot(label *vec.Vector) *vec.Vector { return label.Equals(c.columns(c.Labels)) }
func (c *crowd) chance() float64                      { return 1 / float64(c.Labels) }

// oddsOf is those of the right label against any one wrong label.
func (c *crowd) oddsOf(accuracy *vec.Vector) *vec.Vector {
	return accuracy.Div(accuracy.Complement()).Times(float64(c.Labels - 1))
}

// belowTop is each score less its entry's best.
func belowTop(scores *vec.Vector) *vec.Vector {
	return scores.Sub(scores.Top()).Within(scores.Low-scores.High, 0).AtLeast(leastScore)
}

func softmax(scores *vec.Vector) *vec.Vector {
	powers := belowTop(scores).Exp()
	return powers.Share(powers.Total().Within(1, float64(scores.Width))) // the best score's is 1
}

// winners marks the labels with the best score.
func winners(scores *vec.Vector) *vec.Vector { return scores.Less(scores.Top()).Complement() }

// centred takes the mean off, which changes no label's odds and tells the cloud less.
func centred(scores *vec.Vector) *vec.Vector {
	return scores.Sub(scores.Total().Times(1 / float64(scores.Width))).AddingUpTo(0)
}

// likeliest is the first label with the best score.
func (c *crowd) likeliest(scores *vec.Vector) *vec.Vector {
	last := float64(c.Labels - 1)
	return winners(scores).Mul(c.columns(c.Labels).Times(-1).Plus(last)).Top().Times(-1).Plus(last)
}

// golden has the gold labels of the kept objects. Those of withheld objects count for nothing: if they did, the
// result would show that someone had been there. Both vectors are nil if the task has none.
type golden struct{ hasGold, gold *vec.Vector }

func (c *crowd) lookUpGold() golden {
	if len(c.References) == 0 {
		return golden{}
	}
	fromOne := map[int]float64{}
	for _, reference := range c.References {
		fromOne[reference.Object] = reference.Value + 1
	}
	label := c.space.Lookup(fromOne, float64(c.Labels)).Plus(-1)
	return golden{hasGold: label.Above(-0.5), gold: c.oneHot(label)}
}

// anchored makes the objects with a gold label certain.
func (g golden) anchored(scores *vec.Vector) *vec.Vector {
	if g.gold == nil {
		return scores
	}
	return g.hasGold.Choose(g.gold.Complement().Times(leastScore), scores)
}

// labels is what confusion and crh share: the opening's votes, ties, and the odds in the result.
type labels struct {
	*crowd
	golden
	votes    *vec.Vector // for each label of each object
	result   *vec.Vector // the latest scores, which are log-odds
	averaged float64     // how many rounds they are the mean of
	accuracy *vec.Vector // the share of all votes that are right
	given    *vec.Vector // the label of each answer
	prior    *vec.Vector // A: how many labels of that accuracy a user starts with
	users    *vec.Vector // how many have labels
}

func (m *labels) open() { m.votes = m.space.Votes().Count(vec.Listed) }

// takeVotes starts from each label's share of them.
func (m *labels) takeVotes() {
	m.golden = m.lookUpGold()
	m.votes = m.votes.To(vec.Object)
	m.given = m.oneHot(m.values(vec.Answer))
	m.prior, m.users = m.constant(firstPrior), m.constant(float64(m.Users))
	shares := m.votes.Ratio(m.observers, 1)
	m.result, m.averaged = shares.AtLeast(vec.LeastWeight).Log(), 1
	m.setAccuracy(shares.Mul(m.votes).Total().Sum(vec.Everyone), m.all)
	m.reportSoFar(m.estimates)
}

func (m *labels) setAccuracy(right, all *vec.Vector) {
	m.accuracy = right.Ratio(all.AtLeast(vec.LeastWeight), 1).Clamp(1-mostAccuracy, mostAccuracy)
}

// typicalVote is what a vote of the crowd's accuracy adds to its label's log-odds. The floor is for a crowd at chance.
func (m *labels) typicalVote() *vec.Vector { return m.oddsOf(m.accuracy).Log().AtLeast(1) }

// levelled gives the best score to each label with as many votes as the best one, and nearly its score.
// Otherwise the least error would pick a side, whose voters would gain weight and go on to win outright.
func (m *labels) levelled(scores *vec.Vector, averaged float64) *vec.Vector {
	top, votes := scores.Top(), winners(scores).Mul(m.votes).Top()
	margin := votes.Times(decisiveShare).AtMost(halfVote)
	if m.Tolerance > 0 {
		margin = margin.Max(votes.Times(1 / averaged).Sqrt().Times(tieTolerances * m.Tolerance))
	}
	tied := m.votes.Equals(votes).Mul(top.Sub(scores).Less(margin.Mul(m.typicalVote())))
	return tied.Choose(top, scores)
}

// estimates softens the scores by a temperature before it reads the odds from them. n voters whose errors have a
// correlation ρ are worth n / (1 + ρ (n − 1)) that err on their own.
func (m *labels) estimates() estimates {
	scores := m.anchored(m.levelled(m.result, m.averaged))
	// If users' accuracies differ widely, which weakens the prior, even a tie's small gap points to the likelier label.
	value := m.likeliest(m.prior.Below(firstPrior).Choose(m.anchored(m.result), scores))
	chosen := m.oneHot(value)

	correlation := m.errorCorrelation(softmax(scores)).Times(unseenErrors).Clamp(0, 1)
	fitted := m.constant(overfit).Div(m.all.Div(m.users).Add(m.prior)).Plus(ratingsOverfit * vec.Bit(m.Ordered))
	temperature := correlation.Mul(m.observers.Plus(-1)).Add(fitted).Plus(1)
	wrong := softmax(scores.Div(temperature)).Mul(chosen).Total().Complement().Clamp(0, 1)

	rival := m.votes.Mul(chosen.Complement()).Top()
	disputed := rival.Times(3).Less(m.observers.Plus(-0.5)).Complement().Mul(rival.Above(1.5))

	// A user is scored by the result alone, and so the crowd's error is measured the same way.
	agreeing := m.votes.Mul(chosen).Total()
	wrongIfNot := wrong.Times(1 / float64(m.Labels-1)).Complement()
	mistakes := agreeing.Mul(wrong).Add(m.observers.Sub(agreeing).Mul(wrongIfNot))
	typical := mistakes.Sum(vec.Everyone).Ratio(m.all, 1).AtLeast(1 - mostAccuracy)
	return estimates{value: value, uncertainty: wrong, tied: winners(scores).Total().Above(1.5), disputed: disputed, typical: typical}
}

// errorCorrelation is how much more often two voters agree, given the class, than if each had the
// crowd's accuracy and erred at random. Hard objects, look-alike classes and shared biases all raise it.
func (m *labels) errorCorrelation(posterior *vec.Vector) *vec.Vector {
	wrongLabels := m.Labels - 1
	if m.Ordered { // a wrong rating is mostly one of two neighbours
		wrongLabels = min(wrongLabels, 2)
	}
	wrong := m.accuracy.Complement().Times(1 / float64(wrongLabels))
	chance := m.accuracy.Square().Add(wrong.Mul(m.accuracy.Complement()))
	right, others := posterior.Mul(m.votes).Total(), m.observers.Plus(-1)
	pairs := m.observers.Mul(others)
	expected := right.Mul(m.accuracy).Add(m.observers.Sub(right).Mul(wrong)).Mul(others) // agreements with each vote as cast
	covariance := m.votes.Mul(m.votes.Plus(-1)).Total().Sub(expected.Times(2)).Add(pairs.Mul(chance))
	variance := pairs.Mul(chance.Complement()).Sum(vec.Everyone).AtLeast(vec.LeastWeight)
	return covariance.Sum(vec.Everyone).Ratio(variance, 1)
}
