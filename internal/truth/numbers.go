package truth

import (
	"math"
	"slices"
)

// numberWords is a weight, and that weight times the reading.
const numberWords = 2

// Floors on squared errors keep identical readings from dividing by zero.
const (
	// minDistance is the square of a millionth of the range. crh's distances
	// travel in fixed point, which has no room for less.
	minDistance = 1e-12
	// minSpread is how much further robust can go, since its errors travel as
	// logarithms and ratios. Otherwise one 999999 would blur a whole task.
	minSpread = 1e-16
	// minWeight is the least total weight that fixed point still gives a usable
	// ratio for.
	minWeight = 1e-14
)

// coverShare is the summed cover noise, as a share of one typical weight.
const coverShare = 0.14

// Phantom weight is noise at the current estimate, which users add once one of
// them has left. It changes the size of a step and not where the steps end, so
// it can be loud enough to hide a frozen weight.
const (
	// mostPhantom caps its σ, in typical weights: there is only one to hide.
	mostPhantom = 4
	// An object under phantomFrom of a typical weight for each observer gets
	// none, since it needs full steps to find its readings.
	phantomFrom = 0.2
	// Half its variance lasts over stretches of about phantomStretch objects, or
	// pooling along a route would average it away.
	phantomStretch = 32
	// phantomFall is the most that a weight is believed to fall in a round. A
	// total that the noise left near zero would throw the estimate far off.
	phantomFall = 2
)

// An object is still on its way back from an outlier if its weight has just
// collapsed, or if it is light and has just leapt by some standard errors.
const (
	collapse    = 16
	lightWeight = 1e-3
	leapErrors  = 3
)

const (
	// leastStiffness bounds a sum that few readings leave near zero, as a share
	// of the total weight.
	leastStiffness = 0.5
	// unsettled allows in a variance for the dither, and for stopping early.
	unsettled = 1.1
)

// numbers is what the methods for numbers share: an estimate is a weighted mean.
type numbers struct{ numberRules }

type numberRules interface {
	rules
	// misfit is one user's squared error, and typicalError an average user's.
	misfit(u *User, e *Estimates) float64
	typicalError(e *Estimates) float64
	// phantomShare is the σ of phantom weight, as a share of an object's.
	phantomShare() float64
	// variance is a rough one, of the i-th estimate, for while the run lasts.
	variance(e *Estimates, i int) float64
	// measuredVariance is the one for the result, from the users' last misses.
	measuredVariance(c *Cloud) func(i int) float64
}

func (s *Setup) fromUnit(z float64) float64 { return s.Low + (z+0.5)*(s.High-s.Low) }
func (s *Setup) toUnit(x float64) float64   { return (x-s.Low)/(s.High-s.Low) - 0.5 }

func (numbers) observe(s Setup, x float64) float64 { return s.toUnit(x) }

func (numbers) weigh(words []float64, value, weight float64) {
	words[0] += weight
	words[1] += weight * value
}

// weight is the total weight of the i-th kept object.
func (e *Estimates) weight(i int) float64 { return e.Weights[i] * e.observers(i) }

func (e *Estimates) totalWeight() (total float64) {
	for i := range e.Weights {
		total += e.weight(i)
	}
	return total
}

// coverSigma is the standard deviation of all users' cover noise on an object's
// total weight. It shrinks with the observers' mean weight, or it would drown an
// object whose estimate is still far from every reading.
func coverSigma(meanWeight, typicalWeight float64) float64 {
	// Positive numbers are in the order of their bits, which is far quicker to take.
	return coverShare * math.Float64frombits(min(math.Float64bits(meanWeight), math.Float64bits(typicalWeight)))
}

func (n numbers) cover(objects []float64, _ Setup, e *Estimates, d *dither) {
	share, typical, deviation := e.coverWidth(), n.typicalWeight(e.Cohort), math.Sqrt(n.typicalError(e))
	const batch = drawBatch / numberWords
	for at := 0; at < len(e.Values); at += batch {
		values := e.Values[at:min(at+batch, len(e.Values))]
		weights, words := e.Weights[at:][:len(values)], objects[numberWords*at:][:numberWords*len(values)]
		draws := (*[drawBatch * drawBytes]byte)(d.draw(drawBatch))
		for i, t := range values {
			width, draw := share*coverSigma(weights[i], typical), draws[i%batch*numberWords*drawBytes:][:numberWords*drawBytes]
			w := width * symmetric(draw)
			words[numberWords*i], words[numberWords*i+1] = w, w*t+width*deviation*symmetric(draw[drawBytes:])
		}
	}
	if p := phantomOf(n, e); p.share > 0 {
		p.add(objects, e, d)
	}
}

