package history

import (
	"iter"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

// Sheet joins some windows, and holds few in memory at a time. It reads them all
// first, for their columns. One that cannot be read is left out, and told to skipped.
func Sheet(windows Reader, starts []time.Time, skipped func(error)) (sheet results.Sheet[task.Line]) {
	lost := map[time.Time]bool{}
	all := each(windows, starts, func(start time.Time, err error) {
		if !lost[start] {
			lost[start] = true
			skipped(err)
		}
	})
	for window := range all {
		sheet.Task = window.Result.Task.Name
		for _, column := range window.Result.Task.ResultColumns() {
			if !slices.Contains(sheet.Columns, column) {
				sheet.Columns = append(sheet.Columns, column)
			}
		}
	}
	sheet.Lines = func(yield func(task.Line) bool) {
		for window := range all {
			for line := range window.Result.Lines() {
				if !yield(line) {
					return
				}
			}
		}
	}
	return sheet
}

// each gives the windows that can be read, in order. It reads a few ahead, on other cores.
func each(windows Reader, starts []time.Time, skipped func(time.Time, error)) iter.Seq[*Window] {
	const ahead = 4
	type loaded struct {
		window *Window
		err    error
	}
	return func(yield func(*Window) bool) {
		var queue []chan loaded
		for i, start := range starts {
			for next := i + len(queue); next < min(i+ahead, len(starts)); next++ {
				done := make(chan loaded, 1)
				queue = append(queue, done)
				go func() {
					window, err := windows.Load(starts[next])
					done <- loaded{window, err}
				}()
			}
			got := <-queue[0]
			if queue = queue[1:]; got.err != nil {
				skipped(start, got.err)
			} else if !yield(got.window) {
				return
			}
		}
	}
}
