package plan

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/soothsum/soothsum/task"
)

// A coarse cell cannot score a sensor: a sound one beside a main road is far from its area's value. So its owner is
// told only how the two compare, and whether the sensor follows the area's ups and downs at all.

const (
	// recentPairs is two days of hourly windows.
	recentPairs = 48
	// A sensor is stuck if it has varied by under stuckShare of what its area did, in at least leastPairs.
	leastPairs, stuckShare = 12, 0.1
)

// Pair is a user's number, and the value of the coarse cell that it counted in.
type Pair struct {
	Quantity               int
	Own, Area, Uncertainty float64
}

// WithPairs adds a result's to those of recent windows, and keeps the latest of each quantity.
func (p *Plan) WithPairs(recent []Pair, readings []task.Reading, result *task.Result) (all []Pair) {
	layout := p.Task.Layout()
	for q, own := range p.Split(readings) {
		pairs := pairsOf(recent, q)
		for _, r := range own {
			object, published := layout.Covering(result.Truths, p.FirstObject(q)+r.Object)
			if area := result.Truths[object]; published && !layout.IsFine(object) && p.Quantities[q].Labels == 0 {
				pairs = append(pairs, Pair{q, r.Value, area.Value, area.Uncertainty})
			}
		}
		all = append(all, pairs[max(len(pairs)-recentPairs, 0):]...)
	}
	return all
}

func pairsOf(all []Pair, quantity int) []Pair {
	return slices.DeleteFunc(slices.Clone(all), func(pair Pair) bool { return pair.Quantity != quantity })
}

// Comparison is how a sensor has compared with its area, in one quantity.
type Comparison struct {
	Quantity int
	// Own and Area are the means of so many values.
	Own, Area float64
	Values    int
	Stuck     bool
}

// Comparisons has one for each quantity that has pairs.
func (p *Plan) Comparisons(all []Pair) (comparisons []Comparison) {
	for q, measured := range p.Task.Measured() {
		var own, area, uncertainties []float64
		for _, pair := range pairsOf(all, q) {
			own, area, uncertainties = append(own, pair.Own), append(area, pair.Area), append(uncertainties, pair.Uncertainty)
		}
		if own == nil {
			continue
		}
		c := Comparison{Quantity: q, Own: meanOf(own, measured.Scale), Area: meanOf(area, measured.Scale), Values: len(own)}
		if len(own) >= leastPairs {
			// An area that has hardly changed shows nothing.
			varied := stat.StdDev(area, nil)
			c.Stuck = varied > 2*stat.Mean(uncertainties, nil) && stat.StdDev(own, nil) < stuckShare*varied
		}
		comparisons = append(comparisons, c)
	}
	return comparisons
}

func meanOf(values []float64, scale string) float64 {
	readings := make([]task.Reading, len(values))
	for i, value := range values {
		readings[i].Value = value
	}
	return Mean(readings, scale)
}
