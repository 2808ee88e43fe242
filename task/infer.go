package task

import (
	"fmt"
	"math"
	"slices"
)

// Infer makes a task with default terms for the objects and values in a table.
// The range it finds says something about the readings, so this is only for a
// party that holds them all anyway.
func Infer(name string, table *Table) (*Task, error) {
	t := Default()
	t.Name = name
	seen := map[string]bool{}
	values := make([]float64, len(table.Rows))
	for i, row := range table.Rows {
		if values[i] = row.Value; !seen[row.Object] {
			seen[row.Object] = true
			t.Objects = append(t.Objects, row.Object)
		}
	}
	slices.Sort(values)
	low, high := values[0], values[len(values)-1]

	// Methods resolve only so much of the range, so one wild value, such as a
	// logger's mark for "no data", would blur all the others.
	distinct := slices.Compact(slices.Clone(values))
	if bulk := distinct[len(distinct)*3/4] - distinct[len(distinct)/4]; high-low > 1e6*bulk {
		wild := high
		if middle := values[len(values)/2]; middle-low > high-middle {
			wild = low
		}
		at := slices.IndexFunc(table.Rows, func(r Row) bool { return r.Value == wild })
		return nil, fmt.Errorf("%s:%d: this value is over a million times further out than the others spread: remove it, or give a --task with a range", table.Path, table.Rows[at].Line)
	}

	span := high - low
	if span == 0 {
		span = max(math.Abs(high), 1)
	}
	step := math.Pow(10, math.Floor(math.Log10(span)))
	t.Range = []float64{min(math.Floor(low/step)*step, low), max((math.Floor(high/step)+1)*step, high)}
	return &t, nil
}
