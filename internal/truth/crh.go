package truth

import (
	"math"

	"github.com/soothsum/soothsum/internal/vec"
)

const (
	// The paper stops when the estimates move under 1%, or after 1,000 iterations.
	crhTolerance, crhIterations = 0.01, 1000
	// On shares, each iteration adds to the chance that a lift stops the run. No public set takes more than a few.
	crhIterationsOnShares = 25
	// leastDistance is the square of a millionth of the range. A sum of distances has no room for less.
	leastDistance = 1e-12
	// weightStep is the precision of a sum of weights that are typically over 1.
	weightStep = 0x1p-6
	// knownBias is under 1 since an interval need reach a measured bias only once, and not 1.96 times.
	knownBias = 2.0 / 3
	// leastCurvature bounds the sandwich estimator's denominator, which few readings leave near zero.
	leastCurvature = 0.5
)

// crh is the paper's method. Each iteration takes two rounds:
//
//	r = x − t_j        d_k = the user's mean of r²        D = Σ d_k
//	w_k = log(D / d_k)        t_j += Σ w r / Σ w
type crh struct {
	numbers
	iteration int
	from      *vec.Vector // the estimates as users have them
}

func newCRH(c *crowd) method { return &crh{numbers: numbers{crowd: c}} }

func (m *crh) solve() {
	m.from = m.plainMean()
	m.reportSoFar(func() estimates { return estimates{value: m.from} })
	if m.Start != nil {
		unwrapped := m.listed.Times(m.Start.Step).Plus(m.Start.First)
		m.from = unwrapped.Sub(unwrapped.Nearest()).Within(-0.5, 0.5)
	}
	m.iterate()
}

// paperWeight is the paper's, for numbers and labels alike.
func paperWeight(distance, all *vec.Vector) *vec.Vector {
	return all.Log().Sub(distance.Log()).AtLeast(0)
}

func (m *crh) iterate() {
	m.iteration++
	m.enter(Distance)
	residual := m.x.Sub(m.from)
	distance := m.perUser(residual.Square()).AtLeast(leastDistance)
	all := distance.Mul(m.present).Sum(vec.Everyone)
	// One faulty sensor can dominate the distances' sum, and not their geometric mean.
	typical := vec.Mean(m.readings, distance.Log()).Exp().OfPower(2)
	all = all.AtLeast(leastDistance)

	m.enter(Weights)
	weight, unit := paperWeight(distance, all), all.Sqrt()
	weights := weight.To(vec.Reading).SumInSteps(vec.Object, weightStep)
	// A user's squared residuals add up to n·d, and w·√(d/D) is under 1.
	weighted := residual.Mul(weight).Ratio(unit, math.Sqrt(float64(m.Objects))).SumInSteps(vec.Object, weightStep/256)
	users := m.present.Count(vec.Everyone)
	bias := m.askBias(residual, distance, typical)
	meanSquare := vec.Mean(m.readings, weight.Square().Mul(distance).Ratio(all, 1)).Mul(all)

	weights = weights.AtLeast(weightStep)
	next := onUnitScale(m.from.Add(weighted.Mul(unit).Ratio(weights, 1)))
	level := Level[*vec.Vector]{m.constant(0), bias(), m.constant(0)}
	found := m.withLevel(estimates{value: next, typical: typical}, m.sandwich(meanSquare, weights, users), level)
	m.reportSoFar(func() estimates { return found })

	settled := m.settled(next, all.Div(users.AtLeast(1)))
	m.from = next.Round(typical.Sqrt().Times(max(m.Tolerance/64, 0x1p-30)))
	if m.iteration == 1 { // the rule compares two iterations, and the start is not one
		m.space.Then(m.iterate)
		return
	}
	m.decide(settled, func(settled bool) {
		if !settled && m.iteration < m.MostIterations() {
			m.iterate()
			return
		}
		m.enter(Review)
		found.disputed = m.askDispute(m.x.Sub(m.from).Ratio(typical.Sqrt(), mostDisputed))()
		m.report(found)
		m.endIf(settled)
	})
}

// askBias measures how far faulty sensors have moved all the estimates to one side, which the better users see.
// It gives the square.
func (m *crh) askBias(residual, distance, typical *vec.Vector) (squared func() *vec.Vector) {
	share := typical.Ratio(typical.Add(distance), 1)
	shares := share.Mul(m.readings).Sum(vec.Everyone)
	total := m.perUser(residual).Mul(share).Ratio(typical.Sqrt(), 1).Mul(m.readings).Sum(vec.Everyone)
	return func() *vec.Vector {
		return total.Ratio(shares.AtLeast(vec.LeastWeight), 1).Square().Mul(typical).Times(knownBias)
	}
}

// sandwich is that estimator of a weighted mean's variance. The mean square of a weighted residual is pooled over
// all objects.
func (m *crh) sandwich(meanSquare, weights, users *vec.Vector) *vec.Vector {
	// A user's residuals lower its weight, which takes 2 from its share of the curvature.
	curvature := users.Times(2).Ratio(weights.Sum(vec.Everyone).AtLeast(1), 1).Complement().AtLeast(leastCurvature)
	// Each estimate uses up one degree of freedom, and with few left Student's interval is wider.
	freedom := m.all.Sub(m.objects).AtLeast(1)
	allowance := m.all.Div(freedom).Mul(freedom.Inverse().Times(2).Plus(1).Square())
	return meanSquare.Mul(m.observers).Ratio(weights.Mul(curvature).Square(), 1).Mul(allowance)
}

// settled adds to the paper's rule one for steps that the back end's tolerance could explain, or that
// are negligible. The paper's alone never stops on truths near zero.
func (m *crh) settled(next, meanDistance *vec.Vector) *vec.Vector {
	const explained, negligible = 1.3, 0.003 // in standard errors: for each unit of tolerance, and at the least
	steps := next.Sub(m.from).Square()
	sizes := next.Plus(0.5 + m.Low/(m.High-m.Low)).Square()
	byPaper := steps.Sum(vec.Everyone).Less(sizes.Sum(vec.Everyone).Times(crhTolerance * crhTolerance))
	limit := meanDistance.Times(math.Pow(max(explained*m.Tolerance, negligible), 2))
	return byPaper.Max(steps.Mul(m.observers).Sub(limit).Sum(vec.Everyone).Below(0))
}
