// Package readings reads files, streams and rows in memory, and matches their
// readings to a task's objects.
//
// What a file says about its values is honoured or refused, and never ignored. A
// row that cannot be read is left out and reported. No error quotes a cell,
// because it may reach a log.
package readings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/internal/timestamp"
	"github.com/soothsum/soothsum/task"
)

// A Source is readings that have not been matched to a task.
type Source interface {
	// scan calls each for every reading, until it fails.
	scan(n needs, each func(*row) error) (remarks, error)
	// name is the file's, or empty.
	name() string
	// Pass lets go of the rows of a window and of all before it. It reports whether
	// the source has ended, with nothing left for later windows.
	Pass(window *task.Task) (exhausted bool)
	// Version tells, without reading them, whether a window's rows may have changed.
	Version(window *task.Task) Version
	// Await returns when a stream has ended or ctx has, and at once for any other
	// source. An error is why the stream could not be read.
	Await(ctx context.Context) error
	Close()
}

// A Version stands for a window's rows. It is empty if the source cannot tell.
type Version string

// Same reports whether the rows are known to be as they were.
func (v Version) Same(earlier Version) bool { return v != "" && v == earlier }

// Open starts to read. It checks that a file has a header.
func Open(source task.Source) (Source, error) {
	switch source := source.(type) {
	case task.Rows:
		return memory(func(_, _ time.Time) (task.Rows, error) { return source, nil }), nil
	case task.Window:
		return memory(source), nil
	case *task.Feed:
		return follow(source)
	}
	return nil, errors.New("a user needs readings")
}

// row is one reading, before it is known whether it is a number or a label.
type row struct {
	// file is empty for a row in memory. serial counts a file's rows, since JSON can have many on a line.
	file                         string
	line, serial                 int
	user, object, quantity, kind string
	// column is the header of the value's column.
	column   string
	stamp    timestamp.Stamp
	lat, lon float64
	// unplaced is why a track gave the row no position.
	unplaced string
	// cell is a file's value, or a label, and unit what the file says that it is in.
	cell, unit string
	// number reads the value as the file has it. It gives NaN for a missing one.
	number func() (float64, error)
	// convert puts that number in a quantity's unit.
	convert func(value float64, q *task.Quantity) (float64, error)
	// flaw is why the row cannot be read, if it cannot.
	flaw error
	// timeFault is why it has no time, where the task can do without.
	timeFault error
}

// remarks are what a source has to say of itself as a whole.
type remarks struct {
	// Notes say how a file was read.
	Notes []string
	// Warnings are about what it lacks. They can go in a log.
	Warnings []string

	elsewhere unread
}

// refusal is a fault of a whole file, and not of the row that shows it.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func isRefusal(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused
}

func locate(file string, line int) string { return task.Omission{File: file}.Place(line) }

// memory is rows that a program gives.
type memory task.Window

func (memory) name() string                { return "" }
func (memory) Pass(*task.Task) bool        { return false }
func (memory) Await(context.Context) error { return nil }
func (memory) Version(*task.Task) Version  { return "" }
func (memory) Close()                      {}

func (m memory) scan(n needs, each func(*row) error) (remarks, error) {
	rows, err := m(n.start, n.end)
	if err != nil {
		return remarks{}, err
	}
	var given task.Row
	r := row{
		number:  func() (float64, error) { return given.Value, nil },
		convert: func(value float64, _ *task.Quantity) (float64, error) { return value, nil },
	}
	for i := range rows {
		given = rows[i]
		r.serial = i + 1
		r.line, r.object, r.quantity, r.cell = i+1, names.Canonical(given.Object), given.Quantity, names.Canonical(given.Label)
		r.stamp, r.lat, r.lon = timestamp.Exact(given.Time), given.Lat, given.Lon
		if err := each(&r); err != nil {
			return remarks{}, fmt.Errorf("%s: %w", locate("", r.line), err)
		}
	}
	return remarks{}, nil
}

// needs is what a task must know of each reading.
type needs struct {
	user, object, place, time bool
	clock                     bool // a date alone is too coarse
	quantities                []task.Quantity
	zone                      *time.Location
	start, end                time.Time
	// live says that the source is still being written, so its last line may be cut short.
	live bool
	// fingerprints also wants a row's object, time and place where the task does
	// not, if the file has them and they can be read.
	fingerprints bool

	// A feed adds what its files owe to each other.
	several  bool
	siblings siblings
	firsts   *firsts
	track    *track
	// zoneless says that the task has no zone for times that name none.
	zoneless bool
}

// lists reports whether any quantity has an object of this name.
func (n needs) lists(object string) bool {
	return slices.ContainsFunc(n.quantities, func(q task.Quantity) bool { return slices.Contains(q.Objects, object) })
}

// labels reports whether any quantity has them.
func (n needs) labels() bool {
	return slices.ContainsFunc(n.quantities, func(q task.Quantity) bool { return q.Kind == task.Label })
}

func needsOf(t *task.Task) needs {
	n := needs{place: t.Map != nil, time: t.Time != nil, quantities: t.Measured(), zone: t.Zone(), live: t.Recurs()}
	n.clock = n.time && t.Time.Bucket.Duration < 24*time.Hour
	n.start, n.end = t.Period()
	n.object = slices.ContainsFunc(n.quantities, func(q task.Quantity) bool { return len(q.Objects) > 0 })
	return n
}

// named lists the quantities' names, if they have any.
func (n needs) named() (list []string) {
	for _, q := range n.quantities {
		if q.Name != "" {
			list = append(list, q.Name)
		}
	}
	return list
}

// spanOf is the earliest and the latest time of any reading, or zero.
func spanOf(source Source, n needs) (first, last time.Time, err error) {
	_, err = source.scan(n, func(r *row) error {
		if at := r.stamp.Time; !at.IsZero() && (first.IsZero() || at.Before(first)) {
			first = at
		}
		if r.stamp.Time.After(last) {
			last = r.stamp.Time
		}
		return nil
	})
	return first, last, err
}

// Spanning makes one task of all the windows of a series that a source has
// readings in or, if those are too many, of the last.
func Spanning(t *task.Task, source Source) (*task.Task, error) {
	series := *t
	series.Time = new(*cmp.Or(t.Time, &task.Time{}))
	series.Time.End = ""
	always := needsOf(series.Window(time.Time{}))
	always.start, always.end = time.Time{}, time.Time{}
	first, last, err := spanOf(source, always)
	whole := series.Window(last)
	lastStart := whole.Time.Start
	whole.Time.Start = series.Window(first).Time.Start
	if tooMany := whole.CheckRun(); tooMany != nil {
		whole.Time.Start = lastStart
	}
	return whole, err
}
