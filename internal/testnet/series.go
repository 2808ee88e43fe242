package testnet

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"log"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/wording"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

const (
	// madeUpWindows is how long a made-up crowd keeps up a task with no end.
	madeUpWindows = 6
	// maxWindows allows for a year of ten minutes.
	maxWindows = 60_000
)

// settleSeries is the rest of [NewScenario], for a recurring task.
func (s *Scenario) settleSeries(o Options, progress *log.Logger) (err error) {
	t := s.Task
	switch {
	case o.Truth != "":
		return errors.New("--truth is for a single run, and this task recurs")
	case o.Leave > 0:
		return errors.New("--leave is for a single run, and this task recurs")
	case t.Summary != nil && o.Protocol == task.Rounds:
		return errors.New("a task with a [summary] cannot be rehearsed under rounds: it needs mpc")
	}
	if o.References != "" {
		t.References = &task.References{File: o.References}
	}
	s.Authorities = cmp.Or(o.Authorities, len(t.Authorities), 1)
	if err := s.settleProtocol(o); err != nil {
		return err
	}
	s.override(o)
	if err := t.Check(); err != nil {
		return err
	}
	if o.Readings != nil {
		if err := s.readLogs(o, progress); err != nil {
			return err
		}
	}
	if err := s.settleSpan(progress); err != nil {
		return err
	}
	if o.Readings == nil {
		s.hidesHomes = false // nobody lives in a made-up city
		if err := s.makeUpLogs(cmp.Or(o.Users, t.ExpectedUsers, usualUsers)); err != nil {
			return err
		}
	}
	if len(s.Logs) < t.MinUsers {
		return fmt.Errorf("%w: there are %d, and the task's min_users is %d", wire.ErrTooFewUsers, len(s.Logs), t.MinUsers)
	}
	for _, own := range s.Logs {
		s.Users = append(s.Users, readings.User{Name: own.Name})
	}
	t.ExpectedUsers = len(s.Users)
	s.allowPlaces(progress)
	if err := t.Check(); err != nil {
		return err
	}
	return readings.CheckReferences(t, progress)
}

func (s *Scenario) readLogs(o Options, progress *log.Logger) error {
	table, err := readings.Read(o.Format, wording.Flag, o.Readings...)
	if err != nil {
		return err
	}
	logs, selection, err := readings.LoadCrowd(s.Task, table)
	if err != nil {
		return err
	}
	if logs[0].Name == "" {
		return errNoUserColumn(o.Readings[0])
	}
	selection.Tell(progress, true)
	s.Logs = logs
	return nil
}

// windowsOf gives a recurring task's, from its first.
func windowsOf(series *task.Task) iter.Seq[*task.Task] {
	return func(yield func(*task.Task) bool) {
		for window := series.Window(time.Time{}); window != nil && yield(window); {
			_, end := window.Period()
			window = series.Window(end)
		}
	}
}

// settleSpan gives the task a start and an end where it has none.
func (s *Scenario) settleSpan(progress *log.Logger) error {
	t := s.Task
	t.Time = new(*cmp.Or(t.Time, &task.Time{}))
	given := *t.Time
	first, last := s.readingsSpan()
	if given.Start == "" {
		window := t.Window(first)
		if window == nil {
			return fmt.Errorf("task %q ends at %s, before the rehearsal would begin: give its [time] a start", t.Name, given.End)
		}
		t.Time.Start = window.Time.Start
	}
	windows := 0
	isEnough := func(next time.Time) bool {
		if s.Logs == nil {
			return windows == madeUpWindows
		}
		return next.After(last)
	}
	start, end := t.Window(time.Time{}).Period()
	for window := range windowsOf(t) {
		if windows == maxWindows {
			return fmt.Errorf("task %q has more than the %d windows that can be rehearsed: give its [time] a nearer start and end", t.Name, maxWindows)
		}
		windows++
		_, end = window.Period()
		if given.End == "" && isEnough(end) {
			t.Time.End = window.Time.End
			break
		}
	}
	isInSpan := func(own readings.Log) bool { return len(readings.Between(own.Rows, start, end)) > 0 }
	switch {
	case s.Logs != nil && !slices.ContainsFunc(s.Logs, isInSpan):
		return fmt.Errorf("no reading is in the time of task %q, which starts at %s: they run from %s to %s",
			t.Name, t.Time.Start, task.MomentOf(first.In(t.Zone())), task.MomentOf(last.In(t.Zone())))
	case given.End == "" && s.Logs == nil:
		progress.Printf("the task has no end, so this rehearses %d windows, from %s to %s", madeUpWindows, t.Time.Start, t.Time.End)
	case given.End == "":
		progress.Printf("the task has no end, so this rehearses the time that the readings span, from %s to %s", t.Time.Start, t.Time.End)
	}
	return nil
}

// readingsSpan has the first reading's time and the last's. A made-up crowd starts on its own day.
func (s *Scenario) readingsSpan() (first, last time.Time) {
	if s.Logs == nil {
		return madeUpStart, madeUpStart
	}
	first = s.Logs[0].Rows[0].Time
	for _, own := range s.Logs {
		if earliest := own.Rows[0].Time; earliest.Before(first) {
			first = earliest
		}
		if latest := own.Rows[len(own.Rows)-1].Time; latest.After(last) {
			last = latest
		}
	}
	return first, last
}

// allowPlaces lets a rehearsal publish fine places often, so that one can see what that shows.
func (s *Scenario) allowPlaces(progress *log.Logger) {
	if err := s.Task.CheckHomes(); err != nil {
		progress.Printf("this is rehearsed, but a real network would refuse it: %v", err)
		s.Task.PublicPlaces = true
	}
}
