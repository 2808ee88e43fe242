package truth

import "math"

// This file is the rounds of a differentially private run. In each, a user has
// an L2 norm of 1 to spend on words that are not negative, and the cloud gets
// their sum with noise. The guarantee does not rest on this package keeping to
// that norm: the caller enforces it. Only the accuracy does.

// PrivateRounds is how many a private run has, the opening among them.
const PrivateRounds = 6

// privatePhases are fixed, since the budget is split before the run.
var privatePhases = [PrivateRounds + 1]Phase{Opening, Weigh, Spread, Weigh, Spread, Weigh, Converged}

const (
	// A count must reach clearOfNoise σ for its object to be kept, and more if
	// that would let through over mostPhantoms objects that nobody saw.
	clearOfNoise, mostPhantoms = 3, 0.5
	// sizeShare is the part of the marks' squared norm that says how many they are.
	sizeShare = 0.1
	// pairWords carry one number with its weight. See [setPair].
	pairWords = 2
)

// NoisySum is the sum of some users' words, with noise of a known σ on each.
type NoisySum struct {
	Words []float64
	Sigma float64
	Users int
}

// privateMethod is what differs between numbers and labels.
type privateMethod interface {
	// surveyWords is the size of the opening's histogram of all readings, and
	// bin is a reading's place in it.
	surveyWords(Setup) int
	bin(value float64) int
	// misfit is what a Spread round averages over users, from -1 to 1, and its weight.
	misfit(u *User, e *Estimates) (misfit, weight float64)
	weigh(u *User, e *Estimates, objects []float64)

	open(c *Cloud, survey NoisySum)
	takeMisfit(c *Cloud, mean, variance float64)
	takeWeights(c *Cloud, sum NoisySum)
	// conclude gives the estimates the form that a plain run's final ones have.
	conclude(c *Cloud)
}

func (s *Setup) privateMethod() privateMethod {
	if s.Labels > 0 {
		return privateLabels{}
	}
	return privateNumbers{}
}

// setPair splits a weight between two words, by a value from -1 to 1. Their sum
// is then the weight, and their difference the weighted value.
func setPair(pair []float64, value, weight float64) {
	pair[0], pair[1] = weight*(1-value)/2, weight*(1+value)/2
}

// pairMean is the weighted mean of a sum of pairs, and the noise's variance on it.
func pairMean(pair []float64, sigma float64) (mean, variance float64) {
	weight := max(pair[0]+pair[1], sigma)
	mean = clamp((pair[1]-pair[0])/weight, -1, 1)
	return mean, pairWords * square(sigma/weight) * (1 + square(mean))
}

func total(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum
}

// scaleTo gives words a norm, unless they are all zero.
func scaleTo(words []float64, norm float64) {
	var squares float64
	for _, w := range words {
		squares += square(w)
	}
	if squares == 0 {
		return
	}
	factor := norm / math.Sqrt(squares)
	for i := range words {
		words[i] *= factor
	}
}

// MarkWords is the size of the first part of a private opening.
func (s Setup) MarkWords() int { return s.Objects + pairWords }

// PrivateWords is the size of what users send in answer to e, marks aside.
func (s Setup) PrivateWords(e *Estimates) int {
	switch e.Phase {
	case Opening:
		return s.privateMethod().surveyWords(s)
	case Spread:
		return pairWords
	case Weigh:
		return len(e.kept) * s.ObjectWords()
	default:
		return 0
	}
}

// sizeScale puts the logarithm of a user's number of readings between 0 and 2.
func (s Setup) sizeScale() float64 { return math.Log(float64(max(s.Objects, 2))) / 2 }

// Mark says which objects the user saw, and how many. words must be zeros.
func (u *User) Mark(words []float64) {
	if len(u.readings) == 0 {
		return
	}
	n := float64(len(u.readings))
	for _, r := range u.readings {
		words[r.Object] = math.Sqrt((1 - sizeShare) / n)
	}
	setPair(words[u.setup.Objects:], math.Log(n)/u.setup.sizeScale()-1, math.Sqrt(sizeShare))
}

// ContributePrivately answers a round by filling words, which must be zeros.
func (u *User) ContributePrivately(e *Estimates, words []float64) {
	m := u.setup.privateMethod()
	if e.Phase != Opening {
		u.narrow(e)
	}
	switch {
	case len(u.readings) == 0:
	case e.Phase == Opening:
		for _, r := range u.readings {
			words[m.bin(r.Value)]++
		}
		scaleTo(words, 1)
	case e.Phase == Spread:
		misfit, weight := m.misfit(u, e)
		setPair(words, misfit, weight)
	default:
		m.weigh(u, e, words)
	}
}

// Observers estimates each object's count from the marks, as if every user had
// the typical number of readings. It is zero if noise could explain the marks.
func (s Setup) Observers(marks NoisySum) []int32 {
	size, _ := pairMean(marks.Words[s.Objects:], marks.Sigma)
	perMark := math.Sqrt(math.Exp((size+1)*s.sizeScale()) / (1 - sizeShare))
	least := marks.Sigma * max(clearOfNoise, math.Sqrt2*math.Erfcinv(2*mostPhantoms/float64(s.Objects)))
	observers := make([]int32, s.Objects)
	for j, sum := range marks.Words[:s.Objects] {
		if sum >= least {
			observers[j] = int32(min(math.Round(sum*perMark), float64(marks.Users)))
		}
	}
	return observers
}

// OpenPrivately takes the two parts of a private opening. The totals then begin
// with each kept object's marks, and the method's own state follows.
func (c *Cloud) OpenPrivately(marks, survey NoisySum) {
	e := &c.Estimates
	e.SetObservers(c.Setup, c.Setup.Observers(marks))
	e.Round, e.Cohort, e.Answering, e.Phase = 1, marks.Users, marks.Users, privatePhases[1]
	if len(e.kept) == 0 {
		e.Phase = Converged
		return
	}
	c.Totals = make([]float64, len(e.kept))
	for i, j := range e.kept {
		c.Totals[i] = marks.Words[j] / math.Sqrt(1-sizeShare)
	}
	c.Setup.privateMethod().open(c, survey)
}

// privateTotals cuts the totals into the opening's marks and the method's state.
func (c *Cloud) privateTotals() (marks, state []float64) {
	return c.Totals[:len(c.Estimates.kept)], c.Totals[len(c.Estimates.kept):]
}

// AdvancePrivately takes a later round's sum.
func (c *Cloud) AdvancePrivately(sum NoisySum) {
	e, m := &c.Estimates, c.Setup.privateMethod()
	e.Answering = sum.Users
	switch e.Phase {
	case Spread:
		mean, variance := pairMean(sum.Words, sum.Sigma)
		m.takeMisfit(c, mean, variance)
	case Weigh:
		m.takeWeights(c, sum)
	default:
		e.Round++
		return
	}
	e.Round++
	if e.Phase = privatePhases[e.Round]; e.Phase.Final() {
		m.conclude(c)
	}
}

// onSchedule reports whether a private run has this phase in this round.
func (e *Estimates) onSchedule() bool {
	return e.Round >= 0 && e.Round < PrivateRounds && e.Phase == privatePhases[e.Round]
}
