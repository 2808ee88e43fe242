package truth

import "math"

// robust weighs each reading by a Student-t law, whose scale each user fits
// to its own errors. Estimates.Spread is the crowd's scale, H.
type robust struct{}

const (
	degrees         = 8 // of freedom
	scaleIterations = 6
	firstWeighRound = 2
	robustMaxRounds = 40
)

// The scalars of robust's vector.
const (
	spreadCount = iota // n
	spreadLog          // n·log(mean squared error)
	precision          // n·H/s
)

func (r robust) scalarBounds(s Setup) []float64 {
	n := float64(s.Objects)
	// A user's scale s is at least H/(1+n), and at least H/2W.
	mostPrecise := min(1+n, 2*ditherHeadroom*r.objectBound(s)*float64(s.MaxUsers))
	return []float64{spreadCount: n, spreadLog: -n * math.Log(minDistance), precision: n * mostPrecise}
}

func (robust) objectBound(Setup) float64 { return (degrees + 1.0) / degrees }
func (robust) typicalWeight(int) float64 { return 0.5 }

func (robust) stretch(p Phase) (stretch, bool) {
	if p == Spread {
		return stretch{from: spreadCount, to: precision}, true
	}
	return stretch{from: precision, to: precision + 1, objects: true}, p == Weigh
}

func (robust) presume(scalars []float64, n int) { scalars[precision] = float64(n) / 2 }

func (r robust) contribute(u *User, e *Estimates, d *dither) {
	n := float64(len(u.readings))
	switch {
	case n == 0:
	case e.Phase == Spread:
		// One factor for both: it dithers the user's say in the mean. A factor
		// on the logarithm alone would multiply H many times over.
		say := n * d.factor()
		u.scalars[spreadCount], u.scalars[spreadLog] = say, say*math.Log(u.distance(e))
	default:
		errs, s := r.fit(u, e)
		for i, reading := range u.readings {
			u.weigh(reading, d.factor()*(degrees+1)*e.Spread/(degrees*(s+e.Spread)+errs[i]))
		}
		u.scalars[precision] = d.factor() * n * e.Spread / s
	}
}

// fit returns the expected squared error of each reading, and the user's scale.
func (robust) fit(u *User, e *Estimates) (errs []float64, s float64) {
	errs = make([]float64, len(u.readings))
	for i, r := range u.readings {
		errs[i] = square(r.Value-e.Values[r.Object]) + e.Spread/max(2*e.Weights[r.Object], 1)
	}
	s = e.Spread
	for range scaleIterations {
		sum := e.Spread
		for _, err := range errs {
			sum += (degrees + 1) * s * err / (degrees*s + err)
		}
		s = sum / float64(1+len(errs))
	}
	return errs, s
}

func (r robust) misfit(u *User, e *Estimates) float64 {
	_, s := r.fit(u, e)
	return s
}

func (robust) typicalError(e *Estimates) float64 { return e.Spread }

func (robust) possibleScalars(totals []float64, e *Estimates) bool {
	// Rounding can leave these a little outside their bounds.
	readings, slack := float64(e.readings())*(1+ditherWidth), 0.01*float64(e.Cohort)
	if e.Phase == Spread {
		count := totals[spreadCount]
		return within(count, -slack, readings+slack) && within(totals[spreadLog], (count+slack)*math.Log(minDistance), slack)
	}
	return within(totals[precision], -slack*robustMaxRounds, readings*float64(1+len(e.Values)))
}

func (robust) begin(c *Cloud) { c.Estimates.Phase = Spread }

func (robust) advance(c *Cloud) {
	e := &c.Estimates
	if e.Phase == Spread {
		if c.Totals[spreadCount] < 0.5 { // everyone with a kept reading has left
			e.Phase = Unconverged
			return
		}
		e.Spread = clamp(math.Exp(c.Totals[spreadLog]/c.Totals[spreadCount]), minDistance, 1)
		e.Phase = Weigh
		return
	}
	steps, settled := c.reestimate()
	if e.Round == firstWeighRound && e.Answering < e.Cohort {
		widen(e, steps)
		return
	}
	growth := float64(e.readings()) / max(c.Totals[precision], minWeight)
	floor := min(e.Spread, minDistance)
	// Users that copy each other drag H down slowly for ever, which only lets
	// dither pick among them. A steep fall means that the range is too wide.
	if growth < 0.5 {
		floor = minSpread
	}
	spread := clamp(e.Spread*growth, floor, 1)
	growth = spread / e.Spread
	e.Spread, e.Fade = spread, min(growth, 1)
	switch {
	case settled && math.Abs(growth-1) < 0.05+c.Setup.ditherLevel()/math.Sqrt(float64(e.Cohort)):
		e.Phase = Converged
	case e.Round+1 >= robustMaxRounds:
		e.Phase = Unconverged
	}
}

// widen starts the weighing again from a wider spread, when users have left
// before they were ever weighed. Their opening weights are frozen, so users who
// disagree with a faulty one would only lower their own weights, and hand it
// the object. From a spread wide enough to hold that disagreement, the way back
// down fades the frozen weights. If nobody disagrees, it fades them little.
func widen(e *Estimates, steps []float64) {
	spread := 1.5 * e.Spread
	for j, step := range steps {
		// Below this, the object holds no frozen weight.
		if e.Weights[j] > 0.3 {
			spread = max(spread, square(step))
		}
		e.Values[j] = clamp(e.Values[j]-step, -0.5, 0.5)
	}
	e.Spread = min(spread, 1)
}

func (robust) variance(e *Estimates, j int) float64 { return e.Spread / (2 * e.Weights[j]) }
