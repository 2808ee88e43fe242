package main

import (
	"fmt"
	"math"

	"github.com/soothsum/soothsum/bench/meter"
	"github.com/soothsum/soothsum/task"
)

func mean(scores []task.Score, figure func(task.Score) float64) (sum float64) {
	for _, score := range scores {
		sum += figure(score)
	}
	return sum / float64(len(scores))
}

func percent(share float64) string { return fmt.Sprintf("%.1f", 100*share) }

func (q quantity) cells() []string {
	return []string{q.name, meter.Count(q.users), meter.Count(q.byDefault[0].Objects)}
}

func printLabels(quantities []quantity) {
	vote := func(s task.Score) float64 { return s.Accuracy.Vote }
	right := func(s task.Score) float64 { return s.Accuracy.Soothsum }
	foretold := func(s task.Score) float64 { return s.Accuracy.Expected }
	row := func(cells []string, byDefault, crh []task.Score) {
		meter.Row(append(cells, percent(mean(byDefault, vote)), percent(mean(crh, right)), percent(mean(byDefault, right)),
			percent(mean(crh, foretold)), percent(mean(byDefault, foretold)))...)
	}
	meter.Table("Labels: % right", "Set", "Users", "Objects scored", "Plain vote", "`crh`", "`confusion`", "`crh` foretells", "`confusion` foretells")
	var all quantity
	for _, q := range quantities {
		if q.byDefault[0].Accuracy == nil {
			continue
		}
		if row(q.cells(), q.byDefault, q.crh); !q.mixed {
			all.byDefault, all.crh = append(all.byDefault, q.byDefault...), append(all.crh, q.crh...)
		}
	}
	if all.crh != nil {
		row([]string{"**Mean, without mixed sets**", "", ""}, all.byDefault, all.crh)
	}
}

func printNumbers(quantities []quantity) {
	meanError := func(s task.Score) float64 { return s.Errors.Soothsum }
	covered := func(s task.Score) float64 { return s.Errors.Covered }
	meter.Table("Numbers: mean absolute error", "Set", "Users", "Objects scored", "Plain mean", "Plain median", "`crh`", "`robust`", "`robust` ÷ `crh`",
		"% in `crh`'s 95% interval", "% in `robust`'s")
	var logRatios, sets float64
	for _, q := range quantities {
		plain := q.byDefault[0].Errors
		if plain == nil {
			continue
		}
		crh, robust := mean(q.crh, meanError), mean(q.byDefault, meanError)
		meter.Row(append(q.cells(), meter.Figure(plain.Mean), meter.Figure(plain.Median), meter.Figure(crh), meter.Figure(robust), meter.Figure(robust/crh),
			percent(mean(q.crh, covered)), percent(mean(q.byDefault, covered)))...)
		if !q.mixed {
			logRatios, sets = logRatios+math.Log(robust/crh), sets+1
		}
	}
	if sets > 0 {
		meter.Row("**Geometric mean, without mixed sets**", "", "", "", "", "", "", meter.Figure(math.Exp(logRatios/sets)), "", "")
	}
}
