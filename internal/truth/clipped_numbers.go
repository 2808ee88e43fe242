package truth

import (
	"math"

	"github.com/soothsum/soothsum/internal/vec"
)

// clippedNumbers closes in on each object with a window, and clips the readings to it.
// A total's error is in proportion to the window's width, so each estimate lets the next
// window be narrower. With e a reading's place in its window, from −1 to 1, and w its weight:
//
//	W_j = Σ w        M_j = Σ w e        t_j += window_j · v W M / (v W² + (v + 1) · 2 error²)
//
// That is a Kalman step, in which v is the estimate's variance over the window's square.
type clippedNumbers struct {
	clipped
	histogram *vec.Vector
	// Each object's estimate, its variance, and the half-width of the window around it.
	value, variance, window *vec.Vector
	spread                  *vec.Vector // a reading's typical squared residual
}

func newClippedNumbers(c *crowd) method { return &clippedNumbers{clipped: clipped{crowd: c}} }

const (
	// More bins than surveyBins would each be lost in the error. One counts from clearBin standard errors.
	surveyBins, clearBin = 32, 3
	// A window reaches this many typical residuals, or standard errors if that is more,
	// so that it holds nearly all of an object's sound readings.
	windowResiduals, windowErrors = 2, 2.5
	// weightlessAt is where a reading has lost all its weight, in half-widths. Fading, and not
	// cutting, keeps a reading at the edge from flipping in and out.
	weightlessAt = 2
	// Faulty readings inside a window may draw its mean by a share of its half-width.
	// The next window allows generously for that, and the result less.
	windowBias, resultBias = 0.1, 0.025
	// An object has escaped its window if its readings crowd at one edge, or if it has
	// under lostWeight of its due, with log-odds of escapeLogOdds. It may then be escapeWidths half-widths away.
	crowdedEdge, lostWeight, escapeLogOdds, escapeWidths = 0.7, 0.4, 2, 4
	// leastSpent is the least share of its marks that a crowd is expected to send as
	// weight. Without it, windows that all missed would all look sound.
	leastSpent = 0.6
	// A spread round resolves the logarithm of a residual over the typical one within
	// logReach of logCentre. That is off centre since a spread mostly falls.
	logCentre, logReach = -1.5, 3
	// normalLog is the mean of log|x| for a standard normal x.
	normalLog = -0.635
	// uniformVariance is that of a value that could be anywhere in the range.
	uniformVariance = 1.0 / 12
	// leastSpread is the square of a millionth of the range: three windows cannot close in further.
	leastSpread = 1e-12
	// mostPrior is above a variance over its window's square: a window is 2.5 standard errors, or half the range.
	mostPrior = 4
	// windowSteps is how finely users are told a window's centre.
	windowSteps = 256
)

// binCentres are on the unit scale.
func (m *clippedNumbers) binCentres() *vec.Vector {
	return m.columns(surveyBins).Plus(0.5).Times(1.0 / surveyBins).Plus(-0.5).OfPower(1)
}

func (m *clippedNumbers) open() {
	// The last bin takes the top of the range too.
	past := m.values(vec.Submitted).AtMost(0.5 - 0.5/surveyBins).Sub(m.binCentres()).Times(surveyBins)
	m.histogram = m.survey(past.Below(0.5).Mul(past.Below(-0.5).Complement()))
}

// solve puts every object at the mean of all readings. The more of the histogram
// is lost in its error, the nearer the first window is to the whole range.
func (m *clippedNumbers) solve() {
	standardError, at := m.errorOf(surveyRelease), m.binCentres()
	counted := m.histogram.AtLeast(0).Mul(m.histogram.Above(clearBin * standardError))
	seen := counted.Total().AtLeast(vec.LeastWeight)
	shares := counted.Ratio(seen, 1)
	hidden := seen.Ratio(m.histogram.Total().Plus(math.Sqrt(surveyBins)*standardError).Max(seen), 1).Complement().Square()
	mean := hidden.Complement().Mul(shares.Mul(at).Total()).Within(-0.5, 0.5)
	squares := hidden.Complement().Mul(shares.Mul(at.Square()).Total()).Add(hidden.Times(uniformVariance))
	m.spread = squares.Sub(mean.Square()).Plus(uniformVariance/(surveyBins*surveyBins)).Clamp(leastSpread, 1)
	m.value, m.variance = mean.To(vec.Object), m.spread.To(vec.Object)
	m.setWindows()
	m.alternate(m.weigh, m.measureSpread, m.estimates)
}

func (m *clippedNumbers) setWindows() {
	usual := m.spread.Sqrt().Times(windowResiduals)
	m.window = usual.Max(m.variance.Sqrt().Times(windowErrors)).Min(m.value.Abs().Plus(0.5)).Roughly()
	m.value = m.value.Round(usual.Times(1.0 / windowSteps))
}

