package task

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// headerSearchLines is how far down a title may push the header.
const headerSearchLines = 30

// Row is one reading as a file gives it.
type Row struct {
	User   string // empty if the file has no such column
	Object string
	Value  float64
	Line   int
}

// Table is a file of readings. Rows with no value are not in it.
type Table struct {
	Path     string
	HasUsers bool
	Rows     []Row
}

// header says how to cut a file's rows, and where its columns are.
type header struct {
	separator           rune
	line, offset        int // of the header's last line, and of the first row
	width               int
	user, object, value int // -1 if absent
}

// ReadTable reads a CSV file with the columns object and value, and perhaps
// user. Its errors never quote a value, because they may reach a log.
func ReadTable(path string) (*Table, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	h, err := findHeader(text)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", path, h.line, err)
	}
	table := &Table{Path: path, HasUsers: h.user >= 0, Rows: make([]Row, 0, bytes.Count(text, []byte{byte(h.separator)})/(h.width-1))}
	reader := newCSVReader(text[h.offset:], h.separator)
	var numbers numberReader
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, fmt.Errorf("%s:%d: %w", path, h.line+malformed.StartLine, malformed.Err)
		}
		line, _ := reader.FieldPos(0)
		line += h.line
		row, present, err := h.row(cells, line, &numbers)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, line, err)
		}
		if present {
			table.Rows = append(table.Rows, row)
		}
	}
	if line, err := numbers.ambiguity(h.separator); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", path, line, err)
	}
	if len(table.Rows) == 0 {
		return nil, fmt.Errorf("%s: there are no readings below the header", path)
	}
	return table, nil
}

func newCSVReader(text []byte, separator rune) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t' // it would swallow empty cells
	return reader
}

// findHeader takes the first line that names the columns under any separator.
func findHeader(text []byte) (header, error) {
	var h header
	for line := range bytes.Lines(text) {
		if h.line++; h.line > headerSearchLines {
			break
		}
		h.offset += len(line)
		for _, h.separator = range ",;\t" {
			names, err := newCSVReader(line, h.separator).Read()
			if err != nil {
				continue
			}
			for i, name := range names {
				names[i] = strings.ToLower(strings.TrimSpace(name))
			}
			h.width = len(names)
			h.user, h.object, h.value = slices.Index(names, "user"), slices.Index(names, "object"), slices.Index(names, "value")
			if h.object < 0 || h.value < 0 {
				continue
			}
			for _, column := range []int{h.user, h.object, h.value} {
				if column >= 0 && slices.Contains(names[column+1:], names[column]) {
					return h, fmt.Errorf("two columns are named %s", names[column])
				}
			}
			return h, nil
		}
	}
	return header{line: 1}, errors.New("there is no header naming the columns object and value: the file must be CSV, in UTF-8, with such a line above its rows")
}

func (h header) row(cells []string, line int, numbers *numberReader) (row Row, present bool, err error) {
	filled := 0
	for i, cell := range cells {
		if cells[i] = strings.TrimSpace(cell); cells[i] != "" {
			filled = i + 1
		}
	}
	switch {
	case filled == 0:
		return row, false, nil
	case filled > h.width:
		return row, false, fmt.Errorf("the row has %d fields and the header has %d: put quotes around a field that holds %q", filled, h.width, h.separator)
	case len(cells) <= max(h.user, h.object, h.value):
		return row, false, fmt.Errorf("the row has %d of the header's %d fields", len(cells), h.width)
	}
	row = Row{Object: canonical(cells[h.object]), Line: line}
	if row.Value, present, err = numbers.read(cells[h.value], line); !present {
		return row, false, err
	}
	if problem := nameProblem(row.Object); problem != "" {
		return row, false, errors.New("the object's name " + problem)
	}
	if h.user >= 0 {
		row.User = canonical(cells[h.user])
		if problem := nameProblem(row.User); problem != "" {
			return row, false, errors.New("the user's name " + problem)
		}
	}
	return row, true, nil
}
