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
	// zone is that of times that name none. zoneErr, if set, is why it is not known.
	zone    *time.Location
	zoneErr error
	// rowZones has the zones that a column names, unless the format overrules it.
	rowZones map[string]*time.Location
	// local and dated are whether any time has named no zone, and whether any has been read.
	local, dated bool
	file         *conventions
}

func (t *table) timeReader(c *columns, n needs) *timeReader {
	r := &timeReader{columns: c, zone: n.zone, file: t.conventions}
	r.Order = sync.OnceValue(func() string {
		if order := t.dateOrder(c); order != "" || n.siblings == nil {
			return order
		}
		t.order = n.siblings(c).order
		return t.order
	})
	switch {
	case t.format.Timezone != "":
		r.zone, _ = timestamp.LoadZone(t.format.Timezone) // the format has been checked
	case c.export.utc:
		r.zone = time.UTC
	case n.time:
		r.rowZones = map[string]*time.Location{}
		r.findZone(t, n)
	}
	return r
}

var (
	aboutTime = regexp.MustCompile(`(?i)time|zone|zeit|\btz\b|UTC|GMT`)
	aboutZone = regexp.MustCompile(`(?i)(?:time.?zone|zeitzone|\btz\b|(UTC|GMT).offset)[\s:=,;"]*([^\s:=,;"].*)`)
	aDate     = regexp.MustCompile(`\b(20\d\d|\d\d?[-./ ]\w{1,3}[-./ ]\d\d)\b`)
	aClock    = regexp.MustCompile(`(^|[^-+\d])\d\d?:\d\d`)
	hourRange = regexp.MustCompile(`\d:\d\d ?[-\x{2013}] ?\d\d?:\d\d`)
	denial    = regexp.MustCompile(`(?i)\b(not|nicht) (in )?(UTC|GMT)\b`)

	zoneHeader = regexp.MustCompile(`^tz|(timezone|zeitzone|(utc|gmt)offset)|^(zone|offset)$`)
	fullOffset = regexp.MustCompile(`^[-+][01]\d(00|30|45)$`)
	wholeHours = regexp.MustCompile(`^[-+]\d\d?$`)
)

// findZoneColumn goes by the first rows, since a "zone" may be a district and an "offset" a sensor's.
func (c *columns) findZoneColumn(t *table) {
	for column, name := range c.folded {
		if !zoneHeader.MatchString(name) || c.taken(column) {
			continue
		}
		for r := range t.records(c) {
			cell := cellAt(r.cells, column)
			_, words := timestamp.Mentioned(cell, time.UTC)
			if words != "" || cell == "Z" || fullOffset.MatchString(cell) {
				c.zone, c.uses = column, append(c.uses, fmt.Sprintf("timezone from %q", c.names[column]))
				return
			}
			if wholeHours.MatchString(cell) && t.format.Timezone == "" {
				c.fail(fmt.Errorf("%q may hold the times' zone: give that, as in %s, or say %s", c.names[column], c.word(zoneSetting, "America/New_York"), c.word(columnSetting, "timezone="+c.names[column])))
			}
			if cell != "" && r.err == nil {
				break
			}
		}
	}
}

// findZone takes the zone that the time's header names or, failing that, the lines above it.
func (r *timeReader) findZone(t *table, n needs) {
	heading := fmt.Sprintln(cellAt(r.names, r.time), cellAt(r.units.cells, r.time), cellAt(r.names, r.date), cellAt(r.units.cells, r.date))
	if zone, words := timestamp.Mentioned(denial.ReplaceAllString(heading, ""), n.zone); zone != nil {
		r.zone = zone
		return
	} else if words != "" {
		r.zoneErr = r.unknownZone(words)
		return
	}
	stated := false
	var hinted error
	for _, text := range zoneLines(t.title(r.header)) {
		zone, words := timestamp.Mentioned(text, n.zone)
		setting := aboutZone.FindStringSubmatch(text)
		if setting != nil && (words == "" || setting[1] != "") {
			words = strings.Trim(setting[2], `", ;`+"\r\t")
			zone, _ = timestamp.LoadZone(words)
		}
		differs := zone == nil || !timestamp.ClockOf(n.start.In(zone)).Equal(timestamp.ClockOf(n.start.In(r.zone)))
		switch {
		case words == "":
		case setting == nil && (aDate.MatchString(text) || aClock.MatchString(text)): // the zone of an export's own date need not be that of its rows
			if differs {
				hinted = r.unknownZone(words)
			}
		case zone == nil, stated && differs:
			r.zoneErr = r.unknownZone(words)
		case !stated:
			r.zone, stated = zone, true
		}
	}
	if !stated {
		r.zoneErr = cmp.Or(r.zoneErr, hinted)
	}
	if !stated && n.zoneless {
		r.zoneErr = cmp.Or[error](r.zoneErr, refusal{fmt.Errorf("the times name no zone, so they cannot be matched to the track: give it, as in %s", r.word(zoneSetting, "Europe/Berlin"))})
	}
}

// zoneLines has the text of those that may name a zone.
func zoneLines(title []titleLine) (texts []string) {
	for i := 0; i < len(title); i++ {
		text := denial.ReplaceAllString(title[i].text, "")
		// A table of details has its names in one line, and their values in the next.
		if named := title[i].matches("timezone"); named != nil && i+1 < len(title) && filled(title[i].names) > 2 && title[i].wordy() && !title[i+1].wordy() {
			i++
			text = "timezone: " + cellAt(title[i].names, named[0])
		}
		if !aDate.MatchString(text) {
			text = hourRange.ReplaceAllString(text, "")
		}
		if zone, words := timestamp.Mentioned(text, time.UTC); aboutTime.MatchString(text) || zone != nil && strings.Contains(words, "/") {
			texts = append(texts, text)
		}
	}
	return texts
}

func (r *timeReader) unknownZone(words string) error {
	return refusal{fmt.Errorf("the file mentions the zone %.40q, and its times name none: give their zone, as in %s", words, r.word(zoneSetting, "America/New_York"))}
}

func (r *timeReader) read(cells []string) (stamp timestamp.Stamp, err error) {
	if r.time == absent || missing(cells[r.time]) {
		return stamp, nil
	}
	zone, zoneErr := r.zone, r.zoneErr
	named := cellAt(cells, r.columns.zone)
	if named != "" && r.rowZones != nil {
		zone, zoneErr = r.rowZone(named)
	}
	stamp, err = r.Read(r.moment(cells), zone)
	switch {
	case errors.Is(err, timestamp.ErrOrder):
		return stamp, refusal{fmt.Errorf("%w: pass %s, or mdy", err, r.word(orderSetting, "dmy"))}
	case errors.Is(err, timestamp.ErrZone):
		return stamp, fmt.Errorf("%w: give the file's zone, as in %s", err, r.word(zoneSetting, "Europe/Berlin"))
	case err != nil:
		return stamp, fmt.Errorf("%w; %s picks another column", err, r.word(columnSetting, "time=NAME"))
	case stamp.Local && zoneErr != nil:
		return timestamp.Stamp{}, zoneErr
	}
	stamp.Local = stamp.Local && (named == "" || r.rowZones == nil)
	r.local, r.file.clocked, r.dated = r.local || stamp.Local, r.file.clocked || !stamp.DateOnly, true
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
		return strings.TrimSuffix(cellAt(cells, c.date), " 00:00:00") + " " + text // as a workbook has a date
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
