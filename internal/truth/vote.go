package truth

import "math"

// vote is crh for labels: a user's distance is the share of its labels that are
// not the estimate, and the estimate is the weighted vote.
type vote struct{ crhRounds }

const (
	voteMaxIterations = 20
	// crh's weights are logarithms, too alike to outvote a majority. So a label
	// keeps only misuseCredit of its weight for each time more that the
	// references show the user to misuse it than to use it rightly.
	misuseCredit, leastCredit = 0.2, 0.02
)

// leastDistance is under that of a user who is right about every object.
func leastDistance(e *Estimates) float64 { return 0.5 / float64(1+len(e.Observers)) }

func (vote) heaviest(_ Setup, e *Estimates) float64 {
	return math.Log(2 * float64(e.Cohort) / leastDistance(e))
}

func (vote) contribute(u *User, e *Estimates, scalars, objects []float64, d *dither) {
	if e.Phase == Distance {
		scalars[distance] = u.disagreement(e) * d.factor()
		return
	}
	// The distance as it was sent is part of D, so the weight is not negative.
	sent := max(u.held[distance], leastDistance(e)*(1-ditherWidth))
	weight, credit := max(math.Log(e.Spread*float64(e.Cohort)/sent), 0), u.credit()
	for _, r := range u.readings {
		u.weigh(objects, r, weight*credit[int(r.Value)]*d.factor())
	}
}

// disagreement is the share of the user's labels that are not the estimate.
func (u *User) disagreement(e *Estimates) float64 {
	wrong, n := u.withheldMistakes()
	for _, r := range u.readings {
		wrong += 1 - winningShare(u.setup.words(e.Values, r.Object), int(r.Value))
	}
	// Half a mistake more keeps a user with a few lucky labels from outweighing all.
	return (wrong + 0.5) / (n + float64(len(u.readings)+1))
}

// credit is the part of the user's weight that each label keeps. A misused
// label is both given wrongly and missed. Either alone is normal for a rare
// or a common class.
func (u *User) credit() []float64 {
	uses := make([]struct{ right, wrong, missed float64 }, u.setup.Labels)
	for _, c := range u.checks {
		if c.reading == c.reference {
			uses[int(c.reading)].right++
		} else {
			uses[int(c.reading)].wrong++
			uses[int(c.reference)].missed++
		}
	}
	credit := make([]float64, len(uses))
	for l, use := range uses {
		credit[l] = clamp(math.Pow(misuseCredit, min(use.wrong, use.missed)-use.right), leastCredit, 1)
	}
	return credit
}

func (vote) ditherLeft(*Cloud) float64 { return 1 }

func (vote) begin(c *Cloud) { c.Estimates.Phase = Distance }

func (v vote) advance(c *Cloud) {
	e := &c.Estimates
	if e.Phase == Distance {
		c.takeDistances()
		return
	}
	drift := c.rescore(1, make([]float64, c.Setup.Labels))
	c.measureError(1)
	switch {
	// The rule compares two iterations, and the start is not one.
	case e.Round > 2 && drift < crhTolerance:
		e.Phase = Converged
	case e.Round/2 >= voteMaxIterations:
		e.Phase = Unconverged
	default:
		// The next scores replace these, so levelling every tie loses nothing.
		ties, _ := c.findTies(v.ditherLeft(c))
		c.level(ties)
		e.Phase = Distance
	}
}
