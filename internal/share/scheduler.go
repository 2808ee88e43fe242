package share

import (
	"fmt"
	"iter"
	"runtime/debug"
)

// scheduler lets independent parts of a program share their trips. Each has a coroutine, and one runs at a time, in an
// order that is the same for all three servers. A trip is made when every one is waiting.
type scheduler struct {
	current *Task
	ready   []*Task
	// Every one of the coroutines has an unfinished task, or is idle.
	coroutines, idle []*coroutine
	err              error
}

// Task is a part of a program that has been started.
type Task struct {
	work      func()
	runsOn    *coroutine
	followers []*Task
	done      bool
}

// A coroutine does one task after another, since a new one would have to grow its stack.
type coroutine struct {
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	end    func()
}

// stopped unwinds a task, or a trip, once the attempt has failed.
type stopped struct{}

// Stop ends the attempt. It does not return.
func (s *scheduler) Stop(reason error) {
	s.err = reason
	panic(stopped{})
}

// untilStopped also turns a fault in the program into the attempt's error. Another operator chose the task, and the
// server has other runs to serve.
func (s *scheduler) untilStopped(work func()) {
	defer func() {
		if cause := recover(); cause != nil && cause != (stopped{}) {
			s.err = fmt.Errorf("the computation has a bug: %v\n%s", cause, debug.Stack())
		}
	}()
	work()
}

// run calls trip whenever no task is ready. That must wake those whose steps it has taken.
func (s *scheduler) run(program, trip func()) error {
	s.Go(program)
	for len(s.idle) < len(s.coroutines) && s.err == nil {
		if len(s.ready) == 0 {
			s.untilStopped(trip)
			continue
		}
		s.current, s.ready = s.ready[0], s.ready[1:]
		s.current.runsOn.resume()
	}
	for _, c := range s.coroutines {
		c.end()
	}
	return s.err
}

// Go starts a part of the program beside the caller's.
func (s *scheduler) Go(work func()) *Task {
	if len(s.idle) == 0 {
		s.addCoroutine()
	}
	t := &Task{work: work, runsOn: s.idle[len(s.idle)-1]}
	s.idle = s.idle[:len(s.idle)-1]
	s.wake(t)
	return t
}

func (s *scheduler) addCoroutine() {
	c := &coroutine{}
	c.resume, c.end = iter.Pull(func(yield func(struct{}) bool) {
		c.yield = yield
		s.untilStopped(func() {
			for more := true; more; more = yield(struct{}{}) {
				t := s.current
				work := t.work
				t.work = nil // or it would keep its vectors alive to the end
				work()
				s.wake(t.followers...)
				*t = Task{done: true}
				s.idle = append(s.idle, c)
			}
		})
	})
	s.coroutines = append(s.coroutines, c)
	s.idle = append(s.idle, c)
}

func (s *scheduler) wake(tasks ...*Task) { s.ready = append(s.ready, tasks...) }

// sleep returns when the current task is woken.
func (s *scheduler) sleep() {
	if !s.current.runsOn.yield(struct{}{}) {
		panic(stopped{})
	}
}

// Wait returns when a task is done, or at once if it is nil.
func (s *scheduler) Wait(t *Task) {
	if t != nil && !t.done {
		t.followers = append(t.followers, s.current)
		s.sleep()
	}
}

// Together does some work side by side.
func (s *scheduler) Together(work ...func()) {
	s.Each(len(work), func(i int) { work[i]() })
}

// Each does n pieces of work side by side.
func (s *scheduler) Each(n int, work func(i int)) {
	tasks := make([]*Task, max(n-1, 0))
	for i := range tasks {
		tasks[i] = s.Go(func() { work(i + 1) })
	}
	if n > 0 {
		work(0)
	}
	for _, t := range tasks {
		s.Wait(t)
	}
}

const (
	// blockSize is about how many numbers one step takes. Its working space then fits the cache.
	blockSize = 1 << 13
	// blocksAtOnce bounds the memory of a long piece of work, and still makes a message long beside the trip.
	blocksAtOnce = 32
)

// inBlocks works through n entries, so many at a time.
func (p *Party) inBlocks(n, size int, work func(from, to int)) {
	if n <= size || p.isDry { // a dry run has no memory to save
		work(0, n)
		return
	}
	next := 0
	p.Each(min((n+size-1)/size, blocksAtOnce), func(int) {
		for next < n {
			from := next
			next += size
			work(from, min(next, n))
		}
	})
}
