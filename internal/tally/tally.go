// Package tally lays a method's contributions out as words, and reads the sums
// of those words back. The network and `peer solve` both count through it,
// which is why they agree to the bit.
//
// An upload is the constant 1, then the round's scalars, then its objects.
package tally

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/truth"
)

// The coarsest grids that still give right answers. Weights need the most:
// an outlier's is tiny, and multiplies a huge error.
const (
	minObjectBits = 24
	minScalarBits = 8
)

// ErrHeadCount means that a key did not belong to the sum it was taken from.
var ErrHeadCount = errors.New("the sum does not unmask to the number of users counted: a user or the authority is not following the protocol")

// Plan is the layout of every round of one run.
type Plan struct{ truth.Setup }

// NewPlan refuses a setup whose sums would not fit a word precisely enough.
func NewPlan(s truth.Setup) (Plan, error) {
	widest := s.Widest()
	fits := mask.NewGrid(widest.Bound, s.MaxUsers) >= minObjectBits
	for _, bound := range widest.ScalarBounds {
		fits = fits && mask.NewGrid(bound, s.MaxUsers) >= minScalarBits
	}
	if !fits {
		return Plan{}, fmt.Errorf("sums over %d users and %d objects could overflow: lower expected_users, or split the objects over several tasks", s.MaxUsers, s.Objects)
	}
	return Plan{s}, nil
}

// Words is the length of every upload that answers e.
func (p Plan) Words(e *truth.Estimates) int { return 1 + p.Shape(e).Len() }

// MaxWords is more than any round's upload, or key, has.
func (p Plan) MaxWords() int { return 1 + p.Widest().Len() }

// OpeningWords is the length of an opening upload.
func (p Plan) OpeningWords() int { return p.Words(&truth.Estimates{Phase: truth.Opening}) }

// CountWords is how many words at the start of the opening hold only counts.
func (p Plan) CountWords() int { return 1 + p.Objects }

// Encode writes a user's answer to e, not yet masked, reusing buffer's memory.
func (p Plan) Encode(buffer mask.Words, e *truth.Estimates, c truth.Contribution) mask.Words {
	size := p.Words(e) * mask.WordBytes
	w := slices.Grow(buffer[:0], size)[:size]
	w.Set(0, 1)
	p.eachGrid(e, func(g mask.Grid, from, to int) {
		var old []float64
		if c.Old != nil {
			old = c.Old[from:to]
		}
		g.Encode(w.Slice(1+from, 1+to), c.New[from:to], old, e.Fade)
	})
	return w
}

// eachGrid visits the stretches of a contribution that share a grid.
func (p Plan) eachGrid(e *truth.Estimates, visit func(g mask.Grid, from, to int)) {
	shape := p.Shape(e)
	for i, bound := range shape.ScalarBounds {
		visit(mask.NewGrid(bound, p.MaxUsers), i, i+1)
	}
	visit(p.objectGrid(), len(shape.ScalarBounds), shape.Len())
}

func (p Plan) objectGrid() mask.Grid { return mask.NewGrid(p.Widest().Bound, p.MaxUsers) }

// Observers reads each object's count from the first CountWords of the
// opening's sum, unmasked.
func (p Plan) Observers(sum mask.Words, users int) ([]int, error) {
	if sum.At(0) != int64(users) {
		return nil, ErrHeadCount
	}
	observers := make([]int, p.Objects)
	for j, n := range p.objectGrid().Decode(make([]float64, 0, p.Objects), sum.Slice(1, p.CountWords())) {
		if n < 0 || n > float64(users) || n != math.Trunc(n) {
			return nil, errors.New("an object's count of observers is impossible: a user is not following the protocol")
		}
		observers[j] = int(n)
	}
	return observers, nil
}

// KeptValues copies the kept objects' values out of an opening's sum or key.
func (p Plan) KeptValues(opening mask.Words, kept []bool) mask.Words {
	values := opening.Slice(p.CountWords(), opening.Len())
	picked := make(mask.Words, 0, len(values))
	for j := range kept {
		if kept[j] {
			picked = append(picked, values.Slice(j*truth.ObjectWords, (j+1)*truth.ObjectWords)...)
		}
	}
	return picked
}

// Open gives the cloud the opening's counts and its unmasked KeptValues.
func (p Plan) Open(c *truth.Cloud, users int, observers []int, values mask.Words) error {
	return c.Open(users, observers, p.objectGrid().Decode(make([]float64, 0, values.Len()), values))
}

// Settle gives the cloud any round's sum, for a caller that can read all of it.
func (p Plan) Settle(c *truth.Cloud, users int, sum mask.Words) error {
	if c.Estimates.Phase != truth.Opening {
		return p.Advance(c, users, sum)
	}
	observers, err := p.Observers(sum, users)
	if err != nil {
		return err
	}
	return p.Open(c, users, observers, p.KeptValues(sum, p.Kept(observers)))
}

// Advance gives the cloud a later round's unmasked sum.
func (p Plan) Advance(c *truth.Cloud, users int, sum mask.Words) error {
	if sum.At(0) != int64(users) {
		return ErrHeadCount
	}
	changes := make([]float64, 0, sum.Len()-1)
	p.eachGrid(&c.Estimates, func(g mask.Grid, from, to int) {
		changes = g.Decode(changes, sum.Slice(1+from, 1+to))
	})
	return c.Advance(users, changes)
}
