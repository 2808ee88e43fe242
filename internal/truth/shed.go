package truth

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/soothsum/soothsum/internal/vec"
)

// These were fitted on public sets and made-up crowds, and then rounded.
const (
	// Fewer passes fail abruptly, on crowds with many wild sensors.
	readingPasses = 3
	// spareReadings keeps the cap on busy users from biting where most users have one reading.
	spareReadings = 8
	// leastUserTrust keeps one lucky user from owning an object when all have glitches.
	leastUserTrust = 0.125
	// A wider window would let a large minority stay. The narrow windows also shed sound readings, so the last one adds
	// takeBack typical variances. No earlier one can, since the typical variance is huge while wild readings are in.
	windowVariances, takeBack = 8, 500
	// With three observers, a user's only reading would vouch for itself, until each object was left with one and the
	// variance was gone. So a user starts with thinPrior readings that are kept. From five observers on, it needs none.
	thinPrior = 2.5
	// leastReadingTrust keeps every object's weight above zero.
	leastReadingTrust = 0.001
	// stepShare of a step's square stays in the variance, to cover the rounding of the sums that it comes from.
	stepShare = 0x1p-20
)

// shedding finds each object's main camp of readings, however far off the others are. It learns no user's variance.
// Each pass is a weighted mean, and the variance about it:
//
//	r = x − t_j        t_j += Σ w r / Σ w        Q_j = Σ w r² / Σ w − (the step)²
type shedding struct {
	*crowd
	// usual is the geometric mean of the users' numbers of readings, and users how many have any.
	usual, users *vec.Vector
	// share is how much a user counts in a mean over the crowd.
	share *vec.Vector
	// hidden is 1 over the mean of N: the share of the readings' variance that the estimates take up.
	hidden *vec.Vector

	estimate, variance *vec.Vector // t and Q
	// firstVariance is Q before any reading is judged, and earlyVariance after one pass has shed the gross faults.
	firstVariance, earlyVariance *vec.Vector
	// blur is the most that rounding can have added to Q in the last pass.
	blur *vec.Vector
	// kept is u: the weight that each reading had of its own in the last pass.
	kept *vec.Vector
}

func (c *crowd) shed() *shedding {
	s := &shedding{crowd: c, hidden: c.objects.Ratio(c.all, 1), blur: c.constant(0)}
	// At first, many readings buy no more weight, or users who report on every object could outvote the rest. That must
	// end before Q is measured, or a passer-by would outvote the regulars.
	capped := s.capBusyUsers()
	s.startFromMean(capped)

	distance := s.distances()
	s.enter(Spread)
	usualDistance := vec.Mean(s.share, distance.Log()).Exp().OfPower(2)
	s.enter(Weights)
	s.moveByUsers(trustByDistance(distance, usualDistance).Mul(capped), false)
	s.moveByUsers(trustByDistance(s.distances(), usualDistance), true)
	s.firstVariance = s.variance

	for pass := range readingPasses {
		window := s.variance.Times(windowVariances)
		if pass == readingPasses-1 {
			window = window.Add(s.typicalVariance().Times(takeBack))
		}
		s.moveByReadings(window)
		if pass == 0 {
			s.earlyVariance = s.variance
		}
	}
	return s
}

// capBusyUsers gives each user's cap on the weight of its readings:
//
//	cap_k = min(1, (usual + 8) / n_k)        share_k ∝ cap_k · n_k
func (s *shedding) capBusyUsers() *vec.Vector {
	s.enter(Spread)
	n := s.readingsOrOne
	users := s.present.Count(vec.Everyone)
	s.usual = vec.Mean(s.present, n.Log()).Exp()
	s.users = users.AtLeast(1)
	most := s.usual.Plus(spareReadings)
	s.share = s.readings.Ratio(most, 1)
	return most.Ratio(n, 1)
}

// startFromMean sets t_j = Σ w x / Σ w.
func (s *shedding) startFromMean(weight *vec.Vector) {
	s.enter(Weights)
	weights := weight.To(vec.Reading).SumInSteps(vec.Object, meanStep)
	totals := s.x.Mul(weight).SumInSteps(vec.Object, meanStep)
	s.setEstimate(exactRatio(totals, weights.AtLeast(leastObjectWeight), 0.5))
}

// distances are the users' mean squared residuals.
func (s *shedding) distances() *vec.Vector {
	return s.perUser(s.x.Sub(s.estimate).Square()).Plus(leastVariance)
}

// trustByDistance compares a user's distance d with the crowd's geometric mean D:
//
//	trust = 1 / (1 + (d / D)²) + 0.125
func trustByDistance(distance, usual *vec.Vector) *vec.Vector {
	const farthest = 0x1p8 // trust is then within 2⁻¹⁶ of its least
	return distance.Ratio(usual, farthest).Square().Plus(1).Inverse().Plus(leastUserTrust)
}

// moveByUsers is a pass in which all of a user's readings have one weight.
func (s *shedding) moveByUsers(weight *vec.Vector, measure bool) {
	residual := s.x.Sub(s.estimate)
	sums := askMoments(weight.To(vec.Reading), residual, meanStep)
	if measure { // nothing is known yet of these residuals' size
		sums.askSquares(0)
	}
	divisor := sums.divisor()
	step := exactRatio(sums.first, divisor, 1)
	if measure {
		s.variance = asVariance(sums.varianceAbout(step, divisor).Plus(leastVariance))
	}
	s.setEstimate(s.estimate.Add(step))
}

