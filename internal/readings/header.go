package readings

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/soothsum/soothsum/internal/names"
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
	"timezone": {"tz", "utcoffset"},
	"lat":      {"latitude"},
	"lon":      {"longitude", "lng", "long"},
	"quantity": {"parameter", "param", "parametername", "variable", "pollutant", "measurand", "metric", "valuetype"},
	"unit":     {"units", "unitofmeasure", "unitsofmeasure", "unitofmeasurement", "unitsofmeasurement", "unitname", "unitcode", "unitsymbol", "uom", "einheit"},
	"kind":     nil,
}

// header says how to cut a file's rows, and what its columns are called.
type header struct {
	separator    rune
	line, offset int // of the header, and of the first row
	names        []string
	folded       []string
	chosen       map[string]string // Format.Columns, by folded role
	word         wording
	// paths has each column's, in a file of nested fields.
	paths  []string
	export *export
	// crowd says that the file is of several users.
	crowd bool
}

// called is how a column is named in a message, and can be picked.
func (h *header) called(column int) string {
	if h.paths != nil {
		return h.paths[column]
	}
	return h.names[column]
}

func (t *table) findHeader(n needs) (h header, err error) {
	h = header{separator: ',', chosen: map[string]string{}, word: t.word, crowd: n.user}
	for role, name := range t.format.Columns {
		h.chosen[names.Fold(role)] = names.Canonical(name)
	}
	if t.fields == nil {
		h, err = t.searchHeader(h, n.named())
	} else {
		h.names, h.paths = t.fields.names, t.fields.paths
		for _, name := range h.names {
			h.folded = append(h.folded, names.Fold(name))
		}
	}
	h.export = t.recognise(&h)
	return h, err
}

// searchHeader takes the line, and the separator, that name the most of the roles
// and quantities. Among equals it takes the widest, and then the first.
func (t *table) searchHeader(h header, quantities []string) (best header, err error) {
	bestScore := 0
	wanted := slices.Concat([]string{"value"}, slices.Collect(maps.Keys(h.chosen)), quantities)
	roles := slices.AppendSeq(slices.Clone(wanted), maps.Keys(aliases))
	for line := range bytes.Lines(t.text) {
		h.line, h.offset = h.line+1, h.offset+len(line)
		if h.line > headerSearchLines {
			break
		}
		for _, h.separator = range ",;\t|" {
			if err := h.take(line); err != nil && bestScore == 0 {
				return header{line: h.line, word: t.word}, err
			} else if err != nil {
				return best, nil // it is a row's fault, which a scan reports
			}
			if score := h.score(roles, wanted); score > bestScore || score == bestScore && score > 0 && len(h.names) > len(best.names) && h.wordy() {
				best, bestScore = h, score
			} else if bestScore == 0 && h.crowd && h.line == 1 && len(h.names) > max(3, len(best.names)) && h.wordy() {
				best = h // a table with a column for each user need name no role
			}
		}
	}
	if best.names == nil && jsonName.MatchString(t.path) {
		return header{line: 1, word: t.word}, errors.New("this is not JSON, which starts with { or [: take out whatever comes before that")
	} else if best.names == nil {
		return header{line: 1, word: t.word}, fmt.Errorf("there is no header naming columns such as object, time and value: a table must have such a line above its rows, and text must be in UTF-8; %s picks a column with another name", t.word(columnSetting, "ROLE=NAME"))
	}
	return best, nil
}

// take names the columns after a line's cells. It fails only for one past the limits.
func (h *header) take(line []byte) error {
	h.names, h.folded = nil, nil
	for r := range records(line, h.separator, 0) {
		if isRefusal(r.err) {
			return r.err
		}
		for _, cell := range r.cells {
			name := names.Canonical(cell[:min(len(cell), names.MaxBytes)])
			h.names, h.folded = append(h.names, name), append(h.folded, names.Fold(name))
		}
	}
	return nil
}

// score counts the columns that have a role. Those of values, and those that were
// picked by name, outweigh all others: a table of the station's details has none.
func (h *header) score(roles, wanted []string) int {
	count := func(roles []string) int {
		named := map[int]bool{}
		for _, role := range roles {
			for _, column := range h.matches(role) {
				named[column] = true
			}
		}
		return len(named)
	}
	score := count(roles)
	if score > 1 && h.wordy() {
		score += maxFields * count(wanted)
	}
	return score
}

