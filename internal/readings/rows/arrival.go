package rows

import (
	"regexp"
	"slices"

	"github.com/soothsum/soothsum/internal/readings/cells"
)

// ArrivalColumn is added to the rows of a sensor or a stream as they are saved. It is the time of those with no other.
const ArrivalColumn = "soothsum_arrival"

// arrival is that column, or absent.
func (h *header) arrival() int { return slices.Index(h.names, ArrivalColumn) }

// Timing is what the start of a stream shows of its times.
type Timing struct {
	// HasOwn says that a column has times. It may still have to be picked.
	HasOwn bool
	// HasRow says that CSV has a header, with a row of readings below it.
	HasRow     bool
	HeaderLine int
	Separator  rune
}

// timeLike matches a date, a time of day, or a Unix time of these decades.
var timeLike = regexp.MustCompile(
	`^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)([ T_]|$)|` +
		`(^|[ T])\d\d?:\d\d(:\d\d)?([^:\w]|[zZ]|$)|^(1[2-9]|2[01])\d{8}(\d{3}){0,3}(\.\d+)?$`)

// Timing looks at a header and its first row. A time under a header that is not known counts too: an old log must
// not pass for the present because its times were overlooked.
func (f *File) Timing(n Needs) (t Timing) {
	h, err := f.findHeader(&n)
	if err != nil {
		return t
	}
	t.HeaderLine, t.Separator = h.line, h.separator
	var first []string
	if f.Fields != nil && len(f.Stored) > 0 {
		first = f.Stored[0].Record(nil, len(h.names)).Cells
	}
	if f.Fields == nil && h.wordy() {
		first = f.firstRow(&h, &n)
	}
	t.HasRow = first != nil
	if h.isChosen("time") {
		t.HasOwn = h.chosen["time"] != ""
		return t
	}
	t.HasOwn = h.matches("time") != nil || h.matches("date") != nil || slices.ContainsFunc(first, timeLike.MatchString)
	return t
}

// firstRow is the first below a header that looks like a reading, or nil.
func (f *File) firstRow(h *header, n *Needs) []string {
	ofReading := func(cell string) bool { return startsAsValue(cell) || n.listsLabel(cell) }
	for r := range cells.Cut(f.Text[h.offset:], h.separator, 0) {
		if len(r.Cells) >= cells.Filled(h.names) && slices.ContainsFunc(r.Cells, ofReading) {
			return r.Cells
		}
	}
	return nil
}
