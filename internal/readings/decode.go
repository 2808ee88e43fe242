package readings

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/soothsum/soothsum/internal/textfile"
)

// A layout is how a file can be read as it grows.
type layout int

const (
	undecided layout = iota
	delimited        // CSV, a line at a time
	jsonLines
	document // all at once, so anew when it changes
)

// maxDocumentBytes limits JSON, GPX and an unpacked workbook, which are held whole.
const maxDocumentBytes = 256 << 20

var errLargeDocument = fmt.Errorf("the file is larger than the limit of %d MiB for JSON, GPX and workbooks", maxDocumentBytes>>20)

// A file's start says what it is, since a stream has no name to go by.
var (
	zipStart     = regexp.MustCompile(`^PK\x03\x04`)
	xmlStart     = regexp.MustCompile(`^\s*<(\?xml|!--|(\w+:)?gpx\b)`)
	jsonStart    = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*([{\]]|\[\s*["\d{]))`)
	jsonName     = regexp.MustCompile(`(?i)\.(geo)?json(\.gz)?$`)
	jsonLineName = regexp.MustCompile(`(?i)\.(jsonl|ndjson)\b[^/\\]*$`)
)

const oldWorkbookStart = "\xd0\xcf\x11\xe0"

func (t *table) startsAs(pattern *regexp.Regexp) bool {
	return pattern.Match(t.text[:min(len(t.text), 1024)])
}

// mayBeDocument is true of a file whose lines can have any length.
func (t *table) mayBeDocument() bool {
	return t.layout == undecided && (t.startsAs(zipStart) || t.startsAs(xmlStart) || t.startsAs(jsonStart))
}

// ends notes how a read of the file ended. A cut one keeps its whole lines.
func (t *table) ends(err error) {
	if errors.Is(err, errCutShort) && !t.startsAs(zipStart) {
		t.text = t.text[:bytes.LastIndexByte(t.text, '\n')+1]
		t.rows = append(t.rows, storedRow{line: t.dropped + 1 + bytes.Count(t.text, []byte("\n")), err: err})
	} else if err != nil {
		t.text, t.failure = nil, textfile.PathError(t.path, err)
	}
}

// decode turns any other format than CSV into rows. whole says that all of the file is there, for now.
func (t *table) decode(whole bool) {
	if t.failure != nil || t.layout == document {
		return
	}
	var err error
	switch {
	case t.layout != undecided, len(bytes.TrimSpace(t.text)) == 0:
	case t.startsWithJSONLine():
		t.layout, t.fields, t.typed = jsonLines, newFields(), true
	case t.mayBeDocument() && whole, bytes.HasPrefix(t.text, []byte(oldWorkbookStart)):
		err = t.decodeDocument()
	case !t.mayBeDocument() && bytes.ContainsAny(bytes.TrimSpace(t.text), "\r\n"):
		t.layout = delimited
	}
	if t.layout == jsonLines {
		err = t.decodeJSONLines()
	} else if t.layout != document && !t.mayBeDocument() {
		t.endLinesWithFeeds()
	}
	if err != nil {
		t.text, t.rows, t.failure = nil, nil, err
	}
}

func (t *table) decodeDocument() (err error) {
	text, isZip, isXML, isJSON := t.text, t.startsAs(zipStart), t.startsAs(xmlStart), t.startsAs(jsonStart)
	t.layout, t.text, t.typed = document, nil, true
	switch {
	case len(text) > maxDocumentBytes:
		return textfile.PathError(t.path, errLargeDocument)
	case isZip:
		if t.sheets, err = readWorkbook(text); err != nil {
			return textfile.PathError(t.path, err)
		}
		return nil
	case isXML:
		return t.decodeGPX(text)
	case isJSON:
		return t.decodeJSON(text)
	}
	return fmt.Errorf("%s: this is an old .xls workbook, or one with a password: save it as a plain .xlsx, or as CSV", t.path)
}

// endLinesWithFeeds mends the lines that spreadsheets on a Mac end with a carriage return.
func (t *table) endLinesWithFeeds() {
	t.returnsOnly = t.returnsOnly || !bytes.Contains(t.text, []byte("\n")) && bytes.Contains(bytes.TrimSuffix(t.text, []byte("\r")), []byte("\r"))
	if t.returnsOnly {
		t.text = bytes.ReplaceAll(t.text, []byte("\r"), []byte("\n"))
	}
}

// complete is the text so far. While it grows, its last line counts only once it has ended.
func (t *table) complete() []byte {
	if t.mayBeDocument() || t.layout == jsonLines {
		return nil
	} else if t.growing && t.layout != document {
		return t.text[:bytes.LastIndexByte(t.text, '\n')+1]
	}
	return t.text
}

func (t *table) empty() bool {
	return len(t.complete()) == 0 && len(t.rows)+len(t.sheets) == 0 && t.indexed == "" && !t.isTrack
}

// A damage is a document that cannot be parsed, as it cannot while it is being written.
type damage struct{ error }

func (damage) Is(target error) bool { return target == ErrWrongFormat }

// A sheet is one of a workbook's, as CSV with a line for each row.
type sheet struct {
	name   string
	hidden bool
	text   []byte
}

// chooseSheet takes the one that the format names, or else the only one that has the task's columns.
func (t *table) chooseSheet(n needs) error {
	var all, fitting []string
	var chosen sheet
	for _, s := range t.sheets {
		trial := *t
		trial.text = s.text
		_, err := trial.columns(n)
		fits := err == nil && !s.hidden
		if t.format.Sheet != "" {
			fits = loosen(s.name) == loosen(t.format.Sheet)
		}
		if all = append(all, s.name); fits {
			chosen, fitting = s, append(fitting, s.name)
		} else if fitting == nil && !s.hidden && len(s.text) > len(chosen.text) {
			chosen = s // the largest has the most useful error
		}
	}
	switch {
	case all == nil:
		return nil
	case len(fitting) > 1:
		return fmt.Errorf("%s: the sheets %q could each hold the readings: pick one with %s", t.path, fitting, t.word(sheetSetting, fitting[0]))
	case fitting == nil && t.format.Sheet != "":
		return fmt.Errorf("%s: there is no sheet %q; the sheets are %q", t.path, t.format.Sheet, all)
	}
	t.text, t.sheet, t.sheets = chosen.text, chosen.name, nil
	return nil
}
