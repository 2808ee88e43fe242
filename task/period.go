package task

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // small devices have no zone files
)

// Time is a period that is cut into buckets. A recurring task needs none of its
// fields: there, Start sets where windows begin, and End when they stop.
type Time struct {
	Start  Moment   `toml:"start,omitempty"`
	End    Moment   `toml:"end,omitempty"`
	Bucket Duration `toml:"bucket,omitempty"`
	// Timezone is that of times that name none, here and in readings. Empty is UTC.
	Timezone string `toml:"timezone,omitempty"`
}

// Moment is a date or a time as it was written, since reading it takes a zone.
type Moment string

// UnmarshalTOML takes a string or one of TOML's own dates, which the library
// would put in this machine's zone.
func (m *Moment) UnmarshalTOML(raw []byte) error {
	*m = Moment(strings.Trim(string(raw), `"'`))
	return nil
}

// In reads the moment, in zone unless it names its own.
func (m Moment) In(zone *time.Location) (time.Time, error) {
	reader := momentReader{zone: zone}
	at, _, err := reader.read(string(m))
	if err != nil {
		return at, fmt.Errorf("%q is not a time such as 2026-03-14 08:00", string(m))
	}
	return at, nil
}

func momentOf(at time.Time) Moment { return Moment(at.Format(time.RFC3339Nano)) }

// LoadZone takes a name such as Europe/Berlin, or an offset such as +01:00.
func LoadZone(name string) (*time.Location, error) {
	if offset, ok := offsetZone(name); ok {
		return offset, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" { // that is another zone on every machine
		return nil, fmt.Errorf("%q is not a time zone such as Europe/Berlin, UTC or +01:00", name)
	}
	return zone, nil
}

// Zone is that of the task's times. The task must be valid.
func (t *Task) Zone() *time.Location {
	if t.Time == nil {
		return time.UTC
	}
	zone, _ := LoadZone(t.Time.Timezone)
	return zone
}

// A ruler marks time off in steps from an origin. A step of whole days follows
// the calendar, and so stays at one time of day when the clocks change.
type ruler struct {
	origin time.Time
	step   time.Duration
}

const day = 24 * time.Hour

func (r ruler) edge(i int) time.Time {
	if r.step%day == 0 {
		return r.origin.AddDate(0, 0, i*int(r.step/day))
	}
	return r.origin.Add(time.Duration(i) * r.step)
}

// index numbers the step that holds a time.
func (r ruler) index(at time.Time) int {
	i := int(at.Sub(r.origin) / r.step)
	if at.Before(r.edge(i)) {
		return i - 1
	} else if !at.Before(r.edge(i + 1)) {
		return i + 1
	}
	return i
}

// span is a Time that has been read.
type span struct {
	ruler
	end     time.Time
	buckets int
}

func (s *span) holds(at time.Time) bool { return !at.Before(s.origin) && at.Before(s.end) }

func (s *span) String() string {
	return fmt.Sprintf("%s of %s from %s to %s", counted(s.buckets, "bucket"), Duration{s.step}, s.origin.Format(time.RFC3339), s.end.Format(time.RFC3339))
}

func (t *Time) check() *fieldError {
	_, err := t.span()
	return err
}

func (t *Time) span() (*span, *fieldError) {
	if t == nil {
		return nil, nil
	}
	zone, err := LoadZone(t.Timezone)
	if err != nil {
		return nil, &fieldError{field: "timezone", problem: err.Error()}
	}
	start, startErr := t.Start.In(zone)
	end, endErr := t.End.In(zone)
	if err := firstBroken(
		rule{t.Start == "" || t.End == "", "time", "[time] needs a start and an end, as in start = 2026-03-14T08:00:00"},
		rule{startErr != nil, "start", fmt.Sprint(startErr)},
		rule{endErr != nil, "end", fmt.Sprint(endErr)},
		rule{!start.Before(end) || end.Sub(start) > MaxDuration, "end", "must be after the start, by up to 10 years"},
		rule{t.Bucket.Duration <= 0, "bucket", `give each bucket's length, as in bucket = "1h"`},
		rule{end.Sub(start)/MaxObjects > t.Bucket.Duration, "bucket", fmt.Sprintf("there would be more than the limit of %d", MaxObjects)},
	); err != nil {
		return nil, err
	}
	s := &span{ruler: ruler{start.In(zone), t.Bucket.Duration}, end: end.In(zone)}
	s.buckets = s.index(end.Add(-1)) + 1
	return s, nil
}

// Period is the time that the objects cover, or zero if they have none.
func (t *Task) Period() (start, end time.Time) {
	if s, _ := t.Time.span(); s != nil {
		return s.origin, s.end
	}
	return start, end
}
