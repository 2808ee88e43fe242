// Package tally runs a task's quantities side by side: it lays their
// contributions out as one upload, and reads the sums of uploads back. The
// network and `peer solve` both count through it, which is why they agree to the bit.
//
// An upload is the constant 1; in the opening, a 0 or 1 for every object; then
// each quantity's scalars and objects. Objects are numbered through all the
// quantities, in order.
package tally

import (
	"errors"
	"math/bits"
	"slices"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/truth"
)

// Plan is what every party knows of a run's arithmetic.
type Plan struct {
	Quantities []truth.Setup
	MaxUsers   int
	// Rho is the zCDP budget of a differentially private run, or zero.
	Rho float64
	// Authorities is how many there are, at least 1. Each adds the full noise.
	Authorities int
}

// Estimates has those of each quantity. They share their round and its users.
type Estimates []truth.Estimates

// Round is the number of the round that the estimates are for.
func (e Estimates) Round() int { return e[0].Round }

// Phase is that of the first quantity still under way, or how the run ended.
func (e Estimates) Phase() truth.Phase {
	ending := truth.Converged
	for q := range e {
		if !e[q].Phase.Final() {
			return e[q].Phase
		}
		ending = max(ending, e[q].Phase)
	}
	return ending
}

// Clone copies the vectors that are changed in place.
func (e Estimates) Clone() Estimates {
	clone := make(Estimates, len(e))
	for q := range e {
		clone[q] = e[q].Clone()
	}
	return clone
}

// Check reports estimates that no cloud following the methods would send.
func (p Plan) Check(e Estimates) error {
	if len(e) != len(p.Quantities) || e[0].Cohort > p.MaxUsers {
		return errors.New("they are not for the task's quantities and users")
	}
	for q, setup := range p.Quantities {
		if err := setup.Check(&e[q]); err != nil {
			return err
		}
	}
	return nil
}

// Objects counts those of all quantities.
func (p Plan) Objects() (n int) {
	for _, s := range p.Quantities {
		n += s.Objects
	}
	return n
}

// MaxWords is more than any round's upload has.
func (p Plan) MaxWords() int {
	words := 1
	for _, s := range p.Quantities {
		words += truth.MaxScalars + s.Objects*(1+s.ObjectWords())
		if s.Private {
			words += s.PrivateWords(&truth.Estimates{Phase: truth.Opening})
		}
	}
	return words
}

// MaxBytes is more than any round's upload, or key, has.
func (p Plan) MaxBytes() int { return p.MaxWords() * mask.MaxBits / 8 }

// Truths turns final estimates into a result with one line for each object.
func (p Plan) Truths(final Estimates) (truths []truth.Truth) {
	for q, s := range p.Quantities {
		if q == 0 { // most tasks have no other, and so need no copy
			truths = s.Truths(&final[q])
		} else {
			truths = append(truths, s.Truths(&final[q])...)
		}
	}
	return truths
}

// Round is the form of every upload that answers some estimates.
type Round struct {
	Layout mask.Layout
	// grids has, for each quantity, one for each scalar and one for the objects.
	// They are the last of the layout's segments.
	grids   [][]mask.Grid
	private *privateRound // in their place, if the run is private
}

// The first segments of an upload.
const (
	headSegment = iota
	marksSegment
	// CountSegments is how many at the start of the opening hold only counts.
	CountSegments
)

var head = mask.Segment{Count: 1, Bits: mask.MaxBits}

// Round sizes each word to what its sum can reach, and the precision it needs.
func (p Plan) Round(e Estimates) *Round {
	if p.Private() {
		return p.privateRound(e)
	}
	r := &Round{Layout: mask.Layout{head}, grids: make([][]mask.Grid, len(e))}
	if e.Round() == 0 {
		r.Layout = append(r.Layout, mask.Segment{Count: p.Objects(), Bits: bits.Len(uint(e[0].Cohort)) + 1})
	}
	for q, s := range p.Quantities {
		shape := s.Shape(&e[q])
		for _, bound := range shape.ScalarBounds {
			r.grids[q] = append(r.grids[q], mask.NewGrid(1, bound, 0, e[q].Cohort))
		}
		if shape.Words > 0 {
			r.grids[q] = append(r.grids[q], mask.NewGrid(shape.Words, shape.Bound, shape.Step, e[q].Cohort))
		}
		for _, grid := range r.grids[q] {
			r.Layout = append(r.Layout, grid.Segment)
		}
	}
	return r
}

// parts cuts the quantities' words out of a vector, one part for each grid.
func (r *Round) parts(w mask.Words) [][]mask.Words {
	parts := make([][]mask.Words, len(r.grids))
	for q, grids := range slices.Backward(r.grids) {
		parts[q] = make([]mask.Words, len(grids))
		for g, grid := range slices.Backward(grids) {
			w, parts[q][g] = w[:len(w)-grid.Bytes()], w[len(w)-grid.Bytes():]
		}
	}
	return parts
}

// Fits reports whether a round of this plan could have the layout. Only the
// opening's is held to the objects, since only its key comes in parts.
func (p Plan) Fits(layout mask.Layout, opening bool) bool {
	odd := func(s mask.Segment) bool {
		return s.Bits < 1 || s.Bits > mask.MaxBits || s.Count < 1 || s.Count > p.MaxWords()
	}
	if len(layout) == 0 || slices.ContainsFunc(layout, odd) || layout.Count() > p.MaxWords() {
		return false
	}
	if p.Private() {
		return fitsPrivate(layout, opening)
	}
	counts := []int{head.Count, p.Objects()}
	for _, s := range p.Quantities {
		counts = append(counts, s.Objects*s.ObjectWords())
	}
	return !opening || slices.EqualFunc(layout, counts, func(s mask.Segment, count int) bool { return s.Count == count })
}

// KeptValues takes the opening's whole key, and returns what follows the counts,
// with zeros in place of the objects that are not kept.
func (p Plan) KeptValues(layout mask.Layout, key mask.Words, kept []bool) mask.Words {
	if p.Private() { // its opening has no values of single objects
		return key[layout[:CountSegments].Bytes():]
	}
	for q, s := range p.Quantities {
		segment, part := layout[CountSegments+q], layout.Part(key, CountSegments+q)
		words := segment.Values(part)
		for j, isKept := range kept[:s.Objects] {
			if !isKept {
				clear(words[j*s.ObjectWords():][:s.ObjectWords()])
			}
		}
		segment.Pack(part, words)
		kept = kept[s.Objects:]
	}
	return key[layout[:CountSegments].Bytes():]
}
