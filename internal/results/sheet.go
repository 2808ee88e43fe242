// Package results writes a result's lines as CSV, JSON or GeoJSON, reads them
// back, and digests them for a receipt. It knows no task.
package results

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/paulmach/orb"
)

// Line is any type with the fields of task.Line, which cannot be imported from here.
type Line interface{ ~fields }

type fields = struct {
	Object, Value, Uncertainty       string
	Observers                        int
	Status, Quantity, Time, Lat, Lon string
	Size, Averaged, Unit             string
	Spread, Band                     string
	Days                             *map[string]int
	Cell                             orb.Bound
	IsLabel                          bool
}

type line fields

// BasicColumns are the first of every result.
var BasicColumns = []string{"object", "value", "uncertainty", "observers", "status"}

// everyColumn has those that a result can, in their order.
var everyColumn = slices.Concat(BasicColumns, []string{"quantity", "time", "lat", "lon", "size", "spread", "band"})

// DaysPrefix comes before a band's name, in the column of an average that counts its days.
const DaysPrefix = "days_"

// InOrder has each of some columns once, in the order of a sheet that joins or averages windows.
func InOrder(columns []string) []string {
	order := slices.Concat(BasicColumns, []string{"quantity", "time", "lat", "lon", "size", "unit", "averaged", "spread", "band"})
	return slices.DeleteFunc(order, func(name string) bool { return !slices.Contains(columns, name) })
}

