package history

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
)

const format = 1

// Encode gives a window's file.
func Encode(r *task.Result, withheld string) (_ []byte, err error) {
	saved := &state.Window{
		Format: format, Withheld: withheld, Receipt: r.Receipt,
		Converged: r.Converged, Rounds: uint32(r.Rounds), Users: uint32(r.Users), Stayed: uint32(r.Stayed),
	}
	if saved.Terms, saved.Objects, err = r.Task.Encode(); err != nil {
		return nil, err
	}
	for _, t := range r.Truths {
		saved.Values, saved.Uncertainties = append(saved.Values, t.Value), append(saved.Uncertainties, t.Uncertainty)
		saved.Spreads = append(saved.Spreads, t.Spread)
		saved.Observers, saved.Statuses = append(saved.Observers, uint32(t.Observers)), append(saved.Statuses, byte(t.Status))
	}
	encoded, err := proto.Marshal(saved)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&file, gzip.BestSpeed) // the level exists, and a buffer cannot fail
	packer.Name = Fingerprint(r.Task)                       // see [Folder.editions]
	_, _ = packer.Write(encoded)
	_ = packer.Close()
	return file.Bytes(), nil
}

// Decode reverses [Encode].
func Decode(file io.Reader) (*Window, error) {
	damaged, saved := errors.New("the window's file is damaged"), &state.Window{}
	unpacker, err := gzip.NewReader(file)
	if err != nil {
		return nil, damaged
	}
	if encoded, err := io.ReadAll(unpacker); err != nil || proto.Unmarshal(encoded, saved) != nil {
		return nil, damaged
	}
	if saved.Format != format {
		return nil, fmt.Errorf("it is in format %d, and this version reads format %d: upgrade peer", saved.Format, format)
	}
	t, err := task.Decode(saved.Terms, saved.Objects)
	if err != nil {
		return nil, err
	}
	w := &Window{Withheld: saved.Withheld, Result: task.Withheld(t)}
	w.Start, w.End = t.Period()
	r := w.Result
	r.Converged, r.Rounds, r.Users, r.Stayed, r.Receipt = saved.Converged, int(saved.Rounds), int(saved.Users), int(saved.Stayed), saved.Receipt
	if len(r.Truths) != min(len(saved.Values), len(saved.Uncertainties), len(saved.Observers), len(saved.Statuses)) {
		return nil, damaged
	}
	for j := range r.Truths {
		r.Truths[j] = task.Truth{Value: saved.Values[j], Uncertainty: saved.Uncertainties[j], Observers: int(saved.Observers[j]), Status: task.Status(saved.Statuses[j])}
		if j < len(saved.Spreads) { // an earlier release stored none
			r.Truths[j].Spread = saved.Spreads[j]
		}
	}
	w.hideCounts()
	return w, nil
}

// hideCounts takes out the counts of objects under the floor, which format 1 stored, and which could
// draw one user's route. The receipt then no longer fits: see [Folder.Export].
func (w *Window) hideCounts() {
	r := w.Result
	for j, t := range r.Truths {
		if t.Observers == 0 || t.Observers >= r.Task.MinObservers {
			continue
		}
		if w.stored == nil {
			w.stored = slices.Clone(r.Truths)
		}
		r.Truths[j].Observers = 0
	}
}
