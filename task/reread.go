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

// ReadLines reads back a file that [Sheet.Write] wrote. From CSV it cannot tell
// labels from numbers, and only GeoJSON has the cells.
func ReadLines(path string) (lines []Line, err error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	if FormatOf(path) == CSV {
		lines, err = decodeCSV(text)
	} else {
		lines, err = decodeJSON(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a result as peer writes it: %w", path, err)
	}
	return lines, nil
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

func decodeCSV(text []byte) (lines []Line, err error) {
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 || !slices.Equal(rows[0][:min(len(rows[0]), len(basicColumns))], basicColumns) {
		return nil, errors.New("its header does not begin " + strings.Join(basicColumns, ","))
	}
	lines = make([]Line, len(rows)-1)
	for j, row := range rows[1:] {
		for i, cell := range row {
			if bare, quoted := strings.CutPrefix(cell, "'"); quoted && asText(bare) == cell {
				cell = bare
			}
			if err := lines[j].set(rows[0][i], cell); err != nil {
				return nil, err
			}
		}
	}
	return lines, nil
}

func decodeJSON(text []byte) (lines []Line, err error) {
	type feature struct {
		Geometry   struct{ Coordinates orb.Polygon }
		Properties map[string]json.RawMessage
	}
	var file struct {
		Truths   []map[string]json.RawMessage
		Features []feature
	}
	if err := json.Unmarshal(text, &file); err != nil {
		return nil, err
	}
	for _, properties := range file.Truths {
		file.Features = append(file.Features, feature{Properties: properties})
	}
	lines = make([]Line, len(file.Features))
	for j, f := range file.Features {
		if len(f.Geometry.Coordinates) > 0 {
			lines[j].Cell = f.Geometry.Coordinates.Bound()
		}
		for column, raw := range f.Properties {
			var cell string
			if json.Unmarshal(raw, &cell) != nil { // a number keeps its digits
				cell = string(raw)
			}
			if err := lines[j].set(column, cell); err != nil {
				return nil, err
			}
		}
		if centre := lines[j].Cell.Center(); len(f.Geometry.Coordinates) > 0 && (formatDegrees(centre.Lat()) != lines[j].Lat || formatDegrees(centre.Lon()) != lines[j].Lon) {
			return nil, fmt.Errorf("the polygon of feature %d is not around its lat and lon", j+1)
		}
	}
	return lines, nil
}
