// Package rounds is the back end of the paper's protocol. Each user runs a method on
// its own readings, and the cloud runs it on the objects. A sum over users is a masked
// round, and whatever the cloud spreads back to users is that round's announcement. The
// network and `peer solve` both count through it, which is why they agree to the bit.
//
// A task's quantities run side by side. Objects are numbered through all of them, in order.
package rounds

import (
	"cmp"
	"slices"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
	"github.com/soothsum/soothsum/task"
)

// Plan is what every party knows of a run's arithmetic.
type Plan struct {
	Task       *task.Task
	Quantities []truth.Setup
	MaxUsers   int
	cover      cover
	opening    *form
}

// A cover hides one user's part in the totals: by dither, by noise, or not at all.
// It knows nothing of the method whose terms it is given.
type cover interface {
	// describe tells one of the plan's quantities what the cover does to its totals.
	describe(setup *truth.Setup)
	// grid sizes a sum's words.
	grid(s *sum, joined int) mask.Grid
	// encode turns one user's terms for a release into words.
	encode(terms []term, user *draws) []int64
}

// NewPlan checks a task, or one window of it. Each of the authorities adds noise, if the task has any.
func NewPlan(t *task.Task, authorities int) (*Plan, error) {
	if err := t.CheckRun(); err != nil {
		return nil, err
	}
	p, layout := &Plan{Task: t, MaxUsers: cmp.Or(t.ExpectedUsers, task.MaxUsers), cover: dither{t.Exact}}, t.Layout()
	if t.Private() {
		p.cover = budget{noise.Rho(t.Epsilon, t.Delta), authorities, len(layout.Blocks)}
	}
	for _, b := range layout.Blocks {
		setup := truth.Setup{Method: b.Method, Labels: len(b.Labels), Objects: b.Sites * layout.Buckets, Sites: b.Sites, MinObservers: t.MinObservers}
		if b.Kind == task.Number {
			setup.Low, setup.High = b.Range[0], b.Range[1]
		}
		p.cover.describe(&setup)
		p.Quantities = append(p.Quantities, setup)
	}
	for q, known := range p.Split(t.Known) {
		p.Quantities[q].References = known
	}
	p.opening = p.NewUsers().open(p.MaxUsers)
	return p, nil
}

// Objects counts those of all quantities.
func (p *Plan) Objects() (n int) {
	for _, s := range p.Quantities {
		n += s.Objects
	}
	return n
}

// Split gives each quantity its readings, with its own objects numbered from zero.
func (p *Plan) Split(readings []task.Reading) [][]truth.Value {
	split, first := make([][]truth.Value, len(p.Quantities)), 0
	for q, s := range p.Quantities {
		for ; len(readings) > 0 && readings[0].Object < first+s.Objects; readings = readings[1:] {
			split[q] = append(split[q], truth.Value{Object: readings[0].Object - first, Value: readings[0].Value})
		}
		first += s.Objects
	}
	return split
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
		words, first := segment.Values(part), p.firstObject(s.quantity)
		for at := range words {
			if !kept[first+at/s.total.Width] {
				words[at] = 0
			}
		}
		segment.Pack(part, words)
	}
	return key[layout[:p.CountSegments()].Bytes():]
}

func (p *Plan) firstObject(quantity int) (first int) {
	for _, s := range p.Quantities[:quantity] {
		first += s.Objects
	}
	return first
}
