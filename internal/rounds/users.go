package rounds

import (
	"errors"
	"slices"
	"sync"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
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
	told  []Packed // what is unread of the announcement
}

var errImpossibleAnnouncement = errors.New("no cloud that follows the method would announce this")

// NewUsers waits for the opening.
func (p *Plan) NewUsers(users ...User) *Users {
	u, readings := &Users{party: party{plan: p, isUsers: true}, users: users}, make([][][]truth.Value, len(p.Quantities))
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

// hear takes some rows of the announcement's next vector. If that has another
// shape it gives some that will do, so that the method can finish its step.
func (s *userSide) hear(like *vec.Vector, rows []int32) vec.Floats {
	if size := s.Sizes[like.Index] * like.Width; len(s.told) == 0 || int(s.told[0].Count) != size {
		s.users.err, s.told = errImpossibleAnnouncement, []Packed{{Vector: &wire.Vector{Count: uint32(size)}}}
	}
	told := s.told[0]
	s.told = s.told[1:]
	return unpack(told, rows, like.Width, like.Low, like.High)
}

// onlyRow is that of a vector for everyone.
var onlyRow = []int32{0}

func (s *userSide) Numbers() vec.Entries               { return nil }
func (s *userSide) Lookup(map[int]float64) vec.Entries { return nil }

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
	case v.Index == vec.Everyone:
		return s.hear(v, onlyRow)
	case isClouds(v.Index):
		return s.hear(v, s.Parents[to][v.Index])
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
	marks, all := &vec.Vector{Index: vec.Listed, Width: 1, High: 1}, make([]int32, s.Sizes[vec.Listed])
	for j := range all {
		all[j] = int32(j)
	}
	marks.Entries = s.hear(marks, all)
	s.Plain.Keep(marks, 1)
	s.observers = int(s.hear(&vec.Vector{Index: vec.Everyone, Width: 1, Low: 1, High: float64(s.party.joined)}, onlyRow)[0])
}

func (s *userSide) Decide(bit *vec.Vector) bool { return s.hear(bit, onlyRow)[0] != 0 }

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

// term is one user's part in one sum: a row of values for each of its entries.
type term struct {
	*sum
	values []float64
	// rows has the row of the total that each entry adds to. It is nil if there is only one.
	rows []int32
	// trust scales all the values.
	trust float64
}

// AddAnswers adds the users' uploads for the round, not yet masked, to words.
func (u *Users) AddAnswers(words mask.Words) {
	head.AddAt(words, 0, int64(len(u.users)))
	u.add(words, u.form.sums[:u.form.counts])
	u.add(words, u.form.sums[u.form.counts:])
}

// workspace is memory that [Users.add] uses again.
type workspace struct {
	random draws
	words  []int64
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// add covers each user's terms for one release together.
func (u *Users) add(words mask.Words, sums []*sum) {
	if len(sums) == 0 {
		return
	}
	values, next := make([][]float64, len(sums)), make([]int, len(sums))
	for i, s := range sums {
		var done func()
		values[i], done = u.sides[s.quantity].Lend(s.terms)
		defer done()
	}
	work := workspaces.Get().(*workspace)
	defer workspaces.Put(work)
	terms := make([]term, len(sums))
	for k, user := range u.users {
		for i, s := range sums {
			side, index, width, first := u.sides[s.quantity], s.terms.Index, s.terms.Width, next[i]
			if next[i]++; index != vec.User {
				next[i], _ = slices.BinarySearch(side.Parents[index][vec.User], int32(k+1))
			}
			if terms[i] = (term{s, values[i][first*width : next[i]*width], nil, user.trust(s, next[i]-first)}); s.total.Index != vec.Everyone {
				terms[i].rows = side.Parents[index][s.total.Index][first:next[i]]
			}
		}
		work.random.reset(user.Seed.Derive(u.round), len(u.sides))
		work.words = u.plan.cover.encode(work.words[:0], terms, &work.random)
		encoded := work.words
		for _, t := range terms {
			segment, to, width := t.grid.Segment, words[t.offset:], t.terms.Width
			for entry := range len(t.values) / width {
				first := 0
				if t.rows != nil {
					first = int(t.rows[entry]) * width
				}
				for column, word := range encoded[:width] {
					segment.AddAt(to, first+column, word)
				}
				encoded = encoded[width:]
			}
		}
	}
}
