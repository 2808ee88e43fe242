package task

import (
	"fmt"
	"slices"
	"strings"
)

// Reasons to leave a reading out that other code must know again.
const (
	unlisted      = "is of an object that the task does not list"
	outsidePeriod = "is outside the task's period"
	outsideArea   = "is outside the task's map"
)

// mostExamples is enough to mend a file by.
const mostExamples = 10

// Omission is the readings that are left out for one reason.
type Omission struct {
	Reason string
	Count  int

	first    string // where the first is
	examples []example
	listed   []string // what a misspelt name could have meant
}

// example is a cell that is to blame.
type example struct{ where, cell string }

// String quotes no reading, object, time or place, so it can go in a log.
func (o *Omission) String() string {
	line := fmt.Sprintf("%s: left out: the reading %s", o.first, o.Reason)
	if o.Count > 1 {
		line += fmt.Sprintf(" (and %d more like it)", o.Count-1)
	}
	return line
}

// Elsewhere reports whether the readings are sound, but of another time or place.
func (o *Omission) Elsewhere() bool { return o.Reason == outsidePeriod || o.Reason == outsideArea }

// Examples quotes the first few cells that are to blame, with what each may
// have meant. They are for the owner's eyes, and never for a log.
func (o *Omission) Examples() (lines []string) {
	for _, e := range o.examples {
		line := e.where
		if e.cell != "" {
			line += fmt.Sprintf(": %q", e.cell)
		}
		if meant := nearest(e.cell, o.listed); meant != "" {
			line += fmt.Sprintf(" (did you mean %q?)", meant)
		}
		lines = append(lines, line)
	}
	return lines
}

// omissions collects those of one source.
type omissions struct {
	source  Source
	reasons []*Omission
}

func (all *omissions) omit(row *Row, reason, cell string, listed []string) {
	at := slices.IndexFunc(all.reasons, func(o *Omission) bool { return o.Reason == reason })
	if at < 0 {
		at, all.reasons = len(all.reasons), append(all.reasons, &Omission{Reason: reason, first: all.source.locate(row.line), listed: listed})
	}
	o := all.reasons[at]
	if o.Count++; len(o.examples) < mostExamples && !slices.ContainsFunc(o.examples, func(e example) bool { return e.cell == cell }) {
		o.examples = append(o.examples, example{all.source.locate(row.line), strings.Clone(cell)})
	}
}

// sorted puts the most frequent reason first.
func (all *omissions) sorted() []*Omission {
	slices.SortStableFunc(all.reasons, func(a, b *Omission) int { return b.Count - a.Count })
	return all.reasons
}
