package truth

import (
	"github.com/soothsum/soothsum/internal/vec"
)

const (
	// mostAccuracy keeps a crowd that agrees from being certain.
	mostAccuracy = 0.99
	// leastScore is as unlikely as a label is ever taken to be, in log-odds.
	leastScore = -16
	// scoreStep is the precision of scores, in log-odds. Finer would change no probability by over 2%.
	scoreStep = 0x1p-4
	// Weights decide nothing unless they set two labels apart by this share of each one's votes, or by half a vote.
	decisiveShare, halfVote = 0.12, 0.5
	// Nor do they within tieTolerances of the back end's tolerance for each vote: about four standard deviations.
	tieTolerances = 3.5
	// The estimates follow most shared errors, and hide them. On public sets the correlation is unseenErrors times what shows.
	unseenErrors = 6
	// A user with few labels vouches for itself. Made-up crowds need overfit/(labels a user + prior) more
	// temperature, and raters, whose bias and spread are fitted too, ratingsOverfit more.
	overfit, ratingsOverfit = 10, 0.25
)

func (c *crowd) oneHot(label *vec.Vector) *vec.Vector { return label.Equals(c.columns(c.Labels)) }
func (c *crowd) chance() float64                      { return 1 / float64(c.Labels) }

// belowTop is each score less its entry's best.
func belowTop(scores *vec.Vector) *vec.Vector { return scores.Sub(scores.Top()).Clamp(leastScore, 0) }

func softmax(scores *vec.Vector) *vec.Vector {
	powers := belowTop(scores).Exp()
	return powers.Share(powers.Total().Within(1, float64(scores.Width)))
}

// winners marks the labels with the best score.
func winners(scores *vec.Vector) *vec.Vector { return scores.Less(scores.Top()).Complement() }

// centred takes the mean off, which changes no label's odds and tells the cloud less.
func centred(scores *vec.Vector) *vec.Vector {
	return scores.Sub(scores.Total().Times(1 / float64(scores.Width)))
}

// announced is scores as users need them.
func (c *crowd) announced(scores *vec.Vector) *vec.Vector {
	return belowTop(scores).Round(c.constant(scoreStep))
}

// anchored makes the objects with a reference certain.
func (c *crowd) anchored(scores *vec.Vector) *vec.Vector {
	if len(c.References) == 0 {
		return scores
	}
	return c.hasReference(vec.Object).Choose(c.oneHot(c.references(vec.Object)).Complement().Times(leastScore), scores)
}

// likeliest is the first label with the best score.
func (c *crowd) likeliest(scores *vec.Vector) *vec.Vector {
	last := float64(c.Labels - 1)
	return winners(scores).Mul(c.columns(c.Labels).Times(-1).Plus(last)).Top().Times(-1).Plus(last)
}

// labels is what confusion and crh share: the opening's votes, ties, and the odds in the result.
type labels struct {
	*crowd
	votes    *vec.Vector // for each label of each object
	scores   *vec.Vector // log-odds, which users have
	result   *vec.Vector // the scores that are reported
	averaged float64     // how many rounds the result is the mean of
	accuracy *vec.Vector // the share of all votes that are right
	given    *vec.Vector // the label of each answer
	prior    *vec.Vector // how many labels of that accuracy a user starts with
}

func (m *labels) open() { m.votes = m.oneHot(m.values(vec.Submitted)).Count(vec.Listed) }

// takeVotes starts from each label's share of them.
func (m *labels) takeVotes() {
	m.votes, m.prior = m.votes.To(vec.Object), m.constant(firstPrior)
	m.result, m.averaged = m.anchored(m.votes.Ratio(m.observers, 1).AtLeast(vec.LeastWeight).Log()), 1
	m.scores, m.given = m.announced(m.result), m.oneHot(m.values(vec.Answer))
	m.measureAccuracy(m.constant(0), m.constant(0))
}

// measureAccuracy counts some more votes beside those on the kept objects.
func (m *labels) measureAccuracy(right, all *vec.Vector) {
	right = right.Add(softmax(m.scores).Mul(m.votes).Total().Sum(vec.Everyone))
	m.accuracy = right.Ratio(all.Add(m.observers.Sum(vec.Everyone)).AtLeast(1), 1).Clamp(1-mostAccuracy, mostAccuracy)
}

