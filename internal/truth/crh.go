package truth

import "math"

// crh is the paper's method: a Distance round, then a Weigh round in which
// each user weighs all its readings by log(D/d). Estimates.Spread is D over
// the cohort's size.
type crh struct{ crhRounds }

const (
	crhMaxIterations = 1000
	crhTolerance     = 0.01
	// crhPhantom is small, since crh has few steps in which to make one good.
	crhPhantom = 0.15
)

// The scalars of crh's vector. Labels have only the first; the last three are
// for the uncertainty. T is the typical error, and v = T/(T + d).
const (
	distance  = iota // d
	logCount         // n
	logSum           // n·log d
	crhPull          // Σ w²·(x − t)²/D
	leanCount        // v·n
	leanSum          // v·Σ (x − t)/√T
)

// mostCRHPull caps what one reading adds. Only a distance at its floor nears it.
const mostCRHPull = 4

// crhRounds is what crh for numbers and for labels share.
type crhRounds struct{}

func (crhRounds) scalarBounds(e *Estimates) []float64 { return []float64{distance: float64(e.Cohort)} }

func (crh) heaviest(_ Setup, e *Estimates) float64 {
	return math.Log(float64(e.Cohort) / (minDistance * (1 - ditherWidth)))
}

func (crhRounds) typicalWeight(cohort int) float64 { return math.Log(float64(max(cohort, 2))) }
func (crhRounds) presume([]float64, int)           {}

func (crhRounds) stretch(p Phase) (stretch, bool) {
	if p == Distance {
		return stretch{from: distance, to: distance + 1}, true
	}
	return stretch{from: distance + 1, to: distance + 1, objects: true}, p == Weigh
}

func (crh) scalarBounds(e *Estimates) []float64 {
	n := float64(e.readings)
	return []float64{distance: float64(e.Cohort), logCount: n, logSum: -n * math.Log(minDistance), crhPull: n * mostCRHPull, leanCount: n, leanSum: n}
}

func (crh) stretch(p Phase) (stretch, bool) {
	if p == Weigh {
		return stretch{from: crhPull, to: leanSum + 1, objects: true}, true
	}
	return stretch{from: distance, to: logSum + 1}, p == Distance
}

func (m crh) contribute(u *User, e *Estimates, scalars, objects []float64, d *dither) {
	if len(u.setup.References) > 0 && e.Spread > 0 {
		u.correct(m, e)
	}
	if e.Phase == Distance {
		own := u.distance(e) + u.sensor.doubt
		if e.Spread > 0 {
			own = u.anchor(e, own, m.typicalError(e))
		}
		scalars[distance] = min(own, 1) * d.factor()
		say := float64(len(u.readings)) * d.factor()
		scalars[logCount], scalars[logSum] = say, say*math.Log(max(scalars[distance], minDistance))
		return
	}
	weight := u.weighByDistance(e, objects, minDistance, d)
	var misses, squares float64
	for _, r := range u.readings {
		miss, observers := r.Value-e.Values[r.Object], e.observers(r.Object)
		// A reading draws the estimate toward itself, and so hides part of its miss.
		misses, squares = misses+miss, squares+(square(miss)+u.sensor.doubt)*observers/max(observers-1, 1)
	}
	n, typical := float64(len(u.readings)), m.typicalError(e)
	scalars[0] = d.factor() * min(square(weight)*squares/(e.Spread*float64(e.Cohort)), n*mostCRHPull)
	say := d.factor() * typical / (typical + u.distance(e))
	scalars[leanCount-crhPull], scalars[leanSum-crhPull] = say*n, say*misses/math.Sqrt(typical)
}

// weighByDistance returns the weight, before dither.
func (u *User) weighByDistance(e *Estimates, objects []float64, least float64, d *dither) float64 {
	// The distance as it was sent is part of D, so the weight is not negative.
	weight := max(math.Log(e.Spread*float64(e.Cohort)/max(u.held[distance], least*(1-ditherWidth))), 0)
	for _, r := range u.readings {
		u.weigh(objects, r, weight*d.factor())
	}
	return weight
}

func (crh) misfit(u *User, e *Estimates) float64 { return u.distance(e) }

// typicalError is the geometric mean of the users' distances, which follows
// from a sample of their weights. One faulty sensor can dominate D itself.
func (crh) typicalError(e *Estimates) float64 {
	return clamp(e.Spread*float64(e.Cohort)*math.Exp(-e.meanWeight()), minDistance, e.Spread)
}

func (crh) phantomShare() float64 { return crhPhantom }

func (crhRounds) possibleScalars(totals []float64, e *Estimates) bool {
	return within(totals[distance], -roundingSlack, float64(e.Cohort)*(1+ditherWidth)+roundingSlack)
}

func (crh) begin(c *Cloud) {
	c.Estimates.Phase = Distance
	if c.Setup.RandomStart {
		source := newDither(c.Seed)
		for j := range c.Estimates.Values {
			c.Estimates.Values[j] = symmetric(source.draw(1)) / 2
		}
	}
}

func (m crh) advance(c *Cloud) {
	e := &c.Estimates
	if e.Phase == Distance {
		if c.takeDistances(); e.Round == 1 {
			e.Fade = m.lift(c)
		}
		return
	}
	e.Fade = 1
	steps, settled := c.reestimate(m)
	var moved, size float64
	for j, step := range steps {
		moved += square(step * (c.Setup.High - c.Setup.Low))
		size += square(c.Setup.fromUnit(e.Values[j]))
	}
	switch {
	// The rule compares two iterations, and the start is not one.
	case e.Round > 2 && (settled || moved < square(crhTolerance)*size):
		e.Phase = Converged
	case e.Round/2 >= crhMaxIterations:
		e.Phase = Unconverged
	default:
		e.Phase = Distance
	}
}

// lift takes the opening's weight to the mean of the first weights, which faulty
// sensors raise. Otherwise the objects of one who has left would be short of weight.
func (m crh) lift(c *Cloud) float64 {
	e := &c.Estimates
	if c.Totals[logCount] < 0.5 { // everyone with a kept reading has left
		return 1
	}
	mean := math.Log(e.Spread*float64(e.Cohort)) - c.Totals[logSum]/c.Totals[logCount]
	return clamp(mean/m.typicalWeight(e.Cohort), 1, mostFade)
}

func (c *Cloud) takeDistances() {
	e := &c.Estimates
	e.Spread, e.Phase = clamp(c.Totals[distance]/float64(e.Cohort), minDistance, 1), Weigh
}

func (crh) variance(e *Estimates, j int) float64 { return e.Spread / e.observers(j) }

// measuredVariance is the sandwich estimate, pooled over all objects, and the
// square of the lean: how far the better users find all the estimates to one
// side. Faulty sensors keep enough weight in crh to cause one.
func (m crh) measuredVariance(c *Cloud) func(i int) float64 {
	e := &c.Estimates
	// A halted run's totals may be of an earlier D.
	if e.Phase != Converged || c.Totals[crhPull] <= 0 || c.Totals[leanCount] <= 0 {
		return func(i int) float64 { return m.variance(e, i) }
	}
	total, cohort := e.totalWeight(), float64(e.Cohort)
	// A user's misses lower its weight, which takes 2 off its stiffness.
	stiff := max(1-2*cohort/total, leastStiffness)
	eachPull := c.Totals[crhPull] * e.Spread * cohort / float64(e.readings)
	lean := square(c.Totals[leanSum]/c.Totals[leanCount]) * m.typicalError(e)
	return func(i int) float64 { return eachPull*e.observers(i)/square(stiff*e.weight(i)) + lean }
}
