package truth

import (
	"errors"
	"slices"
)

// ErrImpossible means that some user sent what no readings could give.
var ErrImpossible = errors.New("the totals are impossible: no honest users could have sent them, so some user is not following the protocol")

// roundingSlack is far above what fixed point adds to the totals of an opening
// or of an exact task, for each user.
const roundingSlack = 1e-6

// Cloud is the cloud's half of a method. Its fields are its whole state, so a
// copy of them resumes a run.
type Cloud struct {
	Setup Setup
	Seed  Seed // picks a random start
	// Estimates is what the next round announces, or the result.
	Estimates Estimates
	// Totals holds the latest contribution of every user in the cohort.
	Totals []float64
	// Votes has, for labels, the opening's share of each.
	Votes []float64
}

// NewCloud prepares the opening round for the users that have joined.
func NewCloud(s Setup, joined int, seed Seed) *Cloud {
	return &Cloud{Setup: s, Seed: seed, Estimates: Estimates{Phase: Opening, Cohort: joined, Answering: joined, Fade: 1}}
}

// Open takes the opening round's sums: every object's count of observers, and
// its words, which go unread if [Setup.Keeps] does not keep it.
func (c *Cloud) Open(cohort int, observers []int32, objects []float64) error {
	e, m := &c.Estimates, c.Setup.method()
	e.SetObservers(c.Setup, observers)
	scalars := make([]float64, c.Setup.scalars())
	m.presume(scalars, e.readings)
	c.Totals = slices.Concat(scalars, c.Setup.dropWithheld(objects, e))
	weight, dither := m.typicalWeight(e.Cohort), c.Setup.ditherLevel()
	if !c.possibleObjects(weight*(1-dither), weight*(1+dither), 0) {
		return ErrImpossible
	}
	e.Round, e.Cohort, e.Answering = 1, cohort, cohort
	if len(e.kept) == 0 {
		e.Phase = Converged
		return nil
	}
	m.open(c)
	m.begin(c)
	m.coarsen(c)
	return nil
}

// Advance takes a later round's sum of changes, from the users that answered.
func (c *Cloud) Advance(answered int, changes []float64) error {
	e, m := &c.Estimates, c.Setup.method()
	if part, ok := m.stretch(e.Phase); ok {
		if part.objects {
			c.Setup.Spare(c.objects(), e)
		}
		totals := part.of(c.Totals)
		for i, change := range changes {
			totals[i] = e.Fade*totals[i] + change
		}
		if !c.possibleTotals(part) {
			return ErrImpossible
		}
		e.Answering = answered
		if m.advance(c); part.objects {
			m.coarsen(c)
		}
	}
	e.Round, e.Answering = e.Round+1, answered
	return nil
}

// Halt ends the run with the last estimates, when too few users answer.
func (c *Cloud) Halt(answered int) {
	e := &c.Estimates
	if e.Answering = answered; e.Phase.Final() {
		return
	}
	if c.Setup.Private {
		e.Phase = Unconverged
		c.Setup.privateMethod().conclude(c)
		return
	}
	// Before the first weights, a random start is not an estimate of anything.
	if c.Setup.RandomStart && e.Round <= 2 {
		c.Setup.method().open(c)
		e.Spread = 0
	}
	e.Phase = Unconverged
	c.Setup.method().coarsen(c)
}

// objects is the part of the totals that follows the scalars.
func (c *Cloud) objects() []float64 {
	return c.Totals[len(c.Totals)-len(c.Estimates.kept)*c.Setup.ObjectWords():]
}

// possibleTotals checks what a later round has changed, allowing for the most
// cover noise that the cohort could have added.
func (c *Cloud) possibleTotals(part stretch) bool {
	e, m := &c.Estimates, c.Setup.method()
	if part.to > part.from && !m.possibleScalars(c.Totals, e) {
		return false
	}
	if !part.objects {
		return true
	}
	var noise float64
	if !c.Setup.Exact {
		_, most := m.coverSigmas(c.Setup, e)
		noise = float64(e.Cohort) * e.coverWidth() * most * (1 + 1.0/stepsInCover)
	}
	return c.possibleObjects(0, m.heaviest(c.Setup, e)*(1+c.Setup.ditherLevel()), noise)
}

// possibleObjects holds each object to bounds on the weight of one observer.
func (c *Cloud) possibleObjects(lightest, heaviest, noise float64) bool {
	e, m, objects := &c.Estimates, c.Setup.method(), c.objects()
	slack := noise + roundingSlack*float64(e.Cohort)
	for i := range e.kept {
		if n := e.observers(i); !m.possibleObject(c.Setup.words(objects, i), n*lightest, n*heaviest, slack) {
			return false
		}
	}
	return true
}
