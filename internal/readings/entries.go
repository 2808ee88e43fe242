package readings

import (
	"errors"
	"time"

	"github.com/soothsum/soothsum/internal/readings/follow"
	"github.com/soothsum/soothsum/internal/readings/rows"
	"github.com/soothsum/soothsum/task"
)

// Entry is one sound reading, before it is merged with others of its object.
type Entry struct {
	task.Row
	// File is empty for a row in memory, whose Line is then its place among the rows, from 1.
	File string
	Line int
}

// AllEntries lists a source's sound readings. For a run of a recurring task it lists those of other times too.
// It is no error if there are none.
func AllEntries(t *task.Task, source Source) (entries []Entry, selection Selection, err error) {
	s := newSelector(t, source)
	if t.Recurs() {
		s.needs.Live, s.needs.Start, s.needs.End = false, time.Time{}, endOfTime
		s.divert = func(match, *rows.Row) {} // since they fit no bucket
	}
	s.keep = func(m match, r *rows.Row) error {
		entries = append(entries, s.asEntry(m, r))
		return nil
	}
	selection, err = s.run()
	if errors.Is(err, ErrNothingUsable) {
		err = nil
	}
	return entries, selection, err
}

func (s *selector) asEntry(m match, r *rows.Row) Entry { return Entry{s.asRow(m, r), r.File, r.Line} }

// Item is a listed object, with one of its quantities.
type Item struct{ Object, Quantity string }

// Without leaves out a source's readings of some items, for a reason that follows the words "the reading".
func Without(t *task.Task, source Source, items map[Item]bool, reason string) Source {
	return without{source, t, items, reason}
}

type without struct {
	Source
	task   *task.Task
	items  map[Item]bool
	reason string
}

func (w without) scan(n rows.Needs, each func(*rows.Row) error) (follow.Remarks, error) {
	s := newSelector(w.task, w.Source) // it knows the other ways in which a file may write an item's name
	return w.Source.scan(n, func(r *rows.Row) error {
		if r.Flaw != nil || r.Excluded != "" {
			return each(r)
		}
		m, err := s.findBlock(r)
		if err != nil || m.block == absent {
			return each(r)
		}
		if !w.items[Item{s.layout.SiteName(m.block, m.site), s.layout.Blocks[m.block].Name}] {
			return each(r)
		}
		excluded := *r
		excluded.Excluded = w.reason
		return each(&excluded)
	})
}

// Headers lists the columns of a feed's file, by the names that its format can pick them by.
func Headers(t *task.Task, feed task.Feed) []string {
	settings := rows.Settings{Format: feed.Format}
	opened, err := follow.Open([]follow.Part{{Path: feed.Path, Stream: feed.Stream, Settings: settings}})
	if err != nil {
		return nil
	}
	defer opened.Close()
	return opened.Headers(rows.NeedsOf(t))
}
