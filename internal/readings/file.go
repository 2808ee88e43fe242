package readings

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/soothsum/soothsum/internal/textfile"
)

// file is a path whose file may grow or be replaced, or else a stream.
type file struct {
	blank table // has the path and the format
	// tables has one for each file that has been at the path. The last one grows.
	tables  []*table
	decoder io.Writer
	heading []byte // the last that was seen

	// followsRenames keeps the file open, so that its last rows can be read after it is rotated.
	followsRenames bool
	handle         *os.File
	info           fs.FileInfo // as of the last poll
	offset         int64
	blocks         []block // of the bytes up to offset
	packed         bool
	// feeds and returns count the ends of lines so far, and taken the text since it was reset.
	feeds, returns, taken int

	ended   chan struct{} // closed at a stream's end; nil for a file
	failure error         // a stream's
}

// A block shows whether a stretch of a file is still the same. A window checks only
// the blocks of its own rows, so that its cost does not grow with the log.
type block struct {
	sum   uint32
	lines int // in the file, up to the block's end
}

const blockBytes = 64 << 10

func newFile(blank table, path string) *file {
	f := &file{blank: blank}
	f.blank.path = path
	f.begin()
	return f
}

func (f *file) newest() *table { return f.tables[len(f.tables)-1] }

func (f *file) close() {
	if f.handle != nil {
		f.handle.Close()
	}
	f.handle, f.followsRenames = nil, false
}

