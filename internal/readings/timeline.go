package readings

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A storedRow has been cut into cells, which are kept as one string.
type storedRow struct {
	at    int64 // in Unix microseconds, once it is on a timeline
	line  int
	fresh int // see record
	cells string
	err   error
}

const cellSeparator = "\x1f"

// maxHeldRows limits those of a file that are stored, since each takes more memory than a short line does.
const maxHeldRows = 10_000_000

func checkHeld(rows int) error {
	if rows > maxHeldRows {
		return fmt.Errorf("the file has more than the limit of %d rows: split it", maxHeldRows)
	}
	return nil
}

func store(r record) storedRow {
	cells := r.cells[:filled(r.cells)]
	joined := strings.Join(cells, cellSeparator)
	if strings.Count(joined, cellSeparator) >= len(cells) { // another control character is as unreadable
		cells = slices.Clone(cells)
		for i, cell := range cells {
			cells[i] = strings.ReplaceAll(cell, cellSeparator, "\x00")
		}
		joined = strings.Join(cells, cellSeparator)
	}
	return storedRow{line: r.line, fresh: r.fresh, cells: joined, err: r.err}
}

// record gives at least width cells, in space's memory.
func (s *storedRow) record(space []string, width int) record {
	return record{cells: padded(slices.AppendSeq(space[:0], strings.SplitSeq(s.cells, cellSeparator)), width), line: s.line, fresh: s.fresh, err: s.err}
}

func padded(cells []string, width int) []string {
	for len(cells) < width {
		cells = append(cells, "")
	}
	return cells
}

// A timeline is a log's rows in the order of their times, so that a window finds
// its own without reading the rest.
type timeline struct {
	timed []storedRow
	// untimed could be of any window, and are reported until one is passed.
	untimed []storedRow
	// indexed says what the times were read for, or is empty.
	indexed string
	// values is how many readings a row has.
	values int
	// passed counts the rows that have been cut from timed's start, but are still in its memory.
	passed int
}

func byTime(a, b storedRow) int { return cmp.Or(cmp.Compare(a.at, b.at), a.line-b.line) }
func byLine(a, b storedRow) int { return a.line - b.line }

// indexRows moves the new rows to the timeline, and leaves the text only its heading.
func (t *table) indexRows(n needs) error {
	purpose := fmt.Sprint(n.zone, n.named(), n.place, n.object, n.track != nil, t.fields.count())
	if purpose != t.indexed {
		t.rows, t.timeline = t.allRows(), timeline{}
	}
	added := *t
	if added.text = t.complete(); purpose == t.indexed && len(t.rows) == 0 && len(added.text) == t.headingBytes {
		return nil
	}
	c, err := added.columns(n)
	if err != nil {
		return err
	}
	most := len(t.rows) + bytes.Count(added.text, []byte("\n"))
	if err := checkHeld(len(t.timed) + len(t.untimed) + most); err != nil {
		return fmt.Errorf("%s: %w", t.path, err)
	}
	added.decimalMark(c) // while the rows that show it are at hand
	times, sorted, earliest := added.timeReader(c, n), len(t.timed), int64(0)
	t.timed = slices.Grow(t.timed, most)
	for r := range added.records(c) {
		row := store(r)
		var at time.Time
		if r.err == nil {
			stamp, _ := times.read(r.cells) // a scan reports an unreadable one
			at = stamp.Time
		}
		if at.IsZero() {
			t.untimed = append(t.untimed, row)
			continue
		}
		if row.at = at.UnixMicro(); len(t.timed) == sorted || row.at < earliest {
			earliest = row.at
		}
		t.timed = append(t.timed, row)
	}
	if len(t.timed) > sorted {
		slices.SortStableFunc(t.timed[search(t.timed[:sorted], earliest):], byTime)
	}
	if t.fields == nil {
		heading, lines := added.heading(c)
		t.dropped += bytes.Count(added.text, []byte("\n")) - lines
		t.text, t.headingBytes = append(heading, t.text[len(added.text):]...), len(heading)
	}
	t.rows, t.indexed, t.values = nil, purpose, len(c.values)
	return nil
}

// search finds the first row from a time on.
func search(rows []storedRow, at int64) int {
	i, _ := slices.BinarySearchFunc(rows, at, func(r storedRow, at int64) int { return cmp.Compare(r.at, at) })
	return i
}

// heading copies the text down to the header or the units row, and counts its lines.
func (t *table) heading(c *columns) (text []byte, lines int) {
	text, lines = bytes.Clone(t.text[:c.offset]), c.line
	for line := range bytes.Lines(t.text[c.offset:]) {
		if lines+t.dropped >= c.units.line {
			break
		}
		text, lines = append(text, line...), lines+1
	}
	return text, lines
}

// allRows are in the file's order.
func (t *table) allRows() []storedRow {
	if len(t.timed)+len(t.untimed) == 0 {
		return t.rows
	}
	rows := slices.Concat(t.timed, t.untimed, t.rows)
	slices.SortStableFunc(rows, byLine)
	return rows
}

// span is where a window's rows are in timed.
func (t *timeline) span(n needs) (from, to int) {
	if n.start.IsZero() && n.end.IsZero() {
		return 0, len(t.timed)
	}
	return search(t.timed, n.start.UnixMicro()), search(t.timed, n.end.UnixMicro())
}

// linesIn gives the first and the last line of a window's rows, or zeros.
func (t *timeline) linesIn(n needs) (first, last int) {
	from, to := t.span(n)
	if from == to {
		return 0, 0
	}
	return slices.MinFunc(t.timed[from:to], byLine).line, slices.MaxFunc(t.timed[from:to], byLine).line
}

// unread is the rows of other windows, which a scan passes over.
type unread struct {
	rows, readings int
	// file and line are those of one of them.
	file string
	line int
}

func (u *unread) add(more unread) {
	if u.rows == 0 {
		u.file, u.line = more.file, more.line
	}
	u.rows, u.readings = u.rows+more.rows, u.readings+more.readings
}

// view is a table of just the rows that a scan must read.
func (t *table) view(n needs) (*table, unread) {
	view := *t
	view.text, view.timeline = t.complete(), timeline{}
	if !n.live {
		view.rows = t.allRows()
		return &view, unread{}
	}
	from, to := t.span(n)
	view.rows = slices.Concat(t.timed[from:to], t.untimed)
	slices.SortStableFunc(view.rows, byLine)
	others := unread{rows: len(t.timed) - (to - from), file: t.path}
	if others.readings = others.rows * t.values; from > 0 {
		others.line = t.timed[0].line
	} else if to < len(t.timed) {
		others.line = t.timed[to].line
	}
	return &view, others
}

// dropBefore keeps the rows from a time on, and counts them.
func (t *timeline) dropBefore(end time.Time) (kept int) {
	gone := search(t.timed, end.UnixMicro())
	t.timed, t.untimed, t.passed = t.timed[gone:], nil, t.passed+gone
	if t.passed > len(t.timed) {
		t.timed, t.passed = append([]storedRow(nil), t.timed...), 0
	}
	return len(t.timed)
}
