package page

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

// A request for a place's values is refused if it passes a limit, since a flat list could not say that it was cut short.
const (
	// monthOfHours is how many windows a request with no from takes, and how many any task allows.
	monthOfHours = 750
	// A small task allows up to yearOfHours, as long as they have at most mostObjectsRead objects in all.
	yearOfHours     = 9000
	mostObjectsRead = 50_000_000
	mostRecords     = 100_000
)

// unreadableHeader counts the windows that were passed over.
const unreadableHeader = "Soothsum-Unreadable"

var valuesParameters = []string{"lat", "lon", "name", "quantity", "from", "to", "empty"}

// values serves a place's values over a period, as a JSON array or as CSV.
func (s *server) values(w http.ResponseWriter, r *http.Request, format string) {
	q, err := parseQuery(r, valuesParameters...)
	if err == nil {
		err = s.periods.take(r.Context())
	}
	if err != nil {
		fail(w, err)
		return
	}
	defer s.periods.release()
	lines, unreadable, err := s.readPlace(q)
	if err != nil {
		fail(w, err)
		return
	}
	if unreadable > 0 {
		w.Header().Set(unreadableHeader, strconv.Itoa(unreadable))
	}
	w.Header().Set("Content-Type", mediaTypes[format])
	_, _ = impatient{w}.Write(packed(w, r, encodeRecords(lines, format)))
}

func encodeRecords(lines []task.Line, format string) []byte {
	if format == results.CSV {
		return results.Sheet[task.Line]{Columns: history.PlaceColumns, Lines: slices.Values(lines)}.Bytes(format)
	}
	text, separator := []byte("["), "\n"
	for _, line := range lines {
		text = results.AppendJSON(append(text, separator...), line, history.PlaceColumns)
		separator = ",\n"
	}
	return append(text, "\n]\n"...)
}

func (s *server) readPlace(q *query) (lines []task.Line, unreadable int, err error) {
	latest, err := s.shelf.pick(q)
	if err != nil {
		return nil, 0, err
	}
	place, during := q.place(latest.view), q.period(latest.view)
	omitEmpty := q.omitsEmpty()
	if q.err != nil {
		return nil, 0, q.err
	}
	starts := during.windows(latest.starts)
	if most := min(max(mostObjectsRead/latest.layout.Objects, monthOfHours), yearOfHours); len(starts) > most {
		return nil, 0, refuse(http.StatusBadRequest,
			"the period has %d windows, and one request takes up to %d of this task's: ask for a shorter one", len(starts), most)
	}
	quantity := q.Get("quantity")
	_, known := place.Lines(latest.Result, quantity, func(time.Time) bool { return false })
	for window := range history.Each(s.shelf.reader, starts, func(error) { unreadable++ }) { // past the shelf, which it would empty
		if err := q.ctx.Err(); err != nil {
			return nil, 0, err
		}
		more, found := place.Lines(window.Result, quantity, during.holds)
		if omitEmpty {
			more = slices.DeleteFunc(more, func(line task.Line) bool { return line.Value == "" })
		}
		lines, known = append(lines, more...), known || found
		if len(lines) > mostRecords {
			return nil, 0, refuse(http.StatusBadRequest,
				"the answer has more than the limit of %d records: ask for a shorter period, or one quantity", mostRecords)
		}
	}
	if !known {
		return nil, 0, refuse(http.StatusNotFound, "%s", whatIsUnknown(q, latest.view))
	}
	return lines, unreadable, nil
}

// whatIsUnknown says why neither the latest window nor any in the period had what was asked for.
func whatIsUnknown(q *query, latest *view) string {
	var quantities []string
	for _, b := range latest.layout.Blocks {
		quantities = append(quantities, b.Name)
	}
	quantity, area := q.Get("quantity"), latest.Result.Task.Map
	switch {
	case quantity != "" && quantities[0] == "":
		return "quantity is for a task with named quantities, and this has none"
	case quantity != "" && !slices.Contains(quantities, quantity):
		return fmt.Sprintf("the task has no quantity %.40q: it has %q", quantity, quantities)
	case q.Get("name") != "":
		return fmt.Sprintf("the task has no place named %.80q", q.Get("name"))
	case area == nil:
		return "the task has no map: give a name in place of lat and lon"
	}
	return fmt.Sprintf("that position is outside the map, which has lat from %g to %g and lon from %g to %g",
		area.South, area.North, area.West, area.East)
}

// place is the one that is asked for. A task with just one needs none.
func (q *query) place(latest *view) *history.Place {
	name, positioned := q.Get("name"), q.Get("lat") != "" || q.Get("lon") != ""
	if positioned && name != "" {
		q.reject("name", "cannot go with lat and lon")
	}
	if positioned {
		return history.PlaceAt(q.degrees("lat", 90), q.degrees("lon", 180))
	}
	if name == "" && slices.ContainsFunc(latest.layout.Blocks, func(b task.Block) bool { return b.Sites > 1 }) {
		q.reject("a place", "is needed: give lat and lon, or name")
	}
	return history.PlaceNamed(name, latest.Result.Task)
}

func (q *query) degrees(name string, most float64) float64 {
	degrees, err := strconv.ParseFloat(q.Get(name), 64)
	if err != nil || !(degrees >= -most && degrees <= most) {
		q.reject(name, fmt.Sprintf("must be degrees from %g to %g, not %.40q", -most, most, q.Get(name)))
	}
	return degrees
}