// place is where each reading lies in its window, and the weight that it keeps.
func (m *clippedNumbers) place() (at, weight *vec.Vector) {
	at = m.x.Sub(m.value).Ratio(m.window, weightlessAt)
	if m.release == firstWeights { // all objects share the first window, so a far reading may well be right
		return at.Clamp(-1, 1), m.ones(vec.Reading)
	}
	return at.Clamp(-1, 1), at.Abs().Times(-1).Plus(weightlessAt).Times(1.0/(weightlessAt-1)).Clamp(0, 1)
}

// weigh has a user spend as much of its norm as its readings keep of their weight, so one
// that often misses counts little even where it does not.
func (m *clippedNumbers) weigh() {
	at, weight := m.place()
	terms := split(at, weight)
	norm := terms.low.Square().Add(terms.high.Square()).Sum(vec.User).AtLeast(vec.LeastWeight).Sqrt()
	scale := weight.Sum(vec.User).Ratio(m.readingsOrOne, 1).Div(norm)
	// A term is at most 1. A row that a back end pads with is not in the norm, so it can reach the scale's own √2.
	scaled := func(term *vec.Vector) *vec.Vector { return term.Mul(scale).Within(0, math.Sqrt2) }
	totals := m.askPair(pair{scaled(terms.low), scaled(terms.high)}, vec.Object)
	m.update(totals)
}

// update is a Kalman step for each object, unless that has escaped its window.
func (m *clippedNumbers) update(totals pair) {
	errorVariance := 2 * math.Pow(m.errorOf(m.release), 2)
	weight, weighted := totals.weight().AtLeast(0), totals.weighted()
	// The weight is in error too, which matters more the farther the estimate is from the window's centre.
	prior := m.variance.Ratio(m.window.Square(), mostPrior)
	noise := prior.Plus(1).Times(errorVariance)
	informed := prior.Mul(weight.Square()).Add(noise)
	variance := m.variance.Mul(noise.Ratio(informed, 1))
	value := m.value.Add(prior.Mul(weight).Mul(weighted).Ratio(informed, 1/math.Sqrt(leastSpread)).Mul(m.window))

	marks := m.marks.To(vec.Object).AtLeast(vec.LeastWeight)
	due := marks.Mul(totals.weight().Sum(vec.Everyone).Ratio(marks.Sum(vec.Everyone).AtLeast(vec.LeastWeight), 2).AtLeast(leastSpent))
	lost := due.Times(lostWeight).Sub(totals.weight()).Mul(due).Above(escapeLogOdds * errorVariance)
	variance = lost.Choose(m.window.Times(escapeWidths).Square(), variance)

	crowded := weighted.Abs().Sub(weight.Times(crowdedEdge)).Above(2 * math.Sqrt(errorVariance))
	side := weighted.Below(0).Times(-2).Plus(1)
	value, variance = crowded.Choose(m.value.Add(side.Mul(m.window)), value), crowded.Choose(m.window.Square().Times(0.25), variance)
	if m.release == firstWeights { // it could be anywhere from there to the end of the range
		near, edge := m.value.Add(side.Mul(m.window).Times(crowdedEdge)), side.Times(0.5)
		beyond := crowded.Mul(m.window.Less(edge.Sub(m.value).Abs()))
		value, variance = beyond.Choose(near.Add(edge).Times(0.5), value), beyond.Choose(edge.Sub(near).Times(0.5/windowErrors).Square(), variance)
	}

	bias := windowBias
	if m.release == Releases-1 {
		bias = resultBias
	}
	m.variance = variance.Add(m.window.Times(bias).Square()).Clamp(leastVariance, uniformVariance)
	m.value = value.Clamp(-0.5, 0.5).Round(m.window.Times(1.0 / windowSteps))
}

func (m *clippedNumbers) measureSpread() {
	_, weight := m.place()
	logs := m.x.Sub(m.value).Square().AtLeast(leastVariance).Log().Sub(m.spread.Log()).Times(0.5)
	kept := weight.Sum(vec.User)
	mean := logs.Plus(-logCentre).Times(1.0/logReach).Clamp(-1, 1).Mul(weight).Sum(vec.User).Ratio(kept.AtLeast(vec.LeastWeight), 1)
	totals := m.askPair(split(mean, kept.Ratio(m.readingsOrOne, 1)), vec.Everyone)
	mean, variance := totals.mean(m.errorOf(m.release))
	// Beforehand, the typical residual is expected to change by about a factor of e.
	change := mean.Times(logReach).Plus(logCentre - normalLog).Div(variance.Times(logReach * logReach).Plus(1))
	m.spread = m.spread.Mul(change.Times(2).Exp()).Clamp(leastSpread, 1)
	m.setWindows()
}

// estimates adds the readings' own scatter to what the totals' errors leave.
func (m *clippedNumbers) estimates() estimates {
	variance := m.variance.Add(m.spread.Div(m.observers))
	return estimates{value: m.value, uncertainty: variance.Sqrt(), typical: m.spread}
}