// typicalVote is what a vote of the crowd's accuracy adds to its label's log-odds. The floor is for a crowd at chance.
func (m *labels) typicalVote() *vec.Vector {
	return m.accuracy.Div(m.accuracy.Complement()).Times(float64(m.Labels - 1)).Log().AtLeast(1)
}

// levelled gives the best score to each label with as many votes as the best one, and nearly its score.
// Otherwise the least error would pick a side, whose voters would gain weight and go on to win outright.
func (m *labels) levelled(scores *vec.Vector, averaged float64) *vec.Vector {
	top, votes := scores.Top(), winners(scores).Mul(m.votes).Top()
	margin := votes.Times(decisiveShare).AtMost(halfVote).Max(votes.Times(1 / averaged).Sqrt().Times(tieTolerances * m.Tolerance))
	tied := m.votes.Equals(votes).Mul(top.Sub(scores).Less(margin.Mul(m.typicalVote())))
	return tied.Choose(top, scores)
}

func (m *labels) estimates() estimates {
	scores, all := m.anchored(m.levelled(m.result, m.averaged)), m.observers.Sum(vec.Everyone).AtLeast(1)
	// If users' accuracies differ widely, which weakens the prior, even a tie's small gap points to the likelier label.
	value := m.likeliest(m.prior.Below(firstPrior).Choose(m.anchored(m.result), scores))
	// n voters whose errors have a correlation ρ are worth n/(1 + ρ(n − 1)) that err on their own.
	temperature := m.errorCorrelation(softmax(scores)).Times(unseenErrors).Clamp(0, 1).Mul(m.observers.Plus(-1)).Plus(1 + ratingsOverfit*vec.Bit(m.Ordered))
	odds := softmax(scores.Div(temperature.Add(m.constant(overfit).Div(all.Times(1 / float64(m.Users)).Add(m.prior)))))
	rival := m.votes.Mul(m.oneHot(value).Complement()).Top()
	disputed := rival.Times(3).Less(m.observers.Plus(-0.5)).Complement().Mul(rival.Above(1.5))
	wrong := odds.Mul(m.oneHot(value)).Total().Complement().Clamp(0, 1)
	// A user is scored by the result alone, and so the crowd's error is measured the same way.
	own := m.votes.Mul(m.oneHot(value)).Total()
	mistakes := own.Mul(wrong).Add(m.observers.Sub(own).Mul(wrong.Times(1 / float64(m.Labels-1)).Complement()))
	typical := mistakes.Sum(vec.Everyone).Ratio(all, 1).AtLeast(1 - mostAccuracy)
	return estimates{value, wrong, winners(scores).Total().Above(1.5), disputed, typical, m.checked, nil}
}

// errorCorrelation is how much more often two voters agree, given the class, than if each had the
// crowd's accuracy and erred at random. Hard objects, look-alike classes and shared biases all raise it.
func (m *labels) errorCorrelation(posterior *vec.Vector) *vec.Vector {
	right, others := posterior.Mul(m.votes).Total(), m.observers.Plus(-1)
	// A wrong rating is mostly one of two neighbours.
	wrong := m.accuracy.Complement().Times(1 / float64(map[bool]int{false: m.Labels - 1, true: min(m.Labels-1, 2)}[m.Ordered]))
	chance, pairs := m.accuracy.Square().Add(wrong.Mul(m.accuracy.Complement())), m.observers.Mul(others)
	expected := right.Mul(m.accuracy).Add(m.observers.Sub(right).Mul(wrong)).Mul(others) // agreements with each vote as cast
	covariance := m.votes.Mul(m.votes.Plus(-1)).Total().Sub(expected.Times(2)).Add(pairs.Mul(chance))
	return covariance.Sum(vec.Everyone).Ratio(pairs.Mul(chance.Complement()).Sum(vec.Everyone).AtLeast(vec.LeastWeight), 1)
}