// A phantom sizes one round's phantom weight. The zero value adds none.
type phantom struct{ share, typicalWeight float64 }

func phantomOf(m numberRules, e *Estimates) phantom {
	if e.Answering == e.Cohort {
		return phantom{}
	}
	return phantom{m.phantomShare(), m.typicalWeight(e.Cohort)}
}

func (p phantom) mostSigma() float64 { return mostPhantom * p.typicalWeight }

// sigma is that of all users' phantom weight on the i-th kept object.
func (p phantom) sigma(e *Estimates, i int) float64 {
	if p.share == 0 || e.Weights[i] < phantomFrom*p.typicalWeight {
		return 0
	}
	return min(p.share*e.weight(i), p.mostSigma())
}

// add puts in one user's share, which owes nothing to its readings.
func (p phantom) add(objects []float64, e *Estimates, d *dither) {
	width, level := e.coverWidth()/math.Sqrt2, symmetric(d.draw(1))
	for i, t := range e.Values {
		if math.Abs(symmetric(d.draw(1))) < 1.0/phantomStretch {
			level = symmetric(d.draw(1))
		}
		w := width * p.sigma(e, i) * (level + symmetric(d.draw(1)))
		objects[numberWords*i] += w
		objects[numberWords*i+1] += w * t
	}
}

func (n numbers) coverSigmas(_ Setup, e *Estimates) (least, most float64) {
	typical := n.typicalWeight(e.Cohort)
	lightest := typical
	for _, w := range e.Weights {
		if w < lightest {
			lightest = w
		}
	}
	// A weighted reading has the weight's noise, up to half, and its own.
	deviation := math.Sqrt(n.typicalError(e))
	// A share of phantom weight is two draws, so it reaches √2 as far as one.
	return coverShare * lightest * deviation, coverShare*typical*1.5 + math.Sqrt2*phantomOf(n, e).mostSigma()
}

func (n numbers) reliability(u *User, e *Estimates) float64 {
	if len(u.setup.References) > 0 {
		u, e = u.judged(e)
	}
	return e.Spread / (e.Spread + n.misfit(u, e))
}

// distance is the mean squared distance from the estimates. It needs a reading.
func (u *User) distance(e *Estimates) float64 {
	var sum float64
	for _, r := range u.readings {
		sum += square(r.Value - e.Values[r.Object])
	}
	return max(sum/float64(len(u.readings)), minDistance)
}

// possibleObject checks a total weight, and that its weighted mean is in range.
func (numbers) possibleObject(totals []float64, lightest, heaviest, slack float64) bool {
	return within(totals[0], lightest-slack, heaviest+slack) && math.Abs(totals[1]) <= totals[0]/2+2*slack
}

func (numbers) open(c *Cloud) {
	e := &c.Estimates
	e.Values, e.Weights = make([]float64, len(e.kept)), make([]float64, len(e.kept))
	c.estimate(0, phantom{})
}

// estimate sets the values and weights from the totals, and returns how far
// each value moved. coverWeight is the typical weight that the round's cover
// noise was scaled to, or zero if it had none.
func (c *Cloud) estimate(coverWeight float64, p phantom) (steps []float64) {
	e, objects := &c.Estimates, c.objects()
	steps = make([]float64, len(e.Values))
	for i, before := range e.Values {
		weight, weighted := objects[numberWords*i], objects[numberWords*i+1]
		if p.sigma(e, i) > 0 {
			missing := max(e.weight(i)/phantomFall-weight, 0)
			weight, weighted = weight+missing, weighted+missing*before
		}
		if sigma := coverSigma(e.Weights[i], coverWeight); weight < max(2*sigma, minWeight) {
			// Mostly noise: keep the value, and turn the noise down.
			e.Weights[i] = max(math.Abs(weight), sigma, minWeight) / 4 / e.observers(i)
			continue
		}
		e.Values[i], e.Weights[i] = clamp(weighted/weight, -0.5, 0.5), weight/e.observers(i)
		steps[i] = e.Values[i] - before
	}
	return steps
}

