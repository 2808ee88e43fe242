package truth

import (
	"math"

	"github.com/soothsum/soothsum/internal/vec"
)

const (
	// leastVariance keeps identical readings from dividing by zero. It is the square of
	// about a hundred-millionth of the range, so a range that is far too wide costs nothing.
	leastVariance = 0x1p-54
	// Identical readings leave residuals under roundingResiduals, squared, and dispute nothing.
	roundingResiduals = 0x1p-44
	// meanStep is the precision of a sum of readings. It is fine enough for the next steps to start from.
	meanStep = 0x1p-20
)

// numbers is what robust and crh share: the opening's mean, and the review at the end.
type numbers struct {
	*crowd
	opening  func() *vec.Vector
	value    *vec.Vector
	disputed *vec.Vector
	line     *line
}

func (m *numbers) open() {
	m.opening, m.disputed = m.weightedMean(m.values(vec.Submitted), m.ones(vec.Submitted), vec.Listed), m.constant(0)
}

// weightedMean asks for each object's. The weights are at most 1.
func (m *numbers) weightedMean(x, weight *vec.Vector, index vec.Index) func() *vec.Vector {
	weights, total := weight.SumInSteps(index, meanStep), x.Mul(weight).SumInSteps(index, meanStep)
	return func() *vec.Vector {
		return total.To(vec.Object).Ratio(weights.To(vec.Object).AtLeast(meanStep), 0.5).Round(m.constant(meanStep / 16))
	}
}

// perUser averages over each user's readings.
func (m *numbers) perUser(v *vec.Vector) *vec.Vector {
	return v.Sum(vec.User).Div(m.readings.AtLeast(1)).Within(min(v.Low, 0), max(v.High, 0))
}

// review ends a run. It asks whether the readings dispute the estimates,
// and fits the references' line to the checks, whose variances are noise.
func (m *numbers) review(ending Phase, residual, typical *vec.Vector, checks func() (y, noise *vec.Vector)) step {
	dispute := m.askDispute(residual, typical)
	if !m.checked {
		return step{Review, func() step { m.disputed = dispute(); return step{phase: ending} }}
	}
	y, noise := checks()
	m.line = m.newLine(vec.Check, y, noise, typical)
	var fit func() step
	fit = func() step {
		take := m.line.fit()
		return step{Review, func() step {
			take()
			if m.disputed = dispute(); m.line.fits == lineFits {
				return step{phase: ending}
			}
			return fit()
		}}
	}
	return fit()
}

// Readings on one side dispute the result if they are beyond some typical residuals, and the logarithms of
// their distances have a small standard deviation, where noise gives 0.6. Nearer ones must agree
// more closely, and be too many for chance. They matter where the result fell between two camps.
var disputes = [...]struct{ beyond, deviation, fewest float64 }{{4, 0.4, 2}, {0.25, 0.15, 8}}

// askDispute judges each object if its sums stay secret, and otherwise the whole run.
func (m *numbers) askDispute(residual, typical *vec.Vector) func() *vec.Vector {
	of, readings, objects := vec.Object, m.observers, m.constant(1)
	if !m.SecretSums {
		of, readings, objects = vec.Everyone, m.observers.Sum(vec.Everyone), m.ones(vec.Object).Sum(vec.Everyone)
	}
	// A third of the readings, and more than one for each object, or a lone user would agree with itself.
	enough := readings.Times(1.0 / 3).Max(objects.Times(1.5)).Plus(-0.1)
	above := residual.Above(0)
	logs, disputed := residual.Square().AtLeast(leastVariance).Log().Sub(typical.AtLeast(roundingResiduals).Log()).Times(0.5), func() *vec.Vector { return m.constant(0) }
	for _, d := range disputes {
		past := logs.Plus(-math.Log(d.beyond))
		beyond := past.Above(0)
		for _, side := range []*vec.Vector{above, above.Complement()} {
			// The moments are weighted by size, so that readings that are barely beyond hardly count.
			counted := beyond.Mul(side)
			size := past.Mul(counted).Within(0, math.Inf(1))
			count, moments, others := counted.Count(of), vec.MeansBy(of, size, size, size.Square()), disputed
			disputed = func() *vec.Vector {
				moment := moments()
				return moment[1].Sub(moment[0].Square()).Below(d.deviation * d.deviation).Mul(enough.AtLeast(d.fewest - 0.5).Less(count)).Max(others())
			}
		}
	}
	return disputed
}

// conclude corrects the estimates by the references, if their line is ready.
func (m *numbers) conclude(variance, typical *vec.Vector, crowdLevel level) estimates {
	if m.line == nil || m.line.fits <= offsetFits {
		return m.corrected(nil, m.value, variance, typical, m.disputed, crowdLevel)
	}
	return m.corrected(m.line, m.value, variance, typical, m.disputed, crowdLevel)
}

// corrected takes a line that is ready, or nil.
func (c *crowd) corrected(l *line, value, variance, typical, disputed *vec.Vector, crowdLevel level) estimates {
	if l == nil || c.Uncorrected {
		variance = variance.Add(crowdLevel.at(value))
	} else {
		value, variance, typical = l.undo(value, variance, typical, crowdLevel)
	}
	return estimates{value, variance.Sqrt(), c.constant(0), disputed, typical, l != nil, l}
}

// unweighed is the estimates before anything is known of the readings' errors.
func (m *numbers) unweighed() estimates {
	zero := m.constant(0)
	return estimates{m.value, zero, zero, zero, zero, false, nil}
}

// level is the variance of an offset and a gain that the whole crowd may share.
type level struct{ centre, offset, gain *vec.Vector }

func (c *crowd) unknownLevel() level { return level{c.constant(0), c.constant(0), c.constant(0)} }

func (l level) at(value *vec.Vector) *vec.Vector {
	return l.gain.Mul(value.Sub(l.centre).Square()).Add(l.offset)
}
