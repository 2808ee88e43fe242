package truth

import "slices"

// User is one user's half of a method.
type User struct {
	setup  Setup
	method method
	seed   Seed
	// readings are on the method's scale. After the opening they are those of
	// kept objects only, numbered by position among those.
	readings []Reading
	// checks are the user's readings of objects with a reference.
	checks []check
	// held is the method's vector, as the cloud's totals hold it of this user.
	held     []float64
	narrowed bool
	standing float64 // zero if it has none
	sensor   sensor  // for numbers only
}

// check is a reading beside the known answer, both on the method's scale.
type check struct {
	reading, reference float64
	kept               bool
	index              int // among the readings, if kept
}

// NewUser takes valid readings in the objects' order, one at most for each.
func NewUser(s Setup, readings []Reading, seed Seed) *User {
	u := &User{setup: s, method: s.method(), seed: seed, readings: make([]Reading, len(readings))}
	for i, r := range readings {
		u.readings[i] = Reading{r.Object, u.method.observe(s, r.Value)}
	}
	return u
}

// Contribute answers a round by filling now, which has the length of the
// round's [Shape]. Call it once for each round, in order.
//
// It returns what the cloud's totals still hold of this user, since what
// travels is the change from that. The caller must bring held up to date.
func (u *User) Contribute(e *Estimates, now []float64) (held []float64) {
	var d *dither
	if !u.setup.Exact {
		d = newDither(u.seed.Derive(e.Round))
	}
	if e.Phase == Opening {
		clear(now)
		for _, r := range u.readings {
			u.weigh(now, r, u.method.typicalWeight(e.Cohort)*d.factor())
		}
		u.held = make([]float64, u.setup.scalars()+len(now))
		return u.held[u.setup.scalars():]
	}
	u.narrow(e)
	part, _ := u.method.stretch(e.Phase)
	scalars, objects := now[:part.to-part.from], now[part.to-part.from:]
	clear(scalars)
	if part.objects && d != nil {
		u.method.cover(objects, u.setup, e, d)
	} else {
		clear(objects)
	}
	if len(u.readings) > 0 {
		discount := u.discount(objects)
		u.method.contribute(u, e, scalars, objects, d)
		discount()
	}
	if part.objects {
		u.setup.Spare(u.held[u.setup.scalars():], e)
	}
	return part.of(u.held)
}

// words cuts one object's words out of all of theirs.
func (s *Setup) words(objects []float64, i int) []float64 {
	width := max(s.Labels, numberWords)
	return objects[i*width : (i+1)*width]
}

func (u *User) weigh(objects []float64, r Reading, weight float64) {
	u.method.weigh(u.setup.words(objects, r.Object), r.Value, weight)
}

// narrow drops the withheld objects, once the opening has named them.
func (u *User) narrow(e *Estimates) {
	if u.narrowed {
		return
	}
	u.narrowed = true
	kept := u.readings[:0]
	for _, r := range u.readings {
		i, isKept := e.position(r.Object)
		if at, known := slices.BinarySearchFunc(u.setup.References, r.Object, func(r Reading, j int) int { return r.Object - j }); known {
			u.checks = append(u.checks, check{r.Value, u.method.observe(u.setup, u.setup.References[at].Value), isKept, len(kept)})
		}
		if isKept {
			kept = append(kept, Reading{i, r.Value})
		}
	}
	u.readings = kept
	if u.held != nil { // or else this user missed the opening, and only wants its score
		scalars := u.setup.scalars()
		u.held = u.held[:scalars+len(u.setup.dropWithheld(u.held[scalars:], e))]
		u.method.presume(u.held[:scalars], len(kept))
	}
}

// dropWithheld moves the kept objects' words to the front, and returns them.
func (s Setup) dropWithheld(objects []float64, e *Estimates) []float64 {
	for i, j := range e.kept {
		if i != int(j) {
			copy(s.words(objects, i), s.words(objects, int(j)))
		}
	}
	return objects[:len(e.kept)*s.ObjectWords()]
}

// Reliability scores the user against the final estimates, from 0 to 1. A
// user whose error is the crowd's average scores ½. There is no score if all
// its objects were withheld, or the run ended before the spread was measured.
func (u *User) Reliability(final *Estimates) (score float64, ok bool) {
	u.narrow(final)
	if len(u.readings) == 0 || final.Spread == 0 {
		return 0, false
	}
	return u.method.reliability(u, final), true
}
