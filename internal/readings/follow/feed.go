// Package follow reads files, folders and streams as they grow, are edited or are rotated. For a recurring task it
// holds only the rows that later windows need, and gives each window its own without reading the rest.
package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/soothsum/soothsum/internal/readings/cells"
	"github.com/soothsum/soothsum/internal/readings/rows"
	"github.com/soothsum/soothsum/internal/textfile"
)

// A Part is a file, a folder or a stream.
type Part struct {
	// Path only names a Stream in messages.
	Path     string
	Stream   io.Reader
	Settings rows.Settings
	// IsSensor says that the part is only a name, and that its rows are in the journal.
	IsSensor bool
}

// A Feed is some parts, which are read as one.
type Feed struct {
	name string

	mu      sync.Mutex
	named   []*file
	folders []*folder
	// journal is one of the folders, or nil.
	journal *folder
}

// Open starts to read.
func Open(parts []Part) (*Feed, error) {
	f := &Feed{name: parts[0].Path}
	if len(parts) > 1 {
		f.name += fmt.Sprintf(" and %d more", len(parts)-1)
	}
	for _, part := range parts {
		if err := f.add(part); err != nil {
			f.Close()
			return nil, err
		}
	}
	return f, nil
}

func (f *Feed) add(part Part) error {
	if err := part.Settings.Check(); err != nil || part.IsSensor {
		return err
	}
	file := newFile(part.Path, part.Settings)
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
		f.folders = append(f.folders, &folder{path: part.Path, settings: part.Settings, info: info})
	case info.Mode().IsRegular():
		file.followsRenames = true
		f.named = append(f.named, file)
		return cmp.Or(file.poll(rows.Needs{}), file.newest().decoder.Err())
	default:
		file.stream(&f.mu, nil)
		f.named = append(f.named, file)
	}
	return nil
}

// has reports whether a file or a folder has been named.
func (f *Feed) has(info os.FileInfo) bool {
	return slices.ContainsFunc(f.named, func(other *file) bool { return os.SameFile(info, other.info) }) ||
		slices.ContainsFunc(f.folders, func(other *folder) bool { return os.SameFile(info, other.info) })
}

func (f *Feed) files() []*file {
	files := slices.DeleteFunc(slices.Clone(f.named), func(file *file) bool { return file.isAside })
	for _, folder := range f.folders {
		files = append(files, folder.files...)
	}
	return files
}

// Name is for messages.
func (f *Feed) Name() string { return f.name }

