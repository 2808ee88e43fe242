package rounds

import (
	"errors"
	"slices"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
	"github.com/soothsum/soothsum/task"
)

// User is what one user brings to a run.
type User struct {
	// Readings are valid, in the objects' order, and one at most for each.
	Readings []task.Reading
	Seed     Seed
	// Standing has its reliability in earlier windows, by quantity, if it has any.
	Standing []float64
}

// Users is some users' side of every quantity's method. A device has one user. A
// rehearsal has many, and gets the sum of the words that each would have sent.
type Users struct {
	party
	users []User
	sides []*userSide
	err   error
}

// userSide has no entries for the cloud's vectors, until an announcement gives them.
type userSide struct {
	side
	users *Users
	told  [][]float64 // what is unread of the announcement
}

var errImpossibleAnnouncement = errors.New("no cloud that follows the method would announce this")

// NewUsers waits for the opening.
func (p *Plan) NewUsers(users ...User) *Users {
	u, readings := &Users{party: party{plan: p}, users: users}, make([][][]truth.Value, len(p.Quantities))
	for _, user := range users {
		for q, own := range p.Split(user.Readings) { // two readings of an object would share a word, and so pass the bound on a norm
			readings[q] = append(readings[q], slices.CompactFunc(own, func(a, b truth.Value) bool { return a.Object == b.Object }))
		}
	}
	for q := range p.Quantities {
		u.sides = append(u.sides, &userSide{side: side{Plain: plan.NewPlain(&p.Quantities[q], readings[q]), party: &u.party, quantity: q}, users: u})
	}
	return u
}

func (u *Users) open(joined int) *form {
	return u.party.open(joined, Seed{}, func(q int) vec.Backend { return u.sides[q] })
}

// hear takes the next vector of the announcement. In place of one that is out of bounds it
// gives one that is not, so that the method can finish its step.
func (s *userSide) hear(like *vec.Vector) *vec.Vector {
	const rounding = 1e-9 // another processor's bounds may differ in their last bits
	slack, heard, size := rounding*max(like.High, -like.Low), *like, s.Sizes[like.Index]*like.Width
	outside := func(v float64) bool { return !(v >= like.Low-slack && v <= like.High+slack) }
	if len(s.told) == 0 || len(s.told[0]) != size || slices.ContainsFunc(s.told[0], outside) {
		s.users.err, s.told = errImpossibleAnnouncement, [][]float64{slices.Repeat([]float64{like.Low}, size)}
	}
	heard.Entries, s.told = vec.Floats(s.told[0]), s.told[1:]
	return &heard
}

func (s *userSide) Lookup(index vec.Index, figure func(int) float64) vec.Entries {
	if isClouds(index) {
		return nil
	}
	return s.Plain.Lookup(index, figure)
}

func (s *userSide) Apply(op vec.Operation, result, a, b *vec.Vector) vec.Entries {
	if isClouds(result.Index) {
		return nil
	}
	return s.Plain.Apply(op, result, a, b)
}

func (s *userSide) Across(op vec.Operation, v *vec.Vector) vec.Entries {
	if isClouds(v.Index) {
		return nil
	}
	return s.Plain.Across(op, v)
}

func (s *userSide) Spread(v *vec.Vector, to vec.Index) vec.Entries {
	switch {
	case isClouds(to):
		return nil
	case isClouds(v.Index):
		return s.Plain.Spread(s.hear(v), to)
	default:
		return s.Plain.Spread(v, to)
	}
}

func (s *userSide) Sum(total, v *vec.Vector, step float64) vec.Entries {
	if total.Index.OfUsers() {
		return s.Plain.Sum(total, v, step)
	}
	if v.Index.OfUsers() {
		s.ask(total, v, step)
	}
	return nil
}

func (s *userSide) Keep(*vec.Vector, float64) {
	s.Plain.Keep(s.hear(&vec.Vector{Index: vec.Listed, Width: 1, High: 1}), 1)
	s.observers = int(s.Open(s.hear(&vec.Vector{Index: vec.Everyone, Width: 1, Low: 1, High: float64(s.party.joined)}))[0])
}

func (s *userSide) Decide(bit *vec.Vector) bool { return s.Plain.Decide(s.hear(bit)) }

// Hear works out a round's terms. Call it once for each round, in order.
func (u *Users) Hear(a *Announcement) error {
	switch opening := u.form == nil; {
	case u.err != nil:
		return u.err
	case len(a.Vectors) != len(u.sides), opening != (a.Round == 0), !opening && (a.Round != u.round+1 || a.Joined != u.joined):
		return errors.New("it is out of turn, or for other quantities")
	case a.Joined < u.plan.Task.MinUsers || a.Joined > u.plan.MaxUsers:
		return errors.New("it has fewer or more users than the task allows")
	}
	for q, s := range u.sides {
		if s.told = a.Vectors[q]; a.Round == 1 {
			u.runs[q].Keep()
		}
	}
	if a.Round == 0 {
		u.open(a.Joined)
	} else {
		u.next()
	}
	if u.Phase().Final() || slices.ContainsFunc(u.sides, func(s *userSide) bool { return len(s.told) > 0 }) {
		u.err = errImpossibleAnnouncement
	}
	return u.err
}

// term is one user's part in one word.
type term struct {
	sum   *sum
	word  int
	value float64
	// reading counts among the user's own.
	reading int
}

// AddAnswers adds the users' uploads for the round, not yet masked, to words.
func (u *Users) AddAnswers(words mask.Words) {
	head.AddAt(words, 0, int64(len(u.users)))
	u.add(words, u.form.sums[:u.form.counts])
	u.add(words, u.form.sums[u.form.counts:])
}

// add covers each user's terms for one release together.
func (u *Users) add(words mask.Words, sums []*sum) {
	values, next := make([][]float64, len(sums)), make([]int, len(sums))
	for i, s := range sums {
		values[i] = u.sides[s.quantity].Open(s.terms)
	}
	var terms []term
	var random draws
	for k, user := range u.users {
		terms = terms[:0]
		for i, s := range sums {
			side, index, width, first := u.sides[s.quantity], s.terms.Index, s.terms.Width, next[i]
			for next[i] < side.Sizes[index] && side.Parent(index, vec.User, next[i]) == k {
				next[i]++
			}
			trust := user.trust(s, next[i]-first)
			for entry := first; entry < next[i]; entry++ {
				word := side.Parent(index, s.total.Index, entry) * width
				for column, value := range values[i][entry*width:][:width] {
					terms = append(terms, term{s, word + column, trust * value, entry - first})
				}
			}
		}
		random.reset(user.Seed.Derive(u.round), len(u.sides))
		for i, word := range u.plan.cover.encode(terms, &random) {
			terms[i].sum.grid.AddAt(words[terms[i].sum.offset:], terms[i].word, word)
		}
	}
}