// Sheet is the lines of one result, or of several windows' results.
type Sheet[L Line] struct {
	Task    string
	Columns []string
	Lines   iter.Seq[L]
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

// Write saves the sheet in the format that path calls for, and any receipt beside
// it. Each file is whole or absent, and no receipt is left of a file that is replaced.
func (s Sheet[L]) Write(path string, mode os.FileMode, receipt []byte) error {
	err := WriteWhole(path, mode, func(w io.Writer) error { return s.Encode(w, FormatOf(path)) })
	if err != nil || IsStream(path) {
		return err
	}
	if receipt != nil {
		return WriteWhole(ReceiptPath(path), mode, func(w io.Writer) error { _, err := w.Write(receipt); return err })
	}
	if err := os.Remove(ReceiptPath(path)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// WithoutEmpty leaves out the lines that have no value.
func (s Sheet[L]) WithoutEmpty() Sheet[L] {
	s.Lines = keep(s.Lines, func(l line) bool { return l.Value != "" })
	return s
}

func keep[L Line](lines iter.Seq[L], wanted func(line) bool) iter.Seq[L] {
	return func(yield func(L) bool) {
		for each := range lines {
			if wanted(line(each)) && !yield(each) {
				return
			}
		}
	}
}

// ReceiptPath is where the receipt of a result's file is.
func ReceiptPath(result string) string { return result + ".receipt" }

// Bytes is the sheet in a format.
func (s Sheet[L]) Bytes(format string) []byte {
	var file bytes.Buffer
	_ = s.Encode(&file, format) // a buffer cannot fail
	return file.Bytes()
}

// Encode writes the sheet in a format.
func (s Sheet[L]) Encode(to io.Writer, format string) error {
	w := bufio.NewWriterSize(to, 64<<10) // it keeps the first error for Flush
	if format == CSV {
		s.encodeCSV(w)
	} else {
		s.encodeJSON(w, format == GeoJSON)
	}
	return w.Flush()
}

// cell gives a column's text, and whether it is a number.
func (l *line) cell(column string) (text string, number bool) {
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
	case "size":
		return l.Size, true
	case "unit":
		return l.Unit, false
	case "averaged":
		return l.Averaged, true
	case "lat":
		return l.Lat, true
	case "lon":
		return l.Lon, true
	case "spread":
		return l.Spread, true
	case "band":
		return l.Band, false
	}
	if l.Days != nil {
		if days, isBand := (*l.Days)[strings.TrimPrefix(column, DaysPrefix)]; isBand {
			return strconv.Itoa(days), true
		}
	}
	return "", true
}

func (s Sheet[L]) encodeCSV(w *bufio.Writer) {
	text := AppendCSV(nil, s.Columns...)
	for each := range s.Lines {
		line := line(each)
		for _, column := range s.Columns {
			cell, number := line.cell(column)
			if !number && !isPlain(cell) {
				cell = quoted(asText(cell))
			}
			text = append(append(text, cell...), ',')
		}
		text[len(text)-1] = '\n'
		if _, err := w.Write(text); err != nil {
			return
		}
		text = text[:0]
	}
	_, _ = w.Write(text)
}

// AppendCSV appends a line of texts, which a spreadsheet will show as they are.
func AppendCSV(text []byte, cells ...string) []byte {
	for i, cell := range cells {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, quoted(asText(cell))...)
	}
	return append(text, '\n')
}

// special marks the bytes that can need quotes or make a formula, wherever in a cell they are.
var special = [256]bool{',': true, '"': true, '\r': true, '\n': true, ';': true}

// isPlain is true of most texts, and of none that CSV or a spreadsheet could misread.
func isPlain(text string) bool {
	for i := range len(text) {
		if special[text[i]] {
			return false
		}
	}
	return text == "" || text[0] >= '0' && text[0] <= '9' || text[0]|0x20 >= 'a' && text[0]|0x20 <= 'z'
}

// quoted follows the rule of encoding/csv, whose writer would take a third of a result's time.
func quoted(text string) string {
	if first, _ := utf8.DecodeRuneInString(text); text == `\.` || unicode.IsSpace(first) || strings.ContainsAny(text, ",\"\r\n") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}

// encodeJSON puts each truth on a line of its own, and holds only one at a time.
func (s Sheet[L]) encodeJSON(w *bufio.Writer, features bool) {
	text := appendJSON([]byte(`{"task":`), s.Task)
	if features {
		text = append(text, `,"type":"FeatureCollection","features":[`...)
	} else {
		text = append(text, `,"truths":[`...)
	}
	separator := "\n"
	for each := range s.Lines {
		if text = append(text, separator...); features {
			text = append(text, `{"type":"Feature","geometry":`...)
			text = append(line(each).appendGeometry(text), `,"properties":`...)
			text = append(AppendJSON(text, each, s.Columns), '}')
		} else {
			text = AppendJSON(text, each, s.Columns)
		}
		if _, err := w.Write(text); err != nil {
			return
		}
		text, separator = text[:0], ",\n"
	}
	_, _ = w.Write(append(text, "\n]}\n"...))
}

// AppendJSON appends an object with the columns as its keys, and null for what is absent.
func AppendJSON[L Line](text []byte, each L, columns []string) []byte {
	l, opening := line(each), byte('{')
	for _, column := range columns {
		text, opening = append(appendJSON(append(text, opening), column), ':'), ','
		if cell, number := l.cell(column); number || cell == "" {
			text = append(text, cmp.Or(cell, "null")...)
		} else {
			text = appendJSON(text, cell)
		}
	}
	return append(text, '}')
}

func (l line) appendGeometry(text []byte) []byte {
	if l.Lat == "" {
		return append(text, "null"...)
	}
	const decimals = 7 // a grid's edges have no more
	var room [4][24]byte
	west, south := AppendNumber(room[0][:0], l.Cell.Left(), decimals), AppendNumber(room[1][:0], l.Cell.Bottom(), decimals)
	east, north := AppendNumber(room[2][:0], l.Cell.Right(), decimals), AppendNumber(room[3][:0], l.Cell.Top(), decimals)
	text, opening := append(text, `{"type":"Polygon","coordinates":[`...), "[["
	for _, corner := range [...][2][]byte{{west, south}, {east, south}, {east, north}, {west, north}, {west, south}} {
		text, opening = append(append(append(append(text, opening...), corner[0]...), ','), corner[1]...), "],["
	}
	return append(text, "]]]}"...)
}

func appendJSON(text []byte, value string) []byte {
	for _, c := range []byte(value) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			encoded, _ := json.Marshal(value) // text cannot fail
			return append(text, encoded...)
		}
	}
	return append(append(append(text, '"'), value...), '"')
}
