package task

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/paulmach/orb"
)

// Sheet is the lines of one result, or of several windows' results.
type Sheet struct {
	Task    string
	Columns []string
	Lines   iter.Seq[Line]
}

// The formats of a sheet, which are also its files' extensions.
const (
	CSV     = "csv"
	JSON    = "json"
	GeoJSON = "geojson"
)

// FormatOf goes by a file's extension. Any other is CSV.
func FormatOf(path string) string {
	if extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")); extension == JSON || extension == GeoJSON {
		return extension
	}
	return CSV
}

// Write saves the sheet in the format that path calls for, whole or not at all.
// It removes the receipt of the file that it replaces.
func (s Sheet) Write(path string, mode os.FileMode) error {
	if err := writeWhole(path, mode, func(w io.Writer) error { return s.Encode(w, FormatOf(path)) }); err != nil {
		return err
	}
	if err := os.Remove(ReceiptPath(path)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Bytes is the sheet in a format.
func (s Sheet) Bytes(format string) []byte {
	var file bytes.Buffer
	_ = s.Encode(&file, format) // a buffer cannot fail
	return file.Bytes()
}

// Encode writes the sheet in a format.
func (s Sheet) Encode(to io.Writer, format string) error {
	w := bufio.NewWriterSize(to, 64<<10) // it keeps the first error for Flush
	if format == CSV {
		s.encodeCSV(w)
	} else {
		s.encodeJSON(w, format == GeoJSON)
	}
	return w.Flush()
}

// cell gives a column's text, and whether it is a number.
func (l *Line) cell(column string) (text string, number bool) {
	switch column {
	case "object":
		return l.Object, false
	case "value":
		return l.Value, !l.IsLabel
	case "uncertainty":
		return l.Uncertainty, true
	case "observers":
		return strconv.Itoa(l.Observers), true
	case "status":
		return l.Status, false
	case "quantity":
		return l.Quantity, false
	case "time":
		return l.Time, false
	case "lat":
		return l.Lat, true
	default:
		return l.Lon, true
	}
}

func (s Sheet) encodeCSV(w *bufio.Writer) {
	rows, cells := csv.NewWriter(w), make([]string, len(s.Columns))
	_ = rows.Write(s.Columns)
	for line := range s.Lines {
		for i, column := range s.Columns {
			text, number := line.cell(column)
			if cells[i] = text; !number {
				cells[i] = asText(text)
			}
		}
		if rows.Write(cells) != nil {
			break
		}
	}
	rows.Flush()
}

// asText stops a spreadsheet from running a name as a formula.
func asText(name string) string {
	// Looking past quotes keeps '=a apart from the escaped =a.
	if bare := strings.TrimLeft(name, "'"); !strings.ContainsAny(bare[:min(1, len(bare))], "=+-@") {
		return name
	}
	if _, err := strconv.ParseFloat(name, 64); err == nil && !strings.ContainsAny(name, "iInNxX_") { // Go also reads -inf
		return name
	}
	return "'" + name
}

// encodeJSON puts each truth on a line of its own, and holds only one at a time.
func (s Sheet) encodeJSON(w *bufio.Writer, features bool) {
	text := appendJSON([]byte(`{"task":`), s.Task)
	if features {
		text = append(text, `,"type":"FeatureCollection","features":[`...)
	} else {
		text = append(text, `,"truths":[`...)
	}
	separator := "\n"
	for line := range s.Lines {
		if text = append(text, separator...); features {
			text = append(text, `{"type":"Feature","geometry":`...)
			text = append(line.appendGeometry(text), `,"properties":`...)
			text = append(line.AppendJSON(text, s.Columns), '}')
		} else {
			text = line.AppendJSON(text, s.Columns)
		}
		if _, err := w.Write(text); err != nil {
			return
		}
		text, separator = text[:0], ",\n"
	}
	_, _ = w.Write(append(text, "\n]}\n"...))
}

// AppendJSON appends an object with the columns as its keys, and null for what is absent.
func (l *Line) AppendJSON(text []byte, columns []string) []byte {
	opening := `{"`
	for _, column := range columns {
		text, opening = append(append(append(text, opening...), column...), `":`...), `,"`
		if cell, number := l.cell(column); number || cell == "" {
			text = append(text, cmp.Or(cell, "null")...)
		} else {
			text = appendJSON(text, cell)
		}
	}
	return append(text, '}')
}

func (l *Line) appendGeometry(text []byte) []byte {
	if l.Lat == "" {
		return append(text, "null"...)
	}
	return append(appendJSON(append(text, `{"type":"Polygon","coordinates":`...), l.Cell.ToPolygon()), '}')
}

func appendJSON[T string | orb.Polygon](text []byte, value T) []byte {
	encoded, _ := json.Marshal(value) // text and finite numbers cannot fail
	return append(text, encoded...)
}
