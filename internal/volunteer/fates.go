package volunteer

import (
	"time"

	"github.com/soothsum/soothsum/internal/readings"
)

// Fate is what has become of a reading.
type Fate string

// The fates.
const (
	NotSent Fate = "not-sent"
	// Unsure is for an upload or a withdrawal that was cut off.
	Unsure    Fate = "unsure"
	Sent      Fate = "sent"
	Counted   Fate = "counted"
	TakenBack Fate = "taken-back"
	// Missed is for a reading whose runs closed without it, or ended with no result.
	Missed Fate = "missed"
	// AtHome is for one that is kept off the map, and that no other run has had.
	AtHome Fate = "at-home"
	// Unusable is for one that does not fit the task.
	Unusable Fate = "unusable"
)

// fates tells what became of a task's readings.
type fates struct {
	survey *survey
	known  map[mark]Fate
	// unseenFrom is where the windows begin that the page has not yet seen open. It is zero if none will follow.
	unseenFrom time.Time
}

// fatesOf settles a reading that belongs to several runs, as to an hour and a summary. Each later step overrules those
// before it: the volunteer most needs to know what is left to send, and next what can no longer be taken back.
func (w *visit) fatesOf(s *survey) (*fates, error) {
	name := s.task.Name
	all := &fates{survey: s, known: map[mark]Fate{}, unseenFrom: w.unseenFrom(name)}
	for _, f := range s.forecasts {
		all.set(f.wanted, NotSent)
	}
	for _, fate := range []Fate{TakenBack, Sent, Unsure, Counted} {
		for _, sent := range w.Sendings {
			if sent.Task != name || sent.Fate != fate {
				continue
			}
			some, err := w.loadMarks(sent.Marks)
			if err != nil {
				return nil, err
			}
			all.set(some, fate)
		}
	}
	for _, f := range s.forecasts {
		unsent, err := w.unsent(f)
		if err != nil {
			return nil, err
		}
		all.set(unsent, NotSent)
	}
	return all, nil
}

// unsent has the readings that Send would give a run for the first time.
func (w *visit) unsent(f forecast) (marks, error) {
	if !f.hasUpload() {
		return nil, nil
	}
	sent := w.sendingOf(f.ID)
	if sent == nil {
		return f.wanted, nil
	}
	given, err := w.loadMarks(sent.Marks)
	return f.wanted.without(given), err
}

func (n *notes) unseenFrom(name string) (from time.Time) {
	if !n.stage(name).takesReadings() {
		return from
	}
	runs := n.runsOf(name)
	for _, r := range runs { // the windows come first
		if t := r.run.Task; !t.IsSummary || from.IsZero() {
			if !t.Recurs() || t.LastWindow {
				return time.Time{}
			}
			_, from = t.Period()
		}
	}
	return from
}

func (all *fates) set(some marks, fate Fate) {
	for _, one := range some {
		all.known[one] = fate
	}
}

// isEarly reports whether a reading's window has yet to be seen open.
func (all *fates) isEarly(e readings.Entry) bool {
	return !all.unseenFrom.IsZero() && !e.Time.Before(all.unseenFrom)
}

func (all *fates) of(e readings.Entry) Fate {
	if fate := all.known[markOf(all.survey.task, e.Row)]; fate != "" {
		return fate
	}
	isNearHome := all.survey.isNearHome(e.Row)
	switch {
	case all.isEarly(e) && (!isNearHome || all.survey.task.Summary != nil):
		return NotSent
	case isNearHome:
		return AtHome
	}
	return Missed
}

// Stretch is some lines of a file whose readings have all had the same fate.
type Stretch struct {
	Fate        Fate
	Count       int
	First, Last int
	// From and To are the times of those two lines, in a task that has times.
	From, To time.Time `json:",omitzero"`
}

// mostStretches keeps a view small, whatever the order of a file's rows.
const mostStretches = 200

// count adds the file's next reading.
func (p *Part) count(e readings.Entry, fate Fate) {
	if p.Fates == nil {
		p.Fates = map[Fate]int{}
	}
	p.Fates[fate]++
	if len(p.Stretches) == 0 || p.Stretches[len(p.Stretches)-1].Fate != fate {
		p.Stretches = append(p.Stretches, Stretch{Fate: fate, First: e.Line, From: e.Time})
	}
	last := &p.Stretches[len(p.Stretches)-1]
	last.Last, last.To = e.Line, e.Time
	last.Count++
}
