package truth

import (
	"math"
	"slices"
)

// minWeight is the least total weight that fixed point still gives a usable
// ratio for.
const minWeight = 1e-11

// Cloud is the cloud's half of a method. Its fields are its whole state, so a
// copy of them resumes a run.
type Cloud struct {
	Setup Setup
	Seed  Seed // picks a random start
	// Estimates is what the next round announces, or the result.
	Estimates Estimates
	// Totals holds the latest contribution of every user in the cohort.
	Totals []float64
}

// NewCloud prepares the opening round for the users that have joined.
func NewCloud(s Setup, joined int, seed Seed) *Cloud {
	return &Cloud{Setup: s, Seed: seed, Estimates: Estimates{Phase: Opening, Cohort: joined, Answering: joined, Fade: 1}}
}

// Open takes the opening round's sums: every object's count of observers, and
// the values of the objects that [Setup.Kept] keeps.
func (c *Cloud) Open(cohort int, observers []int, values []float64) error {
	e, m := &c.Estimates, c.Setup.method()
	e.SetObservers(c.Setup, observers)
	if err := c.checkOpening(values); err != nil {
		return err
	}
	e.Round, e.Cohort, e.Answering = 1, cohort, cohort
	scalars := make([]float64, len(m.scalarBounds(c.Setup)))
	m.presume(scalars, e.readings())
	c.Totals = slices.Concat(scalars, values)
	e.Values, e.Weights = make([]float64, len(e.keptObservers)), make([]float64, len(e.keptObservers))
	if len(e.Values) == 0 {
		e.Phase = Converged
		return nil
	}
	c.estimate(0)
	m.begin(c)
	return nil
}

// Advance takes a later round's sum of changes, from the users that answered.
func (c *Cloud) Advance(answered int, changes []float64) error {
	e, m := &c.Estimates, c.Setup.method()
	part, _ := m.stretch(e.Phase)
	totals := part.of(c.Totals)
	for i, change := range changes {
		totals[i] = e.Fade*totals[i] + change
	}
	if err := c.checkTotals(part); err != nil {
		return err
	}
	e.Answering = answered
	m.advance(c)
	e.Round++
	return nil
}

// Halt ends the run with the last estimates, when too few users answer.
func (c *Cloud) Halt(answered int) {
	// Before the first weights, a random start is not an estimate of anything.
	if c.Setup.RandomStart && c.Estimates.Round <= 2 {
		c.estimate(0)
		c.Estimates.Spread = 0
	}
	c.Estimates.Phase, c.Estimates.Answering = Unconverged, answered
}

// estimate sets the values and weights from the totals, and returns how far
// each value moved. coverWeight is the typical weight that the round's cover
// noise was scaled to, or zero if it had none.
func (c *Cloud) estimate(coverWeight float64) (steps []float64) {
	e := &c.Estimates
	objects := c.Totals[len(c.Totals)-ObjectWords*len(e.Values):]
	steps = make([]float64, len(e.Values))
	for j, before := range e.Values {
		weight, sigma := objects[ObjectWords*j], e.coverSigma(j, coverWeight)
		if weight < max(2*sigma, minWeight) {
			// Mostly noise: keep the value, and turn the noise down.
			e.Weights[j] = max(math.Abs(weight), sigma, minWeight) / 4
			continue
		}
		e.Values[j], e.Weights[j] = clamp(objects[ObjectWords*j+1]/weight, -0.5, 0.5), weight
		steps[j] = e.Values[j] - before
	}
	return steps
}

// reestimate ends a Weigh round. It returns the steps, and whether they are
// small enough, in standard errors, for the dither to explain them.
func (c *Cloud) reestimate() (steps []float64, settled bool) {
	e, m := &c.Estimates, c.Setup.method()
	var coverWeight float64
	if !c.Setup.Exact {
		coverWeight = m.typicalWeight(e.Cohort)
	}
	steps = c.estimate(coverWeight)
	var sum float64
	for j, step := range steps {
		sum += square(step) / m.variance(e, j)
	}
	return steps, math.Sqrt(sum/float64(len(steps))) < max(1.3*c.Setup.ditherLevel(), 0.003)
}
