package task

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"
)

// Table is a CSV file of readings. What its cells mean depends on the task, so
// it is kept as text. Its errors never quote a cell, because they may reach a log.
type Table struct {
	Path   string
	Format Format
	text   []byte

	// What a [Feed] remembers of the rows that it has let go.
	dropped int // lines
	order   string
	numbers numberReader
}

// ReadTable reads a file, and checks that it has a header.
func ReadTable(path string, format Format) (*Table, error) {
	if err := format.check(); err != nil {
		return nil, err
	}
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	t := &Table{Path: path, Format: format, text: text}
	return t, t.checkHeader()
}

func (t *Table) checkHeader() error {
	h, err := findHeader(t.text, t.Format, nil)
	for role := range h.chosen {
		if err == nil {
			_, err = h.column(role)
		}
	}
	if err != nil {
		return fmt.Errorf("%s:%d: %w", t.Path, h.line, err)
	}
	return nil
}

func (t *Table) locate(line int) string {
	if line == 0 {
		return t.Path
	}
	return fmt.Sprintf("%s:%d", t.Path, line)
}

// records calls each for every row below the header that is not empty, with as
// many cells as the header has, or else with what is wrong with the row.
func (t *Table) records(c *columns, each func(cells []string, line int, flaw error) error) error {
	text, above := t.text[c.offset:], c.line+t.dropped
	for reader := newCSVReader(text, c.separator); ; {
		cells, flaw := reader.Read()
		if errors.Is(flaw, io.EOF) {
			return nil
		}
		var line int
		if malformed, ok := errors.AsType[*csv.ParseError](flaw); ok {
			// A stray quote has swallowed the rows below, so start again from them.
			for range malformed.StartLine {
				_, text, _ = bytes.Cut(text, []byte("\n"))
			}
			above += malformed.StartLine
			reader, line, flaw = newCSVReader(text, c.separator), above, malformed.Err
		} else {
			line, _ = reader.FieldPos(0)
			line += above
		}
		filled := 0
		for i, cell := range cells {
			if cells[i] = strings.TrimSpace(cell); cells[i] != "" {
				filled = i + 1
			}
		}
		switch {
		case flaw != nil:
		case filled == 0, c.repeats(cells):
			continue
		case filled > len(c.names):
			flaw = fmt.Errorf("the row has %d fields and the header has %d: put quotes around a field that holds %q", filled, len(c.names), c.separator)
		case len(cells) < c.width:
			flaw = fmt.Errorf("the row has %d of the header's %d fields", len(cells), len(c.names))
		}
		if err := each(append(cells, make([]string, max(0, len(c.names)-len(cells)))...), line, flaw); err != nil {
			return fmt.Errorf("%s: %w", t.locate(line), err)
		}
	}
}

// repeats finds the header again, as in files that were joined end to end.
func (c *columns) repeats(cells []string) bool {
	return len(cells) == len(c.names) && slices.Equal(cells[1:], c.names[1:]) && strings.TrimPrefix(cells[0], "\ufeff") == c.names[0]
}

func (t *Table) scan(n needs, each func(*Row, *numberReader) error) ([]string, error) {
	c, err := t.columns(n)
	if err != nil {
		return nil, err
	}
	moments, numbers := t.momentReader(c, n.zone), &numberReader{mark: t.Format.Decimal}
	if n.live {
		t.numbers.mark, t.numbers.firstWins, numbers = t.Format.Decimal, true, &t.numbers
	}
	row := Row{fromFile: true}
	row.Lat, row.Lon, _ = t.Format.position()
	err = t.records(c, func(cells []string, line int, err error) error {
		row.line, row.user, row.Object, row.kind = line, name(cells, c.user), name(cells, c.object), name(cells, c.kind)
		if err == nil && c.user != absent && nameProblem(row.user) != "" {
			err = errors.New("the user's name " + nameProblem(row.user))
		}
		// A logger's note between readings need not have a time or a place.
		if err == nil && slices.ContainsFunc(c.values, func(v valueColumn) bool { return cells[v.column] != "" }) {
			err = c.place(&row, cells, moments)
		}
		for i := 0; err == nil && i < len(c.values); i++ {
			row.Quantity, row.cell = cmp.Or(c.values[i].quantity, name(cells, c.quantity)), cells[c.values[i].column]
			err = each(&row, numbers)
		}
		if err != nil && n.live && !errors.Is(err, errOrder) && !errors.Is(err, errSeveralQuantities) && !errors.Is(err, errSeveralUsers) {
			return each(&Row{line: line, flaw: err.Error()}, nil)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if line, err := numbers.ambiguity(c.separator); err != nil {
		return nil, fmt.Errorf("%s: %w", t.locate(line), err)
	}
	if n.clock && len(moments.worked) > 0 && !moments.clocked {
		return nil, fmt.Errorf("%s: %q has dates with no time of day: pick the column that has it with --column time=NAME", t.locate(c.line), c.names[c.time])
	}
	notes := []string{"columns: " + strings.Join(c.uses, ", ")}
	if slices.ContainsFunc(moments.worked, func(l layout) bool { return l.zone == "" }) {
		notes = append(notes, fmt.Sprintf("times that name no zone are taken to be in %s (see --timezone)", cmp.Or(moments.zone.String(), "the zone that the header or the flag names")))
	}
	return notes, nil
}

func name(cells []string, column int) string {
	if column == absent {
		return ""
	}
	return canonical(cells[column])
}

// place reads when and where a row is, as far as the task asks.
func (c *columns) place(row *Row, cells []string, moments *momentReader) (err error) {
	if c.lat != absent {
		var latErr, lonErr error
		row.Lat, latErr = degrees(cells[c.lat])
		row.Lon, lonErr = degrees(cells[c.lon])
		if (latErr != nil || lonErr != nil) && c.needs.place {
			return errors.New("the position is not in decimal degrees, as in 48.137 and -11.575")
		}
	}
	if row.Time = (time.Time{}); c.time != absent && !missing(cells[c.time]) {
		row.Time, row.twice, err = moments.read(c.moment(cells))
	}
	if err != nil && !c.needs.time {
		row.Time, c.time, err = time.Time{}, absent, nil // and no more tries, which are slow
	}
	return err
}

func degrees(cell string) (float64, error) {
	if missing(cell) {
		return math.NaN(), nil
	}
	return parseNumber(cell)
}

// moment joins the date to a time that is only a clock's.
func (c *columns) moment(cells []string) string {
	text := name(cells, c.time)
	if c.date != absent && strings.Contains(text[:min(3, len(text))], ":") {
		return name(cells, c.date) + " " + text
	}
	return text
}

func (t *Table) momentReader(c *columns, zone *time.Location) *momentReader {
	if t.Format.Timezone != "" {
		zone, _ = LoadZone(t.Format.Timezone) // ReadTable has checked it
	} else {
		zone = cmp.Or(headerZone(name(c.names, c.time)), headerZone(name(c.names, c.date)), zone)
	}
	return &momentReader{zone: zone, order: t.Format.DateOrder, findOrder: func() (order string) {
		anyMatters := false
		if t.order != "" {
			return t.order
		}
		_ = t.records(c, func(cells []string, _ int, _ error) error { // the scan itself reports a bad row
			shown, matters := dateOrder(c.moment(cells))
			if order, anyMatters = shown, anyMatters || matters; shown != "" {
				return io.EOF
			}
			return nil
		})
		if t.order = order; !anyMatters {
			return DayFirst
		}
		return order
	}}
}
