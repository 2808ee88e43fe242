package truth

import (
	"iter"
	"math"
	"slices"
)

const (
	// labelCoverShare is the summed cover noise on a score, as a share of what
	// one typical user adds to it.
	labelCoverShare = 0.125
	// labelOpeningBits is the opening's precision, as a share of one vote.
	labelOpeningBits = 14
	// leastScore is as unlikely as a label is ever announced to be.
	leastScore = -32
	// leastError keeps a crowd that agrees from being certain.
	leastError = 0.01
	// leastLead keeps the scale of scores sane when the crowd is no better than chance.
	leastLead = 1
	// openingDoubt is the part of a vote that the first estimates spread over all labels.
	openingDoubt = 0.25
	// ditherAllowance is over 1 since weights differ, and the heavier add more noise.
	ditherAllowance = 1.25

	// Users need the scores roughly. The result has them finely, yet not so
	// finely that the order of a sum could set equal scores apart.
	roughScoreStep, fineScoreStep = 0x1p-5, 0x1p-20
)

// labels is what the methods for labels share: an object's totals are a score
// for each label, which sum to zero but for the noise. In every round a typical
// user adds the method's typicalWeight to its label's lead, so that one who has
// left does not stand out from those who stay.
type labels struct{ labelRules }

type labelRules interface {
	rules
	// ditherLeft is how much of one round's dither remains in the latest scores.
	ditherLeft(*Cloud) float64
}

func (labels) observe(_ Setup, label float64) float64 { return label }

// weigh takes the mean off, as later rounds do. Otherwise the scores of a
// leaver's objects would have another sum than the rest.
func (labels) weigh(scores []float64, label, weight float64) {
	mean := weight / float64(len(scores))
	for l := range scores {
		scores[l] -= mean
	}
	scores[int(label)] += weight
}

func (m labels) cover(objects []float64, s Setup, e *Estimates, d *dither) {
	sigma, _ := m.coverSigmas(s, e)
	width := e.coverWidth() * sigma
	for scores := range slices.Chunk(objects, drawBatch) {
		draws := d.draw(len(scores))
		for i := range scores {
			scores[i] = width * symmetric(draws[i*drawBytes:])
		}
	}
}

func (m labels) coverSigmas(_ Setup, e *Estimates) (least, most float64) {
	sigma := labelCoverShare * m.typicalWeight(e.Cohort)
	return sigma, sigma
}

// softmax turns scores into probabilities.
func softmax(probabilities, scores []float64) {
	top, sum := slices.Max(scores), 0.0
	for l, score := range scores {
		probabilities[l] = math.Exp(score - top)
		sum += probabilities[l]
	}
	for l := range scores {
		probabilities[l] /= sum
	}
}

// best is the likeliest label, and the first of several that are equally so.
func best(scores []float64) int { return slices.Index(scores, slices.Max(scores)) }

// winningShare splits one win among the labels with the top score.
func winningShare(scores []float64, label int) float64 {
	var winners float64
	for _, score := range scores {
		if score > scores[label] {
			return 0
		}
		if score == scores[label] {
			winners++
		}
	}
	return 1 / winners
}

// crowdAccuracy is the share of all votes that are taken to be right.
func (e *Estimates) crowdAccuracy() float64 { return 1 - clamp(e.Spread, leastError, 1-leastError) }

// lead is what a vote of the crowd's accuracy adds to the log-odds of its label.
func (s *Setup) lead(e *Estimates) float64 {
	right := e.crowdAccuracy()
	return max(math.Log(right/(1-right)*float64(s.Labels-1)), leastLead)
}

func (labels) reliability(u *User, e *Estimates) float64 {
	// One more label of the crowd's kind keeps a few lucky ones from scoring 1.
	wrong, n := u.withheldMistakes()
	wrong, n = wrong+e.Spread, n+float64(len(u.readings)+1)
	q := make([]float64, u.setup.Labels)
	for _, r := range u.readings {
		softmax(q, u.setup.words(e.Values, r.Object))
		wrong += 1 - q[int(r.Value)]
	}
	return e.Spread / (e.Spread + wrong/n)
}