// CheckHeaders finds the faults of the named files that need no task to show them.
func (f *Feed) CheckHeaders() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, file := range f.named {
		if file.isStream() {
			continue
		}
		tables, err := file.tables(file.newest(), false)
		if err == nil && len(tables) > 0 { // a logger may have yet to start
			err = (&rows.File{Table: tables[0], Settings: file.settings}).CheckHeader()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close lets go of the files. They can still be read, but are no longer followed through a rename.
func (f *Feed) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, file := range f.named {
		file.close()
	}
}

// Await returns when every stream has ended, or ctx has. An error is why a stream could not be read.
func (f *Feed) Await(ctx context.Context) error {
	for _, file := range f.named {
		if !file.isStream() {
			continue
		}
		select {
		case <-file.ended:
		case <-ctx.Done():
			return nil
		}
		f.mu.Lock()
		err := file.newest().decoder.Err()
		f.mu.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

// Pass lets go of the rows of a window and of all before it. It reports whether
// the feed has ended, with nothing left for later windows.
func (f *Feed) Pass(window rows.Needs) (exhausted bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	all, _ := f.open(window)
	exhausted = !slices.ContainsFunc(f.folders, func(d *folder) bool { return d != f.journal })
	onlyTrack := map[*file]bool{}
	for _, o := range all {
		o.dropBefore(window.End)
		o.memory.ForgetBefore(window.End)
		exhausted = exhausted && len(o.timed) == 0
		onlyTrack[o.of] = o.rows.Kind == cells.GPX && o.Values == 0
	}
	for _, file := range f.files() {
		file.dropOld(func(old *content) bool { return len(old.timed) == 0 })
	}
	for _, file := range f.named {
		exhausted = exhausted && (file.hasEnded() || onlyTrack[file])
	}
	return exhausted
}

// Version changes whenever a window's rows may have. It is empty if that cannot be told.
func (f *Feed) Version(window rows.Needs) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, err := f.poll(window)
	if err != nil || !window.Live {
		return "" // a scan reports it
	}
	all, faults := f.open(window)
	version := fmt.Appendln(nil, len(faults))
	for _, o := range all {
		from, to := o.span(window)
		if to > from || len(o.untimed) > 0 || o.rows.Kind == cells.GPX {
			version = fmt.Appendln(version, o.id, to-from, len(o.untimed), o.memory.Conventions)
		}
	}
	return string(version)
}

// poll reads what has changed on the disk.
func (f *Feed) poll(n rows.Needs) (warnings []string, err error) {
	for _, folder := range f.folders {
		passedOver, err := folder.list(f.has)
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, passedOver...)
	}
	taken := 0
	for _, file := range f.files() {
		err := file.poll(n)
		if err != nil && (!n.Live || slices.Contains(f.named, file)) {
			return nil, err
		}
		if err != nil {
			warnings = append(warnings, leftOut(err))
		}
		taken += file.taken
		if taken > textfile.MaxBytes {
			return nil, fmt.Errorf("%s: the files together are larger than the limit of %d MiB", f.name, textfile.MaxBytes>>20)
		}
	}
	return warnings, nil
}

func leftOut(fault error) string { return fmt.Sprintf("a file is left out: %v", fault) }

// open lists the contents that can be read, and why any others cannot. For a recurring task it indexes them.
func (f *Feed) open(n rows.Needs) (all []opened, faults []error) {
	all, faults = f.decode(n)
	var files []*rows.File
	for _, o := range all {
		files = append(files, o.rows)
	}
	set := rows.NewSet(files, n)
	all = slices.DeleteFunc(all, func(o opened) bool {
		err := set.Check(o.rows)
		if err == nil && n.Live {
			err = o.index(set)
		}
		if err != nil {
			faults = append(faults, err)
		}
		return err != nil
	})
	for _, file := range f.files() {
		file.dropEdited()
	}
	return slices.DeleteFunc(all, func(o opened) bool { return !slices.Contains(o.of.contents, o.content) }), faults
}

// decode gives each content's table, which for a workbook is one of its sheets.
func (f *Feed) decode(n rows.Needs) (all []opened, faults []error) {
	type decoded struct {
		opened
		tables []cells.Table
	}
	var found []decoded
	tracked := false
	for _, file := range f.files() {
		if !n.Live {
			file.contents = file.contents[len(file.contents)-1:]
		}
		for _, c := range file.contents {
			tables, err := file.tables(c, n.Live)
			switch {
			case err != nil:
				faults = append(faults, err)
			case len(tables) > 0:
				found = append(found, decoded{opened{content: c, of: file}, tables})
				tracked = tracked || tables[0].Kind == cells.GPX
			case !n.Live && slices.Contains(f.named, file):
				faults = append(faults, &cells.FileError{Path: file.path, Err: errors.New("the file is empty")})
			}
		}
	}
	for _, d := range found {
		table, err := rows.ChooseSheet(d.tables, d.of.settings, n, tracked)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		d.rows = &rows.File{Table: table, Settings: d.of.settings, Memory: &d.memory}
		all = append(all, d.opened)
	}
	return all, faults
}

// Remarks are what a scan has to say, besides its rows.
type Remarks struct {
	Files []rows.Summary
	// Warnings are about files that were not read. They can go in a log.
	Warnings []string
	Unread   Unread
}

// Scan calls each for every reading that a task or a window may need, until that fails.
func (f *Feed) Scan(n rows.Needs, each func(*rows.Row) error) (said Remarks, err error) {
	if !n.Live {
		if err := f.Await(context.Background()); err != nil {
			return said, err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	said.Warnings, err = f.poll(n)
	if err != nil {
		return said, err
	}
	all, faults := f.open(n)
	// One file that is half copied, or is no log, must not stop a service.
	isRead := func(o opened) bool { return o.Values > 0 }
	if len(faults) > 0 && (!n.Live || !slices.ContainsFunc(all, isRead)) {
		return said, faults[0]
	}
	for _, fault := range faults {
		said.Warnings = append(said.Warnings, leftOut(fault))
	}
	if len(all) == 0 && !n.Live {
		reasons := append([]string{f.name + ": there is no file of readings"}, said.Warnings...)
		return said, errors.New(strings.Join(reasons, "; "))
	}
	var views []*rows.File
	for _, o := range all {
		view, unread := o.view(n)
		views = append(views, view)
		said.Unread.Add(unread)
	}
	said.Files, err = rows.NewSet(views, n).Scan(each)
	return said, err
}
