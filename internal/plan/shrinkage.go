package plan

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

// shrinkCells draws each cell of a summary toward the mean of the cells, by the share of its difference that chance
// explains. This is Fay and Herriot's estimate. Without it, a map of air that is much the same everywhere is mostly
// the scatter of a few sensors, and further off than a flat one. A cell that clearly stands out keeps its value.
func (p *Plan) shrinkCells(quantity int, found *Findings) {
	layout := p.Task.Layout()
	var cells []int
	var values, variances []float64
	for i, object := range found.Object {
		if _, isStation := layout.Station(p.FirstObject(quantity) + int(object)); !isStation {
			cells = append(cells, i)
			values = append(values, found.Value[i])
			variances = append(variances, max(square(found.Uncertainty[i]), leastVariance))
		}
	}
	if len(cells) < 2 {
		return
	}
	mean, total := stat.MeanVariance(values, nil)
	chance := stat.Mean(variances, nil)
	// The true cells vary by the rest. That is never taken for less than its own standard error, so few cells move little.
	between := max(total-chance, chance*math.Sqrt(2/float64(len(cells)-1)))
	for n, i := range cells {
		difference, variance := shrink(values[n]-mean, variances[n], between)
		found.Value[i], found.Uncertainty[i] = mean+difference, math.Sqrt(variance)
	}
}