// withheldMistakes scores the user on the references that the estimates leave out.
func (u *User) withheldMistakes() (wrong, n float64) {
	for _, c := range u.checks {
		if c.kept {
			continue
		}
		if n++; c.reading != c.reference {
			wrong++
		}
	}
	return wrong, n
}

func (labels) possibleObject(scores []float64, _, heaviest, slack float64) bool {
	slack += math.Ldexp(heaviest, -labelOpeningBits) // the opening's rounding
	var sum float64
	for _, score := range scores {
		if sum += score; !(math.Abs(score) <= heaviest+slack) {
			return false
		}
	}
	return math.Abs(sum) <= slack*float64(len(scores))
}

// open starts from each label's share of the votes.
func (m labels) open(c *Cloud) {
	e, s := &c.Estimates, &c.Setup
	c.Votes, e.Values = slices.Clone(c.objects()), make([]float64, len(c.objects()))
	weight, even := m.typicalWeight(e.Cohort), 1/float64(s.Labels)
	for i := range e.kept {
		shares, scores := s.words(c.Votes, i), s.words(e.Values, i)
		for l := range shares {
			shares[l] = shares[l]/weight/e.observers(i) + even
			scores[l] = math.Log(max(shares[l], 0)*e.observers(i) + openingDoubt*even)
		}
	}
	c.anchor()
	c.measureError(1)
}

// anchor makes the objects with a reference certain.
func (c *Cloud) anchor() {
	for _, r := range c.Setup.References {
		if i, kept := c.Estimates.position(r.Object); kept {
			scores := c.Setup.words(c.Estimates.Values, i)
			for l := range scores {
				scores[l] = leastScore
			}
			scores[int(r.Value)] = 0
		}
	}
}

// belief is what the estimates say of one kept object.
type belief struct {
	object int       // its position among those kept
	q      []float64 // each label's probability
	weight float64   // how much there is to learn from it
}

// beliefs visits the kept objects. Those with a reference weigh 1, and the
// others weigh trust. Each visit overwrites the last one's probabilities.
func (c *Cloud) beliefs(trust float64) iter.Seq[belief] {
	return func(yield func(belief) bool) {
		e, q := &c.Estimates, make([]float64, c.Setup.Labels)
		for i := range e.kept {
			softmax(q, c.Setup.words(e.Values, i))
			if !yield(belief{i, q, c.Setup.trustIn(e, i, trust)}) {
				return
			}
		}
	}
}

func (s *Setup) hasReference(e *Estimates, i int) bool {
	_, known := slices.BinarySearchFunc(s.References, int(e.kept[i]), func(r Reading, j int) int { return r.Object - j })
	return known
}

// trustIn is 1 if the i-th kept object has a reference, and otherwise trust.
func (s *Setup) trustIn(e *Estimates, i int, trust float64) float64 {
	if s.hasReference(e, i) {
		return 1
	}
	return trust
}

// measureError sets the spread to the share of all votes that the estimates
// take to be wrong.
func (c *Cloud) measureError(trust float64) {
	e := &c.Estimates
	var right, all float64
	for b := range c.beliefs(trust) {
		votes := b.weight * e.observers(b.object)
		all += votes
		for l, share := range c.Setup.words(c.Votes, b.object) {
			right += votes * share * b.q[l]
		}
	}
	if all > 0 {
		e.Spread = clamp(1-right/all, leastError, 1-leastError)
	}
}

// voteNoise is the σ that the dither's factors put on a sum of so many votes.
func (s *Setup) voteNoise(votes float64) float64 { return s.ditherLevel() * math.Sqrt(votes/3) }

