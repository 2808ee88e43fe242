package history

import (
	"compress/gzip"
	"iter"
	"os"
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
	sheet.Columns = jointColumns(windows.editions(starts))
	sheet.Lines = func(yield func(task.Line) bool) {
		for window := range Each(windows, starts, skipped) {
			complete := completer(window.Result.Task)
			for line := range SheetOf(window.Result, omitEmpty).Lines {
				if !yield(complete(line)) {
					return
				}
			}
		}
	}
	return sheet
}

// editions has a task for each [Fingerprint] among the windows that can be read. A file's gzip
// header has its own, so that few are unpacked twice. One from an earlier release has to be.
func (f Folder) editions(starts []time.Time) (tasks []*task.Task) {
	seen := map[string]bool{}
	for _, start := range starts {
		if seen[f.fingerprint(start)] {
			continue
		}
		window, err := f.Load(start)
		if err != nil {
			continue
		}
		fingerprint := Fingerprint(window.Result.Task)
		if !seen[fingerprint] {
			tasks = append(tasks, window.Result.Task)
		}
		seen[fingerprint] = true
	}
	return tasks
}

// fingerprint is empty if the file's header has none. No checksum covers it, but a damaged one matches no other.
func (f Folder) fingerprint(start time.Time) string {
	file, err := os.Open(f.path(start))
	if err != nil {
		return ""
	}
	defer file.Close()
	header, err := gzip.NewReader(file)
	if err != nil {
		return ""
	}
	return header.Name
}

// Each gives the windows that can be read, in order. It reads a few ahead, on other cores.
func Each(windows Reader, starts []time.Time, skipped func(error)) iter.Seq[*Window] {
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