// moveByReadings is a pass with Tukey's weight, in a window that the object's own spread sets:
//
//	u = (1 − r² / window_j)₊²        w = u · (((Σ u + c) / (n + c))⁴ + 0.001)        c = 2.5 · min(3 / mean(N), 1)⁸
//
// The fourth power lets one sound user beat several who lose most of their readings.
func (s *shedding) moveByReadings(window *vec.Vector) {
	reach := roundPositive(window.Sqrt())
	residual := s.x.Sub(s.estimate).Ratio(reach, 1)
	s.kept = tukey(residual.Square())
	prior := s.hidden.Times(3).AtMost(1).Square().Square().Square().Times(thinPrior)
	trust := s.kept.Sum(vec.User).Add(prior).Share(s.readingsOrOne.Add(prior)).Square().Square().Plus(leastReadingTrust)
	sums := askMoments(s.kept.Mul(trust), residual, shedStep)
	sums.askSquares(squaresStep)
	divisor := sums.divisor()
	step := sums.first.Ratio(divisor, 1) // it is in windows, so it needs few bits
	// Some reading is always within √Q. But if rounding has lost them all, the next window is wider.
	variance := sums.isEmpty().Choose(s.constant(1), sums.varianceAbout(step, divisor))
	// No residual is over 1, and no window much over that is empty. The bound leaves fixed-point words room for Q's least.
	s.variance = asVariance(variance.Mul(reach).Mul(reach).Within(0, 2).Plus(leastVariance))
	s.blur = reach.Square().Times(blurShare)
	s.setEstimate(s.estimate.Add(step.Mul(reach)))
}

// tukey is (1 − y)², for a y from 0 to 1.
func tukey(y *vec.Vector) *vec.Vector { return y.Complement().Square() }

func (s *shedding) setEstimate(estimate *vec.Vector) {
	s.estimate = onUnitScale(estimate)
	if s.variance == nil {
		s.estimate = s.estimate.Round(s.constant(meanStep / 16))
		s.reportSoFar(func() estimates { return estimates{value: s.estimate} })
		return
	}
	s.estimate = roundWithin(s.estimate, s.variance.Sqrt())
	s.reportSoFar(func() estimates {
		uncertainty := s.variance.Div(s.observers.Plus(-1).AtLeast(1)).Sqrt()
		return estimates{value: s.estimate, uncertainty: uncertainty, typical: s.typicalVariance()}
	})
}

// moments are each object's Σ w, Σ w r and Σ w r², for residuals within ±1.
type moments struct {
	weights, first, second *vec.Vector
	residual, weighted     *vec.Vector
}

func askMoments(weight, residual *vec.Vector, firstStep float64) moments {
	m := moments{residual: residual, weighted: weight.Mul(residual)}
	m.weights = weight.SumInSteps(vec.Object, shedStep)
	m.first = m.weighted.SumInSteps(vec.Object, firstStep)
	return m
}

func (m *moments) askSquares(step float64) {
	m.second = m.weighted.Mul(m.residual).SumInSteps(vec.Object, step)
}

func (m *moments) isEmpty() *vec.Vector { return m.weights.Below(leastObjectWeight) }
func (m *moments) divisor() *vec.Vector { return m.weights.AtLeast(leastObjectWeight) }

// varianceAbout is Σ w (r − step)² / Σ w. It subtracts before it divides, since the quotient has few good bits.
func (m *moments) varianceAbout(step, divisor *vec.Vector) *vec.Vector {
	squares := m.second.Sub(step.Mul(m.first.Times(2).Sub(step.Mul(m.weights))))
	return squares.AtLeast(0).Ratio(divisor, 1).Add(step.Square().Times(stepShare))
}

// typicalVariance is the median of Q over the objects, to within a fifth, by a search for its exponent. A mean of
// logarithms would collapse on ties. Objects whose readings are identical say nothing of the noise, and are left out.
func (s *shedding) typicalVariance() *vec.Vector {
	logs := s.variance.Log().Times(math.Log2E)
	least := math.Log2(leastVariance)
	varies := s.blur.Plus(2 * leastVariance).Less(s.variance)
	half := varies.Sum(vec.Everyone).Times(0.5).Plus(0.25) // which no count equals
	median := s.constant(least + 32)
	// Each step cuts what is left of the range into some parts. On shares, fewer steps take fewer trips.
	width := 64.0
	for _, parts := range []int{8, 4, 4} {
		width /= float64(parts)
		cuts := median.Add(s.constant(floats.Span(make([]float64, parts+1), -width*float64(parts)/2, width*float64(parts)/2)[1:parts]...))
		isLow := half.Less(cuts.Less(logs).Mul(varies).Sum(vec.Everyone))
		median = median.Add(isLow.Total().Times(width)).Plus(-width * float64(parts-1) / 2)
	}
	return median.AtMost(0).Times(math.Ln2).Exp().OfPower(2)
}
