package truth

import "slices"

const (
	lineDegrees    = 4 // of freedom, of the Student-t law that discounts outliers
	lineIterations = 5
	// mostPoints is plenty for two parameters, and bounds what a fit costs.
	mostPoints     = 512
	pointsForSlope = 5
	// mostGain keeps a line steep enough to undo.
	mostGain = 4

	// For normal noise, these turn a median square and a Student-t scale into a variance.
	medianToVariance = 2.2
	scaleToVariance  = 1.45

	// A parameter must pass about 2½ standard errors to count, and more if the
	// points are too few to tell what those are.
	chanceVariances = 6
	fewPoints       = 4
)

// point is by how much one value missed another, and where on the unit scale.
type point struct{ at, miss float64 }

// line is an offset and a gain. The zero line changes nothing.
type line struct {
	centre, offset, slope         float64
	offsetVariance, slopeVariance float64
	scatter                       float64 // the variance of the points about it
}

func (l line) miss(at float64) float64 { return l.offset + l.slope*(at-l.centre) }
func (l line) gain() float64           { return 1 + l.slope }

// apply adds the miss to a value, and undo takes it off. Both stay in range.
func (l line) apply(at float64) float64    { return clamp(at+l.miss(at), -0.5, 0.5) }
func (l line) undo(missed float64) float64 { return clamp(missed-l.miss(missed)/l.gain(), -0.5, 0.5) }

// variance is that of the fitted miss at a place.
func (l line) variance(at float64) float64 {
	return l.offsetVariance + l.slopeVariance*square(at-l.centre)
}

// fitLine fits a line that outliers do not move, and keeps only what chance
// does not explain. The expected scatter counts as one more point.
func fitLine(points []point, expected float64) line {
	switch len(points) {
	case 0:
		return line{}
	case 1: // which cannot tell a bias from a stray miss
		return line{scatter: square(points[0].miss)}
	}
	points, expected = thin(points), max(expected, minSpread)
	freedom, sloped := float64(len(points)), len(points) >= pointsForSlope
	if sloped {
		freedom--
	}
	l := line{offset: medianOf(points, func(p point) float64 { return p.miss })}
	scale := max(medianToVariance*medianOf(points, l.squaredResidual), expected/freedom)
	weights := make([]float64, len(points))
	var total, breadth float64
	for range lineIterations {
		for i, p := range points {
			weights[i] = (lineDegrees + 1) / (lineDegrees + l.squaredResidual(p)/scale)
		}
		l, total, breadth = leastSquares(points, weights, sloped)
		squares := expected
		for i, p := range points {
			squares += weights[i] * l.squaredResidual(p)
		}
		scale = squares / freedom
	}
	l.scatter = scaleToVariance * scale
	l.offset, l.offsetVariance = beyondChance(l.offset, l.scatter/total, freedom)
	if l.slope != 0 {
		l.slope, l.slopeVariance = beyondChance(l.slope, l.scatter/breadth, freedom)
		l.slope = clamp(l.gain(), 1.0/mostGain, mostGain) - 1
	}
	return l
}

func (l line) squaredResidual(p point) float64 { return square(p.miss - l.miss(p.at)) }

// tailVariance is that of the normal law with the same ninth decile of misses.
// Unlike the scatter, it notices when only some of the points are far off.
func tailVariance(l line, points []point) float64 {
	const decile, normalSquare = 0.9, 2.7
	var squares []float64
	for _, p := range thin(points) {
		squares = append(squares, l.squaredResidual(p))
	}
	slices.Sort(squares)
	return squares[int(decile*float64(len(squares)-1))] / normalSquare
}

// leastSquares also returns the total weight, and the weighted sum of squared
// distances from the centre.
func leastSquares(points []point, weights []float64, sloped bool) (l line, total, breadth float64) {
	var at, miss, rise float64
	for i, p := range points {
		total, at, miss = total+weights[i], at+weights[i]*p.at, miss+weights[i]*p.miss
	}
	l.centre, l.offset = at/total, miss/total
	for i, p := range points {
		breadth += weights[i] * square(p.at-l.centre)
		rise += weights[i] * (p.at - l.centre) * (p.miss - l.offset)
	}
	if sloped && breadth > minSpread {
		l.slope = rise / breadth
	}
	return l, total, breadth
}

// beyondChance drops a parameter that is within chance of zero, and leaves one
// far from it nearly whole. It also returns the squared error of what is left.
func beyondChance(parameter, variance, freedom float64) (kept, squaredError float64) {
	chance := chanceVariances * (1 + fewPoints/freedom) * variance
	if square(parameter) <= chance {
		return 0, 0
	}
	dropped := parameter * square(chance/square(parameter))
	return parameter - dropped, variance + square(dropped)
}

// sampleStep is the step through n things that visits at most mostPoints.
func sampleStep(n int) int { return 1 + (n-1)/mostPoints }

func thin(points []point) []point {
	sample := make([]point, 0, min(len(points), mostPoints))
	for i := 0; i < len(points); i += sampleStep(len(points)) {
		sample = append(sample, points[i])
	}
	return sample
}

func medianOf(points []point, value func(point) float64) float64 {
	values := make([]float64, len(points))
	for i, p := range points {
		values[i] = value(p)
	}
	return median(values)
}

// median sorts its values, of which it needs at least one.
func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
