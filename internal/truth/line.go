package truth

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/soothsum/soothsum/internal/vec"
)

const (
	// The first of lineFits finds the scatter. Up to offsetFits the line is level, since a
	// mistyped reference that still has weight would pass for a gain. So would one among fewer
	// than referencesForGain.
	lineFits, offsetFits, referencesForGain = 8, 3, 4
	// lineDegrees of freedom give heavy tails: references are few, and typed by hand.
	lineDegrees = 4
	// The weights hide 30% of a normal variance, and give a fit more variance than plain least squares would.
	hiddenScatter, inefficiency = 1.4, 1.3
	// The scatter is itself estimated, so only what passes clearExcess times the points' noise counts as an excess.
	clearExcess = 1.25
	// Beyond farthestCheck standard deviations a check has no weight to speak of.
	farthestCheck = 32
	// Beyond mostGain, either way, the references are more likely wrong than the crowd.
	mostGain = 4
	// chanceVariances is three standard errors, squared. Fewer would often bend a sound crowd, as both an offset and a gain are tried.
	chanceVariances = 9
	// drift is how far sensors move together, long after a reference, as a share of how far they
	// differ. It gives 95% intervals for thermometers that had references for 6 hours in 3 days.
	drift = 0.75
)

// line is an offset and a gain that the whole crowd shares: what it reads at a reference is the
// reference + offset + slope·(reference − centre). The estimates stay on the crowd's own
// scale, so that users who saw no reference remain comparable, and only the result undoes the line.
type line struct {
	*crowd
	// Each point is what the crowd read, with its variance, if counted.
	read, noise, reference, counted *vec.Vector
	typical                         *vec.Vector
	origin, width                   float64 // of the task's references

	fits                  int
	centre, offset, slope *vec.Vector
	// scatter is the points' variance about the line, and unexplained the part that is not their noise. excess adds to that for a lone reference.
	scatter, unexplained, excess, breadth *vec.Vector
	offsetVariance, slopeVariance         *vec.Vector
	points                                *vec.Vector
}

func (c *crowd) newLine(index vec.Index, read, noise, typical *vec.Vector) *line {
	values := make([]float64, len(c.References))
	for i, r := range c.References {
		values[i] = c.Scale(r.Value)
	}
	origin, variance := stat.PopMeanVariance(values, nil)
	return &line{
		crowd: c, read: read, noise: noise, reference: c.references(index), counted: c.hasReference(index), typical: typical,
		origin: origin, width: math.Sqrt(variance + leastVariance), centre: c.constant(origin), offset: c.constant(0), slope: c.constant(0),
	}
}

// fitAll is for a line through estimates, which needs nothing from users.
func (l *line) fitAll() *line {
	for range lineFits {
		l.fit()()
	}
	return l
}

// Recalibrate corrects estimates on the unit scale by [Findings.Checks]. Both are the setup's objects, and each check
// is a reference with a weight of up to 1. It returns the values, their standard errors and the typical error.
func Recalibrate(setup Setup, backend vec.Backend, read, variance, weight func(object int) float64, typical, gainVariance float64) [3]*vec.Vector {
	c := newCrowd(setup, backend)
	backend.Keep(c.ones(vec.Listed), 1)
	c.referencesSeen = c.constant(float64(len(setup.References)))
	l := c.newLine(vec.Object, c.lookup(vec.Object, -1, 1, read), c.lookup(vec.Object, leastVariance, 1, variance), c.constant(max(typical, leastVariance)))
	l.counted = c.lookup(vec.Object, 0, 1, weight)
	l.fitAll()
	e := c.corrected(l, l.read, l.noise, l.typical, nil, level{l.centre, c.constant(0), c.constant(gainVariance)})
	return [...]*vec.Vector{e.value, e.uncertainty, e.typical}
}

// checks are those of [Findings]. The two points are one, if the line has no slope.
func (l *line) checks() []*vec.Vector {
	if l == nil || !l.Uncorrected {
		return nil
	}
	away := l.breadth.Sqrt().Mul(l.constant(-l.width, l.width))
	at := l.centre.Add(away).Clamp(-0.5, 0.5)
	variance := l.scatter.Times(inefficiency).Div(l.points.AtLeast(1)).Add(l.unexplained.Div(l.referencesSeen.AtLeast(1)))
	return []*vec.Vector{at, at.Add(l.offset).Add(l.slope.Mul(away)).Clamp(-1, 1), variance.Sqrt()}
}

