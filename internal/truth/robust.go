package truth

import "math"

// robust weighs each reading by a Student-t law, whose scale each user fits
// to its own errors. Estimates.Spread is the crowd's scale, H.
type robust struct{}

const (
	degrees         = 8 // of freedom
	scaleIterations = 6
	firstWeighRound = 2
	robustMaxRounds = 60
	robustPhantom   = 0.35
	// phantomBrake is about how much phantom weight shortens the squared step of
	// an object that only a leaver holds up.
	phantomBrake = 3
	// With few readings the dither can hide one round's progress, but not several.
	fewReadings, calmRounds = 100, 3

	// One reading adds less than these to the sums behind the uncertainty.
	mostPull, mostStiffness = 3, 4
)

// The scalars of robust's vector.
const (
	spreadCount = iota // n
	spreadLog          // n·log(mean squared error)
	correcting         // 1 once users correct their sensors; the cloud's own, and in no round
	calm               // rounds in a row that looked settled; likewise
	precision          // n·H/s
	pull               // Σ w²·e/H
	stiffness          // Σ d(w·(x − t))/dx
)

func (robust) scalarBounds(e *Estimates) []float64 {
	n := float64(e.readings)
	// A user's scale s is at least H/(1+n).
	return []float64{
		spreadCount: n, spreadLog: -n * math.Log(minDistance),
		precision: n * float64(1+len(e.kept)), pull: n * mostPull, stiffness: n * mostStiffness,
	}
}

func (robust) heaviest(Setup, *Estimates) float64 { return (degrees + 1.0) / degrees }
func (robust) typicalWeight(int) float64          { return 0.5 }

func (robust) stretch(p Phase) (stretch, bool) {
	if p == Spread {
		return stretch{from: spreadCount, to: spreadLog + 1}, true
	}
	return stretch{from: precision, to: stiffness + 1, objects: true}, p == Weigh
}

func (robust) presume(scalars []float64, n int) { scalars[precision] = float64(n) / 2 }

func (r robust) contribute(u *User, e *Estimates, scalars, objects []float64, d *dither) {
	n := float64(len(u.readings))
	if e.Phase == Spread {
		// One factor for both: it dithers the user's say in the mean. A factor
		// on the logarithm alone would multiply H many times over.
		say := n * d.factor()
		scalars[spreadCount], scalars[spreadLog] = say, say*math.Log(u.distance(e))
		return
	}
	// The cloud repeats the spread to say that the estimates have settled. Any
	// sooner, sound sensors would be corrected toward what faulty ones did to them.
	if len(u.setup.References) > 0 && (e.Spread == u.sensor.lastSpread || u.sensor.corrections > 0) {
		u.correct(r, e)
	}
	u.sensor.lastSpread = e.Spread

	errs, s := r.fit(u, e)
	s = u.anchor(e, s, e.Spread)
	var pulls, stiff float64
	for i, reading := range u.readings {
		share := 1 / (degrees*(s+e.Spread) + errs[i])
		w := (degrees + 1) * e.Spread * share
		u.weigh(objects, reading, d.factor()*w)
		// A miss lowers its weight directly, and again by raising the user's scale.
		again := (degrees + 1) / (1 + n) * square(degrees*s/(degrees*s+errs[i]))
		pulls += w * w * errs[i]
		stiff += w * (1 - 2*(1+again)*share*square(reading.Value-e.Values[reading.Object]))
	}
	scalars[0] = d.factor() * n * e.Spread / s
	say := d.factor() // one for both, since they are used as a ratio
	scalars[pull-precision], scalars[stiffness-precision] = say*pulls/e.Spread, say*stiff
}

// fit returns the expected squared error of each reading, and the user's scale.
func (robust) fit(u *User, e *Estimates) (errs []float64, s float64) {
	errs = make([]float64, len(u.readings))
	for i, r := range u.readings {
		errs[i] = square(r.Value-e.Values[r.Object]) + e.Spread/max(2*e.weight(r.Object), 1) + u.sensor.doubt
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

func (robust) phantomShare() float64 { return robustPhantom }

func (robust) possibleScalars(totals []float64, e *Estimates) bool {
	// Rounding can leave these a little outside their bounds.
	readings, slack := float64(e.readings)*(1+ditherWidth), 0.01*float64(e.Cohort)
	if e.Phase == Spread {
		count := totals[spreadCount]
		return within(count, -slack, readings+slack) && within(totals[spreadLog], (count+slack)*math.Log(minDistance), slack)
	}
	return within(totals[precision], -slack*robustMaxRounds, readings*float64(1+len(e.Values)))
}

func (robust) begin(c *Cloud) { c.Estimates.Phase = Spread }

func (r robust) advance(c *Cloud) {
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
	steps, settled := c.reestimate(r)
	if e.Round == firstWeighRound && e.Answering < e.Cohort {
		widen(c, steps)
		return
	}
	growth := float64(e.readings) / max(c.Totals[precision], minWeight)
	floor := min(e.Spread, minDistance)
	// Users that copy each other drag H down slowly for ever, which only lets
	// dither pick among them. A steep fall means that the range is too wide.
	if growth < 0.5 {
		floor = minSpread
	}
	spread := clamp(e.Spread*growth, floor, 1)
	growth = spread / e.Spread
	settled = settled && math.Abs(growth-1) < 0.05+c.Setup.ditherLevel()/math.Sqrt(float64(e.Cohort))
	if c.Totals[calm]++; !settled {
		c.Totals[calm] = 0
	}
	settled = settled && (c.Setup.Exact || e.readings >= fewReadings || c.Totals[calm] >= calmRounds)
	lastRound := e.Round+1 >= robustMaxRounds
	if settled && !lastRound && len(c.Setup.References) > 0 && c.Totals[correcting] == 0 {
		c.Totals[correcting], e.Fade = 1, 1 // and the spread stays, which tells the users
		return
	}
	e.Spread, e.Fade = spread, min(growth, 1)
	switch {
	case settled:
		e.Phase = Converged
	case lastRound:
		e.Phase = Unconverged
	}
}

// widen starts the weighing again from a wider spread, when users have left
// before they were ever weighed. Their opening weights are frozen, so users who
// disagree with a faulty one would only lower their own weights, and hand it
// the object. From a spread wide enough to hold that disagreement, the way back
// down fades the frozen weights. If nobody disagrees, it fades them little.
func widen(c *Cloud, steps []float64) {
	e, brake := &c.Estimates, 1.0
	if !c.Setup.Exact {
		brake = phantomBrake
	}
	spread := 1.5 * e.Spread
	for j, step := range steps {
		// Below this, the object holds no frozen weight.
		if e.weight(j) > 0.3 {
			spread = max(spread, brake*square(step))
		}
		e.Values[j] = clamp(e.Values[j]-step, -0.5, 0.5)
	}
	e.Spread = min(spread, 1)
}

func (robust) variance(e *Estimates, j int) float64 { return e.Spread / (2 * e.weight(j)) }

// measuredVariance is the sandwich estimate, pooled over all objects.
func (r robust) measuredVariance(c *Cloud) func(i int) float64 {
	e, factor := &c.Estimates, 1.0
	if c.Totals[pull] > 0 {
		total := e.totalWeight()
		// The totals are of the spread before its last fall, which the fade holds.
		factor = 2 * c.Totals[pull] * total / square(max(c.Totals[stiffness], total*leastStiffness)) / e.Fade
	}
	return func(i int) float64 { return factor * r.variance(e, i) }
}
