// Package timestamp reads dates and times as loggers and people write them.
package timestamp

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

// The reasons that a time cannot be read.
var (
	ErrUnreadable = errors.New("the time is not one such as 2026-03-14 08:00:00")
	ErrZone       = errors.New("the time names its zone by letters that the zone in use does not have")
	ErrOrder      = errors.New("cannot tell whether the dates have the day or the month first")
)

const zoneLetters = " MST"

// A time is a date, then a clock, then a zone. The first date is there for speed: it can make [time.RFC3339].
var (
	plainDates = []string{time.DateOnly, "2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2.1.06", "20060102", "2 Jan 2006", "2-Jan-2006", "2-Jan-06", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "Mon, 2 Jan 2006", "Mon Jan 2 2006"}
	orderDates = map[string][]string{DayFirst: {"2/1/2006", "2/1/06", "2-1-2006"}, MonthFirst: {"1/2/2006", "1/2/06", "1-2-2006"}}
	clocks     = []string{" 15:04:05", "T15:04:05", " 15:04", "T15:04", " 3:04:05 PM", " 3:04 PM", " 3:04:05PM", " 3:04PM", ", 15:04:05", ", 15:04", ", 3:04:05 PM", ", 3:04 PM", "T150405", ""}
	zones      = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z07", zoneLetters}

	orderedDate = regexp.MustCompile(`^(\d\d?)[-/](\d\d?)[-/]\d\d`)
	endOfDay    = regexp.MustCompile(`([ T])24:00(?::00)?($|[^:.\d])`)
	utcSpelling = strings.NewReplacer("UTC+", "+", "UTC-", "-", "GMT+", "+", "GMT-", "-", "UTC", "Z", "GMT", "Z")
)

// Stamp is a time that has been read.
type Stamp struct {
	Time time.Time
	// Clock is the date and the time of day as they were written, labelled UTC.
	// It does not depend on the zone that they were read in.
	Clock time.Time
	// Local says that the text named no zone, and Twice that the clocks then
	// showed it twice. DateOnly says that it had no time of day.
	Local, Twice, DateOnly bool
}

// Exact is the stamp of a time whose zone is known.
func Exact(at time.Time) Stamp { return Stamp{Time: at, Clock: ClockOf(at)} }

func local(clock time.Time, zone *time.Location) Stamp {
	at, twice := Resolve(clock, zone)
	return Stamp{Time: at, Clock: clock, Local: true, Twice: twice}
}

// Reader reads the times of one file.
type Reader struct {
	// Order is asked for that of a date that could be in either. It may be nil, or answer "".
	Order func() string
	// worked are the layouts that have so far. Most files have one.
	worked []layout
}

type layout struct{ text, clock, zone string }

// Read takes a time that names no zone to be in the given one.
func (r *Reader) Read(text string, zone *time.Location) (Stamp, error) {
	if stamp, ok := readCount(text, zone); ok {
		return stamp, nil
	}
	if strings.Contains(text, "24:00") && endOfDay.MatchString(text) {
		return r.readEndOfDay(text, zone)
	}
	text = strings.ToUpper(text)
	if strings.Contains(text, "UTC") || strings.Contains(text, "GMT") {
		text = utcSpelling.Replace(text)
	}
	for _, l := range r.worked {
		if at, err := time.ParseInLocation(l.text, text, time.UTC); err == nil {
			return l.stamp(text, at, zone)
		}
	}
	l, at, err := r.search(text)
	if err != nil {
		return Stamp{}, err
	}
	r.worked = append(r.worked, l)
	return l.stamp(text, at, zone)
}

// readEndOfDay takes 24:00 for the midnight that ends its date.
func (r *Reader) readEndOfDay(text string, zone *time.Location) (Stamp, error) {
	stamp, err := r.Read(endOfDay.ReplaceAllString(text, "${1}00:00$2"), zone)
	switch {
	case err != nil:
		return stamp, err
	case stamp.Local:
		return local(stamp.Clock.Add(24*time.Hour), zone), nil
	}
	return Exact(stamp.Time.Add(24 * time.Hour)), nil
}

// stamp completes a time that has been parsed in UTC.
func (l layout) stamp(text string, at time.Time, zone *time.Location) (stamp Stamp, err error) {
	switch l.zone {
	case "":
		stamp = local(at, zone)
	case zoneLetters:
		stamp = Exact(at)
		stamp.Time, err = time.ParseInLocation(l.text, text, zone)
		if err != nil || stamp.Time.Location() != zone { // Go makes up a zone for letters that it does not know
			return Stamp{Clock: stamp.Clock}, ErrZone
		}
	default:
		stamp = Exact(at)
	}
	stamp.DateOnly = l.clock == ""
	return stamp, nil
}

// search goes on to a part only where the text fits the parts before it, so
// that a file of unreadable times is quick to refuse.
func (r *Reader) search(text string) (layout, time.Time, error) {
	dates := plainDates
	if orderedDate.MatchString(text) {
		if r.Order == nil || r.Order() == "" {
			return layout{}, time.Time{}, ErrOrder
		}
		dates = slices.Concat(dates, orderDates[r.Order()])
	}
	for _, date := range fitting("", dates, text) {
		for _, clock := range fitting(date, clocks, text) {
			for _, zone := range zones {
				if at, err := time.ParseInLocation(date+clock+zone, text, time.UTC); err == nil {
					return layout{date + clock + zone, clock, zone}, at, nil
				}
			}
		}
	}
	return layout{}, time.Time{}, ErrUnreadable
}

// fitting keeps the parts that, after a layout's start, read the text's start.
func fitting(start string, parts []string, text string) []string {
	return slices.DeleteFunc(slices.Clone(parts), func(part string) bool {
		_, err := time.Parse(start+part, text)
		failure, failed := errors.AsType[*time.ParseError](err)
		return failed && !strings.HasPrefix(failure.Message, ": extra text")
	})
}

// OrderOf is the order that a date must be in, and whether the order matters to it.
func OrderOf(text string) (order string, matters bool) {
	match := orderedDate.FindStringSubmatch(text)
	if match == nil {
		return "", false
	}
	first, _ := strconv.Atoi(match[1]) // they are digits
	second, _ := strconv.Atoi(match[2])
	switch {
	case min(first, second) == 0 || min(first, second) > 12 || max(first, second) > 31: // an unset clock's
		return "", false
	case first > 12:
		order = DayFirst
	case second > 12:
		order = MonthFirst
	}
	return order, first != second
}

// readCount reads a number of days from a spreadsheet, or a Unix time in anything from seconds to
// nanoseconds. Their sizes, for any year since 2001, set them apart.
func readCount(text string, zone *time.Location) (stamp Stamp, ok bool) {
	if strings.ContainsAny(text, "-/: ") {
		return stamp, false
	}
	count, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	switch {
	case err != nil:
	case count > 3e4 && count < 1e5:
		days, share := math.Modf(count)
		return local(time.Date(1899, 12, 30+int(days), 0, 0, int(math.Round(share*24*3600)), 0, time.UTC), zone), true
	case count > 1e9 && count < 4e9:
		return Exact(time.UnixMicro(int64(math.Round(count * 1e6)))), true
	case count > 1e12 && count < 4e12:
		return Exact(time.UnixMilli(int64(count))), true
	case count > 1e15 && count < 4e15:
		return Exact(time.UnixMicro(int64(count))), true
	case count > 1e18 && count < 4e18:
		return Exact(time.UnixMicro(int64(math.Round(count / 1e3)))), true
	}
	return stamp, false
}