// fit asks for one step of reweighted least squares.
func (l *line) fit() (take func()) {
	residual := l.read.Sub(l.reference).Sub(l.offset).Sub(l.slope.Mul(l.reference.Sub(l.centre))).Clamp(-1, 1)
	if l.fits == 0 { // a geometric mean, which neither a mistyped reference nor a wild user moves far
		l.points = l.counted.Count(vec.Everyone)
		logs := vec.Means(l.typical.Ratio(l.typical.Add(l.noise), 1).Mul(l.counted), residual.Square().Add(l.noise).Clamp(leastVariance, 1).Log())
		return func() { l.scatter, l.fits = logs()[0].Exp(), 1 }
	}
	deviation := l.scatter.Sqrt()
	e, noise := residual.Ratio(deviation, farthestCheck), l.noise.Ratio(l.scatter, farthestCheck*farthestCheck)
	z := l.reference.Plus(-l.origin).Times(1/l.width).Mul(l.counted).Within(-l.farthestReference(), l.farthestReference())
	// Student-t weights, squared, or a mistyped reference far from the rest would still lever the line.
	weight := e.Square().Times(1.0 / lineDegrees).Add(noise).Plus(1).Inverse().Square().Mul(l.counted)
	moments := vec.Means(weight, z, z.Square(), e, e.Mul(z), e.Square(), noise)
	return func() { l.update(moments(), deviation) }
}

// farthestReference is a bound, in standard deviations from their mean.
func (l *line) farthestReference() float64 { return math.Sqrt(float64(len(l.References))) + 1 }

func (l *line) update(moments []*vec.Vector, deviation *vec.Vector) {
	const (
		leastBreadth = 0x1p-20 // above the sums' rounding
		steepestFall = 0x1p-10 // of the scatter, in one fit
	)
	l.fits++
	z, e, noise := moments[0], moments[2], moments[5]
	breadth, rise := moments[1].Sub(z.Square()).AtLeast(leastBreadth), moments[3].Sub(e.Mul(z))
	sloped := l.referencesSeen.Above(referencesForGain - 0.5).Times(vec.Bit(l.fits > offsetFits))
	slope, centre := rise.Div(breadth).Mul(sloped), z.Times(l.width).Plus(l.origin).Clamp(-0.5, 0.5)
	l.offset = l.offset.Add(l.slope.Mul(centre.Sub(l.centre))).Add(e.Mul(deviation)).Clamp(-1, 1)
	l.slope = l.slope.Add(slope.Mul(deviation).Times(1/l.width)).Clamp(-mostGain*mostGain, mostGain*mostGain)

	explained := l.scatter.Mul(noise)
	left := moments[4].Sub(e.Square()).Sub(slope.Mul(rise)).Times(hiddenScatter)
	l.centre, l.scatter = centre, l.scatter.Mul(left.Max(noise).AtLeast(steepestFall)).Clamp(leastVariance, 1)
	l.unexplained, l.breadth = l.scatter.Sub(explained.Times(clearExcess)).AtLeast(0), breadth.Mul(sloped)
	// A lone reference may be the one at fault.
	l.excess = l.unexplained.Add(l.offset.Square().Mul(l.referencesSeen.Below(1.5)))
	// The checks of one reference share its excess.
	l.offsetVariance = l.scatter.Times(inefficiency).Div(l.points.Plus(-2).AtLeast(1)).Add(l.excess.Div(l.referencesSeen.Plus(-2).AtLeast(1))).AtLeast(leastVariance)
	l.slopeVariance = sloped.Choose(l.offsetVariance.Ratio(breadth.Times(l.width*l.width), 1), l.constant(1)).AtLeast(leastVariance)
}

// shrink weighs a fitted figure against a prior variance, which it widens only by
// what chance cannot explain. So a sound crowd is left alone.
func shrink(figure, variance, prior *vec.Vector) (shrunk, shrunkVariance *vec.Vector) {
	prior = prior.Add(figure.Square().Sub(variance.Times(chanceVariances)).AtLeast(0))
	kept := prior.Ratio(prior.Add(variance), 1)
	return kept.Mul(figure), kept.Mul(variance)
}

// undo corrects estimates and their variances. A bias that the crowd shared becomes part of its typical error.
func (l *line) undo(value, variance, typical *vec.Vector, prior level) (corrected, correctedVariance, raisedTypical *vec.Vector) {
	offset, offsetVariance := shrink(l.offset, l.offsetVariance, prior.at(l.centre))
	slope, slopeVariance := shrink(l.slope, l.slopeVariance, prior.gain)
	gain := slope.Plus(1).Clamp(1.0/mostGain, mostGain)
	corrected = value.Sub(l.centre).Sub(offset).Div(gain).Add(l.centre).Clamp(-0.5, 0.5)
	variance = variance.Add(level{l.centre, offsetVariance, slopeVariance}.at(corrected)).Add(l.excess)
	variance = variance.Add(l.lookup(vec.Object, 0, 1, l.remoteness).Mul(typical).Times(drift))
	return corrected, variance.Div(gain.Square()), typical.Add(vec.Means(l.ones(vec.Object), corrected.Sub(value).Square())()[0])
}

// remoteness runs from 0, for an object at the time of a reference, toward 1 when its distance
// from the nearest is much more than the time that the references cover.
func (l *line) remoteness(object int) float64 {
	bucket := func(i int) int { return l.References[min(max(i, 0), len(l.References)-1)].Object / l.Sites }
	next, _ := l.nextReference(object)
	own := object / l.Sites
	distance := min(max(bucket(next)-own, own-bucket(next)), max(bucket(next-1)-own, own-bucket(next-1)))
	return float64(distance) / float64(distance+bucket(len(l.References))-bucket(0)+1)
}
