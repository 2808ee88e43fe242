package task

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/paulmach/orb"
)

// ReadSheet reads back a file that [Sheet.Write] wrote, and refuses one that
// other programs might read differently. CSV does not name the task or tell
// labels from numbers, and only GeoJSON has the cells.
func ReadSheet(path string) (sheet Sheet, err error) {
	text, err := ReadText(path)
	if err != nil {
		return sheet, err
	}
	if format := FormatOf(path); format == CSV {
		sheet, err = decodeCSV(text)
	} else {
		sheet, err = decodeJSON(text, format)
	}
	if err != nil {
		return sheet, fmt.Errorf("%s is not a result as peer writes it: %w", path, err)
	}
	return sheet, nil
}

func (l *Line) set(column, text string) (err error) {
	switch column {
	case "object":
		l.Object = text
	case "value":
		l.Value = text
	case "uncertainty":
		l.Uncertainty = text
	case "observers":
		l.Observers, err = strconv.Atoi(text)
	case "status":
		l.Status = text
	case "quantity":
		l.Quantity = text
	case "time":
		l.Time = text
	case "lat":
		l.Lat = text
	case "lon":
		l.Lon = text
	default:
		err = fmt.Errorf("it has a column %q", column)
	}
	return err
}

func decodeCSV(text []byte) (sheet Sheet, err error) {
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil {
		return sheet, err
	}
	if len(rows) == 0 || !slices.Equal(rows[0][:min(len(rows[0]), len(basicColumns))], basicColumns) {
		return sheet, errors.New("its header does not begin " + strings.Join(basicColumns, ","))
	}
	if len(slices.Compact(slices.Sorted(slices.Values(rows[0])))) < len(rows[0]) {
		return sheet, errors.New("it has a column twice")
	}
	lines := make([]Line, len(rows)-1)
	for j, row := range rows[1:] {
		for i, cell := range row {
			if bare, quoted := strings.CutPrefix(cell, "'"); quoted && asText(bare) == cell {
				cell = bare
			}
			if err := lines[j].set(rows[0][i], cell); err != nil {
				return sheet, err
			}
		}
	}
	return Sheet{Columns: rows[0], Lines: slices.Values(lines)}, nil
}

type feature struct {
	Geometry   struct{ Coordinates orb.Polygon }
	Properties map[string]json.RawMessage
}

func (f feature) line() (l Line, err error) {
	for column, raw := range f.Properties {
		var cell string
		quoted := json.Unmarshal(raw, &cell) == nil
		if !quoted { // a number keeps its digits
			cell = string(raw)
		}
		if err := l.set(column, cell); err != nil {
			return l, err
		}
		l.IsLabel = l.IsLabel || column == "value" && quoted && cell != ""
	}
	if len(f.Geometry.Coordinates) > 0 {
		if l.Cell = f.Geometry.Coordinates.Bound(); l.Cell.IsZero() {
			return l, errors.New("a polygon is empty")
		}
	}
	return l, nil
}

func decodeJSON(text []byte, format string) (sheet Sheet, err error) {
	var file struct {
		Task     string
		Truths   []map[string]json.RawMessage
		Features []feature
	}
	if err := json.Unmarshal(text, &file); err != nil {
		return sheet, err
	}
	for _, properties := range file.Truths {
		file.Features = append(file.Features, feature{Properties: properties})
	}
	lines := make([]Line, len(file.Features))
	for j, f := range file.Features {
		if lines[j], err = f.line(); err != nil {
			return sheet, err
		}
	}
	sheet = Sheet{Task: file.Task, Lines: slices.Values(lines)}
	for _, column := range slices.Concat(basicColumns, []string{"quantity", "time", "lat", "lon"}) {
		if len(lines) > 0 && file.Features[0].Properties[column] != nil {
			sheet.Columns = append(sheet.Columns, column)
		}
	}
	// Parsers differ on repeated keys, and on their case. Writing it again shows any.
	var given, again bytes.Buffer
	if json.Compact(&given, text) != nil || json.Compact(&again, sheet.Bytes(format)) != nil || !bytes.Equal(given.Bytes(), again.Bytes()) {
		return sheet, errors.New("its keys or shapes have been changed")
	}
	return sheet, nil
}
