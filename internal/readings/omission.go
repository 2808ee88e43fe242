package readings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/task"
)

// Reasons to leave a reading out that other code must know again.
const (
	outsidePeriod = "is outside the task's period"
	outsideArea   = "is outside the task's map"
	unreadable    = "cannot be read: "
)

// These are enough to mend a file by.
const (
	mostExamples = 10
	mostLines    = 100
	mostReasons  = 50
)

// Omission is the readings that are left out for one reason.
type Omission struct {
	task.Omission

	examples []example
	listed   []string // what a misspelt name could have meant
}

// example is a cell that is to blame.
type example struct {
	line int
	cell string
}

// Elsewhere reports whether the readings are sound, but of another time or place.
func (o *Omission) Elsewhere() bool { return o.Reason == outsidePeriod || o.Reason == outsideArea }

// OutsidePeriod reports whether the readings are of another time.
func (o *Omission) OutsidePeriod() bool { return o.Reason == outsidePeriod }

// Examples quotes the first few cells that are to blame, with what each may
// have meant. They are for the owner's eyes, and never for a log.
func (o *Omission) Examples() (lines []string) {
	for _, e := range o.examples {
		line := o.Place(e.line)
		if e.cell != "" {
			line += fmt.Sprintf(": %.200q", e.cell)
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
	file    string
	reasons []*Omission
	// rows counts the lines that hold readings, and bad those that cannot be read.
	rows, bad        int
	lastRow, lastBad int
}

func (all *omissions) count(line int) {
	if line != all.lastRow {
		all.rows, all.lastRow = all.rows+1, line
	}
}

func (all *omissions) omit(line int, reason, cell string, listed []string) {
	if strings.HasPrefix(reason, unreadable) && line != all.lastBad {
		all.bad, all.lastBad = all.bad+1, line
	}
	find := func() int { return slices.IndexFunc(all.reasons, func(o *Omission) bool { return o.Reason == reason }) }
	if find() < 0 && len(all.reasons) >= mostReasons { // each unknown unit is one
		reason = unreadable + "the row has yet another fault"
	}
	if find() < 0 {
		all.reasons = append(all.reasons, &Omission{Omission: task.Omission{Reason: reason, File: all.file}, listed: listed})
	}
	o := all.reasons[find()]
	o.Count++
	if line > 0 && len(o.Lines) < mostLines && !slices.Contains(o.Lines, line) {
		o.Lines = append(o.Lines, line)
	}
	repeated := slices.ContainsFunc(o.examples, func(e example) bool { return e.cell == cell && (cell != "" || e.line == line) })
	if len(o.examples) < mostExamples && !repeated && (cell != "" || o.Count == 1 || !o.Elsewhere()) {
		o.examples = append(o.examples, example{line, strings.Clone(cell)})
	}
}

// sorted puts the most frequent reason first.
func (all *omissions) sorted() []*Omission {
	slices.SortStableFunc(all.reasons, func(a, b *Omission) int { return b.Count - a.Count })
	return all.reasons
}

// ErrWrongFormat means that too many of a file's rows cannot be read for the rest to be trusted.
var ErrWrongFormat = errors.New("the format must be wrong")

// checkFormat allows two bad rows, and one more for every four good ones.
func (all *omissions) checkFormat() error {
	if good := all.rows - all.bad; all.bad == 0 || good > 0 && all.bad <= 2+good/4 {
		return nil
	}
	reasons := all.sorted()
	o := reasons[slices.IndexFunc(reasons, func(o *Omission) bool { return strings.HasPrefix(o.Reason, unreadable) })]
	return fmt.Errorf("%s: %s; %d of %d rows cannot be read, so %w", o.Place(o.Lines[0]), strings.TrimPrefix(o.Reason, unreadable), all.bad, all.rows, ErrWrongFormat)
}
