package history

import (
	"compress/gzip"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

// SheetOf is a result's sheet. If the lines with no value are left out, they are never made.
func SheetOf(r *task.Result, omitEmpty bool) results.Sheet[task.Line] {
	if !omitEmpty {
		return results.Sheet[task.Line](r.Sheet())
	}
	var objects []int
	for j, t := range r.Truths {
		if t.Status != task.StatusWithheld {
			objects = append(objects, j)
		}
	}
	return SheetOfObjects(r, objects)
}

// SheetOfObjects has the lines of just some of a result's objects.
func SheetOfObjects(r *task.Result, objects []int) results.Sheet[task.Line] {
	sheet := results.Sheet[task.Line](r.Sheet())
	sheet.Lines = func(yield func(task.Line) bool) {
		for _, line := range r.LinesOf(objects) {
			if !yield(line) {
				return
			}
		}
	}
	return sheet
}

// Sheet joins some windows, and holds few in memory at a time. One that cannot be read
// is left out, and told to skipped. If none can, the sheet has no columns.
func Sheet(windows Folder, starts []time.Time, omitEmpty bool, skipped func(error)) (sheet results.Sheet[task.Line]) {
	last, err := Latest(windows, starts)
	if last == nil {
		skipped(err)
		return sheet
	}
	sheet.Task = last.Result.Task.Name
	for _, start := range starts {
		for _, column := range windows.columns(start) {
			if !slices.Contains(sheet.Columns, column) {
				sheet.Columns = append(sheet.Columns, column)
			}
		}
	}
	sheet.Lines = func(yield func(task.Line) bool) {
		for window := range each(windows, starts, skipped) {
			for line := range SheetOf(window.Result, omitEmpty).Lines {
				if !yield(line) {
					return
				}
			}
		}
	}
	return sheet
}

// columns are a window's, or none if it cannot be read. Its file's gzip header has them, so
// that it is not unpacked twice. One from an earlier release has to be.
func (f Folder) columns(start time.Time) []string {
	file, err := os.Open(f.path(start))
	if err != nil {
		return nil
	}
	defer file.Close()
	if header, err := gzip.NewReader(file); err == nil && header.Comment != "" {
		// No checksum covers the header.
		if columns := strings.Split(header.Comment, ","); results.AreColumns(columns) {
			return columns
		}
	}
	window, err := f.Load(start)
	if err != nil {
		return nil
	}
	return window.Result.Task.ResultColumns()
}

// each gives the windows that can be read, in order. It reads a few ahead, on other cores.
func each(windows Reader, starts []time.Time, skipped func(error)) iter.Seq[*Window] {
	const ahead = 4
	type loaded struct {
		window *Window
		err    error
	}
	return func(yield func(*Window) bool) {
		var queue []chan loaded
		for i := range starts {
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
				skipped(got.err)
			} else if !yield(got.window) {
				return
			}
		}
	}
}
