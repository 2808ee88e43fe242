package timestamp

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // small devices have no zone files
)

// ClockOf is the date and the time of day in a time's own zone, labelled UTC.
func ClockOf(at time.Time) time.Time {
	_, offset := at.Zone()
	return at.UTC().Add(time.Duration(offset) * time.Second)
}

// Resolve finds the first instant at which a zone's clocks show a time, or skip
// it, and whether they show it twice. time.Date promises neither: it puts a
// midnight that Santiago skips on the day before.
func Resolve(clock time.Time, zone *time.Location) (at time.Time, twice bool) {
	if zone == time.UTC {
		return clock, false
	}
	// No zone is a day from UTC, and none changes its clocks twice in two days.
	before := clock.Add(-24 * time.Hour).In(zone)
	_, change := before.ZoneBounds()
	byOffsetAt := func(when time.Time) time.Time { return clock.Add(when.Sub(ClockOf(when))).In(zone) }
	early := byOffsetAt(before)
	if change.IsZero() {
		return early, false
	}
	switch late := byOffsetAt(change); {
	case early.Before(change):
		return early, !late.Before(change)
	case late.Before(change):
		return change, false
	default:
		return late, false
	}
}

var (
	utcOffset = regexp.MustCompile(`(?i)^(?:(?:UTC|GMT) ?)?([-+])(\d\d?)(?::?(\d\d))?$|^(?:UTC|GMT|Z)$`)
	// These find a zone among other words.
	mentionedOffset  = regexp.MustCompile(`(?i)(?:\b|_|time|stamp)((?:UTC|GMT)(?: ?[-+] ?\d+(?:[:.]\d+|,5\b)?)?)|\B([-+]\d\d:\d\d)\b`)
	mentionedName    = regexp.MustCompile(`\b(?:Africa|America|Antarctica|Asia|Atlantic|Australia|Canada|Etc|Europe|Indian|Pacific|US)/[\w/+-]+`)
	mentionedLetters = regexp.MustCompile(`\b(?:(?:[A-Z]|A[CEKW]|[CEMW]E|NZ|SA)[SD]T|[CEW]ET|[CEMP]T|MES?Z|MSK|HKT|SGT|[cemp][sd]t|ces?t|[bij]st)\b`)
	mentionedWords   = regexp.MustCompile(`(?i)\b(?:pacific|eastern|central|mountain|atlantic)(?: time|\))|\b(?:standard|daylight|savings?|summer|european|greenwich mean|universal) time|(?:sommer|winter|normal)zeit`)

	zoneSpelling = strings.NewReplacer("\u2212", "-", "\u2013", "-", "(Z)", "(UTC)", "[Z]", "(UTC)", "Zulu", "UTC")
	partOfAnHour = strings.NewReplacer(".5", ":30", ".75", ":45", ".0", ":00")
)

// LoadZone takes a name such as Europe/Berlin, or an offset such as +01:00.
func LoadZone(name string) (*time.Location, error) {
	if match := utcOffset.FindStringSubmatch(name); match != nil {
		hours, _ := strconv.Atoi(match[1] + match[2]) // empty is zero
		minutes, _ := strconv.Atoi(match[1] + match[3])
		if hours >= -12 && hours <= 14 {
			return time.FixedZone(name, hours*3600+minutes*60), nil
		}
	}
	if zone, ok := loadedZones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" { // that is another zone on every machine
		return nil, fmt.Errorf("%q is not a time zone such as Europe/Berlin, UTC or +01:00", name)
	}
	if path.Clean(name) == name { // a zone has endless other spellings
		loadedZones.Store(name, zone)
	}
	return zone, nil
}

// loadedZones saves package time from reading a file for each use of a zone.
var loadedZones sync.Map

// Mentioned finds the zone that a text such as "Time (EST)" names, and the words
// that name it. Letters such as EST mean different things around the world, so
// they give a zone only if the usual one has them.
func Mentioned(text string, usual *time.Location) (zone *time.Location, words string) {
	text = zoneSpelling.Replace(text)
	words = mentionedName.FindString(text)
	if match := mentionedOffset.FindStringSubmatch(text); words == "" && match != nil {
		words = match[1] + match[2]
	}
	if words != "" {
		zone, _ = LoadZone(partOfAnHour.Replace(words))
		return zone, words
	}
	words = mentionedLetters.FindString(strings.ReplaceAll(text, "_", " "))
	const noon = "2026-01-01 12:00 "
	stamp, err := new(Reader).Read(noon+words, usual)
	if words == "" || err != nil {
		return nil, cmp.Or(words, mentionedWords.FindString(text))
	}
	return time.FixedZone(words, int(stamp.Clock.Sub(stamp.Time).Seconds())), words
}
