package task

import (
	"fmt"
	"time"

	"github.com/soothsum/soothsum/internal/timestamp"
)

// MaxDuration keeps sums of deadlines far from overflowing.
const MaxDuration = 10 * 366 * 24 * time.Hour

// Duration is written as in "90s", "1h30m" or "2d".
type Duration struct{ time.Duration }

// String is as in "1h", and not "1h0m0s".
func (d Duration) String() string { return timestamp.FormatDuration(d.Duration) }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = timestamp.ParseDuration(string(text)); err != nil || d.Duration <= 0 || d.Duration > MaxDuration {
		return durationError(text)
	}
	return nil
}

// Set lets a Duration be a command's flag.
func (d *Duration) Set(text string) error { return d.UnmarshalText([]byte(text)) }

// Type names a Duration in a command's help.
func (*Duration) Type() string { return "duration" }

// durationError is text that is not a duration.
type durationError string

func (e durationError) Error() string {
	return fmt.Sprintf(`%q is not a length of time such as "30s", "10m" or "2d", of up to 10 years`, string(e))
}
