package truth

import (
	"math"

	"github.com/soothsum/soothsum/internal/vec"
)

const (
	// degrees of freedom cost a clean crowd little, and yet a wild reading counts for nothing.
	degrees = 8
	// priorReadings is how many readings' worth of the crowd's variance is in a user's own.
	// More would let a faulty user with few readings hide.
	priorReadings = 0.5
	// heaviest is how many typical users the best can outweigh. Users that copy each other would otherwise take over.
	heaviest = 5
	// A sound crowd settles in earlyIterations, and in as many, users who lie about every object
	// could take over. So until then, more readings than usual buy no more weight.
	earlyIterations = 3
	// calibrations is enough iterations for offsets and gains to settle, and robustIterations for nearly any crowd to.
	calibrations, robustIterations = 8, 60
	// shareStep is the precision of an object's total weight, as a share of its last. A total is
	// believed down to leastShare, which is well above its rounding.
	shareStep, leastShare = 0x1p-10, 0x1p-8
	// The estimates have settled when their steps are under a third of a standard error, the typical
	// variance is within 10%, and no object's has changed threefold, as it does while an outlier is shed.
	settledSteps, settledTypical, settledVariance = 0.1, 0.1, 3
	// priorObservers is how many readings' worth of the expected spread is in an object's own.
	priorObservers = 4
	// unsettled allows in a variance for stopping before the last small steps.
	unsettled = 1.1
	// fewReadings widens a variance by this over the usual number of readings. Users with few look better than they are.
	fewReadings = 4
)

// robust weighs each reading by a Student-t law, with a variance for each user. So it discounts both
// a bad sensor and a good sensor's bad reading. Once the estimates have settled, it also learns each
// user's offset and gain from its overlaps with the others.
type robust struct {
	numbers
	iteration int
	// usual is the geometric mean of the users' numbers of readings. restraint takes a user with
	// more down to that, and share is how much a user counts in the crowd's figures.
	usual, restraint, share *vec.Vector
	// noise is each user's variance and crowdNoise the crowd's. typical includes offsets and gains.
	noise, crowdNoise, typical *vec.Vector
	// from and deviation are the estimates and their standard errors, as users have them.
	from, deviation *vec.Vector
	variance        *vec.Vector
	weight, squared *vec.Vector  // each reading's, and its squared residual
	calibration     *calibration // nil until the estimates have settled
	ending          Phase
}

func newRobust(c *crowd) method { return &robust{numbers: numbers{crowd: c}} }

// start takes three rounds to find a mean that no user can dominate, and each user's variance about it.
func (m *robust) start() step {
	m.value = m.opening()
	n := m.readings.AtLeast(1)
	logs := vec.Means(m.readings.AtMost(1), n.Log())
	return step{Spread, func() step {
		m.usual = logs()[0].Exp()
		m.restraint, m.share = m.usual.Ratio(n, 1), m.readings.Ratio(m.usual, 1)
		mean := m.weightedMean(m.x, m.restraint.To(vec.Reading), vec.Object)
		return step{Weights, func() step {
			m.value = mean()
			return m.measureSpread()
		}}
	}}
}

func (m *robust) measureSpread() step {
	m.from = m.value
	distance := m.perUser(m.x.Sub(m.from).Square()).AtLeast(leastVariance)
	logs := vec.Means(m.share, distance.Log())
	return step{Spread, func() step {
		m.crowdNoise = logs()[0].Exp()
		m.typical, m.noise = m.crowdNoise, m.withPrior(distance)
		m.setVariance(m.crowdNoise.Div(m.observers))
		return m.weigh()
	}}
}

// withPrior turns a user's mean squared residual into its variance. Where users have only a reading or
// two, the prior is stronger, or whoever happened to be nearest the estimate would take over.
func (m *robust) withPrior(own *vec.Vector) *vec.Vector {
	prior := m.usual.Inverse().Plus(1).Times(priorReadings)
	share := prior.Share(m.readings.Add(prior))
	return m.crowdNoise.Mul(share).Add(own.Mul(share.Complement())).Clamp(leastVariance, 1)
}

func (m *robust) setVariance(variance *vec.Vector) {
	m.variance = variance.Clamp(leastVariance/64, 1)
	m.deviation = m.variance.Sqrt().Roughly()
}

// studentWeight is at most a little over 1, and falls as a squared residual passes the user's variance.
func (m *robust) studentWeight(squared *vec.Vector) (weight, divisor *vec.Vector) {
	scale := m.noise.Times(degrees)
	divisor = scale.Add(squared)
	return scale.Share(divisor).Times((degrees + 1.0) / degrees), divisor
}