// reestimate ends a Weigh round. It returns the steps, and whether they are
// small enough, in standard errors, for the dither to explain them. One
// object that is still far off would hide in that average, so it is asked too.
func (c *Cloud) reestimate(m numberRules) (steps []float64, settled bool) {
	e := &c.Estimates
	var coverWeight float64
	var p phantom
	if !c.Setup.Exact {
		coverWeight, p = m.typicalWeight(e.Cohort), phantomOf(m, e)
	}
	before := slices.Clone(e.Weights)
	steps = c.estimate(coverWeight, p)
	var sum float64
	var returning bool
	for i, step := range steps {
		squaredErrors, weight := square(step)/m.variance(e, i), e.Weights[i]
		sum += squaredErrors
		// Noise alone can leave a deserted object with more than a collapse would.
		returning = returning || weight < before[i]/collapse || weight < min(desertedWeight, before[i]/2) || weight < lightWeight && squaredErrors > square(leapErrors)
	}
	return steps, !returning && math.Sqrt(sum/float64(len(steps))) < max(1.3*c.Setup.ditherLevel(), 0.003)
}

// conclude gives final estimates one meaning for every method: the spread is a
// typical user's squared error, and the weights are what [finalVariance] needs.
func (n numbers) conclude(c *Cloud) {
	e := &c.Estimates
	typical, variance := n.typicalError(e), n.measuredVariance(c)
	allowance := unsettled * square(widening(float64(e.readings-len(e.kept))))
	for i := range e.Weights {
		e.Weights[i] = clamp(typical/(2*allowance*variance(i)*e.observers(i)), minWeight/float64(e.Cohort), 1/minWeight)
	}
	e.Spread = typical
}

func finalVariance(e *Estimates, i int) float64 { return e.Spread / (2 * e.weight(i)) }

// widening is about how much wider Student's 95% interval is than a normal one.
func widening(freedom float64) float64 { return 1 + 2/max(freedom, 1) }

// coarsen keeps values to an eighth of the least standard error, and weights to 2%.
func (n numbers) coarsen(c *Cloud) {
	e := &c.Estimates
	if e.Phase.Final() && e.Spread > 0 {
		n.conclude(c)
	}
	switch {
	case c.Setup.Exact:
		roundTo(e.Values, math.Ldexp(1, -ValueBits))
		return
	case e.Phase.Final():
		roundTo(e.Values, 0x1p-32)
	case e.Spread == 0:
		roundTo(e.Values, math.Ldexp(1, -openingBits))
	default:
		roundTo(e.Values, math.Sqrt(n.typicalError(e)/float64(e.mostObservers))/8)
	}
	const dropped = 52 - 5 // bits of the mantissa
	for i, w := range e.Weights {
		e.Weights[i] = math.Float64frombits((math.Float64bits(w) + 1<<(dropped-1)) >> dropped << dropped)
	}
}

func (numbers) check(_ Setup, e *Estimates) bool {
	return len(e.Values) == len(e.kept) && len(e.Weights) == len(e.kept) &&
		!slices.ContainsFunc(e.Values, func(t float64) bool { return !within(t, -0.5, 0.5) }) &&
		!slices.ContainsFunc(e.Weights, func(w float64) bool { return !within(w, 1e-20, 1e20) })
}

func (numbers) truths(s Setup, e *Estimates) []Truth {
	truths := make([]Truth, len(e.Values))
	crowd, claimed := s.crowdLine(e, finalVariance)
	common := unexplained(crowd, claimed)
	for i, t := range e.Values {
		truths[i].Value = s.fromUnit(crowd.apply(t))
		if e.Spread > 0 {
			variance := square(crowd.gain())*finalVariance(e, i) + crowd.variance(t) + common
			truths[i].Uncertainty = math.Sqrt(variance) * (s.High - s.Low)
		}
	}
	return truths
}
