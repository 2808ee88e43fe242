package readings

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/task"
)

// A unit is scale times a base unit of its dimension, plus offset.
type unit struct {
	dimension     string
	scale, offset float64
}

// eitherCase marks the dimension of a unit such as mw, which could be mW or MW.
const eitherCase = "?"

// symbols has the units that can be converted, as they should be written and in lower case.
var symbols = sync.OnceValue(func() map[string]unit {
	all := map[string]unit{}
	name := func(spellings string, u unit) {
		for spelling := range strings.FieldsSeq(spellings) {
			all[spelling] = u
			if lower := strings.ToLower(spelling); all[lower].scale == 0 {
				all[lower] = u
			}
		}
	}
	prefixes := map[string]float64{"": 1, "n": 1e-9, "u": 1e-6, "m": 1e-3, "c": 1e-2, "h": 1e2, "k": 1e3}
	for prefix, factor := range prefixes {
		for base := range strings.FieldsSeq("g m s mol Pa W Wh J V Hz Sv Bq") {
			name(prefix+base, unit{base, factor, 0})
		}
		name(prefix+"m2", unit{"m2", factor * factor, 0})
		name(prefix+"m3", unit{"m3", factor * factor * factor, 0})
		name(prefix+"L", unit{"m3", factor / 1000, 0})
		name(prefix+"bar", unit{"Pa", factor * 1e5, 0})
		name(prefix+"A", unit{"A", factor, 0})
		name(prefix+"T", unit{"T", factor, 0})
	}
	for base := range strings.FieldsSeq("Pa W Wh J Hz") {
		all["M"+base], all["G"+base] = unit{base, 1e6, 0}, unit{base, 1e9, 0}
		all[strings.ToLower("m"+base)] = unit{eitherCase + base, 1, 0}
	}
	for spellings, u := range map[string]unit{
		"C celsius": {"°C", 1, 0}, "F fahrenheit": {"°C", 5.0 / 9, -32 * 5.0 / 9}, "K kelvin": {"°C", 1, -273.15},
		"% %RH percent pct": {"%", 1, 0}, "ppm": {"ppm", 1, 0}, "ppb": {"ppm", 1e-3, 0},
		"dB": {"dB", 1, 0}, "dBA": {"dBA", 1, 0}, "dBC": {"dBC", 1, 0},
		"meters metres": {"m", 1, 0}, "second seconds sec": {"s", 1, 0}, "micrograms": {"g", 1e-6, 0}, "volts": {"V", 1, 0},
		"min": {"s", 60, 0}, "h": {"s", 3600, 0}, "ft feet": {"m", 0.3048, 0}, "lb lbs": {"g", 453.59237, 0}, "tonnes": {"g", 1e6, 0},
		"mph": {"m/s", 0.44704, 0}, "kph kmh": {"m/s", 1 / 3.6, 0}, "knots": {"m/s", 1852.0 / 3600, 0},
		"inHg": {"Pa", 3386.389, 0}, "mmHg": {"Pa", 133.322387415, 0}, "psi": {"Pa", 6894.757293168, 0},
	} {
		name(spellings, u)
	}
	return all
})

var (
	unitSpelling = strings.NewReplacer("\u03bc", "u", "\u039c", "u", "\u2212", "-", "^", "", " per ", "/", " ", "", "(", "", ")", "")
	degreeSign   = regexp.MustCompile(`(?i)^(°|o\B|deg(rees?)?[._]?)`)
	perUnit      = regexp.MustCompile(`(?i)[._·]?([mlsh])-(\d)$`)
	massPerCube  = regexp.MustCompile(`(?i)g_?m3$`)
)

// plainUnit spells µg m⁻³ and ug/m^3 alike, and °C and Deg C.
func plainUnit(text string) string {
	text = degreeSign.ReplaceAllString(unitSpelling.Replace(norm.NFKC.String(text)), "")
	text = massPerCube.ReplaceAllString(perUnit.ReplaceAllString(text, "/$1$2"), "g/m3")
	return strings.TrimSuffix(text, "1")
}

// parseUnit reads a symbol, or one over another.
func parseUnit(text string) (u unit, known bool) {
	find := func(symbol string) unit { return cmp.Or(symbols()[symbol], symbols()[strings.ToLower(symbol)]) }
	over, under, ratio := strings.Cut(plainUnit(text), "/")
	if !ratio {
		return find(over), find(over).scale != 0
	}
	a, b := find(over), find(under)
	return unit{a.dimension + "/" + b.dimension, a.scale / b.scale, 0}, a.scale != 0 && b.scale != 0
}

func isUnit(text string) bool {
	_, known := parseUnit(text)
	return known
}

// plainlyUnit is false for those that are as likely to be something else, such as C, US and min.
func plainlyUnit(text string) bool {
	return isUnit(text) && !strings.EqualFold(text, "min") && (len(text) > 2 || len(text) == 2 && symbols()[text].scale != 0)
}

// A conversion turns a number in one unit into another.
type conversion struct{ scale, offset float64 }

var identity = conversion{1, 0}

// convertUnit also accepts a unit that it does not know, if both are written alike.
func convertUnit(from, to string) (c conversion, possible bool) {
	a, knownFrom := parseUnit(from)
	b, knownTo := parseUnit(to)
	if !knownFrom || !knownTo || strings.Contains(a.dimension+b.dimension, eitherCase) {
		return identity, strings.EqualFold(plainUnit(from), plainUnit(to))
	}
	return conversion{a.scale / b.scale, (a.offset - b.offset) / b.scale}, a.dimension == b.dimension
}

