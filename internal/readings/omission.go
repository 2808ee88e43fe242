package readings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/internal/readings/cells"
	"github.com/soothsum/soothsum/internal/readings/follow"
	"github.com/soothsum/soothsum/internal/readings/rows"
	"github.com/soothsum/soothsum/task"
)

// Reasons to leave a reading out that other code must know again.
const (
	outsidePeriod = "is outside the task's period"
	outsideArea   = "is outside the task's map"
	otherQuantity = "is of a quantity that the task does not have"
	// NearHome is for a task that hides homes.
	NearHome = "is near home or on a usual way there, which a fine map must not show"
)

// unreadable begins the reason for a row that has a fault.
const unreadable = "cannot be read: "

// errAnotherFault stands for the faults that come after too many others.
var errAnotherFault = errors.New("the row has yet another fault")

// A cause is why a reading is left out.
type cause struct {
	reason string
	// fault is why the row cannot be read. It is nil for a sound row.
	fault error
}

func faulty(fault error) cause { return cause{unreadable + fault.Error(), fault} }

// These are enough to mend a file by.
const (
	mostExamples = 10
	mostLines    = 100
	mostReasons  = 50
	fewReasons   = 5
)

// Omission is the readings that are left out for one reason.
type Omission struct {
	task.Omission

	fault    error // of the first row, if it cannot be read
	examples []example
	listed   []string // what a misspelt name could have meant
}

// example is a cell that is to blame.
type example struct {
	line int
	cell string
}

// Elsewhere reports whether the readings are sound, but of another time or place, or not those that were picked.
func (o *Omission) Elsewhere() bool {
	return o.Reason == outsidePeriod || o.Reason == outsideArea || o.Reason == NearHome || o.Reason == rows.NotPicked
}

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
	// file is the one that is being read.
	file    string
	reasons []*Omission
	// rows counts those that hold readings, and bad those that cannot be read.
	rows, bad int
	serial    int // of the present row
	counted   bool
}

func (all *omissions) count(r *rows.Row) {
	if r.Serial != all.serial || r.File != all.file {
		all.file, all.serial, all.counted = r.File, r.Serial, false
		if r.Excluded == "" {
			all.rows++
		}
	}
}

// addUnread puts down the rows that a window had no need to read.
func (all *omissions) addUnread(u follow.Unread) {
	if u.Rows > 0 {
		all.file = u.File
		all.omit(u.Line, cause{reason: outsidePeriod}, "", nil).Count += u.Readings - 1
		all.rows += u.Rows
	}
}

// find gives a reason's omission for the present file, or for any once there are many.
func (all *omissions) find(why cause, listed []string) *Omission {
	full := len(all.reasons) >= mostReasons
	var elsewhere *Omission
	for _, o := range all.reasons {
		if o.Reason == why.reason && o.File == all.file {
			return o
		} else if o.Reason == why.reason {
			elsewhere = o
		}
	}
	// A folder has a file for each day, and one line can speak for most of them.
	if elsewhere != nil && (full || elsewhere.Elsewhere() && len(all.reasons) >= fewReasons) {
		return elsewhere
	} else if full && why.fault != nil && !errors.Is(why.fault, errAnotherFault) { // each unknown unit is one
		return all.find(faulty(errAnotherFault), nil)
	}
	added := &Omission{Omission: task.Omission{Reason: why.reason, File: all.file}, fault: why.fault, listed: listed}
	all.reasons = append(all.reasons, added)
	return added
}

func (all *omissions) omit(line int, why cause, cell string, listed []string) *Omission {
	if why.fault != nil && !all.counted {
		all.bad, all.counted = all.bad+1, true
	}
	o := all.find(why, listed)
	o.Count++
	if o.File != all.file {
		return o
	}
	if line > 0 && len(o.Lines) < mostLines && !slices.Contains(o.Lines, line) {
		o.Lines = append(o.Lines, line)
	}
	repeated := slices.ContainsFunc(o.examples, func(e example) bool { return e.cell == cell && (cell != "" || e.line == line) })
	if len(o.examples) < mostExamples && !repeated && (cell != "" || o.Count == 1 || !o.Elsewhere()) {
		o.examples = append(o.examples, example{line, strings.Clone(cell)})
	}
	return o
}

// sorted puts the most frequent reason first.
func (all *omissions) sorted() []*Omission {
	slices.SortStableFunc(all.reasons, func(a, b *Omission) int { return b.Count - a.Count })
	return all.reasons
}

// ErrWrongFormat means that too many of a file's rows cannot be read for the rest to be trusted.
var ErrWrongFormat = cells.ErrWrongFormat

// checkFormat allows two bad rows, and one more for every four good ones.
func (all *omissions) checkFormat() error {
	if good := all.rows - all.bad; all.bad == 0 || good > 0 && all.bad <= 2+good/4 {
		return nil
	}
	reasons := all.sorted()
	o := reasons[slices.IndexFunc(reasons, func(o *Omission) bool { return o.fault != nil })]
	err := fmt.Errorf("%w; %d of %d rows cannot be read, so %w", o.fault, all.bad, all.rows, ErrWrongFormat)
	if o.File == "" {
		return fmt.Errorf("%s: %w", o.Place(o.Lines[0]), err)
	}
	return &cells.FileError{Path: o.File, Line: o.Lines[0], Err: err}
}
