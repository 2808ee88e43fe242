// Package readings matches the readings in files, streams and memory to a task's objects. A reading that does not
// count is left out and reported.
//
// A file's way here is through three packages. follow reads its bytes as it grows, cells cuts those into cells, and
// rows says what the cells mean. Before those, arrival saves the rows of sensors and live streams as files.
package readings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/internal/readings/follow"
	"github.com/soothsum/soothsum/internal/readings/rows"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/timestamp"
	"github.com/soothsum/soothsum/task"
)

// A Source is readings that have not been matched to a task.
type Source interface {
	// scan calls each for every reading, until it fails.
	scan(n rows.Needs, each func(*rows.Row) error) (follow.Remarks, error)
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
		feeds := feedsOf(source)
		if slices.ContainsFunc(feeds, func(f task.Feed) bool { return f.URL != "" || f.Live }) {
			return openTemporary(source)
		}
		return OpenEach(feeds)
	}
	return nil, errors.New("a user needs readings")
}

// feedsOf lists a feed and those that come with it.
func feedsOf(first *task.Feed) []task.Feed {
	feeds := []task.Feed{*first}
	for _, with := range first.With {
		feed := *with
		feed.Format, feed.Spell = first.Format, first.Spell
		feeds = append(feeds, feed)
	}
	return feeds
}

// OpenEach reads several files as one, each with a format of its own.
func OpenEach(feeds []task.Feed) (Source, error) {
	var parts []follow.Part
	for _, feed := range feeds {
		settings := rows.Settings{Format: feed.Format, Speller: feed.Spell}
		parts = append(parts, follow.Part{Path: feed.Path, Stream: feed.Stream, Settings: settings})
	}
	opened, err := openParts(parts)
	if err != nil {
		return nil, err
	}
	return opened, nil
}

func openParts(parts []follow.Part) (files, error) {
	feed, err := follow.Open(parts)
	if err != nil {
		return files{}, err
	}
	if err := feed.CheckHeaders(); err != nil {
		feed.Close()
		return files{}, err
	}
	return files{feed}, nil
}

// Read reads files or folders to their ends. It holds none of them open.
func Read(format task.Format, speller remedy.Speller, paths ...string) (Source, error) {
	return read(rows.Settings{Format: format, Speller: speller}, paths...)
}

func read(settings rows.Settings, paths ...string) (Source, error) {
	var parts []follow.Part
	for _, path := range paths {
		parts = append(parts, follow.Part{Path: path, Settings: settings})
	}
	feed, err := follow.Open(parts)
	if err != nil {
		return nil, err
	}
	feed.Close()
	return files{feed}, feed.Await(context.Background())
}

type files struct{ *follow.Feed }

func (f files) name() string                { return f.Name() }
func (f files) Pass(window *task.Task) bool { return f.Feed.Pass(rows.NeedsOf(window)) }

func (f files) Version(window *task.Task) Version {
	return Version(f.Feed.Version(rows.NeedsOf(window)))
}

func (f files) scan(n rows.Needs, each func(*rows.Row) error) (follow.Remarks, error) {
	return f.Scan(n, each)
}

func locate(file string, line int) string { return task.Omission{File: file}.Place(line) }

// memory is rows that a program gives.
type memory task.Window

func (memory) name() string                { return "" }
func (memory) Pass(*task.Task) bool        { return false }
func (memory) Await(context.Context) error { return nil }
func (memory) Version(*task.Task) Version  { return "" }
func (memory) Close()                      {}

func (m memory) scan(n rows.Needs, each func(*rows.Row) error) (none follow.Remarks, err error) {
	all, err := m(n.Start, n.End)
	if err != nil {
		return none, err
	}
	var given task.Row
	r := rows.Row{
		Number:  func() (float64, error) { return given.Value, nil },
		Convert: func(value float64, _ *task.Quantity) (float64, error) { return value, nil },
	}
	for i := range all {
		given = all[i]
		r.Line, r.Serial = i+1, i+1
		r.Object, r.Quantity, r.Cell = names.Canonical(given.Object), given.Quantity, names.Canonical(given.Label)
		r.Stamp, r.Lat, r.Lon = timestamp.Exact(given.Time), given.Lat, given.Lon
		if err := each(&r); err != nil {
			return none, fmt.Errorf("%s: %w", locate("", r.Line), err)
		}
	}
	return none, nil
}

// spanOf is the earliest and the latest time of any reading, or zero.
func spanOf(source Source, n rows.Needs) (first, last time.Time, err error) {
	_, err = source.scan(n, func(r *rows.Row) error {
		at := r.Stamp.Time
		if !at.IsZero() && (first.IsZero() || at.Before(first)) {
			first = at
		}
		if at.After(last) {
			last = at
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
	always := rows.NeedsOf(series.Window(time.Time{}))
	always.Start, always.End = time.Time{}, time.Time{}
	first, last, err := spanOf(source, always)
	whole := series.Window(last)
	lastStart := whole.Time.Start
	whole.Time.Start = series.Window(first).Time.Start
	if tooMany := whole.CheckRun(); tooMany != nil {
		whole.Time.Start = lastStart
	}
	return whole, err
}
