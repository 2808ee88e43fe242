package task

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// grouped matches what could be either a decimal or a whole number with a
// thousands separator.
var grouped = regexp.MustCompile(`^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$`)

// numberReader reads one file's values, with a decimal point or a decimal
// comma, and remembers enough to tell whether it read them rightly.
type numberReader struct {
	mark         string // Format.Decimal
	point, comma markUse
	// firstWins refuses a value with the other mark, once one is sure, and not the whole file.
	firstWins bool
}

// markUse is how a file uses one mark.
type markUse struct {
	line    int  // where it first appears
	decimal bool // somewhere it can only be a decimal mark
}

// missing knows the ways to write that there is no value.
func missing(cell string) bool {
	if cell == "" {
		return true
	}
	return cell[len(cell)-1] > '9' && len(cell) <= len("#n/a") && slices.Contains([]string{"na", "n/a", "#n/a", "nan", "null"}, strings.ToLower(cell))
}

// missingNumber also knows those that could be labels.
func missingNumber(cell string) bool {
	return missing(cell) || cell == "-" || cell == "--" || strings.EqualFold(cell, "none")
}

// parseNumber also takes a decimal comma, and a typeset minus sign.
func parseNumber(cell string) (float64, error) {
	var space [32]byte // this runs for every cell, and so keeps off the heap
	text := space[:0]
	if rest, negative := strings.CutPrefix(cell, "\u2212"); negative {
		text, cell = append(text, '-'), rest
	}
	text = append(text, cell...)
	for i, c := range text {
		switch c {
		case ',':
			text[i] = '.'
		case '_', 'x', 'X': // Go would read 1_000 and 0x10
			return 0, errNotANumber
		}
	}
	return strconv.ParseFloat(string(text), 64)
}

// thousands matches, for each decimal mark, a number that is grouped with the other.
var thousands = map[string]*regexp.Regexp{
	"point": regexp.MustCompile(`^[-+]?\d{1,3}(,\d{3})+(\.\d*)?$`),
	"comma": regexp.MustCompile(`^[-+]?\d{1,3}(\.\d{3})+(,\d*)?$`),
}

var errNotANumber = errors.New("the value is not a number: write it as in 1234.5, with no unit; thousands separators need --decimal point or --decimal comma")

// read gives NaN for a missing value.
func (n *numberReader) read(cell string, line int) (float64, error) {
	other, written := ",", cell
	if n.mark == "comma" {
		other = "."
	}
	switch {
	case missingNumber(cell):
		return math.NaN(), nil
	case n.mark != "" && strings.Contains(cell, other):
		if !thousands[n.mark].MatchString(cell) {
			return 0, fmt.Errorf("the value does not have a decimal %s, as --decimal says", n.mark)
		}
		cell = strings.ReplaceAll(cell, other, "")
	}
	value, err := parseNumber(cell)
	if err != nil || math.IsInf(value, 0) || math.IsNaN(value) {
		return 0, errNotANumber
	}
	used, unused := &n.point, &n.comma
	if strings.Contains(written, ",") {
		used, unused = unused, used
	}
	switch {
	case n.mark != "", used == &n.point && !strings.Contains(written, "."):
	case n.firstWins && unused.decimal:
		return 0, errors.New("the value has another decimal mark than the rest of the file")
	default:
		used.note(written, line)
	}
	return value, nil
}

func (m *markUse) note(cell string, line int) {
	if m.line == 0 {
		m.line = line
	}
	m.decimal = m.decimal || !grouped.MatchString(cell)
}

// ambiguity reports a file whose values could be read in two ways.
func (n *numberReader) ambiguity(separator rune) (line int, err error) {
	const either = "cannot tell whether the %s in this value is a decimal mark or a thousands separator: pass --decimal point or --decimal comma"
	switch {
	case n.comma.line > 0 && n.point.line > 0:
		return n.comma.line, fmt.Errorf("this value has a comma and the one on line %d has a point: say which is the decimal mark, with --decimal point or --decimal comma", n.point.line)
	case n.comma.line > 0 && !n.comma.decimal:
		return n.comma.line, fmt.Errorf(either, "comma")
	case n.point.line > 0 && !n.point.decimal && separator == ';': // the locales that write ; group with points
		return n.point.line, fmt.Errorf(either, "point")
	}
	return 0, nil
}