// apply keeps twelve digits, so that 104 °F is within a range that ends at 40 °C.
func (c conversion) apply(value float64) float64 {
	if c == identity {
		return value
	}
	converted := float64(value*c.scale) + c.offset // never fused, so that 32 °F is 0 on every processor
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(converted, 'e', 11, 64), 64)
	return rounded
}

// unmistakable finds a unit wherever it is in a name. U+FFFD is a degree sign that is not UTF-8.
var unmistakable = regexp.MustCompile(`(?i)(?:((?:[°º\x{FFFD}]|deg(?:rees?)?[._]?) ?[CFK]|[℃℉]|celsius|fahrenheit|kelvin|mph|kph|kmh|knots|inhg|mmhg|[hk]pa|mbar|pp[mb]|lbs)|temp(?:erature)?[ _.-]?([CF]))(?:$|\PL)`)

// splitUnit parts a header such as "Temp, °F (logger 7)" or "pm25_ug/m3". It takes
// whatever is in brackets for a unit, unless the header has one that it knows.
func splitUnit(header string) (name, unit string) {
	name, rest := names.CutNote(header)
	for i := 1; i < len(name); i++ {
		suffix := strings.TrimSpace(name[i:])
		// Among sensors, A and T on their own are a channel and a temperature, and TempMin is no time.
		parted := i > 1 && strings.IndexByte(" _/", name[i-1]) >= 0 && !strings.EqualFold(suffix, "A") && !strings.EqualFold(suffix, "T")
		joined := (name[i-1] == '.' || name[i-1] == '-' || i > 2 && unicode.IsLower(rune(name[i-1])) && unicode.IsUpper(rune(name[i]))) && len(suffix) > 1 && !strings.EqualFold(suffix, "min")
		if (parted || joined) && utf8.RuneStart(name[i]) && isUnit(suffix) {
			return strings.TrimSuffix(strings.TrimRight(name[:i], " _/.-"), " in"), suffix
		}
	}
	if at := unmistakable.FindStringSubmatchIndex(name); at != nil {
		from, to := max(at[2], at[4]), max(at[3], at[5])
		return cmp.Or(strings.TrimSpace(name[:from]+name[to:]), name), name[from:to]
	}
	whole := strings.Trim(rest, ", []")
	if inner, bracketed := strings.CutPrefix(whole, "("); bracketed {
		whole = strings.TrimSuffix(inner, ")")
	}
	for _, piece := range append([]string{whole}, strings.FieldsFunc(rest, func(c rune) bool { return strings.ContainsRune("()[],", c) })...) {
		if isUnit(piece) {
			return name, strings.TrimSpace(piece)
		}
	}
	return name, whole
}

// unitOf is the unit that a task wants a quantity in, or empty.
func unitOf(q *task.Quantity) string {
	if _, named := splitUnit(q.Name); q.Unit == "" && isUnit(named) {
		return named
	}
	return q.Unit
}

// converter puts one file's numbers in their quantities' units.
type converter struct {
	set  map[string]string // Format.Units, by folded role
	word wording
	// first has the first unit that any of the files gives each quantity.
	first map[string]string
	known map[[2]string]conversion // by quantity, and the file's unit
	notes []string
}

func newConverter(format task.Format, word wording, before *firsts) *converter {
	c := &converter{set: map[string]string{}, word: word, first: before.units, known: map[[2]string]conversion{}}
	for role, unit := range format.Units {
		c.set[names.Fold(role)] = unit
	}
	return c
}

// find gives the conversion from the unit that the file says, which may be empty.
func (c *converter) find(q *task.Quantity, said string) (conversion, error) {
	if found, known := c.known[[2]string{q.Name, said}]; known {
		return found, nil
	}
	role := cmp.Or(q.Name, "value")
	set := cmp.Or(c.set[names.Fold(role)], c.set["value"])
	if problem := names.Problem(cmp.Or(said, "-")); problem != "" && set == "" {
		return identity, fmt.Errorf("the unit of the %s %s, or say what it is, as in %s", role, problem, c.word(unitSetting, role+"="+cmp.Or(unitOf(q), "UNIT")))
	}
	from, to, first := said, unitOf(q), cmp.Or(c.first[q.Name], said)
	if set != "" {
		if same, possible := convertUnit(cmp.Or(said, first), first); !possible || same != identity {
			return identity, fmt.Errorf("the file gives the %s in both %q and %q, so no one unit can be set for it", role, first, said)
		}
		from = set
	} else if to == "" { // the task does not mind which, but they must agree
		to = first
	}
	found, possible := convertUnit(cmp.Or(from, to), cmp.Or(to, from))
	if !possible && set == "" && unitOf(q) == "" && !isUnit(from) && !isUnit(to) { // neither has the better claim
		return identity, refusal{fmt.Errorf("the file gives the %s in both %q and %q: make a file of each", role, to, from)}
	} else if !possible {
		return identity, fmt.Errorf("the file gives the %s in %q, which cannot be converted to %q: convert the numbers or, if they are in %[3]s already, say so with %s", role, from, to, c.word(unitSetting, role+"="+to))
	}
	if found != identity {
		c.notes = append(c.notes, fmt.Sprintf("%s is converted from %s to %s", role, from, to))
	} else if from != "" && unitOf(q) == "" {
		c.notes = append(c.notes, fmt.Sprintf("%s is in %s, and the task names no unit", role, from))
	}
	c.first[q.Name], c.known[[2]string{q.Name, strings.Clone(said)}] = strings.Clone(first), found
	return found, nil
}
