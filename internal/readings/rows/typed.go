package rows

import (
	"errors"
	"math"
	"strings"
)

// ErrTwoMeanings is for a number such as 1,234, whose mark could be a decimal mark or a thousands separator.
var ErrTwoMeanings = errors.New("the number could be read in two ways")

// TypedNumber reads a number that someone has typed, as a file's cell is read. Either decimal mark will do. usualMark,
// which is "point" or "comma", is the only one that is believed before exactly three digits.
func TypedNumber(text, usualMark string) (float64, error) {
	text = narrow(strings.TrimSpace(text))
	value, err := parseNumber(text)
	switch {
	case err != nil || math.IsInf(value, 0) || math.IsNaN(value):
		return 0, errNotANumber
	case grouped.MatchString(text) && markIn(text) != usualMark:
		return 0, ErrTwoMeanings
	}
	return value, nil
}
