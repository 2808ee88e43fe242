package truth

import "github.com/soothsum/soothsum/internal/vec"

const (
	// firstSpread, as a share of the crowd's noise, starts small, so that a biased minority is in the
	// prior's tail from the first. leastTermSpread lets a spread grow back.
	firstSpread, leastTermSpread = 0.2, 0.001
	// spreadToVariance is about 2 for the prior's heavy tails, and more since a spread is itself
	// estimated. It gives 95% intervals on made-up crowds.
	spreadToVariance = 3
	// mostOwnGain is beyond a sensor that reports in a unit a thousand times too small.
	mostOwnGain = 0x1p11
	// leastOwnGain leaves a stuck sensor's checks too noisy to count.
	leastOwnGain = 0.01
)

// calibration has each user read an estimate t as t + offset + stretch·z, where z is
// (t − centre)/width. So the offset and the stretch are in one unit, and nearly independent.
type calibration struct {
	*robust
	left            int // iterations
	centre, width   *vec.Vector
	offset, stretch term
	slope           *vec.Vector // the stretch for each unit of t
	settled         *vec.Vector // the estimates before calibration
	// moved is how far each has gone since, as a share that is within ±1.
	moved *vec.Vector
	// locality is how alike the objects of one user have moved. If they do, users overlap only with
	// their neighbours, and the offsets are not all learnt.
	locality *vec.Vector
	users    *vec.Vector // how many have readings
	squares  *vec.Vector // each object's weighted squared residuals, in the last iteration
}

func (m *robust) newCalibration() *calibration {
	zero, first := m.constant(0), m.crowdNoise.Times(firstSpread)
	c := &calibration{robust: m, left: calibrations, settled: m.value, moved: zero, centre: zero, slope: zero}
	c.offset, c.stretch = term{zero, zero, first, zero}, term{zero, zero, first, zero}
	// A quotient may have few good bits, and the estimates may lie in a tiny part of the range, so each pass refines the last.
	for range 3 {
		c.centre = c.centre.Add(c.overObjects(m.value.Sub(c.centre))).Clamp(-0.5, 0.5)
	}
	// The noise is added so that a lone object has no gain to learn.
	c.width = c.overObjects(m.value.Sub(c.centre).Square()).Add(m.crowdNoise).Sqrt()
	return c
}

// overObjects is a mean that is weighted by the estimates' precision.
func (c *calibration) overObjects(v *vec.Vector) *vec.Vector {
	return vec.Means(c.crowdNoise.Ratio(c.robust.variance, heaviest*float64(c.Users)), v)()[0]
}

// variance is what the fitted offset and stretch add to a user's.
func (c *calibration) variance() *vec.Vector { return c.offset.variance.Add(c.stretch.variance) }

// correct takes the offsets and gains off residuals, and scales the estimates' errors as each user sees them.
func (c *calibration) correct(raw *vec.Vector) (residual, deviation *vec.Vector) {
	return raw.Sub(c.offset.value).Sub(c.slope.Mul(c.from.To(vec.Reading).Sub(c.centre))), c.deviation.Mul(c.slope.Plus(1))
}