// A titleLine is one above the header. Its text has no quotes.
type titleLine struct {
	header
	text string
}

// title has those that are not empty.
func (t *table) title(h header) (lines []titleLine) {
	if h.line == 0 {
		return nil
	}
	for _, line := range bytes.SplitN(t.text[:h.offset], []byte("\n"), h.line)[:h.line-1] {
		above := titleLine{header{separator: h.separator}, strings.Trim(strings.ReplaceAll(string(line), `"`, ""), ",;| \t\r")}
		if above.text != "" && !toa5Details.Match(line) && above.take(line) == nil {
			lines = append(lines, above)
		}
	}
	return lines
}

// wordy tells a header from a row of readings that happens to hold a role's name.
func (h *header) wordy() bool {
	return !slices.ContainsFunc(h.names, func(name string) bool { return name != "" && !strings.ContainsFunc(name, unicode.IsLetter) })
}

// matches lists the columns that fit a role or a quantity equally well. Of nested fields
// each level has its best, since a document's own time is not its readings' timestamp.
func (h *header) matches(role string) (columns []int) {
	wanted, chosen := h.chosen[names.Fold(role)]
	if !chosen {
		wanted = role
	}
	if !chosen {
		if usual := h.usualColumn(role); usual != absent && !h.taken(usual) {
			return []int{usual}
		}
	}
	folded := names.Fold(wanted)
	for _, fits := range []func(i int) bool{
		func(i int) bool { return chosen && strings.EqualFold(h.called(i), wanted) },
		func(i int) bool {
			return chosen && h.paths != nil && strings.Contains(wanted, ".") && strings.HasSuffix(strings.ToLower(h.paths[i]), "."+strings.ToLower(wanted))
		},
		func(i int) bool { return strings.EqualFold(h.names[i], wanted) },
		func(i int) bool { return h.folded[i] == folded },
		func(i int) bool { return !chosen && slices.Contains(aliases[role], h.folded[i]) },
		func(i int) bool {
			return !chosen && strings.HasPrefix(h.folded[i], folded) && bareName(h.names[i]) == folded
		},
	} {
		better := columns
		for i := range h.names {
			if wanted != "" && fits(i) && (chosen || !h.taken(i)) && !slices.ContainsFunc(better, func(j int) bool { return h.level(j) == h.level(i) }) {
				columns = append(columns, i)
			}
		}
		if columns != nil && (chosen || h.paths == nil) {
			break
		}
	}
	return columns
}

// level is the path of what holds a nested field.
func (h *header) level(column int) string {
	return strings.TrimSuffix(h.paths[column], h.names[column])
}

// bareName folds a name without its unit.
func bareName(name string) string {
	bare, _ := splitUnit(name)
	return names.Fold(bare)
}

// taken reports whether the user has given a column to some role.
func (h *header) taken(column int) bool {
	for _, chosen := range h.chosen {
		if strings.EqualFold(h.called(column), chosen) || strings.EqualFold(h.names[column], chosen) {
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
	switch wanted := h.chosen[names.Fold(role)]; {
	case len(columns) == 1:
		return columns[0], nil
	case len(columns) > 1 && strings.EqualFold(h.called(columns[0]), h.called(columns[1])):
		return absent, fmt.Errorf("two columns are named %s: rename one", strings.ToLower(h.names[columns[0]]))
	case len(columns) > 1:
		return absent, fmt.Errorf("both %q and %q could be the %s: pick one with %s", h.called(columns[0]), h.called(columns[1]), role, h.word(columnSetting, role+"=NAME"))
	case wanted != "":
		return absent, fmt.Errorf("there is no column %q for the %s; %s", wanted, role, h.list())
	}
	return absent, nil
}

func (h *header) lacks(role, otherwise string) error {
	return fmt.Errorf("there is no %s column: pick one with %s%s; %s", role, h.word(columnSetting, role+"=NAME"), otherwise, h.list())
}

func (h *header) list() string {
	const most = 40
	if h.paths != nil {
		return fmt.Sprintf("the fields are %q", h.paths[:min(len(h.paths), most)])
	}
	return fmt.Sprintf("the columns are %q", h.names[:min(len(h.names), most)])
}
