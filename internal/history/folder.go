package history

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/task"
)

const (
	format = 1
	// fileName sorts by time, and has no colon, for Windows.
	fileName = "20060102T150405.000000000Z.window"
)

// Folder is the history in a cloud's state folder.
type Folder string

func (f Folder) dir() string { return filepath.Join(string(f), "history") }

func (f Folder) path(start time.Time) string {
	return filepath.Join(f.dir(), start.UTC().Format(fileName))
}

// Starts implements [Reader].
func (f Folder) Starts() (starts []time.Time, err error) {
	entries, err := os.ReadDir(f.dir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if start, err := time.Parse(fileName, entry.Name()); err == nil {
			starts = append(starts, start)
		}
	}
	return starts, nil
}

// Save records a window, whole or not at all, and returns once it is on disk.
func (f Folder) Save(r *task.Result, withheld string) (err error) {
	saved := &state.Window{
		Format: format, Withheld: withheld, Receipt: r.Receipt,
		Converged: r.Converged, Rounds: uint32(r.Rounds), Users: uint32(r.Users), Stayed: uint32(r.Stayed),
	}
	if saved.Terms, saved.Objects, err = r.Task.Encode(); err != nil {
		return err
	}
	for _, t := range r.Truths {
		saved.Values, saved.Uncertainties = append(saved.Values, t.Value), append(saved.Uncertainties, t.Uncertainty)
		saved.Observers, saved.Statuses = append(saved.Observers, uint32(t.Observers)), append(saved.Statuses, byte(t.Status))
	}
	encoded, err := proto.Marshal(saved)
	if err != nil {
		return err
	}
	var file bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&file, gzip.BestSpeed) // the level exists, and a buffer cannot fail
	_, _ = packer.Write(encoded)
	_ = packer.Close()
	start, _ := r.Task.Period()
	if err := os.MkdirAll(f.dir(), 0o700); err != nil {
		return err
	}
	if err := state.WriteFile(f.path(start), file.Bytes()); err != nil {
		return fmt.Errorf("cannot save the history in %s: %w", f, err)
	}
	return nil
}

// Load implements [Reader].
func (f Folder) Load(start time.Time) (*Window, error) {
	file, err := os.Open(f.path(start))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	window, err := decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return window, nil
}

func decode(file io.Reader) (*Window, error) {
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
		r.Truths[j] = truth.Truth{Value: saved.Values[j], Uncertainty: saved.Uncertainties[j], Observers: int(saved.Observers[j]), Status: truth.Status(saved.Statuses[j])}
	}
	return w, nil
}
