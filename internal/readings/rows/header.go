package rows

import (
	"bytes"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/internal/readings/cells"
	"github.com/soothsum/soothsum/internal/remedy"
)

// header says how to cut a file's rows, and what its columns are called.
type header struct {
	separator    rune
	line, offset int // of the header, and of the first row
	names        []string
	folded       []string
	// paths has each column's, in a file of nested fields.
	paths []string

	settings *Settings
	chosen   map[string]string // Format.Columns, by folded role
	export   *export
	// crowd says that the file is of several users.
	crowd bool
}

const separators = ",;\t|"

// CheckHeader finds the faults that need no task to show them.
func (f *File) CheckHeader() error {
	if f.Typed() {
		return nil
	}
	h, err := f.findHeader(&Needs{})
	for _, role := range slices.Sorted(maps.Keys(h.chosen)) {
		// Any other is a quantity, whose name may be in a cell.
		if _, fixed := aliases[role]; fixed && err == nil && !h.hasUserPattern(role) {
			_, err = h.column(role)
		}
	}
	if err != nil {
		return f.Fault(h.line, err)
	}
	return nil
}

// Headers lists the columns by the names that they can be picked by. It is empty if no header is found.
func (f *File) Headers(n Needs) (headers []string) {
	h, err := f.findHeader(&n)
	if err != nil {
		return nil
	}
	for column := range h.names {
		headers = append(headers, h.called(column))
	}
	return headers
}

func (f *File) findHeader(n *Needs) (h header, err error) {
	h = header{separator: ',', settings: &f.Settings, chosen: map[string]string{}, export: ordinary, crowd: n.User}
	for role, name := range f.Columns {
		h.chosen[names.Fold(role)] = names.Canonical(name)
	}
	if f.Fields == nil {
		h, err = f.searchHeader(h, n)
	} else {
		h.names, h.paths = f.Fields.Names, f.Fields.Paths
		for _, name := range h.names {
			h.folded = append(h.folded, names.Fold(name))
		}
	}
	if err == nil {
		h.export = f.recognise(&h)
	}
	return h, err
}

// searchHeader takes the line, and the separator, that name the most of the roles and quantities. Among equals it
// takes the widest, and then the first. If none names any, it takes the widest that has the look of a header.
func (f *File) searchHeader(h header, n *Needs) (header, error) {
	wanted := slices.Concat([]string{"value"}, slices.Collect(maps.Keys(h.chosen)), n.Named())
	roles := slices.AppendSeq(slices.Clone(wanted), maps.Keys(aliases))
	best, bestScore := h, 0
	for line := range bytes.Lines(f.Text) {
		h.line++
		h.offset += len(line)
		if h.line > cells.MaxTitleLines {
			break
		}
		for _, h.separator = range separators {
			err := h.take(line)
			if err != nil && bestScore == 0 {
				return h, err
			}
			if err != nil {
				return best, nil // it is a row's fault, which a scan reports
			}
			score := h.score(roles, wanted)
			wider := score == bestScore && len(h.names) > len(best.names)
			if score > bestScore || wider && (score > 0 && h.wordy() || score == 0 && f.looksLikeHeader(&h, n)) {
				best, bestScore = h, score
			}
		}
	}
	if best.names == nil || strings.Count(strings.Join(best.names, ""), "\x00") > 1 { // as UTF-16 has
		best.line = 1
		return best, f.whyNoHeader()
	}
	return best, nil
}

// looksLikeHeader is true of a line of words above a row of as many cells that looks like a reading. A message may
// quote a header, so a line that could itself be a reading is not taken for one.
func (f *File) looksLikeHeader(h *header, n *Needs) bool {
	ofReading := func(cell string) bool { return startsAsValue(cell) || n.listsObject(cell) || n.listsLabel(cell) }
	switch {
	case len(h.names) < 2 || !h.wordy():
		return false
	case h.crowd && h.line == 1 && len(h.names) > 3: // it may have a column for each user
		return true
	case slices.ContainsFunc(h.names, ofReading):
		return false
	}
	for below := range cells.Cut(f.Text[h.offset:], h.separator, 0) {
		return len(below.Cells) == len(h.names) && slices.ContainsFunc(below.Cells, ofReading)
	}
	return false
}

var (
	jsonName = regexp.MustCompile(`(?i)\.(geo)?json(\.gz)?$`)
	sentence = regexp.MustCompile(`(?m)^\$[A-Z]{4,6},`)
)

func (f *File) whyNoHeader() error {
	start := f.Text[:min(len(f.Text), 4096)]
	firstLine, _, _ := bytes.Cut(start, []byte("\n"))
	switch {
	case jsonName.MatchString(f.Path):
		return errors.New("this is not JSON, which starts with { or [: take out whatever comes before that")
	case sentence.Match(start):
		return errors.New("its lines start with $ and a code, so it seems to be a log of NMEA sentences, which cannot " +
			"be read: convert it to GPX, or to CSV with a header and decimal degrees")
	case bytes.IndexByte(start, 0) >= 0 || !utf8.Valid(firstLine):
		return errors.New("this is not text in UTF-8: if it is a table, save it as CSV in UTF-8")
	}
	return remedy.Errorf("none of its first lines names a column such as object, time or value: "+
		"if it has no header, add one; if its header has other names, give them with %s",
		f.advise(remedy.Column, "ROLE=NAME"))
}

// take names the columns after a line's cells. It fails only for one past the limits.
func (h *header) take(line []byte) error {
	h.names, h.folded = nil, nil
	for r := range cells.Cut(line, h.separator, 0) {
		if cells.IsRefusal(r.Err) {
			return r.Err
		}
		for _, cell := range r.Cells {
			name := names.Canonical(cell[:min(len(cell), names.MaxBytes)])
			h.names = append(h.names, name)
			h.folded = append(h.folded, names.Fold(name))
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
		score += cells.MaxFields * count(wanted)
	}
	return score
}

// wordy tells a header from a row of readings that happens to hold a role's name.
func (h *header) wordy() bool {
	hasNoLetter := func(name string) bool { return name != "" && !strings.ContainsFunc(name, unicode.IsLetter) }
	return !slices.ContainsFunc(h.names, hasNoLetter)
}

// A titleLine is one above the header. Its text has no quotes.
type titleLine struct {
	header
	text string
}

// title has those that are not empty.
func (f *File) title(h *header) (lines []titleLine) {
	if h.line == 0 {
		return nil
	}
	for _, line := range bytes.SplitN(f.Text[:h.offset], []byte("\n"), h.line)[:h.line-1] {
		text := strings.Trim(strings.ReplaceAll(string(line), `"`, ""), ",;| \t\r")
		above := titleLine{header{separator: h.separator, export: ordinary}, text}
		if text != "" && !toa5Details.Match(line) && above.take(line) == nil {
			lines = append(lines, above)
		}
	}
	return lines
}
