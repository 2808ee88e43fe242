package truth

import "github.com/soothsum/soothsum/internal/vec"

// These were fitted on made-up crowds, for intervals that hold 95%.
const (
	// An object's own residuals count after priorObservers usual ones, and narrow its variance to no less than leastRatio.
	priorObservers, leastRatio = 4, 0.3
	// Weights that were learnt from few readings look better than they are, and more so with few observers.
	fewReadings = 72
	// middleVariance turns the spread of the users' terms into the variance of their middle.
	middleVariance = 5
	// With under smallCrowd degrees of freedom, the closest few readings can pass for all the sound ones.
	// The variance before they were singled out then counts.
	smallCrowd, smallCrowdWeight = 100, 48
)

// measureExcess asks how each object's residuals compare with their users' usual ones:
//
//	excess_j = Σ u p (ρ² − the user's mean of 12.5 s (1 − u))
//
// used and usuallyUsed are those two over 25 s, and scaled is s p.
func (f *fit) measureExcess(used, usuallyUsed, scaled *vec.Vector) {
	terms := f.kept.Mul(used.Sub(usuallyUsed)).Mul(scaled.Times(sweepWindow))
	f.excess = terms.SumInSteps(vec.Object, 16*sweepStep)
}

// formalVariance is that of τ, if the weights were known beforehand, times an allowance for their having been learnt:
//
//	(1 + 1 / mean(N) + 72 / (usual · mean(N), taken from 6 to 8)) / W_j
//
// A dither adds a third of its tolerance squared.
func (f *fit) formalVariance() *vec.Vector {
	allowance := f.hidden.Clamp(1.0/8, 1.0/6).Times(fewReadings).Div(f.usual).Add(f.hidden).Plus(1)
	return f.weighedAt.Mul(allowance).Div(f.objectInformation).Times(1 + f.Tolerance*f.Tolerance/3)
}

// level is only as sure as the middle of the users' terms:
//
//	5 H · (the offsets' spread + the slopes' spread · z²) / users
func (f *fit) level() Level[*vec.Vector] {
	each := f.users.Inverse().Times(middleVariance)
	offset := f.offset.spread.Mul(each).Mul(f.typical)
	// This is tiny if the readings agree closely, so it needs as many bits as a variance does.
	relative := f.typical.Sqrt().Ratio(f.width, 1).OfPower(1).Square()
	gain := f.slope.spread.Mul(each).Mul(relative)
	return Level[*vec.Vector]{f.centre, offset.AtMost(1), gain.AtMost(1)}
}

func (f *fit) estimatesSoFar() estimates {
	e := estimates{value: f.value(), typical: f.typical}
	return f.withLevel(e, f.formalVariance().Mul(f.deviation.Square()), f.level())
}

// smallness is (48 / d − 0.48)₊², with d the number of readings less the number of objects.
func (f *fit) smallness() *vec.Vector {
	freedom := f.all.Sub(f.objects).AtLeast(1)
	return freedom.Inverse().Plus(-1.0 / smallCrowd).AtLeast(0).Times(smallCrowdWeight).Square()
}

// review compares the readings with the result. It gives the dispute, and a typical user's squared error.
func (f *fit) review() (disputed, typical *vec.Vector) {
	f.enter(Review)
	// In a small crowd the scale may be that of a few close readings, beside which any others would look like a camp.
	scale := f.deviation.Square().Add(f.firstVariance.Mul(f.smallness().AtMost(1)))
	residual := f.x.Sub(f.value()).Ratio(roundPositive(scale.Sqrt()), mostDisputed)
	near := f.crowdVariance.Share(f.crowdVariance.Add(f.perUser(residual.Square())))
	dispute := f.askDispute(residual)
	// This is a mean of the users' squared residuals that wild users cannot raise far.
	relative := f.crowdVariance.Mul(vec.Mean(f.share, near).AtLeast(0x1p-20).Inverse().Plus(-1))
	widening := vec.Mean(f.ones(vec.Object), scale.Ratio(f.deviation.Square(), mostUserVariance))
	return dispute(), asVariance(relative.AtMost(mostUserVariance).Mul(widening).Mul(f.typical))
}

// conclude gives the result, and whether the last sweep moved the estimates by less than their standard errors:
//
//	var(t_j) = scale_j · formal variance · max(1 + excess_j / (N_j + 4), 0.3) + smallness · (early Q_j) / N_j + level
func (f *fit) conclude() {
	ratio := f.excess.Ratio(f.observers.Plus(priorObservers), mostExcess).Plus(1).AtLeast(leastRatio)
	variance := f.formalVariance().Mul(ratio).AtMost(mostResidual * mostResidual).Mul(f.deviation.Square()).AtMost(1)
	variance = variance.Add(f.earlyVariance.Div(f.observers).Mul(f.smallness()).AtMost(1))

	e := estimates{value: f.value()}
	e.disputed, e.typical = f.review()
	f.report(f.withLevel(e, variance, f.level()))

	// Each of two rounds' dither moves an estimate by up to about twice its tolerance, in standard errors.
	explained := 1 + 8*f.Tolerance*f.Tolerance
	moved := f.step.Mul(f.deviation).Square().Ratio(variance.Add(f.deviation.Square().Times(restingWeight)), 100*explained)
	f.decide(moved.Plus(-explained).Sum(vec.Everyone).Below(0), f.endIf)
}