// weigh is one iteration. Each reading's weight is sent as a share of its object's last total,
// so an object that a wild sensor pulled far from every reading does not have them all round to zero.
func (m *robust) weigh() step {
	m.iteration++
	early, c := m.iteration <= earlyIterations, m.calibration
	raw := m.x.Sub(m.from)
	residual, deviation, gain := raw, m.deviation.To(vec.Reading), m.constant(1)
	own := func() *vec.Vector { return m.perUser(m.weight.Mul(m.squared).Within(0, degrees+1)) }
	var pool func()
	if c == nil {
		if m.squared = raw.Square(); early { // afterwards wild readings are being shed, and the estimates' variance would only slow that
			m.squared = m.squared.Add(deviation.Square())
		}
		m.weight, _ = m.studentWeight(m.squared)
		m.noise = m.withPrior(own())
	} else { // the estimates now move little, so the last weights will do, which saves a division
		m.noise = m.withPrior(own().Add(c.variance()))
		pool = c.fit(raw, m.weight)
		residual, deviation = c.correct(raw)
		gain = c.slope.Plus(1)
	}

	relative := m.noise.Ratio(m.crowdNoise, mostOwnGain*mostOwnGain).AtLeast(vec.LeastWeight)
	limit := relative.Share(relative.Add(gain.Square().Times(1.0 / (heaviest - 1)))).Times((degrees + 1.0) * heaviest / (heaviest - 1))
	if early && c == nil {
		limit = limit.Mul(m.restraint)
	}
	var all *vec.Vector
	deviations := deviation.Square()
	m.squared = residual.Square().Add(deviations)
	m.weight, all = m.studentWeight(m.squared)
	ask := func(share *vec.Vector) *vec.Vector { return share.Mul(limit).SumInSteps(vec.Object, shareStep) }
	shares, steps := ask(deviations.Share(all)), ask(deviation.Mul(residual).Div(all).Within(-0.5, 0.5))
	if c != nil && c.left == 1 {
		c.squares = ask(residual.Square().Share(all))
	}
	takeCrowd := m.askCrowd(raw)
	return step{Weights, func() step {
		lastNoise, lastVariance := m.crowdNoise, m.variance
		takeCrowd()
		shares = shares.AtLeast(leastShare)
		moves := steps.Div(shares) // in standard errors
		m.value = m.from.Add(moves.Mul(m.deviation)).Clamp(-0.5, 0.5)
		m.setVariance(m.deviation.Square().Ratio(shares, 1))
		m.from = m.value.Round(m.deviation.Times(1.0 / 16))
		if c != nil {
			pool()
			return m.calibrate(raw)
		}
		settled := m.space.Backend.Decide(m.settled(moves.Mul(steps), lastNoise, lastVariance))
		if settled || m.iteration == robustIterations-calibrations {
			m.calibration, m.ending = m.newCalibration(), endingIf(settled)
		}
		return m.weigh()
	}}
}

// askCrowd takes harmonic means of the users' variances, which wild users cannot raise.
func (m *robust) askCrowd(raw *vec.Vector) (take func()) {
	const steepestFall, steepestRise = 0x1p10, 0x1p16 // in one iteration
	last := m.crowdNoise
	found := vec.Means(m.share, last.Ratio(m.noise, steepestFall), last.Share(last.Add(m.perUser(raw.Square()))))
	return func() {
		mean := found()
		m.crowdNoise = last.Ratio(mean[0].AtLeast(1/steepestRise), 1).AtLeast(leastVariance)
		m.typical = last.Ratio(mean[1].AtLeast(vec.LeastWeight), 2).Sub(last).Clamp(leastVariance, 1)
	}
}

func (m *robust) settled(squaredMoves, lastNoise, lastVariance *vec.Vector) *vec.Vector {
	change := func(now, last *vec.Vector) *vec.Vector { return now.Log().Sub(last.Log()).Abs() }
	// A term that is off evenly within the tolerance has a third of its square as variance, and a step has two rounds' worth.
	small := squaredMoves.Plus(-settledSteps - m.Tolerance*m.Tolerance*2/3).Sum(vec.Everyone).Below(0)
	steady := change(m.variance, lastVariance).Above(math.Log(settledVariance)).Sum(vec.Everyone).Below(0.5)
	return small.Mul(steady).Mul(change(m.crowdNoise, lastNoise).Below(settledTypical))
}

func (m *robust) calibrate(raw *vec.Vector) step {
	if m.calibration.left--; m.calibration.left > 0 {
		return m.weigh()
	}
	return m.review(m.ending, raw, m.typical, m.calibration.checks)
}

func (m *robust) estimates() estimates {
	if m.variance == nil {
		return m.unweighed()
	}
	variance, c := m.variance.Mul(m.usual.Inverse().Times(fewReadings).Plus(1)).Times(unsettled), m.calibration
	if c == nil || c.users == nil {
		return m.conclude(variance, m.typical, m.unknownLevel())
	}
	if c.left == 0 {
		variance = variance.Mul(c.squares.Plus(priorObservers).Div(m.observers.Plus(priorObservers - 1)))
	}
	return m.conclude(variance.Add(c.unlearnt()), m.typical, c.level(c.users))
}
