package readings

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/internal/grid"
	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/internal/timestamp"
	"github.com/soothsum/soothsum/task"
)

// table is one file's rows, as CSV or already cut into cells. What those mean depends on the task.
type table struct {
	path   string
	format task.Format
	word   wording
	id     uint64 // no other table has it
	// failure is why the file cannot be read at all.
	failure error
	// replaced says that a newer file at the path has taken its place.
	replaced bool

	layout layout
	// text is CSV, or what has yet to be decoded. Once its rows are on the timeline, it
	// has just the heading, of headingBytes, and dropped counts the lines that are gone.
	text                  []byte
	headingBytes, dropped int
	// growing says that its last line may be cut short.
	growing, returnsOnly bool
	// rows have been cut, and are not on the timeline.
	rows []storedRow
	timeline
	*conventions

	// typed says that the format knows a number from text, and has no short rows.
	typed  bool
	fields *fields // in place of a header
	// sheets are a workbook's, until the text is that of one.
	sheets []sheet
	sheet  string
	// A GPX file with no readings is a track, and keeps only its fixes.
	isGPX, isTrack bool
	fixes          []fix
}

func (t *table) locate(line int) string { return task.Omission{File: t.path}.Place(line) }

// checkHeader finds the faults that need no task to show them.
func (t *table) checkHeader() error {
	if t.decode(true); t.failure != nil || t.typed {
		return t.failure
	}
	h, err := t.findHeader(needs{})
	for role := range h.chosen {
		if err == nil {
			_, err = h.column(role)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.locate(h.line), err)
	}
	return nil
}

// records has every row below the header that is not empty, with a cell for
// each named column, or else with what is wrong with the row.
func (t *table) records(c *columns) iter.Seq[record] {
	named := filled(c.names)
	return func(yield func(record) bool) {
		for r := range records(t.text[c.offset:], c.separator, named) {
			if r.line += c.line + t.dropped; t.typed {
				r.cells = padded(r.cells, len(c.names))[:len(c.names)]
			}
			switch {
			case r.err != nil:
			case filled(r.cells) == 0, sameRow(r.cells, c.names), sameRow(r.cells, c.units.cells): // files may be joined end to end
				continue
			case c.export == toa5 && (r.cells[0] == "TOA5" || cellAt(r.cells, c.time) == "" && !slices.ContainsFunc(r.cells, isNumber)):
				continue
			case filled(r.cells) > len(c.names):
				r.err = fmt.Errorf("the row has more fields than the header's %d: put quotes around a field that holds %q", len(c.names), c.separator)
			case len(r.cells) < named: // any of them could be the one that is missing
				r.err = fmt.Errorf("the row has fewer fields than the header's %d", named)
			}
			if !yield(r) {
				return
			}
		}
		var r record
		for i := range t.rows {
			if r = t.rows[i].record(r.cells, len(c.names)); !yield(r) {
				return
			}
		}
	}
}