// fit has each user fit its own terms, and asks for what the crowd's have in common.
func (c *calibration) fit(raw, weight *vec.Vector) (pool func()) {
	// Each user's sums are scaled, and not each of its readings.
	t, present := c.from.To(vec.Reading).Sub(c.centre), c.readings.AtMost(1)
	weighted := weight.Mul(t)
	sumOfT := weighted.Sum(vec.User)
	poolOffsets := c.offset.fit(present, c.noise, weight.Sum(vec.User), weight.Mul(raw).Sum(vec.User).Sub(c.slope.Mul(sumOfT)))
	squares, products := weighted.Mul(t).Within(0, 2).Sum(vec.User), weighted.Mul(raw).Sum(vec.User).Sub(c.offset.value.Mul(sumOfT))
	poolStretches := c.stretch.fit(present, c.noise, squares.Ratio(c.width.Square(), mostOwnGain*mostOwnGain), products.Ratio(c.width, mostOwnGain*mostOwnGain))
	c.slope = c.stretch.value.Ratio(c.width, mostOwnGain)

	n, moved := c.readings, c.moved.To(vec.Reading)
	size := c.perUser(moved.Square())
	products = c.perUser(moved).Square().Mul(n).Sub(size).Ratio(n.Plus(-1).AtLeast(1), 1)
	moves, users := vec.Means(present, products, size), present.Count(vec.Everyone)
	return func() {
		poolOffsets(c.crowdNoise)
		poolStretches(c.crowdNoise)
		// One observer's share of the likeness is the user's own doing.
		mean := moves()
		c.users, c.locality = users.AtLeast(1), mean[0].Ratio(mean[1].AtLeast(vec.LeastWeight), 1).Sub(c.meanObservers().Inverse()).AtLeast(0)
		moved := c.value.Sub(c.settled)
		moved = moved.Sub(c.overObjects(moved))
		c.moved = moved.Ratio(moved.Square().Add(c.robust.variance).Sqrt(), 1).Round(c.constant(1.0 / 8))
	}
}

func (c *calibration) meanObservers() *vec.Vector {
	return vec.Means(c.ones(vec.Object), c.observers)()[0]
}

// level is only as sure as the middle of so many users' offsets and gains.
func (c *calibration) level(users *vec.Vector) level {
	each := users.Inverse().Times(spreadToVariance)
	return level{c.centre, c.offset.spread.Mul(each), c.stretch.spread.Ratio(c.width.Square(), 1).Mul(each)}
}

// unlearnt is the variance of the offsets that too few overlaps have left in the estimates.
func (c *calibration) unlearnt() *vec.Vector {
	return c.level(c.meanObservers()).at(c.value).Mul(c.locality)
}

// checks are on the crowd's scale.
func (c *calibration) checks() (y, noise *vec.Vector) {
	gain := c.slope.Plus(1).AtLeast(leastOwnGain)
	y = c.values(vec.Check).Sub(c.centre).Sub(c.offset.value).Ratio(gain, 1).Add(c.centre)
	return y, c.noise.Add(c.offset.variance).Ratio(gain.Square(), 1).To(vec.Check)
}

// term is each user's offset, or stretch. Its prior is a Student-t law with 2 degrees
// of freedom, since some sensors are far out, and is centred on the crowd.
type term struct {
	value, variance *vec.Vector
	spread, mean    *vec.Vector // of the prior
}

func (t *term) priorVariance() *vec.Vector {
	return t.spread.Times(2).Add(t.value.Square()).Add(t.variance).Times(1.0 / 3)
}

// fit takes each user's weighted sums of squared regressors, and of their products with the residuals.
func (t *term) fit(present, noise, squares, products *vec.Vector) (pool func(crowdNoise *vec.Vector)) {
	const leastKnown = 0x1p-14 // above the sums' rounding, which would otherwise grow the spread of a term that nothing shows
	all := squares.Within(0, squares.High).Add(noise.Ratio(t.priorVariance(), 1/vec.LeastWeight).AtLeast(1 / (mostOwnGain * mostOwnGain)))
	t.value, t.variance = products.Ratio(all, mostOwnGain).Sub(t.mean).Mul(present).Clamp(-1, 1), noise.Ratio(all, 1)

	prior, unit := t.priorVariance(), t.spread.Sqrt()
	found := vec.Means(present, t.spread.Ratio(prior, 1.5), t.value.Mul(unit).Ratio(prior, 1.5), t.value.Square().Ratio(prior, 3), squares.Share(all))
	return func(crowdNoise *vec.Vector) {
		// MacKay's update of the spread, which settles in a few iterations.
		mean := found()
		t.mean = mean[1].Mul(unit).Ratio(mean[0].AtLeast(vec.LeastWeight), 1)
		t.spread = t.spread.Mul(mean[2]).Ratio(mean[3].AtLeast(leastKnown), 1).Max(crowdNoise.Times(leastTermSpread).AtLeast(leastVariance / 4))
	}
}