// ditherNoise is the σ that a later round's factors and cover put on the gap
// between two labels with so many votes in all. Its unit is a typical vote.
func (s *Setup) ditherNoise(votes float64) float64 {
	if s.Exact {
		return 0
	}
	return math.Hypot(s.voteNoise(votes), math.Sqrt2*labelCoverShare)
}

// rescore moves each object's scores toward its totals, as log-odds, plus the
// prior. A gain of 1 goes all the way, and less averages the dither of several
// rounds. It returns how much further the probabilities moved than the dither
// explains, as a share of the objects.
func (c *Cloud) rescore(gain float64, prior []float64) (drift float64) {
	e, s := &c.Estimates, &c.Setup
	lead, before := s.lead(e), slices.Clone(e.Values)
	scale := lead / s.method().typicalWeight(e.Cohort)
	for i, total := range c.objects() {
		e.Values[i] += gain * (scale*total + prior[i%s.Labels] - e.Values[i])
	}
	c.anchor()
	// The mean size of a step of such an average, for each σ of fresh noise.
	wander := gain * math.Sqrt(2/(2-gain)) * math.Sqrt(2/math.Pi)
	last, shifts := make([]float64, s.Labels), make([]struct{ net, variance float64 }, s.Labels)
	var moved, shifted float64
	for b := range c.beliefs(1) {
		softmax(last, s.words(before, b.object))
		if winningShare(last, best(last)) < 1 {
			continue // a levelled tie springs back in every round
		}
		jitter := ditherAllowance * wander * lead * s.ditherNoise(e.observers(b.object))
		for l, q := range b.q {
			step, explained := q-last[l], jitter*q*(1-q)
			moved += math.Abs(step) - explained
			shifts[l].net, shifts[l].variance = shifts[l].net+step, shifts[l].variance+square(explained)
		}
	}
	// A slow slide from one class to another is lost in each object's noise, but
	// shows in the classes' sizes.
	for _, shift := range shifts {
		shifted += math.Abs(shift.net) - math.Sqrt(shift.variance)
	}
	return max(moved, shifted) / 2 / float64(len(e.kept))
}

func (m labels) coarsen(c *Cloud) {
	e := &c.Estimates
	ties, byChance := c.findTies(m.ditherLeft(c))
	if byChance {
		c.level(ties)
	}
	if e.Phase.Final() {
		e.Weights = make([]float64, len(e.kept))
		for _, t := range ties {
			e.Weights[t.object] = 1
		}
		c.temper()
		c.measureError(1)
	}
	for scores := range slices.Chunk(e.Values, c.Setup.Labels) {
		top := slices.Max(scores)
		for l := range scores {
			scores[l] = max(scores[l]-top, leastScore)
		}
	}
	if c.Setup.Exact || e.Phase.Final() {
		roundTo(e.Values, fineScoreStep)
	} else {
		roundTo(e.Values, roughScoreStep)
	}
}

func (labels) check(s Setup, e *Estimates) bool {
	outside := func(values []float64, low, high float64) bool {
		return slices.ContainsFunc(values, func(v float64) bool { return !within(v, low, high) })
	}
	if len(e.Values) != len(e.kept)*s.Labels || outside(e.Values, leastScore, 0) {
		return false
	}
	if e.Phase.Final() {
		return len(e.Weights) == len(e.kept)
	}
	return len(e.Weights) == 0 || len(e.Weights) == s.Labels*s.Labels && !outside(e.Weights, leastHabit, 1-leastHabit)
}

func (labels) truths(s Setup, e *Estimates) []Truth {
	truths, q := make([]Truth, len(e.kept)), make([]float64, s.Labels)
	for i := range truths {
		scores := s.words(e.Values, i)
		softmax(q, scores)
		truths[i] = Truth{Value: float64(best(scores)), Uncertainty: 1 - slices.Max(q)}
		if e.Weights[i] != 0 {
			truths[i].Status = Tied
		}
	}
	return truths
}
