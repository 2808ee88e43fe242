package homes

import (
	"math"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/scale"
	"github.com/soothsum/soothsum/task"
)

const (
	// awayChance is that of being away for a whole month. Nobody is in the first, which has the frequent results.
	awayChance = 0.25
	// At each reading, a fixed sensor fails by one chance, or comes back by the other.
	failChance, mendChance = 1.0 / 150, 1.0 / 20
	// hauntSpread is the standard deviation of a walker's goals about its home, in metres.
	hauntSpread = 1100
	// A sensor's lasting offset and its scatter, in standard deviations of the air. A walker's scatter is twice this.
	sensorOffset, sensorScatter = 0.8, 0.8
)

// A diary writes one volunteer's readings.
type diary struct {
	*city
	*schedule
	rows   task.Rows
	offset float64
	isAway []bool // by month
}

// live gives each volunteer its readings.
func (c *city) live(s *schedule) (logs []task.Rows) {
	for _, v := range c.volunteers {
		d := diary{city: c, schedule: s, offset: sensorOffset * c.random.NormFloat64(), isAway: []bool{false}}
		for range s.month(s.end) {
			d.isAway = append(d.isAway, c.random.Float64() < awayChance)
		}
		if v.walks {
			d.walk(v.home)
		} else {
			d.stay(v.home)
		}
		slices.SortStableFunc(d.rows, func(a, b task.Row) int { return a.Time.Compare(b.Time) })
		logs = append(logs, d.rows)
	}
	return logs
}

// stay reads in each frequent bucket, but for outages. Twice a day is then enough for the summaries.
func (d *diary) stay(home place) {
	const seldom = 12 * time.Hour
	isDown, step := false, min(d.bucket, seldom)
	for at := d.start.Add(step / 2); at.Before(d.end); at = at.Add(step) {
		if chance := d.random.Float64(); isDown {
			isDown = chance > mendChance
		} else {
			isDown = chance < failChance
		}
		if !isDown {
			d.read(at, home, sensorScatter)
		}
		if !at.Before(d.windowsEnd) {
			step = seldom
		}
	}
}

// walk goes out on some days, mostly to one of three haunts. Half of the walkers log the way back too.
func (d *diary) walk(home place) {
	goal := func() place { return home + scatter(d.random, hauntSpread) }
	haunts := []place{goal(), goal(), goal()}
	hours := [][]float64{{8, 17}, {7, 21}, {12}, {18}}[d.random.IntN(4)]
	keenness := 0.1 + 0.7*d.random.Float64()
	for day := d.start; day.Before(d.end); day = day.AddDate(0, 0, 1) {
		if d.random.Float64() > keenness {
			continue
		}
		to := goal()
		if i := slices.IndexFunc([]float64{0.5, 0.65, 0.75}, below(d.random.Float64())); i >= 0 {
			to = haunts[i]
		}
		for leg, hour := range hours {
			way := d.route(home, to)
			if leg == 1 {
				slices.Reverse(way)
			}
			setOut := day.Add(time.Duration((hour+d.random.NormFloat64()/2)*60) * time.Minute)
			for minute, p := range way {
				d.read(setOut.Add(time.Duration(minute)*time.Minute), p, 2*sensorScatter)
			}
		}
	}
}

func below(x float64) func(float64) bool { return func(limit float64) bool { return x < limit } }

// read adds a row, unless the volunteer is away for the month.
func (d *diary) read(at time.Time, p place, noise float64) {
	if at.Before(d.start) || !at.Before(d.end) || d.isAway[d.month(at)] {
		return
	}
	row := task.Row{Quantity: d.quantity.Name, Time: at}
	row.Lat, row.Lon = d.degrees(p)
	seen := d.air(p) + d.offset + noise*d.random.NormFloat64()
	if labels := d.quantity.Labels; len(labels) > 0 {
		rank := (1 + math.Erf(seen/2)) / 2
		row.Label = labels[min(int(rank*float64(len(labels))), len(labels)-1)]
	} else {
		const shareOfRange = 0.02
		row.Value, _ = rangeOf(d.quantity).FromUnit(shareOfRange*seen, 0)
	}
	d.rows = append(d.rows, row)
}

func rangeOf(q task.Quantity) scale.Range {
	return scale.Range{Low: q.Range[0], High: q.Range[1], Logarithmic: q.Scale == task.Log}
}
