package vec

import "slices"

// A program is written as if every total were there at once. But a sum over users takes a round, and its total can be
// read only in the next. So a space can queue a program's steps, and then run them a round at a time: a round ends
// before the first step that reads one of its totals.

// A step gives one vector its entries, or calls back.
type step struct {
	run   func()
	reads [2]*Vector
	// waits says that it needs every total that has been asked for.
	waits bool
}

type schedule struct {
	// pending holds the queue in reverse, so that a callback's steps go in front without moving the others.
	pending []step
	// recorded collects the steps that a callback makes. It is nil outside one, and steps then run at once.
	recorded *[]step
	// aside says that those steps may never run.
	aside bool
	// round counts the calls of Advance. asking says that a sum over users has been asked for in this one.
	round  int
	asking bool

	// Phase is a name that the program gives to the sums that it asks for next.
	Phase      string
	askedPhase string
}

func (s *schedule) do(next step) {
	if s.recorded == nil {
		next.run()
	} else {
		*s.recorded = append(*s.recorded, next)
	}
}

// Then queues a function, to be called once all the totals that were asked for before it are in. The steps that it
// makes are queued in its place.
func (s *schedule) Then(next func()) {
	callBack := step{waits: true, run: func() {
		s.recorded = &[]step{}
		next()
		slices.Reverse(*s.recorded)
		s.pending = append(s.pending, *s.recorded...)
		s.recorded = nil
	}}
	if s.recorded == nil {
		s.pending = slices.Insert(s.pending, 0, callBack)
	} else {
		s.do(callBack)
	}
}

// Postponed is steps that run only if their results are wanted. The zero value has none.
type Postponed struct{ steps []step }

// Postpone keeps the steps that a function makes out of the queue. They must have no part for users, and can run once
// the queue has passed the next [schedule.Then].
func (s *schedule) Postpone(makeSteps func()) (p Postponed) {
	queued := s.recorded
	s.recorded, s.aside = &p.steps, true
	makeSteps()
	s.recorded, s.aside = queued, false
	return p
}

// RunUntil stops once a vector has its entries. With none, it runs all the steps.
func (p *Postponed) RunUntil(wanted *Vector) {
	for len(p.steps) > 0 && (wanted == nil || wanted.Entries == nil) {
		p.steps[0].run()
		p.steps = p.steps[1:]
	}
}

// EndRound keeps the sums that follow out of the round of those before.
func (s *schedule) EndRound() { s.do(step{waits: true, run: func() {}}) }

// Advance takes it that the totals which were asked for are in. It runs the queue until that needs others, or is empty.
func (s *schedule) Advance() {
	s.round++
	s.asking = false
	for len(s.pending) > 0 {
		last := len(s.pending) - 1
		next := s.pending[last]
		if s.mustWait(&next) {
			return
		}
		s.pending = slices.Delete(s.pending, last, last+1) // which clears it, or the queue would keep every vector alive
		next.run()
	}
}

func (s *schedule) mustWait(next *step) bool {
	isAsked := func(v *Vector) bool { return v != nil && v.askedIn == s.round }
	return s.asking && (next.waits || isAsked(next.reads[0]) || isAsked(next.reads[1]))
}

// AskedPhase is the name of the last sum over users that was asked for.
func (s *schedule) AskedPhase() string { return s.askedPhase }

func (s *schedule) noteAsked(total *Vector, phase string) {
	total.askedIn = s.round
	s.asking, s.askedPhase = true, phase
}
