package truth

import "github.com/soothsum/soothsum/internal/vec"

// These were fitted on public sets and made-up crowds, and then rounded.
const (
	// More sweeps help only where users overlap little.
	sweeps = 6
	// unshed undoes what the windows and the median took off the typical variance.
	unshed = 1.5
	// A few readings say little about an object's scale, unless they are far more spread than usual.
	ownScaleShare = 0.1
	// A user starts with priorReadings like the crowd's, and sparsePrior more where all users have only one.
	priorReadings, sparsePrior = 0.125, 0.625
	// Each object's estimate hides 1/N of its readings' variance, of which hiddenShare is put back.
	hiddenShare = 0.6
	// Five standard deviations cost a normal crowd about 4% of its precision.
	sweepWindow = 25
	// Nobody outweighs about 8 typical users, or those who copy each other would take over.
	precisionCap = 0.15
	// restingWeight keeps an estimate where it is, if it has no reading left.
	restingWeight = 0.01
)

// robust discounts both a bad sensor and a good sensor's bad reading, and learns each user's offset and gain.
type robust struct{ numbers }

func newRobust(c *crowd) method { return &robust{numbers{crowd: c}} }

// open has no use for the plain mean, unless a dropout can end the run before there is anything better.
func (m *robust) open() {
	if !m.SecretSums {
		m.numbers.open()
	}
}

func (m *robust) solve() {
	m.reportSoFar(func() estimates { return estimates{value: m.plainMean()} })
	f := newFit(m.shed())
	for i := range sweeps {
		if i == 2 { // the offsets and gains have moved the estimates by now
			f.placeObjects()
		}
		f.sweep(i%2 == 0, i == sweeps-2)
		m.reportSoFar(f.estimatesSoFar)
	}
	f.conclude()
}

// fit is robust's model, once [shedding] has given the first estimates t⁰ and their variances Q:
//
//	x = t_j + √H · (offset_k + slope_k · z_j) + noise        var(noise) = s_k · scale_j
//
// H is the crowd's typical variance, and z_j = (t_j − centre) / width is an object's place among the others. So a
// user's gain is g = 1 + slope · √H / width. The sweeps work in each object's own standard deviations, so that their
// figures are near 1 whatever the unit:
//
//	X = (x − t⁰_j) / √scale_j        t_j = t⁰_j + τ_j · √scale_j        a_j = √(H / scale_j)        b_j = a_j · z_j
type fit struct {
	*shedding
	typical       *vec.Vector // H
	deviation     *vec.Vector // √scale
	centre, width *vec.Vector
	standardised  *vec.Vector // X
	shift, step   *vec.Vector // τ, and its last change

	offset, slope term
	// userVariance is s, and crowdVariance S.
	userVariance, crowdVariance *vec.Vector

	// The last weighing gave these. weight is w = u p g, and information is u p g², both times weighedAt, which was S.
	weight, information, weighedAt *vec.Vector
	// objectInformation is W, each object's sum of that.
	objectInformation *vec.Vector
	// excess is each object's sum of how far its squared residuals pass their users' usual ones.
	excess *vec.Vector
}

// newFit sets the scales:
//
//	H = 1.5 · median(Q)        scale_j = H + 0.1 Q_j        centre = mean(t)        width² = var(t) + H
//
// The mean and the variance are weighted by a². Adding H leaves a lone object no slope to learn.
func newFit(s *shedding) *fit {
	f := &fit{shedding: s, shift: s.constant(0), userVariance: s.constant(1), crowdVariance: s.constant(1)}
	f.typical = s.typicalVariance().Times(unshed)
	f.deviation = roundPositive(f.typical.Add(s.variance.Times(ownScaleShare)).Sqrt())
	f.standardised = s.x.Sub(s.estimate).Ratio(f.deviation, mostResidual)
	s.estimate.DropSpreads()
	f.deviation.DropSpreads()

	a := s.roundToStep(f.typical.Sqrt().Ratio(f.deviation, 1).Within(0, 1))
	weight := a.Square()
	weights := weight.Sum(vec.Everyone).AtLeast(vec.LeastWeight)
	f.centre = exactRatio(weight.Mul(s.estimate).Sum(vec.Everyone), weights, 0.5)
	f.width = vec.Mean(weight, s.estimate.Sub(f.centre).Square()).Add(f.typical).Sqrt()
	f.offset, f.slope = s.newTerm(), s.newTerm()
	f.offset.regressor = a
	f.placeObjects()
	return f
}

// placeObjects sets b from the estimates as they are now.
func (f *fit) placeObjects() {
	b := f.offset.regressor.Mul(f.value().Sub(f.centre)).Ratio(f.width, mostLeverage)
	f.slope.regressor = f.roundToStep(b)
}

