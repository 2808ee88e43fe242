package tally

import (
	"errors"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/truth"
)

// ErrHeadCount means that a key did not belong to the sum it was taken from.
var ErrHeadCount = errors.New("the sum does not unmask to the number of users counted: a user or the authority is not following the protocol")

// Cloud is the cloud's half of every quantity's method.
type Cloud []*truth.Cloud

// NewCloud prepares the opening round for the users that have joined.
func (p Plan) NewCloud(joined int, seed truth.Seed) (c Cloud) {
	for q, s := range p.Quantities {
		c = append(c, truth.NewCloud(s, joined, seed.Derive(q)))
	}
	return c
}

// Estimates is what the next round announces, or the result. It shares vectors
// that the next sum changes.
func (c Cloud) Estimates() Estimates {
	e := make(Estimates, len(c))
	for q, half := range c {
		e[q] = half.Estimates
	}
	return e
}

// Kept reads the opening's counts, which are all of its sum that need be
// unmasked, and marks the objects whose values may be.
func (c Cloud) Kept(r *Round, users int, sum mask.Words) ([]bool, error) {
	observers, err := r.observers(users, sum)
	if err != nil {
		return nil, err
	}
	kept := make([]bool, 0, len(observers))
	for _, half := range c {
		for _, n := range observers[len(kept):][:half.Setup.Objects] {
			kept = append(kept, half.Setup.Keeps(int(n)))
		}
	}
	return kept, nil
}

func (r *Round) observers(users int, sum mask.Words) ([]int32, error) {
	if r.private != nil {
		return r.noisyObservers(users, sum)
	}
	if head.Values(sum)[0] != int64(users) {
		return nil, ErrHeadCount
	}
	marks := r.Layout[marksSegment]
	observers := make([]int32, marks.Count)
	for j, n := range marks.Values(r.Layout.Part(sum, marksSegment)) {
		if n < 0 || n > int64(users) {
			return nil, errors.New("an object's count of observers is impossible: a user is not following the protocol")
		}
		observers[j] = int32(n)
	}
	return observers, nil
}

// Settle takes a round's unmasked sum, and moves on to the next estimates.
func (c Cloud) Settle(r *Round, users int, sum mask.Words) (err error) {
	if r.private != nil {
		return c.settlePrivately(r, users, sum)
	}
	opening := c[0].Estimates.Phase == truth.Opening
	var observers []int32
	if opening {
		observers, err = r.observers(users, sum)
	} else if head.Values(sum)[0] != int64(users) {
		err = ErrHeadCount
	}
	lent := contributions.Get().(*[]float64)
	defer contributions.Put(lent)
	for q, parts := range r.parts(sum) {
		if err != nil {
			break
		}
		values := (*lent)[:0]
		for g, grid := range r.grids[q] {
			values = grid.Decode(values, parts[g])
		}
		if *lent = values; opening {
			objects := c[q].Setup.Objects
			err, observers = c[q].Open(users, observers[:objects], values), observers[objects:]
		} else {
			err = c[q].Advance(users, values)
		}
	}
	return err
}

// Halt ends the run with the last estimates, when too few users answer.
func (c Cloud) Halt(answered int) {
	for _, half := range c {
		half.Halt(answered)
	}
}
