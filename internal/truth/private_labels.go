package truth

import (
	"math"
	"slices"
)

// privateLabels is a weighted vote, taken in every Weigh round and averaged, so
// that the noise shrinks. Estimates.Spread is how often a vote differs from the
// estimates. The cloud keeps the average in Votes.
type privateLabels struct{}

// The cloud's state, after the marks.
const (
	votePrecision = iota // 1/σ² of the noise left in the average
	firstPrior           // and then each label's score before any vote
)

const (
	// agreementPrior is how many votes like the crowd's a user starts with.
	agreementPrior = 4
	// The crowd's accuracy and the scores are fitted to each other in turns.
	accuracyFits = 10
	// leastEdge is the least that the crowd is taken to beat chance by.
	leastEdge = 0.02
	// priorDoubt is how many σ are added to each label's count in the survey.
	priorDoubt = 2
	// privateTemperature softens the scores, since their scale is itself fitted to noise.
	privateTemperature = 1.2
)

func (privateLabels) surveyWords(s Setup) int { return s.Labels }
func (privateLabels) bin(label float64) int   { return int(label) }

// agreements are the estimates' probabilities of the user's labels.
func (u *User) agreements(e *Estimates) []float64 {
	each, q := make([]float64, len(u.readings)), make([]float64, u.setup.Labels)
	for k, r := range u.readings {
		softmax(q, u.setup.words(e.Values, r.Object))
		each[k] = q[int(r.Value)]
	}
	return each
}

// weigh lowers the say of a user who agrees with the estimates less than the
// crowd does. A vote's own agreement is left out, or an estimate would vouch for itself.
func (privateLabels) weigh(u *User, e *Estimates, objects []float64) {
	n, chance, crowd := float64(len(u.readings)), 1/float64(u.setup.Labels), 1-e.Spread
	each := u.agreements(e)
	all := total(each)
	for k, r := range u.readings {
		weight := 1.0
		if e.Round > 1 && crowd > chance+leastEdge {
			own := (all - each[k] + agreementPrior*crowd) / (n - 1 + agreementPrior)
			weight = clamp((own-chance)/(crowd-chance), 0, 1)
		}
		u.setup.words(objects, r.Object)[int(r.Value)] = weight / math.Sqrt(n)
	}
}

func (privateLabels) misfit(u *User, e *Estimates) (misfit, weight float64) {
	return 1 - 2*total(u.agreements(e))/float64(len(u.readings)), 1
}

func (m privateLabels) open(c *Cloud, survey NoisySum) {
	e, labels := &c.Estimates, c.Setup.Labels
	c.Totals = append(c.Totals, make([]float64, firstPrior)...)
	for _, votes := range survey.Words {
		c.Totals = append(c.Totals, math.Log(max(votes, 0)+priorDoubt*survey.Sigma))
	}
	_, state := c.privateTotals()
	c.Votes, e.Values, e.Spread = make([]float64, len(e.kept)*labels), slices.Repeat(state[firstPrior:], len(e.kept)), 1-1/float64(labels)
	m.announce(c)
}

func (privateLabels) takeMisfit(c *Cloud, mean, _ float64) {
	c.Estimates.Spread = clamp((1+mean)/2, leastError, 1-leastError)
}

func (m privateLabels) takeWeights(c *Cloud, sum NoisySum) {
	_, state := c.privateTotals()
	state[votePrecision] += 1 / square(sum.Sigma)
	gain := 1 / square(sum.Sigma) / state[votePrecision]
	for i, votes := range sum.Words {
		c.Votes[i] += gain * (votes - c.Votes[i])
	}
	weights, accuracy := m.voteWeights(c), 1-leastError
	for range accuracyFits {
		accuracy = m.score(c, weights, accuracy)
	}
	m.announce(c)
}

// voteWeights is each object's total. It comes from the marks, which are less
// noisy than a sum over many labels, scaled to what users now spend.
func (privateLabels) voteWeights(c *Cloud) []float64 {
	marks, _ := c.privateTotals()
	weights, spent := make([]float64, len(marks)), max(total(c.Votes)/total(marks), leastEdge)
	for i, mark := range marks {
		weights[i] = mark * spent
	}
	return weights
}

// score sets the log-odds for a crowd of some accuracy, and returns the
// accuracy that they imply. Both the voters' errors and the noise blur a lead.
func (privateLabels) score(c *Cloud, weights []float64, accuracy float64) float64 {
	e, s := &c.Estimates, &c.Setup
	_, state := c.privateTotals()
	wrong, q := (1-accuracy)/float64(s.Labels-1), make([]float64, s.Labels)
	var right, all float64
	for i, weight := range weights {
		scores, votes := s.words(e.Values, i), s.words(c.Votes, i)
		blur := weight/e.observers(i)/math.Log(accuracy/wrong) + 1/(state[votePrecision]*weight*(accuracy-wrong))
		for l := range scores {
			scores[l] = votes[l]/blur/privateTemperature + state[firstPrior+l]
		}
		softmax(q, scores)
		for l := range q {
			right += q[l] * votes[l]
		}
		all += weight
	}
	return clamp(right/all, 1/float64(s.Labels)+leastEdge, 1-leastError)
}

// announce puts the scores in the form that users expect.
func (privateLabels) announce(c *Cloud) {
	c.anchor()
	for scores := range slices.Chunk(c.Estimates.Values, c.Setup.Labels) {
		top := slices.Max(scores)
		for l := range scores {
			scores[l] = max(scores[l]-top, leastScore)
		}
	}
	roundTo(c.Estimates.Values, roughScoreStep)
}

// conclude marks no ties: under noise, a narrow lead shows in the uncertainty.
func (privateLabels) conclude(c *Cloud) { c.Estimates.Weights = make([]float64, len(c.Estimates.kept)) }