func (f *fit) value() *vec.Vector { return onUnitScale(f.estimate.Add(f.shift.Mul(f.deviation))) }

// sweep fits each user's terms, perhaps weighs again, and moves the estimates:
//
//	ρ = X − τ_j − offset_k · a_j − slope_k · b_j        τ_j += Σ w ρ / W_j + middle offset · a_j + middle slope · b_j
//
// Adding the terms' middles keeps the estimates at the level of the sound sensors.
func (f *fit) sweep(weighAgain, isLastWeighing bool) {
	residual := f.standardised.Sub(f.shift)
	f.fitTerms(residual)
	residual = residual.Sub(f.offset.effect()).Sub(f.slope.effect())

	var newCrowdVariance func() *vec.Vector
	if weighAgain {
		newCrowdVariance = f.weigh(residual, isLastWeighing)
	}
	// A dither is fresh in each round, and must be the same in both parts of the quotient.
	var information *vec.Vector
	if weighAgain || !f.SecretSums {
		information = f.information.SumInSteps(vec.Object, sweepStep)
	}
	pull := f.weight.Mul(residual).SumInSteps(vec.Object, sweepStep)

	if information != nil {
		f.objectInformation = information.Plus(restingWeight).AtLeast(restingWeight)
	}
	f.step = pull.Ratio(f.objectInformation, mostResidual).Add(f.offset.pool(f.crowdVariance)).Add(f.slope.pool(f.crowdVariance))
	f.shift = f.roundToStep(saturate(f.shift.Add(f.step), mostResidual))
	if weighAgain {
		f.crowdVariance = newCrowdVariance()
	}
}

// fitTerms is one step of least squares for the offset and then for the slope, with the weights u.
func (f *fit) fitTerms(residual *vec.Vector) {
	f.offset.prepare(f.kept)
	f.slope.prepare(f.kept)
	cross := f.offset.weighted.Mul(f.slope.regressor).Sum(vec.User)
	f.offset.fit(residual, f.slope.value.Mul(cross), f.userVariance)
	f.slope.fit(residual, f.offset.value.Mul(cross), f.userVariance)
}

// weigh gives each reading Tukey's weight, and each user a variance and a precision:
//
//	u = (1 − ρ² / 25 s)₊²        s = (12.5 s Σ(1 − u) + m S) / (n + ν)        p = 1.15 / (s + 0.15 S g²)
//	ν = 0.125 + 0.625 / usual    m = ν + 0.6 n / mean(N)                      1 / S = the crowd's mean of g² / s
//
// For a small residual 12.5 s (1 − u) is ρ², and a wild one counts as 12.5 s. A stuck sensor has g = 0, and so no weight.
// It returns what gives the next S.
func (f *fit) weigh(residual *vec.Vector, isLast bool) (newCrowdVariance func() *vec.Vector) {
	old, crowd := f.userVariance, f.crowdVariance
	used := f.roundToStep(residual).Square().Mul(old.Times(sweepWindow).Inverse()).AtMost(1)
	f.kept = tukey(used)
	usuallyUsed := f.perUser(f.kept.Complement()).Times(0.5)
	own := old.Times(sweepWindow).Mul(usuallyUsed)

	prior := f.usual.Inverse().Times(sparsePrior).Plus(priorReadings)
	priorShare := prior.Share(prior.Add(f.readings))
	measured := own.Add(crowd.Mul(f.hidden).Times(hiddenShare))
	f.userVariance = priorShare.Mul(crowd).Add(priorShare.Complement().Mul(measured)).Clamp(leastUserVariance, mostUserVariance)

	gain := saturate(f.slope.value.Mul(f.typical.Sqrt().Ratio(f.width, 1)).Plus(1), mostGain)
	gained := crowd.Mul(gain.Square())
	precision := crowd.Times(1+precisionCap).Ratio(f.userVariance.Add(gained.Times(precisionCap)), mostPrecision)
	f.weight = f.kept.Mul(saturate(precision.Mul(gain), mostWeight))
	f.information = f.kept.Mul(precision.Mul(gain.Square()).AtMost(mostWeight))
	f.weighedAt = crowd

	if isLast {
		f.measureExcess(used, usuallyUsed, old.Mul(precision).Ratio(crowd, mostExcess))
	}
	shares := f.share.Sum(vec.Everyone)
	relative := f.share.Mul(gained.Ratio(f.userVariance, mostUserVariance)).Sum(vec.Everyone)
	return func() *vec.Vector {
		return crowd.Mul(shares).Ratio(relative.AtLeast(vec.LeastWeight), mostUserVariance).AtLeast(leastUserVariance)
	}
}
