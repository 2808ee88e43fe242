package main

import (
	"github.com/soothsum/soothsum/bench/meter"
	"github.com/soothsum/soothsum/internal/mask"
)

// batchWords is how many are sent before the cloud adds them: enough to dwarf the
// cost of reading the clock, and few enough to be in the cache, as on arrival.
const batchWords = 100_000

// maskedSum is the steps of a Soothsum round that an alternative would replace.
type maskedSum struct {
	subsets      []*mask.Subset
	grid         mask.Grid
	round        mask.Round
	values, held [][]float64
	batch        []mask.Words
}

func newMaskedSum(c *city, r round, vectors [][]int64) *maskedSum {
	s := &maskedSum{subsets: c.subsets, grid: mask.Grid{Segment: r.form.Layout[len(r.form.Layout)-1], Step: 1}, round: r.masking}
	s.round.Layout = mask.Layout{s.grid.Segment}
	for _, vector := range vectors {
		values := make([]float64, len(vector))
		for i, word := range vector {
			values[i] = float64(word)
		}
		s.values, s.held = append(s.values, values), append(s.held, make([]float64, len(vector)))
	}
	for range max(1, batchWords/s.grid.Count) {
		s.batch = append(s.batch, s.round.Layout.New())
	}
	return s
}

func (s *maskedSum) sum() (r meter.Round) {
	layout := s.round.Layout
	sum := layout.New()
	for first := 0; first < len(s.values); first += len(s.batch) {
		uploads := s.batch[:min(len(s.batch), len(s.values)-first)]
		meter.Add(&r.Users, func() {
			for i, upload := range uploads {
				// A fade of zero costs what any other does, and gives the same words each time.
				s.grid.Encode(upload, s.values[first+i], s.held[first+i], 0)
				s.subsets[first+i].Mask(s.round, upload)
			}
		})
		meter.Add(&r.Servers, func() {
			for _, upload := range uploads {
				layout.Add(sum, upload)
			}
		})
	}
	var totals []float64
	meter.Add(&r.Servers, func() {
		layout.Subtract(sum, mask.Key(s.subsets, s.round, len(layout)))
		totals = s.grid.Decode(nil, sum)
	})
	for _, total := range totals {
		r.Sum = append(r.Sum, int64(total))
	}
	r.Upload = s.grid.Bytes()
	return r
}
