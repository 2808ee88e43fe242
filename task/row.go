package task

import (
	"fmt"
	"time"
)

// Row is one reading. It needs only the fields that its task asks for.
type Row struct {
	Object   string
	Quantity string // in a task that has several
	Time     time.Time
	Lat, Lon float64
	Value    float64 // NaN is a missing one
	Label    string

	user, kind string
	line       int
	// Whether a cell is a number or a label depends on the row's quantity.
	cell     string
	fromFile bool
	flaw     string // of a row that could not be read
	twice    bool   // the clocks went back, and Time could be either of two
}

// A Source is readings that have not been matched to a task: a [Table], a
// [Feed], [Rows] or a [Window].
type Source interface {
	// scan calls each for every reading, until it fails.
	scan(n needs, each func(*Row, *numberReader) error) (notes []string, err error)
	// locate names a row in messages or, for line 0, the whole source.
	locate(line int) string
}

// Rows are readings in memory.
type Rows []Row

func (Rows) locate(line int) string {
	if line == 0 {
		return "the readings"
	}
	return fmt.Sprintf("reading %d", line)
}

func (rows Rows) scan(_ needs, each func(*Row, *numberReader) error) ([]string, error) {
	for i, row := range rows {
		row.line, row.Object, row.cell = i+1, canonical(row.Object), canonical(row.Label)
		if err := each(&row, nil); err != nil {
			return nil, fmt.Errorf("%s: %w", rows.locate(row.line), err)
		}
	}
	return nil, nil
}

// Window gives the readings in memory for one window of a recurring task.
type Window func(start, end time.Time) (Rows, error)

func (Window) locate(line int) string { return Rows{}.locate(line) }

func (w Window) scan(n needs, each func(*Row, *numberReader) error) ([]string, error) {
	rows, err := w(n.start, n.end)
	if err != nil {
		return nil, err
	}
	return rows.scan(n, each)
}
