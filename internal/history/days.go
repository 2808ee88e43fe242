package history

import (
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

// A dayCount puts each day of a tally in the band of that day's average. It takes the buckets in order, either way.
type dayCount struct {
	quantity *task.Quantity
	counts   map[string]int
	// latest has the buckets so far of the day at date. It stands for more days than one if they are longer.
	latest *tally
	date   string
	days   int
}

func (t *tally) addToDay(q *task.Quantity, start time.Time, bucket time.Duration, found task.Truth, weight float64) {
	if t.days == nil {
		t.days = &dayCount{quantity: q, counts: map[string]int{}}
		for _, band := range q.Bands {
			t.days.counts[band.Name] = 0
		}
	}
	c := t.days
	if date := start.Format(time.DateOnly); date != c.date {
		c.closeDay()
		c.latest, c.date, c.days = newTally(q), date, max(int(bucket/(24*time.Hour)), 1)
	}
	c.latest.add(found, nil, weight, true)
}

func (c *dayCount) closeDay() {
	if c.latest != nil {
		c.counts[c.quantity.BandShown(c.latest.truth(c.latest.weight))] += c.days
	}
	c.latest = nil
}

// byBand is nil if no days were counted.
func (c *dayCount) byBand() *map[string]int {
	if c == nil {
		return nil
	}
	c.closeDay()
	return &c.counts
}

// daysColumns has one for each name that a band of some task has.
func daysColumns(tasks []*task.Task) (columns []string) {
	for _, t := range tasks {
		for _, q := range t.Measured() {
			for _, band := range q.Bands {
				if column := results.DaysPrefix + band.Name; !slices.Contains(columns, column) {
					columns = append(columns, column)
				}
			}
		}
	}
	return columns
}
