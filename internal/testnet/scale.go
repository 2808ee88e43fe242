package testnet

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/soothsum/soothsum/task"
)

// refine gives an inferred task what its readings cannot show.
func refine(t *task.Task, o Options) (err error) {
	if t.Scale, t.Ordered = o.Scale, o.Ordered; !o.Ordered {
		return nil
	}
	rating := func(label string) float64 {
		value, fault := strconv.ParseFloat(label, 64)
		if fault != nil {
			err = errors.New("--ordered: the labels are not all numbers, so give a --task that lists them in order, with ordered = true")
		}
		return value
	}
	slices.SortFunc(t.Labels, func(a, b string) int { return cmp.Compare(rating(a), rating(b)) })
	return err
}

// startRangeNearReadings is for an inferred range, which often starts at zero, and is then logarithmic only near its top.
func (s *Scenario) startRangeNearReadings() {
	least := s.Task.Range[1]
	for _, user := range s.Users {
		for _, r := range user.Readings {
			if r.Value > 0 {
				least = min(least, r.Value)
			}
		}
	}
	s.Task.Range[0] = max(s.Task.Range[0], math.Pow(10, math.Floor(math.Log10(least))))
	for _, user := range s.Users {
		for i, r := range user.Readings { // zeros
			user.Readings[i].Value = max(r.Value, s.Task.Range[0])
		}
	}
}
