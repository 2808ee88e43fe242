package truth

import (
	"math"
	"slices"
)

// This file is what references do for numbers. The estimates stay on the
// crowd's own scale, with any bias that its sensors share, and only the result
// takes that off. So users that saw no reference, and users that have left,
// stay comparable with the rest.

const (
	// readingsToCorrect keeps a user from explaining an outlier away as an offset.
	readingsToCorrect = 4
	// mostCorrections ends the refitting, so that the estimates can settle.
	mostCorrections = 6
	// leastImprovement is by how much a correction must divide the squared
	// error. Smaller gains mostly make users echo the crowd.
	leastImprovement = 3
	// anchorErrors is how many standard errors of doubt a user is allowed.
	anchorErrors = 2
	// clearMisfit is how many times their stated variance the estimates must
	// miss the references by, before that widens the uncertainty.
	clearMisfit = 2
)

// crowdLine leads from the estimates to the references. It also returns the
// variance that the estimates typically claim there.
func (s Setup) crowdLine(e *Estimates, variance func(*Estimates, int) float64) (crowd line, claimed float64) {
	var points []point
	var variances []float64
	for _, r := range s.References {
		if i, kept := e.position(r.Object); kept {
			points = append(points, point{e.Values[i], s.toUnit(r.Value) - e.Values[i]})
			variances = append(variances, variance(e, i))
		}
	}
	if len(points) == 0 {
		return line{}, 0
	}
	claimed = median(variances)
	crowd = fitLine(points, claimed)
	crowd.scatter = max(crowd.scatter, tailVariance(crowd, points))
	return crowd, claimed
}

// unexplained is the variance that the references show beyond what the
// estimates claim: errors that an object's observers have in common.
func unexplained(crowd line, claimed float64) float64 {
	if claimed *= square(crowd.gain()); crowd.scatter > clearMisfit*claimed {
		return crowd.scatter - claimed
	}
	return 0
}

// sensor is what a user keeps between rounds to correct its own readings.
type sensor struct {
	uncorrected []Reading
	corrections int
	// doubt is the squared error that the correction adds to each reading.
	doubt float64
	// lastSpread is the previous round's, which robust's cloud signals with.
	lastSpread float64
}

// correct fits the sensor's offset and gain, and takes them off the readings:
// first against the estimates, then what is left against the references.
func (u *User) correct(m numberRules, e *Estimates) {
	s := &u.sensor
	if s.corrections == mostCorrections {
		return
	}
	if s.corrections++; s.uncorrected == nil {
		s.uncorrected = slices.Clone(u.readings)
	}
	typical := m.typicalError(e)
	var own, rest line
	if len(s.uncorrected) >= readingsToCorrect {
		points := make([]point, len(s.uncorrected))
		for i, r := range s.uncorrected {
			points[i] = point{e.Values[r.Object], r.Value - e.Values[r.Object]}
		}
		own = fitCorrection(points, typical)
	}
	if len(u.checks) > 0 {
		crowd, _ := u.setup.crowdLine(e, m.variance)
		points := make([]point, len(u.checks))
		for i, c := range u.checks {
			target := crowd.undo(c.reference)
			points[i] = point{target, own.undo(c.reading) - target}
		}
		// A miss of the size that the whole crowd makes says little of one sensor.
		rest = fitCorrection(points, max(own.scatter, typical)+crowd.scatter)
	}
	// Twice: the fit's error adds to the readings' and hides as much of it.
	s.doubt = 2 * (own.offsetVariance + rest.offsetVariance)
	for i, r := range s.uncorrected {
		u.readings[i].Value = rest.undo(own.undo(r.Value))
	}
}

// fitCorrection returns a line only if undoing it removes most of the error.
// That also keeps a stuck sensor from being stretched.
func fitCorrection(points []point, expected float64) line {
	points = thin(points)
	l := fitLine(points, expected)
	before := medianOf(points, func(p point) float64 { return square(p.miss) })
	after := medianOf(points, func(p point) float64 { return square(l.undo(p.at+p.miss) - p.at) })
	if before <= leastImprovement*after {
		return line{scatter: l.scatter}
	}
	return l
}

// anchor revises a user's squared error where the references contradict the
// crowd. It counts only what the user misses them by beyond the estimates, so a
// bias that all share costs nobody weight.
func (u *User) anchor(e *Estimates, own, typical float64) float64 {
	var n, sum, squares float64
	for _, c := range u.checks {
		if c.kept {
			r := u.readings[c.index]
			excess := square(r.Value-c.reference) - square(e.Values[r.Object]-c.reference)
			n, sum, squares = n+1, sum+excess, squares+square(excess)
		}
	}
	if n < 2 {
		return own
	}
	mean := sum / n
	margin := anchorErrors * widening(n-1) * math.Sqrt(max(squares/n-square(mean), 0)/(n-1))
	if mean+margin < 0 { // it disagrees with the crowd because the crowd is wrong
		return min(own, typical)
	}
	return max(own, mean-margin)
}

// judged restates a finished run for the reliability score: the user's readings
// as they were taken, against the estimates as the result has them. A bias that
// the crowd shared is then part of its typical error.
func (u *User) judged(final *Estimates) (*User, *Estimates) {
	taken, result := &User{readings: u.readings}, final.Clone()
	if u.sensor.uncorrected != nil {
		taken.readings = u.sensor.uncorrected
	}
	crowd, _ := u.setup.crowdLine(final, finalVariance)
	for i, t := range final.Values {
		result.Values[i] = crowd.apply(t)
		result.Spread += square(result.Values[i]-t) / float64(len(final.Values))
	}
	return taken, &result
}
