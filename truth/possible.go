package truth

import (
	"errors"
	"math"
)

// roundingSlack is far above what fixed point adds to an object's totals.
const roundingSlack = 1e-5

// ErrImpossible means that some user sent what no readings could give.
var ErrImpossible = errors.New("the totals are impossible: no honest users could have sent them, so some user is not following the protocol")

func within(x, low, high float64) bool { return x >= low && x <= high }

// checkOpening holds each object to its count of observers, all of whom use
// the same weight.
func (c *Cloud) checkOpening(values []float64) error {
	typical, dither := c.Setup.method().typicalWeight(c.Estimates.Cohort), c.Setup.ditherLevel()
	for j, observers := range c.Estimates.keptObservers {
		expected := typical * float64(observers)
		if !possibleObject(values[ObjectWords*j:], expected*(1-dither), expected*(1+dither), 0) {
			return ErrImpossible
		}
	}
	return nil
}

// checkTotals checks what a later round has changed, allowing for the most
// cover noise that the cohort could have added.
func (c *Cloud) checkTotals(part stretch) error {
	e, m := &c.Estimates, c.Setup.method()
	if part.to > part.from && !m.possibleScalars(c.Totals, e) {
		return ErrImpossible
	}
	if !part.objects {
		return nil
	}
	var noise float64
	if !c.Setup.Exact {
		noise = float64(e.Cohort) * e.coverWidth() * coverShare * m.typicalWeight(e.Cohort)
	}
	heaviest := m.objectBound(c.Setup) * (1 + c.Setup.ditherLevel())
	for j, observers := range e.keptObservers {
		if !possibleObject(c.Totals[part.to+ObjectWords*j:], 0, heaviest*float64(observers), noise) {
			return ErrImpossible
		}
	}
	return nil
}

// possibleObject checks a total weight, and that its weighted mean is in range.
func possibleObject(totals []float64, lightest, heaviest, noise float64) bool {
	weight, weighted, slack := totals[0], totals[1], noise+roundingSlack
	return within(weight, lightest-slack, heaviest+slack) && math.Abs(weighted) <= weight/2+2*slack
}
