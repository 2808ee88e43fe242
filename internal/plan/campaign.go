package plan

import (
	"maps"
	"math"

	"github.com/soothsum/soothsum/task"
)

// Campaign is what a run of a task with a summary takes from the task's other runs.
type Campaign struct {
	// Biases are the latest that the stations have shown, by quantity.
	Biases map[string]Bias `json:",omitempty"`
	// Periods is for a summary, and has one for each quantity.
	Periods []Period `json:",omitempty"`
}

// Bias is how much too high the stations find that the whole crowd reads, as a share of the range on the quantity's scale.
type Bias struct{ Offset, Variance float64 }

// Period has one quantity's first level in a summary's period, and its mean level. They are equal if there is none.
type Period struct {
	First, Mean float64
	// Stations has each one's own mean, or nil.
	Stations []*float64 `json:",omitempty"`
}

// HasBias reports whether an earlier summary's stations correct any of the plan's quantities.
func (p *Plan) HasBias() bool {
	for q := range p.Quantities {
		if _, known := p.Campaign.Biases[p.driftKey(q)]; known {
			return true
		}
	}
	return false
}

// Biases are those that later runs should have, once [Plan.Result] has been called.
func (p *Plan) Biases() map[string]Bias {
	biases := map[string]Bias{}
	maps.Copy(biases, p.Campaign.Biases)
	maps.Copy(biases, p.measured)
	return biases
}

// measureBias compares the crowd with a summary's stations. An unbiased crowd gives them the first level.
// It reports whether any of them had enough observers.
func (p *Plan) measureBias(quantity int, found *Findings) (measured bool) {
	layout, r := p.Task.Layout(), p.Quantities[quantity].Range()
	first := r.ToUnit(entry(p.Campaign.Periods, quantity).First)
	var precision, weighted float64
	for i, object := range found.Object {
		if _, isStation := layout.Station(p.FirstObject(quantity) + int(object)); isStation {
			weight := 1 / max(square(found.Uncertainty[i]), leastVariance)
			precision += weight
			weighted += weight * (found.Value[i] - first)
		}
	}
	if precision == 0 {
		return false
	}
	key, width := p.driftKey(quantity), 2*r.Reach()
	bias := Bias{weighted / precision / width, 1 / precision / square(width)}
	if earlier, known := p.Campaign.Biases[key]; known {
		bias = bias.after(earlier)
	}
	p.measured[key] = bias
	return true
}

// after pools a bias with an earlier one, so that a month with few visitors does not undo one with many. Sensors drift,
// so the earlier one counts half as much with each summary, and hardly at all if the two are further apart than by chance.
func (b Bias) after(earlier Bias) Bias {
	change, variance := shrink(b.Offset-earlier.Offset, b.Variance, 2*earlier.Variance)
	return Bias{earlier.Offset + change, variance}
}

// correction keeps James and Stein's share of a bias, so that a sound crowd is mostly left alone.
func (b Bias) correction() Bias {
	if square(b.Offset) <= b.Variance {
		return Bias{}
	}
	kept := 1 - b.Variance/square(b.Offset)
	return Bias{kept * b.Offset, kept * b.Variance}
}

// shift is what a task with a summary adds to a quantity's findings, on their scale.
func (p *Plan) shift(quantity int) (shift, variance float64) {
	r, period := p.Quantities[quantity].Range(), entry(p.Campaign.Periods, quantity)
	bias, width := p.Biases()[p.driftKey(quantity)].correction(), 2*r.Reach()
	return r.ToUnit(period.Mean) - r.ToUnit(period.First) - width*bias.Offset, square(width) * bias.Variance
}

func (p *Plan) applyShift(quantity int, found *Findings) {
	shift, variance := p.shift(quantity)
	reach := p.Quantities[quantity].Range().Reach()
	for i, value := range found.Value {
		found.Value[i] = min(max(value+shift, -reach), reach)
		found.Uncertainty[i] = math.Sqrt(square(found.Uncertainty[i]) + variance)
	}
}

// showStations gives each its own mean, in place of the crowd's comparison with it. It reports whether any has one.
func (p *Plan) showStations(quantity int, truths []task.Truth) (some bool) {
	layout, means := p.Task.Layout(), entry(p.Campaign.Periods, quantity).Stations
	for station := range layout.Stations {
		truth := &truths[layout.StationSite(station)]
		if mean := entry(means, station); mean != nil {
			*truth, some = task.Truth{Value: *mean, Observers: truth.Observers, Status: task.StatusReference}, true
		} else {
			*truth = task.Truth{Status: task.StatusWithheld}
		}
	}
	return some
}

// AsInResult shifts what a user has sent to a summary as the result was shifted, so that the two can be compared.
// It leaves out the stations.
func (p *Plan) AsInResult(sent []task.Reading) (own []task.Reading) {
	layout := p.Task.Layout()
	for q, values := range p.Split(sent) {
		setup := &p.Quantities[q]
		shift, _ := p.shift(q)
		for _, v := range values {
			reading := task.Reading{Object: p.FirstObject(q) + v.Object, Value: v.Value}
			if setup.Labels == 0 {
				reading.Value, _ = setup.Range().FromUnit(setup.Scale(v.Value)+shift, 0)
				reading.Value = min(max(reading.Value, setup.Low), setup.High)
			}
			if _, isStation := layout.Station(reading.Object); !isStation {
				own = append(own, reading)
			}
		}
	}
	return own
}
