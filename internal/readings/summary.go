package readings

import (
	"slices"

	"github.com/soothsum/soothsum/task"
)

func isNumber(layout *task.Layout, object int) bool {
	block, _, _ := layout.Locate(object)
	return layout.Blocks[block].Kind == task.Number
}

// timesByObject has when a user read each object of a summary, in order. It is nil for any other run.
func (s *selector) timesByObject(c *collected) map[int][]int64 {
	if !s.task.IsSummary || !s.needs.Time {
		return nil
	}
	times := map[int][]int64{}
	for i, r := range c.readings {
		times[r.Object] = append(times[r.Object], c.times[i])
	}
	for _, own := range times {
		slices.Sort(own)
	}
	return times
}

// adjusted sets a summary's numbers against the levels.
func (s *selector) adjusted(plain []task.Reading, times map[int][]int64) []task.Reading {
	if !s.task.IsSummary {
		return plain
	}
	sent := slices.Clone(plain)
	for i, r := range plain {
		sent[i].Value = s.device.Levels.Adjust(s.layout, r, times[r.Object])
	}
	return sent
}
