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
	keys
	grid   mask.Grid
	round  mask.Round
	values [][]int64
	batch  []mask.Words
}

// keys are the users' secrets, and how the servers make a round's key.
type keys struct {
	secrets []mask.Masker
	key     func(r mask.Round, segments int) mask.Words
}

func (c *city) perRoundKeys() (k keys) {
	for _, subset := range c.subsets {
		k.secrets = append(k.secrets, subset)
	}
	k.key = func(r mask.Round, segments int) mask.Words { return mask.Key(c.extracted, r, segments) }
	return k
}

func (c *city) dealtKeys() (k keys) {
	deal := mask.NewDeal(len(c.users))
	for seat := range c.users {
		k.secrets = append(k.secrets, deal.User(seat))
	}
	k.key = deal.Cloud().Key
	return k
}

func newMaskedSum(k keys, r round, segment mask.Segment, vectors [][]int64) *maskedSum {
	s := &maskedSum{keys: k, grid: mask.Grid{Segment: segment, Step: 1}, values: vectors, round: r.masking}
	s.round.Layout = mask.Layout{s.grid.Segment}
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
				s.grid.Pack(upload, s.values[first+i])
				s.secrets[first+i].Mask(s.round, upload)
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
		layout.Subtract(sum, s.key(s.round, len(layout)))
		totals = s.grid.Decode(sum)
	})
	for _, total := range totals {
		r.Sum = append(r.Sum, int64(total))
	}
	r.Upload = s.grid.Bytes()
	return r
}
