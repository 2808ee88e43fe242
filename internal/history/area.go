package history

import (
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/soothsum/soothsum/task"
)

// LinesAt has what a result says of each object's whole place, with the object whose line that is.
//
// On a pooled map that is seldom the object's own line. A large cell's value is only that of the readings which no
// smaller cell has. So a cell with smaller published ones in it gets their [Level], and says how many it averaged.
// A cell in which nothing is published gives way to the smallest published one around it.
func LinesAt(r *task.Result, objects []int) iter.Seq2[int, task.Line] {
	layout, shown := r.Task.Layout(), *r
	objects = slices.Clone(objects)
	averaged := map[int]string{}
	for i, object := range objects {
		areas := areasShown(r, layout, layout.Smallest(object))
		maps.DeleteFunc(areas, func(cell, _ int) bool { return cell > object }) // larger cells have later numbers
		if len(areas) == 0 || len(areas) == 1 && areas[object] > 0 {
			objects[i], _ = layout.Covering(r.Truths, object)
			continue
		}
		if len(averaged) == 0 {
			shown.Truths = slices.Clone(r.Truths)
		}
		block, _, _ := layout.Locate(object)
		shown.Truths[object] = meanByArea(r, &layout.Blocks[block], areas)
		averaged[object] = strconv.Itoa(len(areas))
	}
	return func(yield func(int, task.Line) bool) {
		for object, line := range shown.LinesOf(objects) {
			line.Averaged = averaged[object]
			if !yield(object, line) {
				return
			}
		}
	}
}

// Level is the average of a map's published cells in one bucket, each counted by the area that shows its value.
// It also gives how many those are. With none, there is no level.
func Level(r *task.Result, block, bucket int) (level task.Truth, cells int) {
	layout := r.Task.Layout()
	b := &layout.Blocks[block]
	smallest := make([]int, max(layout.Columns*layout.Rows, 1))
	for site := range smallest {
		smallest[site] = b.Object(bucket, site)
	}
	areas := areasShown(r, layout, smallest)
	if len(areas) == 0 {
		return task.Truth{Status: task.StatusWithheld}, 0
	}
	return meanByArea(r, b, areas), len(areas)
}

// areasShown counts, for each published cell, how many of some smallest cells show its value.
func areasShown(r *task.Result, layout *task.Layout, smallest []int) map[int]int {
	areas := map[int]int{}
	for _, object := range smallest {
		if cell, published := layout.Covering(r.Truths, object); published {
			areas[cell]++
		}
	}
	return areas
}

func meanByArea(r *task.Result, b *task.Block, areas map[int]int) task.Truth {
	cells := slices.Sorted(maps.Keys(areas)) // so that the sum rounds the same way each time
	if len(cells) == 1 {
		return r.Truths[cells[0]]
	}
	t := newTally(&b.Quantity)
	for _, cell := range cells {
		t.add(r.Truths[cell], b.Labels, float64(areas[cell]), r.Converged)
	}
	mean := t.truth(t.weight)
	if b.Kind == task.Label {
		mean.Value = float64(t.likeliest())
	}
	return mean
}
