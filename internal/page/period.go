package page

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/soothsum/soothsum/task"
)

// A period has the buckets that start at from or later, and before to. An end that is zero is open.
type period struct{ from, to time.Time }

func (p period) holds(start time.Time) bool {
	return (p.from.IsZero() || !start.Before(p.from)) && (p.to.IsZero() || start.Before(p.to))
}

// windows picks those that can have the period's buckets. With no from, it takes the latest ones.
func (p period) windows(starts []time.Time) []time.Time {
	if !p.to.IsZero() {
		end, _ := slices.BinarySearchFunc(starts, p.to, time.Time.Compare)
		starts = starts[:end]
	}
	if p.from.IsZero() {
		return starts[max(len(starts)-monthOfHours, 0):]
	}
	first, exact := slices.BinarySearchFunc(starts, p.from, time.Time.Compare)
	if !exact { // the window before may have later buckets
		first = max(first-1, 0)
	}
	return starts[first:]
}

func (q *query) period(latest *view) period {
	p := period{q.moment("from", latest.zone), q.moment("to", latest.zone)}
	if latest.Result.Task.Time == nil && p != (period{}) {
		q.reject("a period", "is for a task with times, and this has none")
	}
	if !p.to.IsZero() && p.to.Before(p.from) {
		q.reject("to", "is before from")
	}
	return p
}

// leastMilliseconds is in 1973. A number under it is more likely a count of seconds, or a date with no hyphens.
const leastMilliseconds = 1e11

// moment reads Unix milliseconds, or a time that is in zone unless it names its own. It is zero if absent.
func (q *query) moment(name string, zone *time.Location) time.Time {
	text := q.Get(name)
	if text == "" {
		return time.Time{}
	}
	milliseconds, err := strconv.ParseInt(text, 10, 64)
	if err == nil && (milliseconds == 0 || milliseconds >= leastMilliseconds) {
		return time.UnixMilli(milliseconds)
	}
	if err != nil {
		if at, err := task.Moment(text).In(zone); err == nil {
			return at
		}
	}
	q.reject(name, fmt.Sprintf("must be Unix milliseconds, or a time such as 2026-03-14T08:00:00Z with any + written as %%2B, not %.40q", text))
	return time.Time{}
}
