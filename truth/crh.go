package truth

import "math"

// crh is the paper's method: a Distance round, then a Weigh round in which
// each user weighs all its readings by log(D/d). Estimates.Spread is D over
// the cohort's size.
type crh struct{}

const (
	crhMaxIterations = 1000
	crhTolerance     = 0.01
)

// distance is the one scalar of crh's vector.
const distance = 0

func (crh) scalarBounds(Setup) []float64 { return []float64{distance: 1} }

func (crh) objectBound(s Setup) float64 {
	return math.Log(float64(s.MaxUsers) / (minDistance * (1 - ditherWidth)))
}

func (crh) typicalWeight(cohort int) float64 { return math.Log(float64(cohort)) }
func (crh) presume([]float64, int)           {}

func (crh) stretch(p Phase) (stretch, bool) {
	if p == Distance {
		return stretch{from: distance, to: distance + 1}, true
	}
	return stretch{from: distance + 1, to: distance + 1, objects: true}, p == Weigh
}

func (crh) contribute(u *User, e *Estimates, d *dither) {
	switch {
	case len(u.readings) == 0:
	case e.Phase == Distance:
		u.scalars[distance] = u.distance(e) * d.factor()
	default:
		// The distance as it was sent is part of D, so the weight is not negative.
		weight := max(math.Log(e.Spread*float64(e.Cohort)/max(u.scalars[distance], minDistance*(1-ditherWidth))), 0)
		for _, r := range u.readings {
			u.weigh(r, weight*d.factor())
		}
	}
}

func (crh) misfit(u *User, e *Estimates) float64 { return u.distance(e) }

// typicalError is the geometric mean of the users' distances, which follows
// from their mean weight. One faulty sensor can dominate D itself.
func (crh) typicalError(e *Estimates) float64 {
	var weights float64
	for _, w := range e.Weights {
		weights += w
	}
	return clamp(e.Spread*float64(e.Cohort)*math.Exp(-weights/float64(e.readings())), minDistance, e.Spread)
}

func (crh) possibleScalars(totals []float64, e *Estimates) bool {
	return within(totals[distance], -roundingSlack, float64(e.Cohort)*(1+ditherWidth)+roundingSlack)
}

func (crh) begin(c *Cloud) {
	c.Estimates.Phase = Distance
	if c.Setup.RandomStart {
		source := c.Seed.forRound(0)
		for j := range c.Estimates.Values {
			c.Estimates.Values[j] = symmetric(source) / 2
		}
	}
}

func (crh) advance(c *Cloud) {
	e := &c.Estimates
	if e.Phase == Distance {
		e.Spread = clamp(c.Totals[distance]/float64(e.Cohort), minDistance, 1)
		e.Phase = Weigh
		return
	}
	steps, settled := c.reestimate()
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

func (crh) variance(e *Estimates, j int) float64 { return e.Spread / float64(e.keptObservers[j]) }
