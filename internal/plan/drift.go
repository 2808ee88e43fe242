package plan

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
)

const (
	// A check counts half after halfLife windows, so the correction follows a drift of a day or more in an
	// hourly task, and still sees most of a day's highs and lows. After forgotten windows it counts for nothing to speak of.
	halfLife, forgotten = 8, 48
	// staleness is the share of a typical squared error by which a crowd may have drifted since all its checks.
	staleness = 0.75
)

// Drift has what recent windows' references showed of the crowd, for each quantity.
type Drift map[string][]check

// check is what the crowd read where the truth was known, on the unit scale.
type check struct {
	Window              time.Time
	At, Read, Deviation float64
}

// correct adds a window's checks, and corrects its findings by all the recent ones. A window that is found again gives the same.
func (d Drift) correct(p *Plan, quantity int, found Findings) Findings {
	q := p.Task.Measured()[quantity]
	key := fmt.Sprintln(p.Task.Name, q.Name, q.Unit, q.Range, q.Scale) // on other terms, the checks would be on another scale
	start, _ := p.Task.Period()
	age := func(c check) float64 { return float64(start.Sub(c.Window)) / float64(p.Task.Every.Duration) }
	checks := slices.DeleteFunc(d[key], func(c check) bool { return age(c) <= 0 || age(c) > forgotten })
	if len(found.Checks) > 0 {
		at, read, deviation := found.Checks[0], found.Checks[1], found.Checks[2][0]
		if checks = append(checks, check{start, at[0], read[0], deviation}); at[1]-at[0] > deviation {
			// It had enough references for a gain, and so must its checks.
			checks = append(checks[:len(checks)-1], slices.Repeat([]check{{start, at[0], read[0], 2 * deviation}, {start, at[1], read[1], 2 * deviation}}, 2)...)
		}
	}
	if d[key] = checks; len(checks) == 0 || len(found.Value) == 0 {
		return found
	}

	n, typical := len(found.Value), found.Typical[0]
	read, variances, weights := slices.Clone(found.Value), make([]float64, n), make([]float64, n)
	setup := truth.Setup{Low: -0.5, High: 0.5, Objects: n + len(checks), Sites: n + len(checks)}
	for i, c := range checks {
		setup.References = append(setup.References, truth.Value{Object: n + i, Value: c.At})
		read, variances, weights = append(read, c.Read), append(variances, c.Deviation*c.Deviation), append(weights, math.Exp2(-age(c)/halfLife))
	}
	// Until the checks cover enough of the range, what they show as an offset may as well be a gain.
	var offset, level float64
	for i, c := range checks {
		offset, level = offset+weights[n+i]*(c.Read-c.At), level+weights[n+i]*(c.At+0.5)
	}
	gain := min(math.Abs(offset)/max(level, vec.LeastWeight), 1)
	faded := 1 - slices.Max(weights[n:])
	for i, u := range found.Uncertainty {
		variances[i] = u*u + faded*staleness*typical
	}
	entry := func(of []float64) func(int) float64 { return func(i int) float64 { return of[i] } }
	plain := NewPlain(&setup, nil)
	corrected := truth.Recalibrate(setup, plain, entry(read), entry(variances), entry(weights), typical, gain*gain)
	found.Value = plain.Open(corrected[0])[:n]
	if typical > 0 { // or the run ended before anything was known of the errors
		found.Uncertainty, found.Typical = plain.Open(corrected[1])[:n], plain.Open(corrected[2])
	}
	return found
}
