package volunteer

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/soothsum/soothsum/internal/state"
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

func (d draft) isEmpty() bool { return len(d.Files)+len(d.Typed) == 0 }

type file struct {
	ID        int
	Name, Key string
	Format    task.Format
}

// clear deletes all that says what the volunteer measured, or where.
func (w *visit) clear() error {
	clear(w.Drafts)
	w.Results, w.Home, w.Sendings = nil, "", []sending{}
	return w.save(state.Record{Key: user.WalksKey})
}

func (w *visit) edit(r Request) (err error) {
	if !slices.Contains(w.names(), r.Task) {
		return errClosed
	}
	t, d := w.latest(r.Task).run.Task, w.Drafts[r.Task]
	var blobs []state.Record
	switch r.Action {
	case "add-file":
		blobs = append(blobs, blob(r.Content))
		err = w.addFile(&d, r.Name, blobs[0])
	case "set":
		err = d.set(r.ID, r.Control)
	case "type":
		err = w.addReadings(&d, t, r)
	case "answer":
		w.answer(&d, t, r)
	case "remove":
		d.remove(r.ID)
	default:
		err = fmt.Errorf("the page has no action %q", r.Action)
	}
	if err != nil {
		return err
	}
	w.Drafts[r.Task], w.Chosen = d, r.Task
	return w.save(blobs...)
}

func (n *notes) nextID() int {
	n.LastID++
	return n.LastID
}

func (w *visit) addFile(d *draft, name string, content state.Record) error {
	if len(content.Value) > maxFileBytes {
		return said(fmt.Sprintf("%s is larger than the %d MB that this page takes. Split it into smaller files.", name, maxFileBytes>>20))
	}
	added := file{ID: w.nextID(), Name: name, Key: content.Key}
	// A logger's file is picked again when it has grown. Keeping both would count the older rows twice.
	isEarlier := func(f file) bool { return f.Key == content.Key || f.Name == name && w.begins(content.Value, f) }
	if at := slices.IndexFunc(d.Files, isEarlier); at >= 0 {
		added.Format = d.Files[at].Format
	}
	d.Files = append(slices.DeleteFunc(d.Files, isEarlier), added)
	return nil
}

func (w *visit) begins(content []byte, with file) bool {
	earlier, err := w.store.Get(with.Key)
	return err == nil && bytes.HasPrefix(content, earlier)
}

func (d *draft) set(id int, c Control) error {
	at := slices.IndexFunc(d.Files, func(f file) bool { return f.ID == id })
	if at < 0 {
		return nil
	}
	format := &d.Files[at].Format
	c.applyTo(format)
	if err := format.Check(); err != nil {
		return saidOf("That setting cannot be used.", err)
	}
	return nil
}

func (d *draft) remove(id int) {
	d.Files = slices.DeleteFunc(d.Files, func(f file) bool { return f.ID == id })
	d.Typed = slices.DeleteFunc(d.Typed, func(t Typed) bool { return t.ID == id })
	d.dropIdleSkips()
}

// dropIdleSkips forgets that items were skipped once there is no file that could answer them.
func (d *draft) dropIdleSkips() {
	if len(d.Files) == 0 {
		d.Typed = slices.DeleteFunc(d.Typed, func(t Typed) bool { return t.IsBlank && t.Text == "" })
	}
}
