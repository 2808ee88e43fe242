package tally

import (
	"slices"
	"sync"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/truth"
)

// User is one user's half of every quantity's method.
type User struct {
	readings []truth.Reading
	halves   []*truth.User
}

// NewUser takes valid readings in the objects' order, one at most for each.
func (p Plan) NewUser(readings []truth.Reading, seed truth.Seed) *User {
	u := &User{readings: readings}
	for q, own := range p.Split(readings) {
		u.halves = append(u.halves, truth.NewUser(p.Quantities[q], own, seed.Derive(q)))
	}
	return u
}

// Split gives each quantity its readings, with its own objects numbered from zero.
func (p Plan) Split(readings []truth.Reading) [][]truth.Reading {
	split, first := make([][]truth.Reading, len(p.Quantities)), 0
	for q, s := range p.Quantities {
		for ; len(readings) > 0 && readings[0].Object < first+s.Objects; readings = readings[1:] {
			split[q] = append(split[q], truth.Reading{Object: readings[0].Object - first, Value: readings[0].Value})
		}
		first += s.Objects
	}
	return split
}

// contributions lends the memory for one, which is needed only until it is encoded.
var contributions = sync.Pool{New: func() any { return new([]float64) }}

// Answer writes the user's upload, not yet masked, reusing buffer's memory.
// Call it once for each round, in order.
func (u *User) Answer(buffer mask.Words, e Estimates, r *Round) mask.Words {
	w := slices.Grow(buffer[:0], r.Layout.Bytes())[:r.Layout.Bytes()]
	head.Pack(w, []int64{1})
	if r.private != nil {
		return u.answerPrivately(w, e, r)
	}
	if e.Round() == 0 {
		marks, part := r.Layout[marksSegment], r.Layout.Part(w, marksSegment)
		clear(part)
		for _, reading := range u.readings {
			bit := reading.Object * marks.Bits
			part[bit/8] |= 1 << (bit % 8)
		}
	}
	lent := contributions.Get().(*[]float64)
	defer contributions.Put(lent)
	for q, parts := range r.parts(w) {
		words := 0
		for _, grid := range r.grids[q] {
			words += grid.Count
		}
		if words == 0 {
			continue
		}
		*lent = slices.Grow((*lent)[:0], words)[:words]
		now := *lent
		held := u.halves[q].Contribute(&e[q], now)
		for g, grid := range r.grids[q] {
			grid.Encode(parts[g], now[:grid.Count], held, e[q].Fade)
			now, held = now[grid.Count:], held[grid.Count:]
		}
	}
	return w
}

// Score is a user's reliability for one quantity, from 0 to 1.
type Score struct {
	Quantity    int
	Reliability float64
}

// Scores has one for each quantity in which the user was compared with others.
// The user cannot answer a round after this.
func (u *User) Scores(final Estimates) (scores []Score) {
	for q, half := range u.halves {
		if reliability, ok := half.Reliability(&final[q]); ok {
			scores = append(scores, Score{q, reliability})
		}
	}
	return scores
}
