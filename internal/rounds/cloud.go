package rounds

import (
	"errors"
	"math/bits"
	"slices"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
)

var (
	// ErrHeadCount means that a key did not belong to the sum it was taken from.
	ErrHeadCount = errors.New("the sum does not unmask to the number of users counted: a user or the authority is not following the protocol")
	// ErrImpossible means that some user sent what no readings could give.
	ErrImpossible = errors.New("the totals are impossible: no honest users could have sent them, so some user is not following the protocol")
)

// Cloud is the cloud's side of every quantity's method. Its state follows from the
// sums that it has been given, so giving a new one the same sums resumes a run.
type Cloud struct {
	party
	told  [][]*vec.Vector // for the round under way, by quantity
	kept  []bool
	sides []*cloudSide
	last  map[int][]float64 // by quantity, for Moved
	// cohort answered the opening, and stayed the latest round.
	cohort, stayed int
	halted         bool
}

// cloudSide has the objects, and no users.
type cloudSide struct {
	side
	cloud *Cloud
}

// NewCloud prepares the opening for the users that have joined. The seed picks a random start.
func (p *Plan) NewCloud(joined int, seed Seed) *Cloud {
	c := &Cloud{party: party{plan: p}, told: make([][]*vec.Vector, len(p.Quantities)), last: map[int][]float64{}}
	c.open(joined, seed, func(q int) vec.Backend {
		c.sides = append(c.sides, &cloudSide{side: side{Plain: plan.NewPlain(&p.Quantities[q], nil), party: &c.party, quantity: q}, cloud: c})
		return c.sides[q]
	})
	return c
}

func (s *cloudSide) tell(v *vec.Vector) {
	s.cloud.told[s.quantity] = append(s.cloud.told[s.quantity], &vec.Vector{Index: v.Index, Width: v.Width, Low: v.Low, High: v.High, Entries: vec.Floats(s.Open(v))})
}

func (s *cloudSide) Spread(v *vec.Vector, to vec.Index) vec.Entries {
	if isClouds(v.Index) && to.OfUsers() {
		s.tell(v)
	}
	return s.Plain.Spread(v, to)
}

func (s *cloudSide) Sum(total, v *vec.Vector, step float64) vec.Entries {
	if !v.Index.OfUsers() || total.Index.OfUsers() {
		return s.Plain.Sum(total, v, step)
	}
	s.ask(total, v, step)
	return nil
}

// Keep tells users which objects are kept, and nothing that sets one withheld object apart from another.
func (s *cloudSide) Keep(observers *vec.Vector, least float64) {
	s.Plain.Keep(observers, least)
	marks, most := slices.Clone(s.Open(observers)), 0.0
	for j, n := range marks {
		s.cloud.kept = append(s.cloud.kept, n >= least)
		if marks[j] = 0; n >= least {
			marks[j], most = 1, max(most, n)
		}
	}
	s.observers = min(1<<bits.Len(uint(most)), s.party.joined)
	s.tell(&vec.Vector{Index: vec.Listed, Width: 1, Entries: vec.Floats(marks)})
	s.tell(&vec.Vector{Index: vec.Everyone, Width: 1, Entries: vec.Floats{float64(s.observers)}})
}

func (s *cloudSide) Decide(bit *vec.Vector) bool {
	s.tell(bit)
	return s.Plain.Decide(bit)
}

// isClouds reports whether only the cloud has a vector's entries.
func isClouds(index vec.Index) bool { return index != vec.Public && !index.OfUsers() }

// Announcement is what users need for the round under way.
func (c *Cloud) Announcement() *Announcement {
	a := &Announcement{Round: c.round, Joined: c.joined, Vectors: make([][]Packed, len(c.told))}
	for q, told := range c.told {
		for _, v := range told {
			a.Vectors[q] = append(a.Vectors[q], Pack(v.Entries.(vec.Floats)))
		}
	}
	return a
}

// Count reads the opening's counts, which are all of its sum that need be
// unmasked, and marks the objects whose values may be.
func (c *Cloud) Count(users int, sum mask.Words) (kept []bool, err error) {
	if c.kept != nil {
		return c.kept, nil
	}
	if err := c.read(c.form.sums[:c.form.counts], users, sum); err != nil {
		return nil, err
	}
	c.cohort = users
	for _, run := range c.runs {
		run.Keep()
	}
	return c.kept, nil
}

// Settle takes a round's unmasked sum, and moves on to the next round or to the end.
func (c *Cloud) Settle(users int, sum mask.Words) error {
	if c.round > 0 {
		c.told = make([][]*vec.Vector, len(c.runs))
	} else if _, err := c.Count(users, sum); err != nil {
		return err
	}
	if err := c.read(c.form.sums[c.form.counts:], users, sum); err != nil {
		return err
	}
	c.stayed = users
	c.next()
	return nil
}

func (c *Cloud) read(sums []*sum, users int, words mask.Words) error {
	if head.Values(words)[0] != int64(users) {
		return ErrHeadCount
	}
	for _, s := range sums {
		totals, slack := s.grid.Decode(words[s.offset:]), s.grid.Step*float64(users)/2 // for the users' rounding
		first := c.plan.FirstObject(s.quantity)
		low, high, partly := s.total.Low, s.total.High, s.release == ValuesRelease && s.total.Index == vec.Listed
		for at, total := range totals {
			switch {
			case partly && !c.kept[first+at/s.total.Width]: // it is still masked
				totals[at] = 0
			case total >= low && total <= high:
			case total < low-slack || total > high+slack:
				return ErrImpossible
			default:
				totals[at] = min(max(total, low), high)
			}
		}
		s.total.Entries = vec.Floats(totals)
	}
	return nil
}

// Needs is how many users must answer the round under way. After the opening that is all of
// them, or two totals would differ by one user's terms. Only noise hides such a difference.
func (c *Cloud) Needs() int {
	switch t := c.plan.Task; {
	case t.Dealt():
		return t.ExpectedUsers
	case c.round == 0, c.plan.ToleratesDropouts():
		return t.MinUsers
	default:
		return c.cohort
	}
}

// Halt ends the run with the last estimates, when too few users answer a round after the opening.
func (c *Cloud) Halt(answered int) { c.halted, c.stayed = true, answered }

// Halted reports whether [Cloud.Halt] has been called.
func (c *Cloud) Halted() bool { return c.halted }

// Done reports whether the run has its result.
func (c *Cloud) Done() bool { return c.halted || c.Phase().Final() }

// View is all that the cloud has of one round, for an audit.
type View struct {
	Phase truth.Phase
	// Each quantity's vectors are in its method's order. The totals have their entries once the round is settled.
	Told, Totals [][]*vec.Vector
}

// View is that of the round under way.
func (c *Cloud) View() View {
	view := View{c.Phase(), slices.Clone(c.told), make([][]*vec.Vector, len(c.runs))}
	for _, s := range c.form.sums {
		view.Totals[s.quantity] = append(view.Totals[s.quantity], s.total)
	}
	return view
}
