package truth

import (
	"math"
	"slices"
)

// privateNumbers closes in on each object with a window. Noise is in proportion
// to the window's width, so each round's estimate lets the next be narrower.
// Estimates.Values are the centres, and Estimates.Weights the half-widths.
// Estimates.Spread is a reading's typical squared miss. The cloud keeps each
// estimate's variance.
type privateNumbers struct{}

const (
	surveyBins = 32
	// clearBin is how many σ a bin must reach to count.
	clearBin = 3

	// A window reaches this many typical misses, or standard errors if that is more.
	windowMisses, windowErrors = 2, 2.5
	// fadeEnd is where a reading has lost all its weight, in half-widths.
	fadeEnd = 2
	// Faulty readings inside a window may draw its mean by a share of its
	// half-width. The next window allows generously for that, and the result less.
	windowBias, resultBias = 0.1, 0.025
	// An object has escaped its window if its readings crowd at one edge, or if
	// it has under lostWeight of its due, with at least escapeLogOdds. It is then
	// in doubt by escapeWidths half-widths.
	crowdedEdge, lostWeight, escapeLogOdds, escapeWidths = 0.7, 0.4, 2, 4
	// leastSpent is the least of its marks' weight that a crowd is expected to send.
	leastSpent = 0.6

	// A Spread round resolves the logarithm of a miss over the typical one
	// within logMissReach of logMissCentre.
	logMissCentre, logMissReach = -1.5, 3
	// normalLogMiss is the mean of log|x| for a standard normal x.
	normalLogMiss = -0.635
	// logMissVariance is how much the typical miss is expected to change by.
	logMissVariance = 1

	uniformVariance = 1.0 / 12
	// Estimates are rounded to a share of the narrowest window, and half-widths
	// to a few bits, so that they pack small.
	windowSteps, widthBits = 1024, 5
)

func (privateNumbers) surveyWords(Setup) int { return surveyBins }
func (privateNumbers) bin(value float64) int {
	return int(clamp((value+0.5)*surveyBins, 0, surveyBins-1))
}

// place is where a reading lies in its object's window, and the weight it keeps.
func (e *Estimates) place(r Reading) (at, weight float64) {
	at = (r.Value - e.Values[r.Object]) / e.Weights[r.Object]
	// All objects share the first window, so a far reading may well be right.
	if e.Round == 1 {
		return clamp(at, -1, 1), 1
	}
	return clamp(at, -1, 1), clamp((fadeEnd-math.Abs(at))/(fadeEnd-1), 0, 1)
}

// weigh spends as much of the norm as the user's readings keep of their weight,
// so one that often misses has little say even where it does not.
func (privateNumbers) weigh(u *User, e *Estimates, objects []float64) {
	var kept float64
	for _, r := range u.readings {
		at, weight := e.place(r)
		setPair(u.setup.words(objects, r.Object), at, weight)
		kept += weight
	}
	scaleTo(objects, kept/float64(len(u.readings)))
}

func (privateNumbers) misfit(u *User, e *Estimates) (misfit, weight float64) {
	typical := math.Sqrt(max(e.Spread, minSpread))
	for _, r := range u.readings {
		_, w := e.place(r)
		logMiss := math.Log(math.Abs(r.Value-e.Values[r.Object]) / typical)
		misfit, weight = misfit+w*clamp((logMiss-logMissCentre)/logMissReach, -1, 1), weight+w
	}
	if weight == 0 {
		return 0, 0
	}
	return misfit / weight, weight / float64(len(u.readings))
}

