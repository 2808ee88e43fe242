package readings

import (
	"bytes"
	"slices"

	"github.com/soothsum/soothsum/internal/timestamp"
	"github.com/soothsum/soothsum/task"
)

func (f *feed) Pass(window *task.Task) (exhausted bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n, kept, left := needsOf(window), f.tables[:0], 0
	for i, table := range f.tables {
		whole := f.snapshot(i, true)
		unfinished := table.text[len(whole.text):]
		rows := whole.dropBefore(n)
		table.text, table.dropped = slices.Concat(whole.text, unfinished), whole.dropped
		if left += rows; rows > 0 || i == len(f.tables)-1 {
			kept = append(kept, table)
		}
	}
	f.tables = kept
	return left == 0 && f.closed()
}

// heading copies the text down to the header or the units row, and counts its lines.
func (t *table) heading(c *columns) (text []byte, lines int) {
	text, lines = bytes.Clone(t.text[:c.offset]), c.line
	if c.units.cells == nil {
		return text, lines
	}
	for line := range bytes.Lines(t.text[c.offset:]) {
		text, lines = append(text, line...), lines+1
		if lines+t.dropped == c.units.line {
			break
		}
	}
	return text, lines
}

// dropBefore keeps the heading, and the rows from a window's end on, which it
// counts. Each keeps its line's number.
func (t *table) dropBefore(n needs) (kept int) {
	c, err := t.columns(n)
	if err != nil {
		return 0
	}
	times, keep := t.timeReader(c, n), map[int]bool{}
	for r := range t.records(c) {
		var stamp timestamp.Stamp
		if r.err == nil {
			stamp, _ = times.read(r.cells) // an unreadable one has been reported
		}
		keep[r.line] = !stamp.Time.Before(n.end)
		if keep[r.line] {
			kept++
		}
	}
	text, number := t.heading(c)
	heading, keeping := len(text), false
	number += t.dropped
	for line := range bytes.Lines(t.text[heading:]) {
		number++
		if decision, starts := keep[number]; starts { // a quoted cell can span lines
			keeping = decision
		}
		switch {
		case keeping:
			text = append(text, line...)
		case len(text) == heading:
			t.dropped++
		default:
			text = append(text, '\n')
		}
	}
	t.text = text
	return kept
}