// filled counts the cells up to the last that is not empty.
func filled(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

func sameRow(cells, other []string) bool {
	return len(cells) == len(other) && strings.TrimPrefix(cells[0], "\ufeff") == other[0] && slices.Equal(cells[1:], other[1:])
}

// scanner turns one table's records into rows.
type scanner struct {
	columns *columns
	needs   needs
	times   *timeReader
	units   *converter
	mixed   mixture
	row     row
	// sharedUnit says that the row's unit is that of its whole column.
	sharedUnit bool
	// exported has the task's name and the unit for each quantity that a known export's cells name.
	exported map[string][2]string
}

func (t *table) scan(n needs, each func(*row) error) (remarks, error) {
	c, err := t.columns(n)
	if err != nil {
		return remarks{}, err
	}
	s := &scanner{columns: c, needs: n, times: t.timeReader(c, n), units: newConverter(t.format, t.word, n.firsts), mixed: newMixture(c, n, t.format), exported: map[string][2]string{}}
	numbers := t.numberReader(c, n.live)
	s.row.number, s.row.convert = func() (float64, error) { return numbers(s.withoutUnit(t.typed)) }, s.convert
	s.row.lat, s.row.lon, _ = grid.ParsePoint(t.format.Position)
	s.row.file = t.path
	for r := range t.records(c) {
		if err := s.emit(r, each); err != nil {
			return remarks{}, fmt.Errorf("%s: %w", t.locate(r.line), err)
		}
	}
	if n.clock && s.times.dated && !t.clocked {
		return remarks{}, fmt.Errorf("%s: %q has dates with no time of day: pick the column that has it with %s", t.locate(c.line), c.names[c.time], t.word(columnSetting, "time=NAME"))
	}
	if n.time && s.times.local {
		c.Notes = append(c.Notes, fmt.Sprintf("times that name no zone are taken to be in %s (see %s)", s.times.zone, t.word(zoneSetting, "ZONE")))
	}
	c.Notes = append(c.Notes, s.units.notes...)
	return c.remarks, nil
}

// withoutUnit takes the unit off a typed cell such as 45% or "70 °F", and adds it to the row's.
func (s *scanner) withoutUnit(typed bool) string {
	cell := s.row.cell
	if s.columns.export.name == labelStudio {
		cell = unwrap(cell)
	}
	if !typed || isNumber(cell) {
		return cell
	}
	unit := strings.TrimLeft(cell, "0123456789+-.,")
	if number := cell[:len(cell)-len(unit)]; isNumber(number) && isUnit(unit) {
		s.row.unit, s.sharedUnit = agreed(s.row.unit, strings.TrimSpace(unit)), false
		return number
	}
	return cell
}

// emit gives each of a record's values to each, or else what is wrong with the record.
func (s *scanner) emit(r record, each func(*row) error) error {
	c, row := s.columns, &s.row
	if r.fresh > c.depth && r.err == nil { // only a list that the task has no use for has moved on
		return nil
	}
	row.line, row.serial, row.stamp, row.flaw, row.timeFault = r.line, row.serial+1, timestamp.Stamp{}, r.err, nil
	if row.flaw == nil {
		row.flaw = s.describe(r.cells)
	}
	switch {
	case isRefusal(row.flaw):
		return row.flaw
	case c.isAnotherHeader(r.cells):
		return errors.New("here is another header, which differs from the first: make a file of each part")
	case row.flaw != nil:
		return each(row)
	}
	if wanted, err := s.mixed.admits(r.cells); err != nil || !wanted {
		return err
	}
	for _, v := range c.values {
		row.quantity, row.column, row.cell = cmp.Or(v.quantity, cellAt(r.cells, c.quantity)), c.names[v.column], r.cells[v.column]
		own := cellAt(r.cells, v.unitColumn)
		if missingNumber(own) {
			own = ""
		}
		if row.user = cmp.Or(v.user, row.user); v.quantity == "" && c.export.units != nil {
			exported := s.exportedQuantity(row.quantity)
			row.quantity, own = exported[0], cmp.Or(own, exported[1])
		}
		if v.quantity == "" && own == "" && !slices.ContainsFunc(s.needs.quantities, func(q task.Quantity) bool { return q.Name == row.quantity }) {
			own = s.mixed.unit(row.quantity)
		}
		row.unit, s.sharedUnit = agreed(v.unit, own), own == ""
		if err := each(row); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) exportedQuantity(cell string) [2]string {
	found, known := s.exported[cell]
	if !known {
		cell = strings.Clone(cell)
		found = [2]string{s.columns.export.quantityNamed(cell, s.needs.named()), s.columns.export.unit(cell)}
		s.exported[cell] = found
	}
	return found
}

// describe reads whose a row is, and of what, when and where.
func (s *scanner) describe(cells []string) (err error) {
	c, row := s.columns, &s.row
	row.user, row.object, row.kind = cmp.Or(cellAt(cells, c.user), c.owner), cellAt(cells, c.object), cellAt(cells, c.kind)
	// A logger's note between readings need not have a time or a place.
	if !slices.ContainsFunc(c.values, func(v valueColumn) bool { return cells[v.column] != "" }) {
		return nil
	}
	if c.user != absent && names.Problem(row.user) != "" {
		return errors.New("the user's name " + names.Problem(row.user))
	}
	if c.values[0].user != "" && summaryRow.MatchString(row.object) && !s.needs.lists(row.object) {
		return errors.New("the row sums up the others")
	}
	if row.stamp, row.timeFault = s.times.read(cells); row.timeFault != nil && s.needs.time {
		return row.timeFault
	}
	if c.lat != absent {
		var latErr, lonErr error
		row.lat, latErr = degrees(cells[c.lat])
		row.lon, lonErr = degrees(cells[c.lon])
		if (latErr != nil || lonErr != nil) && s.needs.place {
			return errors.New("the position is not in decimal degrees, as in 48.137 and -11.575")
		}
	}
	if track := s.needs.track; track != nil && (c.lat == absent || !hasFix(row.lat, row.lon)) {
		if row.lat, row.lon, row.unplaced = track.place(row.stamp.Time); row.stamp.Twice {
			row.lat = math.NaN()
		}
	}
	return nil
}

func degrees(cell string) (float64, error) {
	if missing(cell) {
		return math.NaN(), nil
	}
	return parseNumber(narrow(cell))
}

func (s *scanner) convert(value float64, q *task.Quantity) (float64, error) {
	conversion, err := s.units.find(q, s.row.unit)
	if err != nil && s.sharedUnit {
		err = refusal{err}
	} else if err != nil && !isUnit(s.row.unit) {
		err = fmt.Errorf("%w; if its column holds no units, say %s", err, s.columns.word(columnSetting, "unit="))
	}
	return conversion.apply(value), err
}

// isAnotherHeader finds a second file below the first, whose units or columns differ.
func (c *columns) isAnotherHeader(cells []string) bool {
	key, value := cellAt(c.names, max(c.time, c.object, c.lat)), c.names[c.values[0].column]
	return c.paths == nil && key != "" && slices.Contains(cells, key) && slices.ContainsFunc(cells, func(cell string) bool { return bareName(cell) == bareName(value) })
}
