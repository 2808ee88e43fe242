package volunteer

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/task"
)

// maxFileBytes keeps the page usable, since it reads its files again after each change.
const maxFileBytes = 5 << 20

// draft is the readings that a volunteer has picked or typed for a task.
type draft struct {
	Files []file
	Typed []Typed
}

type file struct {
	ID        int
	Name, Key string
	Format    task.Format
}

// Typed is a reading that was given on the page.
type Typed struct {
	ID int
	task.Row
}

func (w *visit) edit(r Request) error {
	if r.Action == "clear" {
		clear(w.Drafts)
		w.Results, w.Home = nil, ""
		return w.save(state.Record{Key: user.WalkEndsKey})
	}
	name := w.chosen()
	if name == "" {
		return errClosed
	}
	d := w.Drafts[name]
	switch r.Action {
	case "add-file":
		if len(r.Content) > maxFileBytes {
			return fmt.Errorf("%s is larger than the %d MB that this page takes: split it, or use the peer command", r.Name, maxFileBytes>>20)
		}
		// A logger's file is picked again when it has grown. Keeping both would count the older rows twice.
		content := blob(r.Content)
		d.Files = slices.DeleteFunc(d.Files, func(f file) bool { return f.Key == content.Key || f.Name == r.Name && w.begins(r.Content, f) })
		w.LastID++
		d.Files = append(d.Files, file{ID: w.LastID, Name: r.Name, Key: content.Key})
		w.Drafts[name] = d
		return w.save(content)
	case "format":
		if err := r.Format.Check(); err != nil {
			return err
		}
		if at := slices.IndexFunc(d.Files, func(f file) bool { return f.ID == r.ID }); at >= 0 {
			d.Files[at].Format = r.Format
		}
	case "type", "answer", "unanswer":
		for _, typed := range r.Typed {
			if r.Action != "type" { // an item has one, so this takes the place of the last
				d.Typed = slices.DeleteFunc(d.Typed, func(old Typed) bool { return old.Object == typed.Object && old.Quantity == typed.Quantity })
			}
			if r.Action != "unanswer" {
				w.LastID++
				d.Typed = append(d.Typed, Typed{w.LastID, typed.Row})
			}
		}
	case "remove":
		d.Files = slices.DeleteFunc(d.Files, func(f file) bool { return f.ID == r.ID })
		d.Typed = slices.DeleteFunc(d.Typed, func(t Typed) bool { return t.ID == r.ID })
	default:
		return fmt.Errorf("the page has no action %q", r.Action)
	}
	w.Drafts[name] = d
	return w.save()
}

func (w *visit) begins(content []byte, with file) bool {
	earlier, err := w.store.Get(with.Key)
	return err == nil && bytes.HasPrefix(content, earlier)
}

// span is the task to match readings to. For a recurring one, it covers the windows that are open and those that
// have begun since the page last looked. With a summary, it covers the summaries in the same way.
func (n *notes) span(name string) *task.Task {
	last := n.latest(name).Task
	if !last.Recurs() {
		return last
	}
	if last.IsSummary {
		return spanOfSummaries(last, ofKind(n.open(name), true))
	}
	series, whole := *last, *last
	series.Time, whole.Time = new(*last.Time), new(*last.Time)
	series.Time.End = ""
	if open := n.open(name); len(open) > 0 && open[0].Task.Recurs() {
		whole.Time.Start = open[0].Task.Time.Start
	} else if _, end := last.Period(); !last.LastWindow {
		last = series.Window(slices.MaxFunc([]time.Time{end, time.Now()}, time.Time.Compare))
		whole.Time.Start = last.Time.Start
	}
	for range task.MaxOpenWindows {
		if _, end := last.Period(); !last.LastWindow && !end.After(time.Now()) {
			last = series.Window(end)
		}
	}
	whole.Time.End = last.Time.End
	return &whole
}

func spanOfSummaries(last *task.Task, open []*roles.Run) *task.Task {
	whole := *last
	whole.Time = new(*last.Time)
	if len(open) > 0 {
		whole.Time.Start = open[0].Task.Time.Start
	}
	if _, end := last.Period(); !last.LastWindow && !end.After(time.Now()) {
		series := *last
		series.Time = new(*last.Time)
		series.Time.End = ""
		whole.Time.End = series.SummaryFrom(end).Time.End
	}
	return &whole
}
