package testnet

import (
	"math"
	"slices"

	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/task"
)

// everyLine puts back the empty lines, if a file has left them out.
func (s *Scenario) everyLine(lines []task.Line) []task.Line {
	if len(lines) == s.plan.Objects() {
		return lines
	}
	all := slices.Collect(task.Withheld(s.Task).Lines())
	for j := range all {
		if len(lines) > 0 && lines[0].Title() == all[j].Title() {
			all[j], lines = lines[0], lines[1:]
		}
	}
	return all
}

// pooled gives each object's readings, one a user, and the known truths. A reading counts in the smallest published cell that
// holds it. So the truth of a larger cell is that of the places where its readings were taken, and not of its whole area.
func (s *Scenario) pooled(lines []task.Line) (readings [][]float64, known []task.Reading) {
	layout, truthOf := s.Task.Layout(), slices.Repeat([]float64{math.NaN()}, len(lines))
	for _, k := range s.Known {
		truthOf[k.Object] = k.Value
	}
	merge := func(object int, values []float64, scale string) float64 {
		own := make([]task.Reading, len(values))
		for i, value := range values {
			own[i].Value = value
		}
		block, _, _ := layout.Locate(object)
		if b := &layout.Blocks[block]; b.Kind == task.Label && !slices.ContainsFunc(values, math.IsNaN) {
			return plan.Commonest(own, len(b.Labels))
		}
		return plan.Mean(own, scale)
	}
	readings, truths := make([][]float64, len(lines)), map[int][]float64{}
	for _, user := range s.Users {
		read, actual := map[int][]float64{}, map[int][]float64{}
		for _, r := range user.Readings {
			j, ok := r.Object, true
			for ok && lines[j].Value == "" {
				j, ok = layout.Parent(j)
			}
			if ok && j != r.Object {
				read[j], actual[j] = append(read[j], r.Value), append(actual[j], truthOf[r.Object])
			} else if ok && !math.IsNaN(truthOf[j]) {
				readings[j] = append(readings[j], r.Value)
			}
		}
		for j := range read {
			block, _, _ := layout.Locate(j)
			scale := layout.Blocks[block].Scale
			readings[j], truths[j] = append(readings[j], merge(j, read[j], scale)), append(truths[j], merge(j, actual[j], scale))
		}
	}
	for j, values := range truths {
		truthOf[j] = merge(j, values, task.Linear)
	}
	for j, value := range truthOf {
		if !math.IsNaN(value) {
			known = append(known, task.Reading{Object: j, Value: value})
		}
	}
	return readings, known
}
