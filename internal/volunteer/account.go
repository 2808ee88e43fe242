package volunteer

import (
	"cmp"
	"time"

	"github.com/soothsum/soothsum/internal/readings"
)

// Account says what became of each of a task's readings.
type Account struct {
	// Fates counts them all.
	Fates map[Fate]int
	// Of those that are not sent, Early counts the ones whose window has yet to open. Late counts those whose window has
	// closed, and that only a summary still takes.
	Early, Late int
	Parts       []Part
	// A task has Answers if it takes one for each of its items, and otherwise Typed.
	Answers []Answer
	Typed   []TypedFate
}

// Answer is what an item's field shows, which is what is sent for it.
type Answer struct {
	readings.Item
	Text string
	// File is the one that it came from, and Fault why the text gives nothing.
	File, Fault string `json:",omitempty"`
	Fate        Fate
}

// TypedFate is what became of a typed reading. Reason follows the words "the reading", if it is [Unusable].
type TypedFate struct {
	Typed
	Fate   Fate
	Reason string `json:",omitempty"`
}

func accountOf(s *survey, fates *fates, typed []Typed) Account {
	a := Account{Fates: map[Fate]int{}, Parts: s.parts}
	partAt := map[string]*Part{}
	for i := range a.Parts {
		partAt[a.Parts[i].path] = &a.Parts[i]
	}
	typedFates, openFrom := map[int]Fate{}, s.openFrom()
	for _, e := range s.entries {
		fate := fates.of(e)
		a.Fates[fate]++
		if fate == NotSent && fates.isEarly(e) {
			a.Early++
		} else if fate == NotSent && s.task.IsSummary && e.Time.Before(openFrom) {
			a.Late++
		}
		if part := partAt[e.File]; part != nil {
			part.count(e, fate)
		} else {
			typedFates[e.Line] = fate
		}
	}
	for _, p := range partAt {
		p.Stretches = p.Stretches[:min(len(p.Stretches), mostStretches)]
	}
	if isByItem(s.task) {
		a.answer(s, fates, typed)
		return a
	}
	for _, t := range typed {
		fate, isSound := typedFates[t.ID]
		if !isSound {
			fate = Unusable
			a.Fates[fate]++
		}
		a.Typed = append(a.Typed, TypedFate{t, fate, s.unsound[t.ID]})
	}
	return a
}

// openFrom is where the first open window starts. With none open, it is where the latest run ends.
func (s *survey) openFrom() time.Time {
	if len(s.forecasts) > 0 && !s.forecasts[0].run.Task.IsSummary {
		start, _ := s.forecasts[0].run.Task.Period()
		return start
	}
	_, end := s.task.Period()
	return end
}

// answer lists each item's value, and counts those in place of the readings. A file may have several for one item.
func (a *Account) answer(s *survey, fates *fates, typed []Typed) {
	sources := map[readings.Item][]readings.Entry{}
	for _, e := range s.entries {
		sources[itemOf(e.Row)] = append(sources[itemOf(e.Row)], e)
	}
	texts := map[readings.Item]string{}
	for _, t := range typed {
		texts[t.item()] = t.Text
		if t.Fault != "" {
			a.Answers = append(a.Answers, Answer{Item: t.item(), Text: t.Text, Fault: t.Fault, Fate: Unusable})
		}
	}
	selection, _ := readings.SelectOwn(s.task, s.source, nil) // it fails if there are none
	for _, line := range plainValues(s.task, selection) {
		item := readings.Item{Object: line.Object, Quantity: line.Quantity}
		answer := Answer{Item: item, Text: cmp.Or(texts[item], line.Value)}
		for _, e := range sources[item] {
			if answer.Fate != NotSent {
				answer.File, answer.Fate = e.File, fates.of(e)
			}
		}
		a.Answers = append(a.Answers, answer)
	}
	clear(a.Fates)
	for _, answer := range a.Answers {
		a.Fates[answer.Fate]++
	}
}
