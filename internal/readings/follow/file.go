package follow

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/soothsum/soothsum/internal/readings/cells"
	"github.com/soothsum/soothsum/internal/readings/rows"
	"github.com/soothsum/soothsum/internal/textfile"
)

// file is a path whose file may grow or be replaced, or else a stream.
type file struct {
	path     string
	settings rows.Settings
	// contents has one for each file that has been at the path. The last one grows.
	contents []*content
	// heading is the last that was seen. A log that is rotated may go on without one.
	heading []byte

	// followsRenames keeps the file open, so that its last rows can be read after it is rotated.
	followsRenames bool
	handle         *os.File
	info           fs.FileInfo // as of the last poll
	read           checksums
	packed         bool
	// taken counts the text that the last poll has added.
	taken int

	ended chan struct{} // closed at a stream's end; nil for a file
	// from is a stream's reader, and isAside says that its rows are ignored.
	from    io.Reader
	isAside bool
}

func newFile(path string, settings rows.Settings) *file {
	f := &file{path: path, settings: settings}
	f.begin()
	return f
}

func (f *file) newest() *content { return f.contents[len(f.contents)-1] }

func (f *file) isStream() bool { return f.ended != nil }

func (f *file) close() {
	if f.handle != nil {
		f.handle.Close()
	}
	f.handle, f.followsRenames = nil, false
}

func (f *file) hasEnded() bool {
	select {
	case <-f.ended:
		return true
	default:
		return false
	}
}

// begin starts on another file at the path.
func (f *file) begin() {
	if len(f.contents) > 0 && f.newest().heading != nil {
		f.heading = f.newest().heading
	}
	if !f.followsRenames { // a folder has the old one under its new name
		f.contents = nil
	}
	f.contents = append(f.contents, newContent(f.path))
	f.read, f.packed = checksums{}, false
}

// stream reads in the background: from the reader or, with none, from the pipe at the path.
func (f *file) stream(mu *sync.Mutex, from io.Reader) {
	f.from, f.ended = from, make(chan struct{})
	decoder := f.newest().decoder
	go func() {
		defer close(f.ended)
		err := copyStream(lockedWriter{mu, decoder}, from, f.path)
		mu.Lock()
		defer mu.Unlock()
		decoder.End(err)
	}()
}

type lockedWriter struct {
	mu *sync.Mutex
	to io.Writer
}

func (w lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(p)
}

func copyStream(to io.Writer, from io.Reader, path string) error {
	if from == nil {
		pipe, err := os.Open(path)
		if err != nil {
			return err
		}
		defer pipe.Close()
		from = pipe
	}
	_, err := cells.Unpack(to, from)
	return err
}

// poll reads what has been added: to the open file, which may have been renamed,
// and then to whichever file is at the path now.
func (f *file) poll(n rows.Needs) error {
	f.taken = 0
	if f.isStream() {
		return nil
	}
	wanted := f.newest().linesIn(n)
	if n.Live && !f.followsRenames && wanted.last == 0 {
		if info, err := os.Stat(f.path); err == nil && f.untouched(info) {
			return nil
		}
	}
	current, err := openShared(f.path)
	if errors.Is(err, fs.ErrNotExist) { // as it does not while it is rotated
		f.drainRenamed(wanted)
		return nil
	}
	if err != nil {
		return textfile.PathError(f.path, err)
	}
	info, err := current.Stat()
	if err != nil {
		current.Close()
		return textfile.PathError(f.path, err)
	}
	// Anything but a log that has grown may have been edited anywhere.
	grown := info.Size() > f.read.size && os.SameFile(info, f.info)
	if !n.Live || !grown && !f.untouched(info) {
		wanted = allLines
	}
	if !f.continues(current, info, wanted) {
		if !os.SameFile(info, f.info) {
			f.drainRenamed(wanted)
		}
		f.begin()
	}
	f.drain(current, info)
	f.info = info
	if f.followsRenames {
		current, f.handle = f.handle, current
	}
	current.Close()
	return nil
}

func (f *file) untouched(info fs.FileInfo) bool {
	return os.SameFile(info, f.info) && info.Size() == f.info.Size() && info.ModTime().Equal(f.info.ModTime())
}

func (f *file) drainRenamed(wanted lines) {
	if info, err := f.handle.Stat(); err == nil && f.continues(f.handle, info, wanted) {
		f.drain(f.handle, info)
	}
}

// continues reports whether a file is what has been read, perhaps with more lines.
func (f *file) continues(file *os.File, info fs.FileInfo, wanted lines) bool {
	decoder := f.newest().decoder
	whole := f.packed || decoder.IsDocument()
	if (whole || decoder.Err() != nil) && f.info != nil && info.Size() != f.info.Size() {
		return false
	}
	if whole && wanted.last > 0 { // its rows' lines do not say where they are
		wanted = allLines
	}
	return f.read.match(file, wanted)
}

// drain reads what is new. A fault stays with the newest content, until the file changes.
func (f *file) drain(file *os.File, info fs.FileInfo) {
	decoder, added := f.newest().decoder, info.Size()-f.read.size
	if added <= 0 || decoder.Err() != nil {
		return
	}
	if added > textfile.MaxBytes {
		decoder.End(textfile.ErrTooLarge)
		return
	}
	decoder.Grow(int(added))
	before, isStart := decoder.Size(), f.read.size == 0
	raw := f.read.extend(io.NewSectionReader(file, f.read.size, added), decoder.Lines)
	var err error
	if isStart {
		f.packed, err = cells.Unpack(decoder, raw)
	} else {
		_, err = io.Copy(decoder, raw)
	}
	f.read.setLines(decoder.Lines())
	decoder.End(err)
	f.taken += decoder.Size() - before
}

// tables decodes what has come of one of the file's contents.
func (f *file) tables(c *content, live bool) ([]cells.Table, error) {
	progress := cells.Complete
	switch {
	case f.isStream() && !f.hasEnded():
		progress = cells.Arriving
	case live && c == f.newest() && !f.isStream() && !f.packed:
		progress = cells.Growing
	}
	tables, err := c.decoder.Tables(progress)
	if !live || f.heading == nil || c.indexed != "" || len(tables) == 0 {
		return tables, err
	}
	alone := rows.File{Table: tables[0], Settings: f.settings}
	if alone.CheckHeader() == nil {
		return tables, nil
	}
	c.decoder.Prepend(f.heading)
	return c.decoder.Tables(progress)
}

// dropEdited decides what a new file at the path means for those before it. If it goes
// back over their times it is an edit, and replaces them. Otherwise the log was rotated.
func (f *file) dropEdited() {
	newest := f.newest().timed
	f.dropOld(func(old *content) bool {
		if old.decoder.Err() != nil {
			return true
		}
		if len(newest) == 0 || len(old.timed) == 0 {
			return false
		}
		return newest[0].at < old.timed[len(old.timed)-1].at || newest[0].at <= old.timed[0].at
	})
}

func (f *file) dropOld(unwanted func(*content) bool) {
	newest := f.newest()
	f.contents = slices.DeleteFunc(f.contents, func(old *content) bool { return old != newest && unwanted(old) })
}
