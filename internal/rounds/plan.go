// Package rounds is the back end of the paper's protocol. Each user runs a method on
// its own readings, and the cloud runs it on the objects. A sum over users is a masked
// round, and whatever the cloud spreads back to users is that round's announcement. The
// network and `peer solve` both count through it, which is why they agree to the bit.
package rounds

import (
	"slices"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
	"github.com/soothsum/soothsum/task"
)

// Plan is what every party knows of a run's arithmetic.
type Plan struct {
	*plan.Plan
	cover   cover
	opening *form
}

// A cover hides one user's part in the totals: by dither, by noise, or not at all.
// It knows nothing of the method whose terms it is given.
type cover interface {
	// describe tells one of the plan's quantities what the cover does to its totals.
	describe(setup *truth.Setup)
	// grid sizes a sum's words.
	grid(s *sum, joined int) mask.Grid
	// encode turns one user's terms for a release into words.
	encode(words []int64, terms []term, user *draws) []int64
}

// NewPlan checks a task, or one window of it. Each of the authorities adds noise, if the task has any.
func NewPlan(t *task.Task, authorities int) (*Plan, error) {
	common, err := plan.New(t)
	if err != nil {
		return nil, err
	}
	p := &Plan{Plan: common, cover: dither{t.Exact}}
	if t.Private() {
		p.cover = budget{noise.Rho(t.Epsilon, t.Delta), authorities, len(p.Quantities)}
	}
	for q := range p.Quantities {
		p.cover.describe(&p.Quantities[q])
	}
	p.opening = p.NewUsers().open(p.MaxUsers)
	return p, nil
}

// MaxBytes is more than any round's upload, key or announcement has.
func (p *Plan) MaxBytes() int {
	const (
		// No method has more words for an object, beside one for each label, or more for the whole crowd.
		objectWords, crowdWords = 3, 256
	)
	words := 1
	for _, s := range p.Quantities {
		words += crowdWords + s.Objects*(1+max(s.Labels, objectWords)) + s.Labels
	}
	return words * mask.MaxBits / 8
}

// Fits reports whether a round of this plan could have the layout. Only the
// opening's is held to the objects, since only its key comes in parts.
func (p *Plan) Fits(layout mask.Layout, opening bool) bool {
	odd := func(s mask.Segment) bool {
		return s.Bits < 1 || s.Bits > mask.MaxBits || s.Count < 1 || s.Count > p.MaxBytes()/8
	}
	if len(layout) == 0 || layout[0] != head || slices.ContainsFunc(layout, odd) || layout.Count() > p.MaxBytes()/8 {
		return false
	}
	return !opening || slices.EqualFunc(layout, p.opening.layout, func(a, b mask.Segment) bool { return a.Count == b.Count })
}

// CountSegments is how many at the start of the opening hold only counts.
func (p *Plan) CountSegments() int { return 1 + p.opening.counts }

// KeptValues takes the opening's whole key, and returns what follows the counts,
// with zeros in place of the objects that are not kept.
func (p *Plan) KeptValues(layout mask.Layout, key mask.Words, kept []bool) mask.Words {
	for i, s := range p.opening.sums {
		if i < p.opening.counts || s.total.Index != vec.Listed {
			continue
		}
		segment, part := layout[1+i], layout.Part(key, 1+i)
		words, first := segment.Values(part), p.FirstObject(s.quantity)
		for at := range words {
			if !kept[first+at/s.total.Width] {
				words[at] = 0
			}
		}
		segment.Pack(part, words)
	}
	return key[layout[:p.CountSegments()].Bytes():]
}