func (f *file) closed() bool {
	select {
	case <-f.ended:
		return true
	default:
		return false
	}
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

var tablesMade atomic.Uint64

// begin starts on another file at the path.
func (f *file) begin() {
	if len(f.tables) > 0 && f.newest().indexed != "" && !f.newest().typed {
		f.heading = f.newest().text[:f.newest().headingBytes]
	}
	newest, lineBytes := new(f.blank), 0
	newest.id, newest.conventions = tablesMade.Add(1), &conventions{}
	if !f.followsRenames { // a folder has the old one under its new name
		f.tables = nil
	}
	f.tables, f.offset, f.blocks, f.feeds, f.returns = append(f.tables, newest), 0, nil, 0, 0
	// The decoder writes in pieces far shorter than the limit of a line.
	f.decoder = transform.NewWriter(writerFunc(func(p []byte) (int, error) {
		if first := bytes.IndexAny(p, "\r\n"); first < 0 {
			lineBytes += len(p)
		} else if lineBytes += first; lineBytes <= maxLineBytes {
			lineBytes = len(p) - 1 - bytes.LastIndexAny(p, "\r\n")
		}
		switch size := len(newest.text) + len(p); {
		case lineBytes > maxLineBytes && !newest.mayBeDocument():
			return 0, fmt.Errorf("line %d is longer than the limit of %d MiB", 1+max(f.feeds, f.returns), maxLineBytes>>20)
		case size > textfile.MaxBytes:
			return 0, textfile.ErrTooLarge
		case lineBytes > maxDocumentBytes:
			return 0, errLargeDocument
		}
		newest.text = append(newest.text, p...)
		f.feeds, f.returns, f.taken = f.feeds+bytes.Count(p, []byte("\n")), f.returns+bytes.Count(p, []byte("\r")), f.taken+len(p)
		return len(p), nil
	}), unicode.BOMOverride(transform.Nop))
}

// stream reads in the background: from the reader or, with none, from the pipe at the path.
func (f *file) stream(mu *sync.Mutex, from io.Reader) {
	f.ended = make(chan struct{})
	go func() {
		defer close(f.ended)
		err := copyStream(writerFunc(func(p []byte) (int, error) {
			mu.Lock()
			defer mu.Unlock()
			return f.decoder.Write(p)
		}), from, f.blank.path)
		mu.Lock()
		defer mu.Unlock()
		f.newest().ends(err)
		f.failure = f.newest().failure
	}()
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
	_, err := unpack(to, from)
	return err
}

// poll reads what has been added: to the open file, which may have been renamed,
// and then to whichever file is at the path now.
func (f *file) poll(n needs) error {
	if f.ended != nil {
		return f.failure
	}
	path := f.blank.path
	first, last := f.newest().linesIn(n)
	if info, err := os.Stat(path); err == nil && !f.followsRenames && n.live && last == 0 && f.untouched(info) {
		return nil
	}
	current, err := openShared(path)
	if errors.Is(err, fs.ErrNotExist) { // as it does not while it is rotated
		f.drainRenamed(first, last)
		return nil
	} else if err != nil {
		return textfile.PathError(path, err)
	}
	info, err := current.Stat()
	if err != nil {
		current.Close()
		return textfile.PathError(path, err)
	}
	// Anything but a log that has grown may have been edited anywhere.
	if grown := info.Size() > f.offset && os.SameFile(info, f.info); !n.live || !grown && !f.untouched(info) {
		first, last = 0, f.feeds+f.returns+1
	}
	if !f.continues(current, info, first, last) {
		if !os.SameFile(info, f.info) {
			f.drainRenamed(first, last)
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

func (f *file) drainRenamed(first, last int) {
	if info, err := f.handle.Stat(); err == nil && f.continues(f.handle, info, first, last) {
		f.drain(f.handle, info)
	}
}

// continues reports whether a file is what has been read, perhaps with more lines. It
// checks the start, the end, and the lines from first to last.
func (f *file) continues(file *os.File, info fs.FileInfo, first, last int) bool {
	if whole := f.packed || f.newest().layout == document || f.newest().failure != nil; whole && f.info != nil && info.Size() != f.info.Size() {
		return false
	}
	holding := func(line int) int {
		return sort.Search(len(f.blocks), func(i int) bool { return f.blocks[i].lines >= line })
	}
	from, to, buffer := holding(first-1), holding(last), make([]byte, min(blockBytes, f.offset))
	if f.packed || f.newest().layout == document { // its rows' lines do not say where they are
		to = len(f.blocks) * min(last, 1)
		from = 0
	}
	for i, b := range f.blocks {
		if i != 0 && i < len(f.blocks)-2 && (i < from || i > to) {
			continue
		}
		start := int64(i) * blockBytes
		piece := buffer[:min(blockBytes, f.offset-start)]
		if _, err := file.ReadAt(piece, start); err != nil || crc32.ChecksumIEEE(piece) != b.sum {
			return false
		}
	}
	return true
}

// drain reads from the offset on. A fault stays with the newest table, until the file changes.
func (f *file) drain(file *os.File, info fs.FileInfo) {
	newest, added := f.newest(), info.Size()-f.offset
	if added <= 0 || newest.failure != nil {
		return
	}
	if added > textfile.MaxBytes {
		newest.ends(textfile.ErrTooLarge)
		return
	}
	newest.text = slices.Grow(newest.text, int(added))
	raw := &blockReader{f, io.NewSectionReader(file, f.offset, added)}
	var err error
	if f.offset == 0 {
		f.packed, err = unpack(f.decoder, raw)
	} else {
		_, err = io.Copy(f.decoder, raw)
	}
	raw.countLines()
	newest.ends(err)
}

// blockReader keeps a file's blocks as it is read.
type blockReader struct {
	*file
	from io.Reader
}

// countLines is called when all that has been read has been decoded.
func (r *blockReader) countLines() {
	if len(r.blocks) > 0 {
		r.blocks[len(r.blocks)-1].lines = max(r.feeds, r.returns)
	}
}

func (r *blockReader) Read(p []byte) (int, error) {
	r.countLines()
	used := int(r.offset % blockBytes)
	n, err := r.from.Read(p[:min(len(p), blockBytes-used)])
	if n > 0 {
		if used == 0 {
			r.blocks = append(r.blocks, block{})
		}
		last := &r.blocks[len(r.blocks)-1]
		last.sum, r.offset = crc32.Update(last.sum, crc32.IEEETable, p[:n]), r.offset+int64(n)
	}
	return n, err
}

// settle decodes what has come. A log that was rotated may have gone on without a header.
func (f *file) settle(n needs) {
	newest := f.newest()
	for _, table := range f.tables {
		table.growing = n.live && table == newest && !f.closed() && !f.packed
		table.decode(f.ended == nil || f.closed())
	}
	if n.live && f.heading != nil && !newest.typed && newest.indexed == "" && bytes.Contains(newest.complete(), []byte("\n")) && newest.checkHeader() != nil {
		newest.text, newest.dropped = slices.Concat(f.heading, newest.text), -bytes.Count(f.heading, []byte("\n"))
	}
}

// dropEdited decides what a new file at the path means for those before it. If it goes
// back over their times it is an edit, and replaces them. Otherwise the log was rotated.
func (f *file) dropEdited() {
	newest := f.newest().timed
	f.dropOld(func(old *table) bool {
		return old.failure != nil || len(newest) > 0 && len(old.timed) > 0 && (newest[0].at < old.timed[len(old.timed)-1].at || newest[0].at <= old.timed[0].at)
	})
}

func (f *file) dropOld(unwanted func(*table) bool) {
	newest := f.newest()
	f.tables = slices.DeleteFunc(f.tables, func(old *table) bool {
		old.replaced = old != newest && unwanted(old)
		return old.replaced
	})
}
