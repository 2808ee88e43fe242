package task

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/soothsum/soothsum/internal/timestamp"
)

// Time is a period that is cut into buckets. A recurring task needs none of its
// fields: there, Start sets where windows begin, and End when they stop.
type Time struct {
	Start  Moment   `toml:"start,omitempty"`
	End    Moment   `toml:"end,omitempty"`
	Bucket Duration `toml:"bucket,omitempty"`
	// Delay holds a run back, or open, for this long after its period has ended.
	Delay Duration `toml:"delay,omitempty"`
	// Timezone is that of times that name none, here and in readings. Empty is UTC.
	Timezone string `toml:"timezone,omitempty"`

	// format1 marks terms that were stored in that format, and so keep its buckets.
	format1 bool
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
	stamp, err := m.stamp(zone)
	return stamp.Time, err
}

func (m Moment) stamp(zone *time.Location) (timestamp.Stamp, error) {
	// A window's own moments are read many times, and the search for a format is slow.
	if at, err := time.ParseInLocation(time.RFC3339Nano, string(m), time.UTC); err == nil {
		return timestamp.Exact(at), nil
	}
	stamp, err := new(timestamp.Reader).Read(string(m), zone)
	if err != nil {
		return stamp, fmt.Errorf("%q is not a time such as 2026-03-14 08:00", string(m))
	}
	return stamp, nil
}

// MomentOf writes a time with its offset.
func MomentOf(at time.Time) Moment { return Moment(at.Format(time.RFC3339Nano)) }

// Zone is that of the task's times. The task must be valid.
func (t *Task) Zone() *time.Location {
	if t.Time == nil {
		return time.UTC
	}
	zone, _ := timestamp.LoadZone(t.Time.Timezone)
	return zone
}

// Delay is that of the task's time, or zero.
func (t *Task) Delay() time.Duration { return cmp.Or(t.Time, &Time{}).Delay.Duration }

// span is a Time that has been read.
type span struct {
	timestamp.Ruler
	end     time.Time
	buckets int
}

func (t *Time) check() *fieldError {
	_, err := t.span()
	return err
}

func (t *Time) span() (*span, *fieldError) {
	if t == nil {
		return nil, nil
	}
	zone, err := timestamp.LoadZone(t.Timezone)
	if err != nil {
		return nil, &fieldError{field: "timezone", problem: err.Error()}
	}
	origin, startErr := t.Start.stamp(zone)
	start := origin.Time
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
	s := &span{Ruler: timestamp.NewRuler(origin, zone, t.Bucket.Duration), end: end.In(zone)}
	s.Format1 = t.format1
	s.buckets = s.Index(end.Add(-1)) + 1
	return s, nil
}

// Period is the time that the objects cover, or zero if they have none.
func (t *Task) Period() (start, end time.Time) {
	if s, _ := t.Time.span(); s != nil {
		return s.Edge(0), s.end
	}
	return start, end
}
