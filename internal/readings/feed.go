package readings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/soothsum/soothsum/internal/textfile"
	"github.com/soothsum/soothsum/task"
)

// feed is some files, folders and streams, which are read as one. It holds only
// the rows that a recurring task has not finished with.
type feed struct {
	blank table // has the format
	label string

	mu      sync.Mutex
	named   []*file
	folders []*folder
	// track has the fixes of the GPX files that hold no readings.
	track track
}

// Read reads files or folders to their ends. It holds none of them open.
func Read(format task.Format, paths ...string) (Source, error) { return read(format, asFlag, paths...) }

func read(format task.Format, word wording, paths ...string) (Source, error) {
	var parts []*task.Feed
	for _, path := range paths {
		parts = append(parts, &task.Feed{Path: path})
	}
	f, err := newFeed(parts, format, word)
	if err != nil {
		return nil, err
	}
	f.Close()
	return f, f.Await(context.Background())
}

func follow(source *task.Feed) (Source, error) {
	f, err := newFeed(append([]*task.Feed{source}, source.With...), source.Format, asFlag)
	if err != nil {
		return nil, err
	}
	for _, file := range f.named {
		if file.ended == nil && file.offset > 0 { // a logger may have yet to start
			err = cmp.Or(err, file.newest().checkHeader())
		}
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func newFeed(parts []*task.Feed, format task.Format, word wording) (*feed, error) {
	if err := format.Check(); err != nil {
		return nil, err
	}
	f := &feed{blank: table{format: format, word: word}, label: parts[0].Path}
	if len(parts) > 1 {
		f.label += fmt.Sprintf(" and %d more", len(parts)-1)
	}
	for _, part := range parts {
		if err := f.add(part); err != nil {
			f.Close()
			return nil, err
		}
	}
	return f, nil
}

func (f *feed) add(part *task.Feed) error {
	file := newFile(f.blank, part.Path)
	if part.Stream != nil {
		file.stream(&f.mu, part.Stream)
		f.named = append(f.named, file)
		return nil
	}
	switch info, err := os.Stat(part.Path); {
	case err != nil:
		return textfile.PathError(part.Path, err)
	case f.has(info): // or its readings would count twice
	case info.IsDir():
		f.folders = append(f.folders, &folder{path: part.Path, info: info})
	case info.Mode().IsRegular():
		f.named, file.followsRenames = append(f.named, file), true
		return cmp.Or(file.poll(needs{}), file.newest().failure)
	default:
		file.stream(&f.mu, nil)
		f.named = append(f.named, file)
	}
	return nil
}

// has reports whether a file or a folder has been named.
func (f *feed) has(info os.FileInfo) bool {
	return slices.ContainsFunc(f.named, func(other *file) bool { return os.SameFile(info, other.info) }) ||
		slices.ContainsFunc(f.folders, func(other *folder) bool { return os.SameFile(info, other.info) })
}

func (f *feed) files() []*file {
	files := slices.Clone(f.named)
	for _, folder := range f.folders {
		files = append(files, folder.files...)
	}
	return files
}

func (f *feed) name() string { return f.label }

func (f *feed) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, file := range f.named {
		file.close()
	}
}

func (f *feed) Await(ctx context.Context) error {
	for _, file := range f.named {
		if file.ended == nil {
			continue
		}
		select {
		case <-file.ended:
			if file.failure != nil {
				return file.failure
			}
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

func (f *feed) Pass(window *task.Task) (exhausted bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n := needsOf(window)
	tables, _ := f.prepare(&n)
	left := 0
	for _, table := range tables {
		left += table.dropBefore(n.end)
	}
	f.track.dropBefore(n.end)
	exhausted = left == 0 && len(f.folders) == 0
	for _, file := range f.files() {
		file.dropOld(func(old *table) bool { return len(old.timed) == 0 })
		exhausted = exhausted && (file.closed() || file.newest().isTrack)
	}
	return exhausted
}

func (f *feed) Version(window *task.Task) Version {
	f.mu.Lock()
	defer f.mu.Unlock()
	n := needsOf(window)
	if _, err := f.poll(n); err != nil || !n.live {
		return "" // a scan reports it
	}
	tables, faults := f.prepare(&n)
	// A table's rows are only ever added to: an edit makes another table.
	version := fmt.Appendln(nil, len(faults))
	for _, t := range slices.Concat(tables, f.track.tables) {
		if from, to := t.span(n); to > from || len(t.untimed) > 0 || t.isTrack {
			version = fmt.Appendln(version, t.id, to-from, len(t.untimed), *t.conventions)
		}
	}
	return Version(version)
}

// poll reads what has changed on the disk.
func (f *feed) poll(n needs) (warnings []string, err error) {
	for _, folder := range f.folders {
		passedOver, err := folder.list(f)
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, passedOver...)
	}
	taken := 0
	for _, file := range f.files() {
		file.taken = 0
		if err := file.poll(n); err != nil && (!n.live || slices.Contains(f.named, file)) {
			return nil, err
		} else if err != nil {
			warnings = append(warnings, fmt.Sprintf("a file is left out: %v", err))
		}
		if taken += file.taken; taken > textfile.MaxBytes {
			return nil, fmt.Errorf("%s: the files together are larger than the limit of %d MiB", f.label, textfile.MaxBytes>>20)
		}
	}
	return warnings, nil
}

// prepare lists the tables that hold readings, and why any others cannot be read.
// It adds to n what the files owe to each other.
func (f *feed) prepare(n *needs) (tables []*table, faults []error) {
	files := f.files()
	for _, file := range files {
		if !n.live {
			file.tables = file.tables[len(file.tables)-1:]
		}
		file.settle(*n)
		for _, table := range file.tables {
			switch {
			case table.failure != nil:
				faults = append(faults, table.failure)
			case !table.empty():
				tables = append(tables, table)
			case !n.live && slices.Contains(f.named, file):
				faults = append(faults, fmt.Errorf("%s: the file is empty", table.path))
			}
		}
	}
	tables = f.track.takeFrom(tables, n)
	n.several, n.siblings = len(tables) > 1, siblingsOf(slices.Clone(tables))
	tables = slices.DeleteFunc(tables, func(table *table) bool {
		err := cmp.Or(table.failure, table.chooseSheet(*n))
		if err == nil && n.live {
			err = table.indexRows(*n)
		}
		if err != nil {
			faults = append(faults, err)
		}
		return err != nil
	})
	for _, file := range files {
		file.dropEdited()
	}
	return slices.DeleteFunc(tables, func(table *table) bool { return table.replaced }), faults
}

func (f *feed) scan(n needs, each func(*row) error) (said remarks, err error) {
	if !n.live {
		if err := f.Await(context.Background()); err != nil {
			return said, err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if said.Warnings, err = f.poll(n); err != nil {
		return said, err
	}
	tables, faults := f.prepare(&n)
	// One file that is half copied, or is no log, must not stop a service.
	if len(faults) > 0 && (!n.live || len(tables) == 0) {
		return said, faults[0]
	}
	for _, fault := range faults {
		said.Warnings = append(said.Warnings, fmt.Sprintf("a file is left out: %v", fault))
	}
	if len(tables) == 0 && !n.live {
		return said, errors.New(strings.Join(append([]string{f.label + ": there is no file of readings"}, said.Warnings...), "; "))
	}
	told := map[string]bool{}
	n.firsts = newFirsts()
	for i, table := range tables {
		view, elsewhere := table.view(n)
		said.elsewhere.add(elsewhere)
		if n.live && len(view.rows) == 0 && i < len(tables)-1 {
			continue
		}
		its, err := view.scan(n, each)
		if err != nil {
			return remarks{}, err
		}
		said.merge(its, table.path, told)
	}
	said.Notes = append(said.Notes, f.track.notes(n)...)
	return said, nil
}

// merge adds what no earlier file has told.
func (r *remarks) merge(its remarks, path string, told map[string]bool) {
	for _, note := range its.Notes {
		if !told[note] {
			r.Notes, told[note] = append(r.Notes, note), true
		}
	}
	for _, warning := range its.Warnings {
		if !told[warning] {
			r.Warnings, told[warning] = append(r.Warnings, path+": "+warning), true
		}
	}
}
