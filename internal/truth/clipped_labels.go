package truth

import (
	"math"

	"github.com/soothsum/soothsum/internal/vec"
)

// clippedLabels is a weighted vote. It is taken three times and averaged, so that the totals' error shrinks:
//
//	votes_j[l] = Σ trust / √n_k over the users who gave l        score_j = votes_j / (its error, fitted) + log(prior)
//
// trust is 1 at first, and then how far the user's other labels agree with the scores, against the crowd's, up to 1.
type clippedLabels struct {
	clipped
	golden
	histogram *vec.Vector
	prior     *vec.Vector // each label's score before any vote
	votes     *vec.Vector // the average so far
	precision float64     // of that average
	scores    *vec.Vector
	agreement *vec.Vector // how often the crowd's votes agree with the scores
}

func newClippedLabels(c *crowd) method { return &clippedLabels{clipped: clipped{crowd: c}} }

const (
	// agreementPrior is how many votes like the crowd's a user starts with, so that a few unlucky ones do not silence it.
	agreementPrior = 4
	// The crowd's accuracy and the scores are fitted to each other in turns, and settle within accuracyFits.
	accuracyFits = 10
	// leastEdge is the least that the crowd is taken to beat chance by, or its votes would count against their labels.
	leastEdge = 0.02
	// priorErrors is how many standard errors are added to each label's count in the survey, so that none is ruled out.
	priorErrors = 2
	// clippedTemperature softens the scores, since their scale is itself fitted to totals that are in error.
	clippedTemperature = 1.2
)

func (m *clippedLabels) open() { m.histogram = m.survey(m.space.Votes()) }

func (m *clippedLabels) solve() {
	m.golden = m.lookUpGold()
	m.prior = m.histogram.AtLeast(0).Plus(priorErrors * m.errorOf(surveyRelease)).Log()
	m.votes, m.agreement = m.constant(0), m.constant(m.chance()).To(vec.Everyone)
	m.setScores(m.prior.To(vec.Object))
	m.alternate(m.weigh, m.measureAgreement, m.estimates)
}

func (m *clippedLabels) setScores(scores *vec.Vector) {
	m.scores = belowTop(m.anchored(scores)).Round(m.constant(scoreStep))
}

// agreements are the scores' probabilities of each reading's label.
func (m *clippedLabels) agreements() *vec.Vector {
	return softmax(m.scores.To(vec.Reading)).Mul(m.oneHot(m.x)).Total().Within(0, 1)
}

// weigh lowers the weight of a user who agrees with the scores less than the crowd does.
// A vote's own agreement is left out, or a score would vouch for itself.
func (m *clippedLabels) weigh() {
	weight := m.readingsOrOne.Sqrt().Inverse()
	if m.release > firstWeights {
		each, edge := m.agreements(), m.agreement.Plus(-m.chance())
		own := each.Sum(vec.User).Add(m.agreement.Times(agreementPrior)).Sub(each).Div(m.readings.Plus(agreementPrior - 1))
		trust := own.Plus(-m.chance()).Ratio(edge.AtLeast(leastEdge), 1).AtLeast(0)
		weight = weight.Mul(trust.Max(edge.Below(leastEdge)))
	}
	totals := m.ask(m.oneHot(m.x).Mul(weight), vec.Object)
	precision := math.Pow(m.errorOf(m.release), -2)
	m.precision += precision
	m.votes = m.votes.Times(1 - precision/m.precision).Add(totals.Times(precision / m.precision))
	m.score()
}

// score sets the log-odds, which both the voters' mistakes and the totals' error make smaller.
func (m *clippedLabels) score() {
	// The marks say how much weight an object has with less error than a sum over many labels.
	marks := m.marks.To(vec.Object).AtLeast(vec.LeastWeight)
	weight := marks.Mul(m.votes.Total().Sum(vec.Everyone).Ratio(marks.Sum(vec.Everyone).AtLeast(vec.LeastWeight), 2).AtLeast(leastEdge))
	accuracy, scores := m.constant(mostAccuracy), m.scores
	for range accuracyFits {
		wrong := accuracy.Complement().Times(1 / float64(m.Labels-1))
		ofVoters := weight.Div(m.observers).Div(accuracy.Div(wrong).Log().AtLeast(leastEdge))
		ofTotals := weight.Mul(accuracy.Sub(wrong).AtLeast(leastEdge)).Times(m.precision).Inverse()
		scores = m.votes.Div(ofVoters.Add(ofTotals)).Times(1 / clippedTemperature).Add(m.prior)
		right := softmax(scores).Mul(m.votes).Total().Sum(vec.Everyone)
		accuracy = right.Ratio(weight.Sum(vec.Everyone).AtLeast(vec.LeastWeight), 1).Clamp(m.chance()+leastEdge, mostAccuracy)
	}
	m.setScores(scores)
}

func (m *clippedLabels) measureAgreement() {
	own := m.agreements().Sum(vec.User).Ratio(m.readingsOrOne, 1)
	totals := m.askPair(split(own.Times(2).Plus(-1), m.readings.AtMost(1)), vec.Everyone)
	mean, _ := totals.mean(m.errorOf(m.release))
	m.agreement = mean.Plus(1).Times(0.5).Clamp(1-mostAccuracy, mostAccuracy)
}

// estimates marks no ties or disputes: a narrow lead shows in the uncertainty.
func (m *clippedLabels) estimates() estimates {
	return estimates{
		value: m.likeliest(m.scores), uncertainty: softmax(m.scores).Top().Complement(), typical: m.agreement.Complement(),
	}
}
