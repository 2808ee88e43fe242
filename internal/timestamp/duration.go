package timestamp

import (
	"cmp"
	"errors"
	"strings"
	"time"
)

// FormatDuration leaves out the units that are zero: "1h", and not "1h0m0s".
func FormatDuration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// ParseDuration also takes days, as in "2d12h".
func ParseDuration(text string) (time.Duration, error) {
	const mostDays = 10_000 * time.Hour // so that their sum cannot overflow
	days, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		days, rest = "0", days
	}
	inDays, daysErr := time.ParseDuration(days + "h")
	d, err := time.ParseDuration(cmp.Or(rest, "0"))
	if inDays < 0 || inDays > mostDays {
		err = errors.New("the days are out of range")
	}
	return d + 24*inDays, cmp.Or(err, daysErr)
}
