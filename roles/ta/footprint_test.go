package ta

import (
	"testing"
	"time"

	"github.com/soothsum/soothsum/task"
)

func TestTasksOverlapWhenOneReadingCouldCountInBoth(t *testing.T) {
	area, hours := &task.Map{South: 48.1, West: 11.5, North: 48.11, East: 11.52, Cell: 500}, func(from, to task.Moment) *task.Time {
		return &task.Time{Start: "2026-03-14T" + from, End: "2026-03-14T" + to, Bucket: task.Duration{Duration: time.Hour}}
	}
	finer, north := *area, *area
	finer.Cell, north.South, north.North = 70, 49.1, 49.11
	own := footprintOf(&task.Task{Map: area, Time: hours("08:00", "10:00")})
	for other, want := range map[*task.Task]bool{
		{Map: &finer, Time: hours("09:00", "10:00")}: true, {Map: area}: true, {Time: hours("08:00", "10:00")}: true,
		{Map: area, Time: hours("10:00", "12:00")}: false, {Map: &north, Time: hours("08:00", "10:00")}: false,
		{Listing: task.Listing{Objects: []string{"a"}}, Time: hours("08:00", "10:00")}: false,
	} {
		if got := own.overlaps(footprintOf(other)); got != want {
			t.Errorf("got %t for %+v in %+v", got, other.Map, other.Time)
		}
	}
}
