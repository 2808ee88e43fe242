package truth

import "math"

// An object is disputed if its observers' mean weight is under a share of the
// crowd's, or so low that users who have left could be all that holds it up.
const (
	disputedShare = 0.9
	// disputedWeight is a little over one typical weight among two observers.
	disputedWeight = 0.3
	// phantomMargin keeps phantom weight from passing a disputed object as sound.
	phantomMargin = 1.2
)

// Spare prepares carried words, a user's or the cloud's, for the round's fade.
// On an object that is not disputed, the fade then moves the carried readings
// toward the estimate and leaves their weight as it is. Fading that too would
// leave every object of a leaver short of weight.
func (s Setup) Spare(objects []float64, e *Estimates) {
	if s.Labels > 0 {
		return
	}
	if purge(objects, e); e.Fade >= 1 {
		return
	}
	left := 1 - float64(e.Answering)/float64(e.Cohort)
	disputed := max(disputedShare*e.meanWeight(), disputedWeight+left*robust{}.typicalWeight(e.Cohort))
	if left > 0 && !s.Exact {
		disputed *= phantomMargin
	}
	// Choosing between bits takes no branch, which would be a coin toss here.
	limit, lift := math.Float64bits(disputed), math.Float64bits(1/e.Fade-1)
	values := e.Values[:len(e.Weights)]
	for i, weight := range e.Weights {
		var share uint64
		if math.Float64bits(weight) > limit {
			share = lift
		}
		words := (*[numberWords]float64)(objects[numberWords*i:])
		added := words[0] * math.Float64frombits(share)
		words[0], words[1] = words[0]+added, words[1]+added*values[i]
	}
}

// An object is deserted if its observers' mean weight is under this. Its estimate
// is then far from every reading, as after one wild value.
const desertedWeight, purgeFade = 0.02, 1.0 / (16 * collapse)

// purge fades the carried words of deserted objects much further. A leaver's
// frozen cover noise would outweigh the readings there, and hold the estimate.
// Users that still answer make good what is faded, so only leavers lose by it.
func purge(objects []float64, e *Estimates) {
	for i, weight := range e.Weights {
		if weight < desertedWeight {
			objects[numberWords*i] *= purgeFade
			objects[numberWords*i+1] *= purgeFade
		}
	}
}

// meanWeight is that of a reading, from a sample of the objects.
func (e *Estimates) meanWeight() float64 {
	var weights, readings float64
	for i, step := 0, sampleStep(len(e.Weights)); i < len(e.Weights); i += step {
		weights, readings = weights+e.weight(i), readings+e.observers(i)
	}
	return weights / readings
}
