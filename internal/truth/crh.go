package truth

import (
	"math"

	"github.com/soothsum/soothsum/internal/vec"
)

const (
	// The paper stops when the estimates move under 1%, or after 1,000 iterations.
	crhTolerance, crhIterations = 0.01, 1000
	// leastDistance is the square of a millionth of the range. A sum of distances has no room for less.
	leastDistance = 1e-12
	// weightStep is the precision of a sum of weights that are typically over 1.
	weightStep = 0x1p-6
	// knownBias is under 1 since an interval need reach a measured bias only once, and not 1.96 times.
	knownBias = 2.0 / 3
	// leastCurvature bounds the sandwich estimator's denominator, which few readings leave near zero.
	leastCurvature = 0.5
)

// crh is the paper's method. In one round, users add their mean squared distances d
// from the estimates up to D. In the next, each weighs all its readings by log(D/d).
type crh struct {
	numbers
	iteration int
	from      *vec.Vector // the estimates as users have them
	// typical is the geometric mean of the distances. One faulty sensor can dominate their sum.
	typical, variance *vec.Vector
	bias              *vec.Vector // squared, of all the estimates
}

func newCRH(c *crowd) method { return &crh{numbers: numbers{crowd: c}} }

func (m *crh) start() step {
	m.value = m.opening()
	if m.from = m.value; m.Start != nil {
		m.from = m.lookup(vec.Object, -0.5, 0.5, m.Start)
	}
	return m.measure()
}

func (m *crh) measure() step {
	residual := m.x.Sub(m.from)
	distance := m.perUser(residual.Square()).AtLeast(leastDistance)
	all, logs := distance.Mul(m.readings.AtMost(1)).Sum(vec.Everyone), vec.Means(m.readings, distance.Log())
	return step{Distance, func() step { return m.weigh(residual, distance, all.AtLeast(leastDistance), logs()[0].Exp()) }}
}

// paperWeight is the paper's, for numbers and labels alike.
func paperWeight(distance, all *vec.Vector) *vec.Vector {
	return all.Log().Sub(distance.Log()).AtLeast(0)
}

func (m *crh) weigh(residual, distance, all, typical *vec.Vector) step {
	weight, unit := paperWeight(distance, all), all.Sqrt()
	// A user's squared residuals add up to n·d, and w·√(d/D) is under 1.
	most := math.Sqrt(float64(m.Objects))
	weights := weight.To(vec.Reading).SumInSteps(vec.Object, weightStep)
	weighted := residual.Mul(weight).Ratio(unit, most).SumInSteps(vec.Object, weightStep/256)

	squares := vec.Means(m.readings, weight.Square().Mul(distance).Ratio(all, 1))
	users := m.readings.AtMost(1).Count(vec.Everyone)
	// Faulty sensors keep enough weight to move all the estimates to one side, which the better users see.
	share := typical.Ratio(typical.Add(distance), 1)
	shares, bias := share.Mul(m.readings).Sum(vec.Everyone), m.perUser(residual).Mul(share).Ratio(typical.Sqrt(), 1).Mul(m.readings).Sum(vec.Everyone)
	return step{Weights, func() step {
		weights := weights.AtLeast(weightStep)
		next := m.from.Add(weighted.Mul(unit).Ratio(weights, 1)).Clamp(-0.5, 0.5)
		m.value, m.typical, m.iteration = next, typical, m.iteration+1
		m.variance, m.bias = m.sandwich(squares()[0].Mul(all), weights, users), bias.Ratio(shares.AtLeast(vec.LeastWeight), 1).Square().Mul(typical).Times(knownBias)
		// The rule compares two iterations, and the start is not one.
		settled := m.iteration > 1 && m.space.Backend.Decide(m.settled(next.Sub(m.from), all.Div(users.AtLeast(1))))
		if m.from = next.Round(typical.Sqrt().Times(max(m.Tolerance/64, 0x1p-30))); !settled && m.iteration < crhIterations {
			return m.measure()
		}
		last := m.x.Sub(m.from)
		return m.review(endingIf(settled), last, typical, func() (y, noise *vec.Vector) {
			// Less its mean residual, a user's checks show what the crowd would have read.
			n, mean := m.readings, m.perUser(last)
			own := m.perUser(last.Sub(mean).Square()).Mul(n).Add(typical).Div(n.AtLeast(1)).AtMost(1)
			return m.values(vec.Check).Sub(mean), own.To(vec.Check)
		})
	}}
}

// sandwich is that estimator of a weighted mean's variance, with the mean square of a weighted residual pooled over all objects.
func (m *crh) sandwich(meanSquare, weights, users *vec.Vector) *vec.Vector {
	// A user's residuals lower its weight, which takes 2 from its share of the curvature.
	curvature := users.Times(2).Ratio(weights.Sum(vec.Everyone).AtLeast(1), 1).Complement().AtLeast(leastCurvature)
	// Each estimate uses up one degree of freedom, and with few left Student's interval is wider.
	freedom := m.observers.Plus(-1).Sum(vec.Everyone).AtLeast(1)
	allowance := m.observers.Sum(vec.Everyone).Div(freedom).Mul(freedom.Inverse().Times(2).Plus(1).Square())
	return meanSquare.Mul(m.observers).Ratio(weights.Mul(curvature).Square(), 1).Mul(allowance)
}

// settled adds to the paper's rule one for steps that the back end's tolerance could explain, or that
// are negligible. The paper's alone never stops on truths near zero.
func (m *crh) settled(steps, meanDistance *vec.Vector) *vec.Vector {
	const explained, negligible = 1.3, 0.003 // in standard errors: for each unit of tolerance, and at the least
	own := m.value.Plus(0.5 + m.Low/(m.High-m.Low))
	byPaper := steps.Square().Sum(vec.Everyone).Less(own.Square().Sum(vec.Everyone).Times(crhTolerance * crhTolerance))
	limit := meanDistance.Times(math.Pow(max(explained*m.Tolerance, negligible), 2))
	return byPaper.Max(steps.Square().Mul(m.observers).Sub(limit).Sum(vec.Everyone).Below(0))
}

func (m *crh) estimates() estimates {
	if m.iteration == 0 {
		return m.unweighed()
	}
	return m.conclude(m.variance, m.typical, level{m.constant(0), m.bias, m.constant(0)})
}
