package task

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// headerSearchLines is how far down a title may push the header.
const headerSearchLines = 60

// aliases are the headers that stand for each role, folded, if none has the role's own name.
var aliases = map[string][]string{
	"user":     {"worker", "annotator"},
	"object":   {"task", "item"},
	"value":    {"label"},
	"time":     {"timestamp", "datetime", "createdat", "devicetimestamp", "utcdatetime", "timeutc", "timestamputc", "datetimeutc", "zeit", "uhrzeit"},
	"date":     {"datum"},
	"lat":      {"latitude"},
	"lon":      {"longitude", "lng", "long"},
	"quantity": nil,
	"kind":     nil,
}

// fold keeps the letters and digits of a name, up to any unit: "PM2.5 (µg/m³)" is "pm25".
func fold(name string) string {
	for _, unit := range []string{"(", "[", ", "} {
		if at := strings.Index(name, unit); at > 0 {
			name = name[:at]
		}
	}
	if strings.Contains(name, "0") { // or PM1.0 would be PM10
		name = pointZero.ReplaceAllString(name, "$1$2")
	}
	return cmp.Or(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name), name)
}

var pointZero = regexp.MustCompile(`(\d)[.,_]0(\D|$)`)

// header says how to cut a file's rows, and what its columns are called.
type header struct {
	separator    rune
	line, offset int // of the header, and of the first row
	names        []string
	chosen       map[string]string // Format.Columns, by folded role
}

func newCSVReader(text []byte, separator rune) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t' // it would swallow empty cells
	return reader
}

// findHeader takes the line, and the separator, that name the most of the roles
// and quantities. Among equals it takes the widest, and then the first.
func findHeader(text []byte, format Format, quantities []string) (best header, err error) {
	h, bestScore := header{chosen: map[string]string{}}, 0
	for role, name := range format.Columns {
		h.chosen[fold(role)] = canonical(name)
	}
	roles := slices.Concat(slices.Collect(maps.Keys(aliases)), slices.Collect(maps.Keys(h.chosen)), quantities)
	for line := range bytes.Lines(text) {
		if h.line++; h.line > headerSearchLines {
			break
		}
		h.offset += len(line)
		for _, h.separator = range ",;\t|" {
			if h.names, err = newCSVReader(line, h.separator).Read(); err != nil || len(h.names) > maxColumns {
				continue
			}
			for i, name := range h.names {
				h.names[i] = canonical(name)
			}
			named := map[int]bool{}
			for _, role := range roles {
				for _, column := range h.matches(role) {
					named[column] = true
				}
			}
			if score := len(named); score > bestScore || score == bestScore && score > 0 && len(h.names) > len(best.names) && h.wordy() {
				best, bestScore = h, score
			}
		}
	}
	if bestScore == 0 {
		return header{line: 1}, errors.New("there is no header naming columns such as object, time and value: the file must be CSV, in UTF-8, with such a line above its rows; --column ROLE=NAME picks columns with other names")
	}
	return best, nil
}

const maxColumns = 1000

// wordy tells a header from a row of readings that happens to hold a role's name.
func (h *header) wordy() bool {
	return !slices.ContainsFunc(h.names, func(name string) bool { return name != "" && !strings.ContainsFunc(name, unicode.IsLetter) })
}

// matches lists the columns that fit a role or a quantity equally well.
func (h *header) matches(role string) (columns []int) {
	wanted, chosen := h.chosen[fold(role)]
	if !chosen {
		wanted = role
	}
	folded := fold(wanted)
	for _, fits := range []func(name string) bool{
		func(name string) bool { return strings.EqualFold(name, wanted) },
		func(name string) bool { return fold(name) == folded },
		func(name string) bool { return !chosen && slices.Contains(aliases[role], fold(name)) },
	} {
		for i, name := range h.names {
			if fits(name) && (chosen || !h.taken(name)) {
				columns = append(columns, i)
			}
		}
		if columns != nil {
			return columns
		}
	}
	return nil
}

// taken reports whether the user has given a column to some role.
func (h *header) taken(name string) bool {
	for _, chosen := range h.chosen {
		if strings.EqualFold(name, chosen) {
			return true
		}
	}
	return false
}

// absent is the column of a role that has none.
const absent = -1

// column finds the one for a role or a quantity.
func (h *header) column(role string) (int, error) {
	columns := h.matches(role)
	wanted, chosen := h.chosen[fold(role)]
	switch {
	case len(columns) == 1:
		return columns[0], nil
	case len(columns) > 1 && strings.EqualFold(h.names[columns[0]], h.names[columns[1]]):
		return absent, fmt.Errorf("two columns are named %s: rename one", strings.ToLower(h.names[columns[0]]))
	case len(columns) > 1:
		return absent, fmt.Errorf("both %q and %q could be the %s: pick one with --column %[3]s=NAME", h.names[columns[0]], h.names[columns[1]], role)
	case chosen:
		return absent, fmt.Errorf("there is no column %q for the %s; %s", wanted, role, h.list())
	}
	return absent, nil
}

func (h *header) lacks(role, otherwise string) error {
	return fmt.Errorf("there is no %s column: pick one with --column %[1]s=NAME%s; %s", role, otherwise, h.list())
}

func (h *header) list() string {
	const most = 30
	return fmt.Sprintf("the columns are %q", h.names[:min(len(h.names), most)])
}
