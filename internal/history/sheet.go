package history

import (
	"slices"
	"time"

	"github.com/soothsum/soothsum/task"
)

// Sheet joins some windows, and holds one in memory at a time. It reads them all
// first, for their columns. failure reports one that could not be read again.
func Sheet(windows Reader, starts []time.Time) (sheet task.Sheet, failure func() error, err error) {
	for _, start := range starts {
		window, err := windows.Load(start)
		if err != nil {
			return sheet, nil, err
		}
		sheet.Task = window.Result.Task.Name
		for _, column := range window.Result.Task.ResultColumns() {
			if !slices.Contains(sheet.Columns, column) {
				sheet.Columns = append(sheet.Columns, column)
			}
		}
	}
	var late error
	sheet.Lines = func(yield func(task.Line) bool) {
		for _, start := range starts {
			var window *Window
			if window, late = windows.Load(start); late != nil {
				return
			}
			for line := range window.Result.Lines() {
				if !yield(line) {
					return
				}
			}
		}
	}
	return sheet, func() error { return late }, nil
}
