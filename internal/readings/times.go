package readings

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/soothsum/soothsum/internal/timestamp"
)

// timeReader reads the times of one file's rows.
type timeReader struct {
	*columns
	timestamp.Reader
	// zone is that of times that name none. doubt, if set, is why it is not known.
	zone  *time.Location
	doubt error
	// rowZones has the zones that a column names, unless the format overrules it.
	rowZones map[string]*time.Location
	// local and clocked are whether any time has named no zone, and has had more than a date.
	local, clocked, dated bool
}

func (t *table) timeReader(c *columns, n needs) *timeReader {
	r := &timeReader{columns: c, zone: n.zone}
	r.Order = sync.OnceValue(func() string { return t.dateOrder(c) })
	if t.format.Timezone != "" {
		r.zone, _ = timestamp.LoadZone(t.format.Timezone) // the format has been checked
	} else if n.time {
		r.rowZones = map[string]*time.Location{}
		r.findZone(t, n)
	}
	return r
}

var (
	aboutTime = regexp.MustCompile(`(?i)time|zone|zeit|\btz\b|UTC|GMT`)
	aboutZone = regexp.MustCompile(`(?i)(time.?zone|zeitzone|\btz\b|(UTC|GMT).offset)[\s:=,;"]*([^\s:=,;"].*)`)
	aYear     = regexp.MustCompile(`\b20\d\d\b`)
)

// findZone takes the zone that the time's header names or, failing that, a line above it.
func (r *timeReader) findZone(t *table, n needs) {
	heading := fmt.Sprintln(cellAt(r.names, r.time), cellAt(r.units.cells, r.time), cellAt(r.names, r.date), cellAt(r.units.cells, r.date))
	texts := []string{heading}
	for _, line := range strings.Split(string(t.text[:r.offset]), "\n")[:r.line-1] {
		if aboutTime.MatchString(line) {
			texts = append(texts, line)
		}
	}
	for _, text := range texts {
		zone, words := timestamp.Mentioned(text, n.zone)
		if setting := aboutZone.FindStringSubmatch(text); setting != nil && text != heading && (words == "" || setting[2] != "") {
			words = strings.Trim(setting[3], `", ;`+"\r\t")
			zone, _ = timestamp.LoadZone(words)
		}
		switch {
		case words == "":
			continue
		case zone == nil:
			r.doubt = r.unknownZone(words)
		case !aYear.MatchString(text):
			r.zone = zone
		// The zone of an export's own date need not be that of its rows.
		case !timestamp.ClockOf(n.start.In(zone)).Equal(timestamp.ClockOf(n.start.In(n.zone))):
			r.doubt = r.unknownZone(words)
		}
		return
	}
}

func (r *timeReader) unknownZone(words string) error {
	return refusal{fmt.Errorf("the file mentions the zone %.40q, and its times name none: give their zone, as in %s", words, r.word(zoneSetting, "America/New_York"))}
}

func (r *timeReader) read(cells []string) (stamp timestamp.Stamp, err error) {
	if r.time == absent || missing(cells[r.time]) {
		return stamp, nil
	}
	zone, doubt := r.zone, r.doubt
	named := cellAt(cells, r.columns.zone)
	if named != "" && r.rowZones != nil {
		zone, doubt = r.rowZone(named)
	}
	stamp, err = r.Read(r.moment(cells), zone)
	switch {
	case errors.Is(err, timestamp.ErrOrder):
		return stamp, refusal{fmt.Errorf("%w: pass %s, or mdy", err, r.word(orderSetting, "dmy"))}
	case errors.Is(err, timestamp.ErrZone):
		return stamp, fmt.Errorf("%w: give the file's zone, as in %s", err, r.word(zoneSetting, "Europe/Berlin"))
	case err != nil:
		return stamp, fmt.Errorf("%w; %s picks another column", err, r.word(columnSetting, "time=NAME"))
	case stamp.Local && doubt != nil:
		return timestamp.Stamp{}, doubt
	}
	stamp.Local = stamp.Local && (named == "" || r.rowZones == nil)
	r.local, r.clocked, r.dated = r.local || stamp.Local, r.clocked || !stamp.DateOnly, true
	return stamp, nil
}

func (r *timeReader) rowZone(named string) (*time.Location, error) {
	if r.rowZones[named] == nil {
		zone, err := timestamp.LoadZone(named)
		if err != nil {
			zone, _ = timestamp.Mentioned(named, r.zone)
		}
		if zone == nil {
			return r.zone, fmt.Errorf("the zone in %q is not known: give the file's, as in %s", r.names[r.columns.zone], r.word(zoneSetting, "Europe/Berlin"))
		}
		r.rowZones[strings.Clone(named)] = zone
	}
	return r.rowZones[named], nil
}

// moment joins the date to a time that is only a clock's.
func (c *columns) moment(cells []string) string {
	text := cellAt(cells, c.time)
	if c.date != absent && strings.Contains(text[:min(3, len(text))], ":") {
		return cellAt(cells, c.date) + " " + text
	}
	return text
}

// dateOrder is the one that most of the dates show, or "" if none does and it matters.
func (t *table) dateOrder(c *columns) string {
	if t.order = cmp.Or(t.format.DateOrder, t.order); t.order != "" {
		return t.order
	}
	shown, anyMatters := map[string]int{}, false
	for r := range t.records(c) {
		order, matters := timestamp.OrderOf(c.moment(r.cells))
		shown[order]++
		anyMatters = anyMatters || matters
		if order != "" && shown[order] == enoughVotes {
			break
		}
	}
	switch day, month := shown[timestamp.DayFirst], shown[timestamp.MonthFirst]; {
	case day > month:
		t.order = timestamp.DayFirst
	case month > day:
		t.order = timestamp.MonthFirst
	case !anyMatters:
		return timestamp.DayFirst
	}
	return t.order
}

// enoughVotes settle a file's date order or decimal mark, whatever a few bad rows say.
const enoughVotes = 100
