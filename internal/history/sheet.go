package history

import (
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

// Sheet joins some windows, and holds one in memory at a time. It reads them all
// first, for their columns. One that cannot be read is left out, and told to skipped.
func Sheet(windows Reader, starts []time.Time, skipped func(error)) (sheet results.Sheet[task.Line]) {
	lost := map[time.Time]bool{}
	each := func(yield func(*Window) bool) {
		for _, start := range starts {
			window, err := windows.Load(start)
			if err == nil && !yield(window) {
				return
			}
			if err != nil && !lost[start] {
				lost[start] = true
				skipped(err)
			}
		}
	}
	for window := range each {
		sheet.Task = window.Result.Task.Name
		for _, column := range window.Result.Task.ResultColumns() {
			if !slices.Contains(sheet.Columns, column) {
				sheet.Columns = append(sheet.Columns, column)
			}
		}
	}
	sheet.Lines = func(yield func(task.Line) bool) {
		for window := range each {
			for line := range window.Result.Lines() {
				if !yield(line) {
					return
				}
			}
		}
	}
	return sheet
}
