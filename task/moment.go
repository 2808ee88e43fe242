package task

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The orders of a date such as 03/04/2026.
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
)

var (
	errNotATime = errors.New("the time is not one that can be read: write it as in 2026-03-14 08:00:00, or pick another column with --column time=NAME")
	errZone     = errors.New("the time names its zone by letters that the zone in use does not have: give the file's zone, as in --timezone Europe/Berlin")
	errOrder    = errors.New("cannot tell whether the dates have the day or the month first: pass --date-order dmy or --date-order mdy")
)

// The layouts that a time is tried in are every date, then clock, then zone.
var (
	plainDates = []string{"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2.1.06", "20060102", "2 Jan 2006", "2-Jan-2006", "2-Jan-06", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "Mon, 2 Jan 2006", "Mon Jan 2 2006"}
	orderDates = map[string][]string{DayFirst: {"2/1/2006", "2/1/06", "2-1-2006"}, MonthFirst: {"1/2/2006", "1/2/06", "1-2-2006"}}
	clocks     = []string{" 15:04:05", "T15:04:05", " 15:04", "T15:04", " 3:04:05 PM", " 3:04 PM", " 3:04:05PM", " 3:04PM", ", 15:04:05", ", 15:04", ", 3:04:05 PM", ", 3:04 PM", "T150405", ""}
	zones      = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z07", " MST"}

	orderedDate = regexp.MustCompile(`^(\d\d?)[-/](\d\d?)[-/]\d\d`)
	utcOffset   = regexp.MustCompile(`(?i)(?:^|\b(?:UTC|GMT) ?)([-+])(\d\d?)(?::?(\d\d))?[)\]]?$|\b(?:UTC|GMT)[)\]]?$`)
	utcSpelling = strings.NewReplacer("UTC+", "+", "UTC-", "-", "GMT+", "+", "GMT-", "-", "UTC", "Z", "GMT", "Z")
)

// offsetZone reads an offset from UTC, at the end of a text such as "Time, GMT+01:00".
func offsetZone(text string) (*time.Location, bool) {
	match := utcOffset.FindStringSubmatch(text)
	if match == nil {
		return nil, false
	}
	hours, _ := strconv.Atoi(match[1] + match[2]) // empty is zero
	minutes, _ := strconv.Atoi(match[1] + match[3])
	return time.FixedZone("", hours*3600+minutes*60), hours >= -12 && hours <= 14
}

// headerZone is the zone that a column's header names, or nil.
func headerZone(header string) *time.Location {
	if zone, ok := offsetZone(header); ok {
		return zone
	}
	if folded := fold(header); strings.HasPrefix(folded, "utc") || strings.HasSuffix(folded, "utc") {
		return time.UTC
	}
	return nil
}

// momentReader reads the times of one file.
type momentReader struct {
	zone  *time.Location
	order string
	// findOrder is asked, if need be, what the file's other dates show.
	findOrder func() string
	// worked are the layouts that have so far. Most files have one.
	worked []layout
	// clocked is whether any time has had more than a date.
	clocked bool
}

type layout struct{ text, clock, zone string }

// read also reports whether the time happened twice, as the clocks went back.
func (r *momentReader) read(text string) (at time.Time, twice bool, err error) {
	if at, ok := r.readCount(text); ok {
		return at, false, nil
	}
	if text = strings.ToUpper(text); strings.Contains(text, "UTC") || strings.Contains(text, "GMT") {
		text = utcSpelling.Replace(text)
	}
	used, at := r.try(r.worked, text)
	if used == nil {
		candidates, err := r.candidates(text)
		if err != nil {
			return at, false, err
		}
		if used, at = r.try(candidates, text); used == nil {
			return at, false, errNotATime
		}
		r.worked = append(r.worked, *used)
	}
	r.clocked = r.clocked || used.clock != ""
	if used.zone == " MST" && at.Location() != r.zone { // Go makes up a zone for letters that it does not know
		return at, false, errZone
	}
	return at, used.zone == "" && r.zone != time.UTC && (at.Add(time.Hour).Hour() == at.Hour() || at.Add(-time.Hour).Hour() == at.Hour()), nil
}

func (r *momentReader) try(layouts []layout, text string) (*layout, time.Time) {
	for i := range layouts {
		if at, err := time.ParseInLocation(layouts[i].text, text, r.zone); err == nil {
			return &layouts[i], at
		}
	}
	return nil, time.Time{}
}

func (r *momentReader) candidates(text string) (layouts []layout, err error) {
	if orderedDate.MatchString(text) && r.order == "" {
		if r.findOrder != nil {
			r.order = r.findOrder()
		}
		if r.order == "" {
			return nil, errOrder
		}
	}
	for _, date := range slices.Concat(plainDates, orderDates[r.order]) {
		for _, clock := range clocks {
			for _, zone := range zones {
				layouts = append(layouts, layout{date + clock + zone, clock, zone})
			}
		}
	}
	return layouts, nil
}

// dateOrder is the order that a date must be in, and whether the order matters to it.
func dateOrder(text string) (order string, matters bool) {
	match := orderedDate.FindStringSubmatch(text)
	if match == nil {
		return "", false
	}
	first, _ := strconv.Atoi(match[1]) // they are digits
	second, _ := strconv.Atoi(match[2])
	if first > 12 {
		order = DayFirst
	} else if second > 12 {
		order = MonthFirst
	}
	return order, first != second
}

// readCount reads a number of days from a spreadsheet, or a Unix time. Their
// sizes, for any year since 2001, set them apart.
func (r *momentReader) readCount(text string) (at time.Time, ok bool) {
	if strings.ContainsAny(text, "-/: ") {
		return at, false
	}
	count, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	switch {
	case err != nil:
		return at, false
	case count > 3e4 && count < 1e5:
		days, share := math.Modf(count)
		at = time.Date(1899, 12, 30+int(days), 0, 0, int(math.Round(share*day.Seconds())), 0, r.zone)
	case count > 1e9 && count < 4e9:
		at = time.UnixMicro(int64(math.Round(count * 1e6)))
	case count > 1e12 && count < 4e12:
		at = time.UnixMilli(int64(count))
	default:
		return at, false
	}
	r.clocked = true
	return at, true
}
