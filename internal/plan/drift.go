package plan

import (
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	// A check's weight halves every halfLife windows. So the correction follows a drift of a day or more in an hourly
	// task, and still sees most of a day's highs and lows. After forgotten windows it counts for nothing to speak of.
	halfLife, forgotten = 8, 48
	// mostChecks of one window are kept for later ones.
	mostChecks = 16
)

// Drift has what recent windows' references showed of the crowd, for each quantity.
type Drift map[string][]check

// check is what the crowd read where the truth was known, on the unit scale.
type check struct {
	Window              time.Time
	At, Read, Deviation float64
}

// Before has just the checks that count for a plan's window.
func (d Drift) Before(p *Plan) Drift {
	earlier := Drift{}
	for quantity := 0; quantity < len(p.Quantities) && p.Task.Recurs(); quantity++ {
		key := p.driftKey(quantity)
		for _, c := range d[key] {
			if age := p.age(c); age > 0 && age <= forgotten {
				earlier[key] = append(earlier[key], c)
			}
		}
	}
	return earlier
}

// driftKey changes with a quantity's terms, since the checks would then be on another scale.
func (p *Plan) driftKey(quantity int) string {
	q := p.Task.Measured()[quantity]
	return fmt.Sprintln(p.Task.Name, q.Name, q.Unit, q.Range, q.Scale)
}

// age is in windows.
func (p *Plan) age(c check) float64 {
	start, _ := p.Task.Period()
	return float64(start.Sub(c.Window)) / float64(p.Task.Every.Duration)
}

// withEarlier keeps a window's points, and adds those of recent windows. A window that is found again gives the same.
func (d Drift) withEarlier(p *Plan, quantity int, points []point) []point {
	key := p.driftKey(quantity)
	start, _ := p.Task.Period()
	earlier := d.Before(p)[key]

	d[key] = slices.Clone(earlier)
	for _, own := range thinned(points, mostChecks) {
		d[key] = append(d[key], check{start, own.reference, own.read, math.Sqrt(own.variance)})
	}
	for _, c := range earlier {
		points = append(points, point{c.At, c.Read, max(square(c.Deviation), leastVariance), math.Exp2(-p.age(c) / halfLife)})
	}
	return points
}

// staleness is the remoteness of a window from the latest of some points.
func staleness(points []point) func(object int) float64 {
	freshest := 0.0
	for _, p := range points {
		freshest = max(freshest, p.weight)
	}
	return func(int) float64 { return 1 - freshest }
}
