package rounds

import (
	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
)

// A run's keys are released in this order: the opening's two, and then one a round.
const (
	CountsRelease = iota
	ValuesRelease
)

// head begins every upload. It holds a 1, so its total shows whether a key belonged to the sum.
var head = mask.Segment{Count: 1, Bits: mask.MaxBits}

// sum is one that a method has asked for, over all users.
type sum struct {
	quantity        int
	total, terms    *vec.Vector
	step, tolerance float64
	words           int
	// users is the most that can add to one word.
	users int
	// The form sets these.
	release int
	grid    mask.Grid
	offset  int // of its segment, in bytes
}

// form is that of every upload for one round: the head, and a segment for each sum.
type form struct {
	sums   []*sum
	layout mask.Layout
	counts int // how many of the sums are the opening's counts
}

// party is what the cloud and a user both do: they take every quantity's method through
// the same steps, and so agree on each round's form with no need to send it.
type party struct {
	plan    *Plan
	runs    []*truth.Run
	round   int
	joined  int // users, before the opening
	isUsers bool
	asked   []*sum
	form    *form
}

// side is the part of one quantity's back end that notes the sums over users.
type side struct {
	*plan.Plain
	party    *party
	quantity int
	// observers is at least the most that a kept object has.
	observers int
}

func (s *side) ask(total, terms *vec.Vector, step float64) {
	asked := &sum{quantity: s.quantity, total: total, terms: terms, step: step, words: s.Sizes[total.Index] * total.Width, users: s.party.joined}
	if asked.tolerance = s.party.plan.Quantities[s.quantity].Tolerance; total.Index == vec.Object {
		asked.users = s.observers
	}
	s.party.asked = append(s.party.asked, asked)
}

func (p *party) open(joined int, seed Seed, backend func(quantity int) vec.Backend) *form {
	p.joined = joined
	for q, setup := range p.plan.Quantities {
		setup.Users, setup.UsersOnly = joined, p.isUsers
		if p.plan.Task.Start == "random" {
			setup.Start = plan.RandomStart(seed.Derive(q))
		}
		p.runs = append(p.runs, truth.NewRun(setup, backend(q)))
	}
	counts := len(p.asked)
	for _, run := range p.runs {
		run.Open()
	}
	return p.layOut(counts)
}

// next takes the methods on to the sums of the next round.
func (p *party) next() {
	p.round++
	for _, run := range p.runs {
		run.Next()
	}
	p.layOut(0)
}

func (p *party) layOut(counts int) *form {
	p.form, p.asked = &form{sums: p.asked, layout: mask.Layout{head}, counts: counts}, nil
	for i, s := range p.form.sums {
		if s.release = ValuesRelease + p.round; i < counts {
			s.release = CountsRelease
		}
		s.grid, s.offset = p.plan.cover.grid(s, p.joined), p.form.layout.Bytes()
		p.form.layout = append(p.form.layout, s.grid.Segment)
	}
	return p.form
}

// Round is the number of the one that is under way, or how many a finished run had.
func (p *party) Round() int { return p.round }

// Layout is that of the round's uploads.
func (p *party) Layout() mask.Layout { return p.form.layout }

// Phase is that of the first quantity still under way, or how the run ended.
func (p *party) Phase() truth.Phase {
	ending := truth.Converged
	for _, run := range p.runs {
		if phase := run.Phase(); !phase.Final() {
			return phase
		} else if phase == truth.Unconverged {
			ending = phase
		}
	}
	return ending
}
