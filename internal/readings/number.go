package readings

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// grouped matches what could be either a decimal or a whole number with a
// thousands separator.
var grouped = regexp.MustCompile(`^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$`)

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

// narrow turns the full-width digits and signs of an East Asian keyboard into plain ones.
func narrow(cell string) string {
	const wider = '\uff10' - '0'
	return strings.Map(func(r rune) rune {
		if r >= '+'+wider && r <= '9'+wider {
			return r - wider
		}
		return r
	}, cell)
}

func isNumber(cell string) bool {
	_, err := parseNumber(cell)
	return err == nil && startsLikeNumber(cell)
}

func startsLikeNumber(cell string) bool {
	first, _ := utf8.DecodeRuneInString(cell)
	return strings.ContainsRune("0123456789+-.,\u2212", first)
}

// thousands matches, for each decimal mark, a number that is grouped with the other.
var thousands = map[string]*regexp.Regexp{
	"point": regexp.MustCompile(`^[-+]?\d{1,3}(,\d{3})+(\.\d*)?$`),
	"comma": regexp.MustCompile(`^[-+]?\d{1,3}(\.\d{3})+(,\d*)?$`),
}

var accountants = regexp.MustCompile(`^[-+]?\d{1,3}([\pZ']\d{3})+([.,]\d*)?$|^\([\d.,]+\)$|^[\d.,]+-$`)

// systematic refuses a file for a fault that only its large values, or its negative
// ones, could have: leaving those out would bias it. But one must not stop a live log.
func systematic(fault error, live bool) error {
	if live {
		return fault
	}
	return refusal{fault}
}

var errNotANumber = errors.New("the value is not a number such as 1234.5, with no unit")

// markIn is the name of the first mark in a cell, or "".
func markIn(cell string) string {
	switch at := strings.IndexAny(cell, ".,"); {
	case at < 0:
		return ""
	case cell[at] == '.':
		return "point"
	}
	return "comma"
}

// numberReader reads one file's values. It gives NaN for a missing one.
func (t *table) numberReader(c *columns, live bool) func(cell string) (float64, error) {
	usual := sync.OnceValue(func() string {
		if mark := t.decimalMark(c); mark != "" || c.needs.siblings == nil {
			return mark
		}
		return c.needs.siblings(c).mark
	})
	advice := "say which is the decimal mark, with " + t.word(decimalSetting, "point") + ", or comma"
	return func(cell string) (float64, error) {
		if missingNumber(cell) {
			return math.NaN(), nil
		}
		cell = narrow(cell)
		set, mark := t.format.Decimal, markIn(cell)
		if t.typed && mark == "point" && isNumber(cell) { // only text in a workbook or in JSON has a locale
			if set == "comma" && grouped.MatchString(cell) {
				return 0, systematic(fmt.Errorf("cannot tell whether this value is a number, or text with a thousands separator: drop %s, or store them all as numbers", t.word(decimalSetting, set)), live)
			}
			return parseNumber(cell)
		}
		if set != "" && mark != set && thousands[set].MatchString(cell) {
			cell, mark = strings.ReplaceAll(cell, map[string]string{"point": ",", "comma": "."}[set], ""), set
		}
		value, err := parseNumber(cell)
		switch {
		case err != nil && (thousands["point"].MatchString(cell) || thousands["comma"].MatchString(cell)):
			return 0, systematic(fmt.Errorf("the value has thousands separators: %s", advice), live)
		case err != nil && accountants.MatchString(cell):
			return 0, systematic(errors.New("the value has spaces between its thousands, or brackets or a sign after it: write it as in -1234.5"), live)
		case err != nil || math.IsInf(value, 0) || math.IsNaN(value):
			return 0, errNotANumber
		case mark == "" || mark == usual():
			return value, nil
		case set != "":
			return 0, fmt.Errorf("the value does not have a decimal %s, as %s says", set, t.word(decimalSetting, set))
		case grouped.MatchString(cell):
			return 0, systematic(fmt.Errorf("cannot tell whether the %s in this value is a decimal mark or a thousands separator: %s", mark, advice), live && usual() != "")
		}
		return 0, fmt.Errorf("the value has another decimal mark than the rest of the file: %s", advice)
	}
}

// decimalMark is the one that most of the values show, or "".
func (t *table) decimalMark(c *columns) string {
	if t.mark = cmp.Or(t.format.Decimal, t.mark); t.mark != "" {
		return t.mark
	}
	shown := map[string]int{}
	for r := range t.records(c) {
		for _, v := range c.values {
			if cell := cellAt(r.cells, v.column); r.err == nil && markIn(cell) != "" && isNumber(cell) && !grouped.MatchString(cell) {
				shown[markIn(cell)]++
			}
		}
		if max(shown["point"], shown["comma"]) >= enoughVotes {
			break
		}
	}
	switch {
	case shown["comma"] > shown["point"], t.typed && shown["comma"] > 0:
		t.mark = "comma"
	case shown["point"] > 0 && !t.typed:
		t.mark = "point"
	case c.separator != ';': // the locales that write ; group with points
		return "point"
	}
	return t.mark
}
