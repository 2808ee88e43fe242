package plan

import (
	"math"
	"testing"
	"time"

	"github.com/soothsum/soothsum/task"
)

func TestOneHourDoesNotStandForALongGap(t *testing.T) {
	start := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	hour := func(h int) int64 { return start.Add(time.Duration(h) * time.Hour).UnixMicro() }
	// Ten days have levels, but for their nights. The last hour is far above the rest, and then the task stops.
	var levels Series
	for h := range 10 * 24 {
		if h%24 >= 8 {
			levels = append(levels, Level{Start: hour(h), End: hour(h + 1), Value: 10})
		}
	}
	levels[len(levels)-1].Value = 50
	want := (239*10 + 13*50) / 252.0
	if got := levels.mean(start, start.AddDate(0, 1, 0), task.Linear); math.Abs(got-want) > 0.01 {
		t.Errorf("the mean is %v, want %v", got, want)
	}
	if got := levels.atEach([]int64{hour(10*24 + 3), hour(20 * 24)}, task.Linear); got[0].Value != 50 || math.Abs(got[1].Value-10.25) > 1e-9 {
		t.Errorf("walks soon after the last level, and long after it, are set against %v", got)
	}
}
