package results

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/soothsum/soothsum/internal/textfile"
)

// Read reads back a file that [Sheet.Write] wrote, and refuses one that
// other programs might read differently. CSV does not name the task or tell
// labels from numbers, and only GeoJSON has the cells.
func Read[L Line](path string) (sheet Sheet[L], err error) {
	text, err := textfile.Read(path)
	if err != nil {
		return sheet, err
	}
	if format := FormatOf(path); format == CSV {
		sheet, err = decodeCSV[L](text)
	} else {
		sheet, err = decodeJSON[L](string(text), format == GeoJSON)
	}
	if err != nil {
		return sheet, fmt.Errorf("%s is not a result as peer writes it: %w", path, err)
	}
	return sheet, nil
}

func (l *line) set(column, text string) (err error) {
	switch column {
	case "object":
		l.Object = text
	case "value":
		l.Value = text
	case "uncertainty":
		l.Uncertainty = text
	case "observers":
		l.Observers, err = strconv.Atoi(text)
		if err != nil {
			err = errors.New("observers is not a whole number")
		}
	case "status":
		l.Status = text
	case "quantity":
		l.Quantity = text
	case "time":
		l.Time = text
	case "size":
		l.Size = text
	case "lat":
		l.Lat = text
	case "lon":
		l.Lon = text
	case "spread":
		l.Spread = text
	case "band":
		l.Band = text
	case "unit":
		err = errors.New("it joins several windows, and only one window's result has a receipt")
	case "averaged":
		err = errors.New("it is an average of windows, and only one window's result has a receipt")
	default:
		err = fmt.Errorf("it has a column %q", column)
	}
	return err
}

// maxLineBytes is far more than a line's three names and its numbers take.
const maxLineBytes = 16 << 10

func decodeCSV[L Line](text []byte) (sheet Sheet[L], err error) {
	number := 0
	for line := range bytes.Lines(text) { // encoding/csv has no limit of its own
		if number++; len(line) > maxLineBytes || bytes.Count(line, []byte(`"`))%2 == 1 {
			return sheet, fmt.Errorf("line %d is longer than any of a result's, or has a stray quote", number)
		}
	}
	rows := csv.NewReader(bytes.NewReader(text))
	rows.FieldsPerRecord = -1
	header, _ := rows.Read() // a failure leaves it too short
	if !slices.Equal(header[:min(len(header), len(BasicColumns))], BasicColumns) {
		return sheet, errors.New("its header does not begin " + strings.Join(BasicColumns, ","))
	}
	if len(slices.Compact(slices.Sorted(slices.Values(header)))) < len(header) {
		return sheet, errors.New("it has a column twice")
	}
	lines := make([]L, 0, min(number, len(text)/len("a,,,0,ok")))
	rows.ReuseRecord = true
	for {
		row, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF):
			return Sheet[L]{Columns: header, Lines: slices.Values(lines)}, nil
		case err != nil:
			return sheet, err
		case !slices.ContainsFunc(row, func(cell string) bool { return strings.TrimSpace(cell) != "" }): // as a spreadsheet may add
			continue
		}
		l, err := decodeRow(header, row)
		if err != nil {
			number, _ := rows.FieldPos(0)
			return sheet, fmt.Errorf("line %d: %w", number, err)
		}
		lines = append(lines, L(l))
	}
}

func decodeRow(header, row []string) (l line, err error) {
	if len(row) != len(header) {
		return l, fmt.Errorf("the row has %d fields and the header has %d", len(row), len(header))
	}
	for i, cell := range row {
		err = cmp.Or(err, l.set(header[i], fromText(cell)))
	}
	return l, err
}