// open starts every object from the mean and variance of all readings. The more
// of them the noise hides, the nearer that is to the whole range.
func (m privateNumbers) open(c *Cloud, survey NoisySum) {
	var all, seen, sum, squares float64
	for bin, mass := range survey.Words {
		if all += mass; mass > clearBin*survey.Sigma {
			at := (float64(bin)+0.5)/surveyBins - 0.5
			seen, sum, squares = seen+mass, sum+mass*at, squares+mass*square(at)
		}
	}
	mean, variance := 0.0, uniformVariance
	if seen > 0 {
		hidden := square(1 - seen/max(all+math.Sqrt(surveyBins)*survey.Sigma, seen))
		mean = (1 - hidden) * sum / seen
		variance = (1-hidden)*squares/seen + hidden*uniformVariance - square(mean) + uniformVariance/square(surveyBins)
	}
	e := &c.Estimates
	e.Values, e.Weights, e.Spread = slices.Repeat([]float64{mean}, len(e.kept)), make([]float64, len(e.kept)), variance
	c.Totals = append(c.Totals, slices.Repeat([]float64{variance}, len(e.kept))...)
	m.setWindows(c)
}

func (privateNumbers) setWindows(c *Cloud) {
	e := &c.Estimates
	_, variances := c.privateTotals()
	for i, t := range e.Values {
		width := max(windowMisses*math.Sqrt(e.Spread), windowErrors*math.Sqrt(variances[i]))
		fraction, exponent := math.Frexp(min(width, 0.5+math.Abs(t)))
		e.Weights[i] = math.Ldexp(math.Ceil(math.Ldexp(fraction, widthBits)), exponent-widthBits)
	}
	roundTo(e.Values, slices.Min(e.Weights)/windowSteps)
}

func (m privateNumbers) takeMisfit(c *Cloud, mean, variance float64) {
	e := &c.Estimates
	change := logMissCentre + mean*logMissReach - normalLogMiss
	change *= logMissVariance / (logMissVariance + variance*square(logMissReach))
	e.Spread = clamp(e.Spread*math.Exp(2*change), minDistance, 1)
	m.setWindows(c)
}

// takeWeights is a Kalman step for each object.
func (privateNumbers) takeWeights(c *Cloud, sum NoisySum) {
	e, noise := &c.Estimates, pairWords*square(sum.Sigma)
	marks, variances := c.privateTotals()
	bias, spent := windowBias, max(total(sum.Words)/total(marks), leastSpent*float64(e.Answering)/float64(e.Cohort))
	if e.Round == PrivateRounds-1 {
		bias = resultBias
	}
	for i, centre := range e.Values {
		pair, width, prior := c.Setup.words(sum.Words, i), e.Weights[i], variances[i]
		weight, pull := max(pair[0]+pair[1], 0), pair[1]-pair[0]
		// The weight is noisy too, which blurs a far estimate more than a near one.
		slope, blur := weight/width, noise*(1+prior/square(width))
		variance := 1 / (1/prior + square(slope)/blur)
		value := centre + variance*slope*pull/blur
		edge, due := math.Copysign(0.5, pull), spent*marks[i]
		switch doubt := 2 * math.Sqrt(noise); {
		case math.Abs(pull)-doubt > crowdedEdge*weight && e.Round == 1 && math.Abs(edge-centre) > width:
			near := centre + math.Copysign(crowdedEdge*width, pull)
			value, variance = (near+edge)/2, square((edge-near)/2/windowErrors)
		case math.Abs(pull)-doubt > crowdedEdge*weight:
			value, variance = centre+math.Copysign(width, pull), square(width/2)
		case pair[0]+pair[1] < lostWeight*due-escapeLogOdds*noise/due:
			variance = square(escapeWidths * width)
		}
		e.Values[i], variances[i] = clamp(value, -0.5, 0.5), min(variance+square(bias*width), uniformVariance)
	}
	roundTo(e.Values, slices.Min(e.Weights)/windowSteps)
}

// conclude adds the readings' own scatter to what the noise has left in doubt.
func (privateNumbers) conclude(c *Cloud) {
	e := &c.Estimates
	_, variances := c.privateTotals()
	for i, variance := range variances {
		n := e.observers(i)
		e.Weights[i] = e.Spread / (2 * n * (variance + e.Spread/n))
	}
}
