package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

const (
	// fileName sorts by time, and has no colon, for Windows.
	fileName = "20060102T150405.000000000Z.window"
)

// Folder is the history in a cloud's state folder.
type Folder string

// Summaries is the history of a task's summaries.
func (f Folder) Summaries() Folder { return Folder(filepath.Join(string(f), "summaries")) }

// Of is the history that a run's result belongs in.
func (f Folder) Of(run *task.Task) Folder {
	if run.IsSummary {
		return f.Summaries()
	}
	return f
}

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
func (f Folder) Save(r *task.Result, withheld string) error {
	file, err := Encode(r, withheld)
	if err != nil {
		return err
	}
	start, _ := r.Task.Period()
	if err := os.MkdirAll(f.dir(), 0o700); err != nil {
		return err
	}
	if err := state.WriteFile(f.path(start), file); err != nil {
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
	window, err := Decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return window, nil
}

// LastPublished is when the newest window that was not withheld was saved.
func (f Folder) LastPublished() (saved time.Time, ok bool) {
	starts, _ := f.Starts() // then there is none to tell of
	for _, start := range slices.Backward(starts) {
		window, err := f.Load(start)
		if info, statErr := os.Stat(f.path(start)); err == nil && statErr == nil && window.Withheld == "" {
			return info.ModTime(), true
		}
	}
	return saved, false
}

// Export gives a window's result with a receipt that fits it. If counts have been taken out, or the empty lines will
// be and the receipt is too old to allow that, the cloud signs it afresh. The authorities' statements do not cover the lines, and so still hold.
func (f Folder) Export(start time.Time, omitEmpty bool) (*task.Result, error) {
	window, err := f.Load(start)
	if err != nil {
		return nil, err
	}
	result := window.Result
	if result.Receipt == nil {
		return result, nil
	}
	receipt, err := wire.ParseReceipt(result.Receipt)
	if err != nil {
		return nil, err
	}
	if window.stored == nil && (!omitEmpty || receipt.Cloud.Published != "") {
		return result, nil
	}
	identity, err := state.ReadIdentity(string(f))
	if err != nil {
		return nil, fmt.Errorf("the window must be signed afresh, which takes the cloud's key: %w", err)
	}
	signed, statement := *result, receipt.Cloud
	if window.stored != nil {
		signed.Truths = window.stored
	}
	if lines, _ := results.Digest(signed.Lines()); lines != statement.Result || !statement.Signer.MatchesPrivateKey(identity) {
		return nil, fmt.Errorf("%s is not a window that this cloud signed", f.path(start))
	}
	receipt.Cloud, err = receipt.Sign(identity, WithDigests(statement, result))
	result.Receipt = receipt.JSON()
	return result, err
}

// WithDigests makes a cloud's statement cover a result, with its empty lines or without.
func WithDigests(statement wire.Statement, r *task.Result) wire.Statement {
	statement.Result, statement.Cells = results.Digest(r.Lines())
	statement.Published, statement.PublishedCells = results.DigestPublished(SheetOf(r, true).Lines)
	return statement
}
