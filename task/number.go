package task

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// grouped matches what could be either a decimal or a whole number with a
// thousands separator.
var grouped = regexp.MustCompile(`^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$`)

// numberReader reads one file's values, with a decimal point or a decimal
// comma, and remembers enough to tell whether it read them rightly.
type numberReader struct{ point, comma markUse }

// markUse is how a file uses one mark.
type markUse struct {
	line    int  // where it first appears
	decimal bool // somewhere it can only be a decimal mark
}

func (n *numberReader) read(cell string, line int) (value float64, present bool, err error) {
	switch strings.ToLower(cell) {
	case "", "na", "n/a", "#n/a", "nan", "null", "none", "-":
		return 0, false, nil
	}
	if strings.Contains(cell, ",") {
		n.comma.note(cell, line)
		cell = strings.Replace(cell, ",", ".", 1)
	} else if strings.Contains(cell, ".") {
		n.point.note(cell, line)
	}
	value, err = strconv.ParseFloat(strings.Replace(cell, "\u2212", "-", 1), 64)
	if err != nil || math.IsInf(value, 0) || math.IsNaN(value) || strings.ContainsAny(cell, "_xX") { // Go also reads 1_000 and 0x10
		return 0, false, errors.New("the value is not a number: write it as in 1234.5, with no unit and no thousands separator")
	}
	return value, true, nil
}

func (m *markUse) note(cell string, line int) {
	if m.line == 0 {
		m.line = line
	}
	m.decimal = m.decimal || !grouped.MatchString(cell)
}

// ambiguity reports a file whose values could be read in two ways.
func (n *numberReader) ambiguity(separator rune) (line int, err error) {
	const either = "cannot tell whether the %s in this value is a decimal mark or a thousands separator: remove thousands separators, or save the file with commas between fields and decimal points"
	switch {
	case n.comma.line > 0 && n.point.line > 0:
		return n.comma.line, fmt.Errorf("this value has a comma and the one on line %d has a point: use one decimal mark, and no thousands separators", n.point.line)
	case n.comma.line > 0 && !n.comma.decimal:
		return n.comma.line, fmt.Errorf(either, "comma")
	case n.point.line > 0 && !n.point.decimal && separator == ';': // the locales that write ; group with points
		return n.point.line, fmt.Errorf(either, "point")
	}
	return 0, nil
}
