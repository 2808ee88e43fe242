package readings

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

// The limits of a file's rows.
const (
	maxLineBytes = 1 << 20
	maxFields    = 1000
)

var (
	errLongLine   = refusal{fmt.Errorf("a line is longer than the limit of %d MiB", maxLineBytes>>20)}
	errManyFields = refusal{fmt.Errorf("the row has more than the limit of %d fields", maxFields)}
	errQuote      = errors.New("the row has a stray quote")
)

// record is one row of CSV, or what is wrong with it.
type record struct {
	cells []string // trimmed, and valid until the next record
	line  int
	// fresh is the depth from which a nested record's fields are its own. The row before it had the others too.
	fresh int
	err   error
}

// records cuts text into rows, and numbers their lines from 1. One past a limit is the last.
// width is how many cells a row should have, or zero.
func records(text []byte, separator rune, width int) iter.Seq[record] {
	return func(yield func(record) bool) {
		above, input := 0, &rowLimiter{text: text}
		buffered := bufio.NewReaderSize(input, readAhead)
		for reader := newCSVReader(buffered, separator); ; input.used = 0 {
			cells, err := reader.Read()
			r := record{cells: cells}
			if err == nil && swallowsRows(cells, separator, width) {
				line, _ := reader.FieldPos(0)
				err = &csv.ParseError{StartLine: line}
			}
			if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
				// A stray quote has swallowed the rows below, so start again from them.
				for range malformed.StartLine {
					_, text, _ = bytes.Cut(text, []byte("\n"))
				}
				above, input.text = above+malformed.StartLine, text
				buffered.Reset(input)
				reader, r = newCSVReader(buffered, separator), record{line: above, err: errQuote}
			} else if err != nil {
				return
			} else {
				line, _ := reader.FieldPos(0)
				r.line = above + line
			}
			if len(cells) > maxFields {
				r.err = errManyFields
			} else if r.err == nil && input.spent() {
				r.err = errLongLine
			}
			for i, cell := range r.cells {
				r.cells[i] = strings.TrimSpace(cell)
			}
			if !yield(r) || isRefusal(r.err) {
				return
			}
		}
	}
}

// swallowsRows tells two stray quotes from a cell of several lines: the first line,
// and another, would each be a whole row without them.
func swallowsRows(cells []string, separator rune, width int) bool {
	if width < 2 || !slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\n") }) {
		return false
	}
	whole := func(line string) bool { return strings.Count(line, string(separator)) >= width-1 }
	lines := strings.Split(strings.Join(cells, string(separator)), "\n")
	return whole(lines[0]) && slices.ContainsFunc(lines[1:], whole)
}

func newCSVReader(text *bufio.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t' // it would swallow empty cells
	return reader
}

const readAhead = 4096

// rowLimiter ends the text when one row has taken too much of it. Quotes let a row
// span lines, and encoding/csv has no limit of its own.
type rowLimiter struct {
	text []byte
	used int // not counting the ends of lines, since a row comes after any empty ones
}

func (l *rowLimiter) spent() bool { return l.used > maxLineBytes+readAhead }

func (l *rowLimiter) Read(p []byte) (int, error) {
	if len(l.text) == 0 || l.spent() {
		return 0, io.EOF
	}
	n := copy(p, l.text)
	l.text = l.text[n:]
	l.used += n - bytes.Count(p[:n], []byte("\n")) - bytes.Count(p[:n], []byte("\r\n"))
	return n, nil
}
