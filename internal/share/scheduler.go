package share

import "iter"

// scheduler lets independent steps share their messages. Each is a coroutine, and one runs at a time, in an
// order that is the same for all three parties. A round ends when every one is waiting.
type scheduler struct {
	current        *Task
	ready, waiting []*Task // to run in this round, and in the next
	unfinished     map[*Task]func()
	inTurn         *Task // the last to ask for one
	rounds         int
	err            error
}

// Task is a step that has been started.
type Task struct {
	resume    func() (struct{}, bool)
	yield     func(struct{}) bool
	followers []*Task
	done      bool
}

// abort unwinds a task once the computation has failed.
type abort struct{}

func (s *scheduler) fail(err error) {
	s.err = err
	panic(abort{})
}

func (s *scheduler) run(program, endRound func()) {
	s.unfinished = map[*Task]func(){}
	s.Go(program)
	for len(s.unfinished) > 0 && s.err == nil {
		for i := 0; i < len(s.ready) && s.err == nil; i++ {
			s.current = s.ready[i]
			s.current.resume()
		}
		if s.ready, s.waiting = s.waiting, nil; len(s.ready) > 0 {
			s.rounds++
			endRound()
		}
	}
	for _, stop := range s.unfinished {
		stop()
	}
}

// Go starts a step beside the caller's.
func (s *scheduler) Go(step func()) *Task {
	t := &Task{}
	t.resume, s.unfinished[t] = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if cause := recover(); cause != nil && cause != (abort{}) {
				panic(cause)
			}
		}()
		t.yield = yield
		step()
		delete(s.unfinished, t)
		s.finish(t)
	})
	s.ready = append(s.ready, t)
	return t
}

func (s *scheduler) pause() {
	if !s.current.yield(struct{}{}) {
		panic(abort{})
	}
}

// Wait returns when the task is done.
func (s *scheduler) Wait(t *Task) {
	if !t.done {
		t.followers = append(t.followers, s.current)
		s.pause()
	}
}

// Together runs n steps side by side.
func (s *scheduler) Together(n int, step func(i int)) {
	tasks := make([]*Task, n)
	for i := range tasks {
		tasks[i] = s.Go(func() { step(i) })
	}
	for _, t := range tasks {
		s.Wait(t)
	}
}

// takeTurn keeps long steps from running side by side, which would take memory and save no time to speak of.
func (s *scheduler) takeTurn() (done func()) {
	before, own := s.inTurn, &Task{}
	if s.inTurn = own; before != nil {
		s.Wait(before)
	}
	return func() { s.finish(own) }
}

func (s *scheduler) finish(t *Task) { s.ready, *t = append(s.ready, t.followers...), Task{done: true} }

// exchange waits for the next round.
func (s *scheduler) exchange() {
	s.waiting = append(s.waiting, s.current)
	s.pause()
}
