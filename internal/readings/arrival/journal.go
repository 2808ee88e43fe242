//go:build !js

// Package arrival takes rows as they come from a sensor or a stream, stamps each with its time of arrival, and keeps
// them in a folder. That folder is then read like any other.
package arrival

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// hourLayout starts a file's name, in UTC.
const hourLayout = "2006-01-02T15"

// A Journal is a folder with a file for each hour and each origin of rows.
type Journal struct {
	Folder   string
	Progress *log.Logger

	mu sync.Mutex
	// failing says that the last write failed, and was reported.
	failing, closed bool
}

// A batch is stamped rows that arrived together.
type batch struct {
	origin string
	at     time.Time
	// heading starts a file of CSV. JSON Lines have none.
	heading string
	lines   []byte
}

// fileName differs with the origin and the heading, since one file's rows must all have the same columns.
func (b batch) fileName() string {
	ending := "csv"
	if b.heading == "" {
		ending = "jsonl"
	}
	hash := sha256.Sum256([]byte(b.origin + "\n" + b.heading))
	return fmt.Sprintf("%s_%x.%s", b.at.UTC().Format(hourLayout), hash[:4], ending)
}

// Exists reports whether the folder has been made, perhaps before a restart.
func (j *Journal) Exists() bool {
	_, err := os.Stat(j.Folder)
	return err == nil
}

// Create makes the folder if need be.
func (j *Journal) Create() error { return os.MkdirAll(j.Folder, 0o700) }

// add returns once the rows are on the disk. A full disk must not stop a service, so a failure is only reported.
func (j *Journal) add(b batch) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed || len(b.lines) == 0 {
		return
	}
	err := j.write(b)
	switch {
	case err != nil && !j.failing:
		j.Progress.Printf("warning: new readings are being lost, since they cannot be saved: %v", err)
	case err == nil && j.failing:
		j.Progress.Print("new readings are being saved again")
	}
	j.failing = err != nil
}

func (j *Journal) write(b batch) error {
	if err := j.Create(); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(j.Folder, b.fileName()), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := cutTornLine(file)
	if err != nil {
		return err
	}
	text := b.lines
	if size == 0 {
		text = append([]byte(b.heading), b.lines...)
		syncFolder(j.Folder)
	}
	if _, err := file.WriteAt(text, size); err != nil {
		return err
	}
	return file.Sync()
}

// cutTornLine removes what a crash has left of a last line, or else 12.5 could count as 1. It returns the new size.
func cutTornLine(file *os.File) (size int64, err error) {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return 0, err
	}
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	if err != nil || last[0] == '\n' {
		return info.Size(), err
	}
	text, err := io.ReadAll(file)
	if err != nil {
		return 0, err
	}
	size = int64(bytes.LastIndexByte(text, '\n') + 1)
	return size, file.Truncate(size)
}

// syncFolder makes a new file's name last through a power cut, on the systems that allow it.
func syncFolder(path string) {
	folder, err := os.Open(path)
	if err != nil {
		return
	}
	defer folder.Close()
	_ = folder.Sync()
}

// DropBefore deletes the files whose hours are over by some time.
func (j *Journal) DropBefore(end time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	entries, _ := os.ReadDir(j.Folder) // there may be no folder, and a scan reports any other fault
	for _, entry := range entries {
		hour, _, _ := strings.Cut(entry.Name(), "_")
		start, err := time.Parse(hourLayout, hour)
		if err != nil || start.Add(time.Hour).After(end) {
			continue
		}
		err = os.Remove(filepath.Join(j.Folder, entry.Name()))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			j.Progress.Printf("warning: old readings cannot be deleted: %v", err)
			return
		}
	}
}

// Close ends the writing, though a stream may go on.
func (j *Journal) Close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
}
