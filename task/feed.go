package task

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Feed is a CSV file that may grow or be replaced, or a stream of CSV. It holds
// only the rows that a recurring task has not finished with.
type Feed struct {
	path   string
	format Format

	mu sync.Mutex
	// tables has one for each file that has been at the path. The last one grows.
	tables  []*Table
	decoder io.Writer
	header  *Table // the last that was seen, with no rows
	failure error

	file   *os.File // nil for a stream
	offset int64
	sum    uint32        // of the bytes up to offset, which shows that a file is still the same
	ended  chan struct{} // closed at a stream's end
}

// Follow opens a file. A pipe is read as a stream.
func Follow(path string, format Format) (*Feed, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, pathError(path, err)
	}
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return FollowStream(path, file, format)
	}
	f := &Feed{path: path, format: format, file: file}
	f.begin()
	if err = cmp.Or(format.check(), f.poll()); err == nil && f.offset > 0 { // a logger may have yet to start
		err = f.snapshot(0, false).checkHeader()
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// FollowStream reads from a stream until it ends. name is for messages.
func FollowStream(name string, stream io.Reader, format Format) (*Feed, error) {
	f := &Feed{path: name, format: format, ended: make(chan struct{})}
	f.begin()
	go func() {
		defer close(f.ended)
		_, err := io.Copy(writerFunc(func(p []byte) (int, error) {
			f.mu.Lock()
			defer f.mu.Unlock()
			return f.decoder.Write(p)
		}), stream)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.failure = err
	}()
	return f, format.check()
}

// Close lets go of the file.
func (f *Feed) Close() error {
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func (f *Feed) begin() {
	table := &Table{Path: f.path, Format: f.format}
	f.tables, f.offset, f.sum = append(f.tables, table), 0, 0
	f.decoder = transform.NewWriter(writerFunc(func(p []byte) (int, error) {
		if len(table.text)+len(p) > MaxFileBytes {
			return 0, errTooLarge
		}
		table.text = append(table.text, p...)
		return len(p), nil
	}), unicode.BOMOverride(transform.Nop))
}

// poll reads what has been added: to the open file, which may have been renamed,
// and then to whichever file is at the path now.
func (f *Feed) poll() error {
	if f.file == nil {
		return nil
	}
	current, err := os.Open(f.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // which it does not while it is rotated
		return pathError(f.path, err)
	}
	if current != nil && f.continues(current) {
		f.file.Close()
		f.file = current
		return f.drain()
	}
	if err = nil; f.continues(f.file) {
		err = f.drain()
	}
	if current == nil {
		return err
	}
	f.file.Close()
	f.file = current
	f.begin()
	return cmp.Or(err, f.drain())
}

func (f *Feed) continues(file *os.File) bool {
	sum := crc32.NewIEEE()
	read, err := io.Copy(sum, io.NewSectionReader(file, 0, f.offset))
	return err == nil && read == f.offset && sum.Sum32() == f.sum
}

func (f *Feed) drain() error {
	info, err := f.file.Stat()
	if err == nil && info.Size()-f.offset > MaxFileBytes {
		err = errTooLarge
	}
	if err == nil {
		newest := f.tables[len(f.tables)-1]
		newest.text = slices.Grow(newest.text, int(max(0, info.Size()-f.offset)))
		_, err = io.Copy(writerFunc(func(p []byte) (int, error) {
			f.offset, f.sum = f.offset+int64(len(p)), crc32.Update(f.sum, crc32.IEEETable, p)
			return f.decoder.Write(p)
		}), io.NewSectionReader(f.file, f.offset, MaxFileBytes))
	}
	if err != nil {
		return pathError(f.path, err)
	}
	return nil
}

// reconcile decides what a new file at the path means for the one before it. If
// it goes back over that one's times it is an edit, and replaces it. Otherwise
// the log was rotated, and may have gone on without a header.
func (f *Feed) reconcile(n needs) {
	newest := f.tables[len(f.tables)-1]
	if c, err := newest.columns(n); err == nil {
		f.header = &Table{text: bytes.Clone(newest.text[:c.offset]), dropped: -c.line}
	} else if f.header != nil && bytes.Contains(newest.text, []byte("\n")) && newest.checkHeader() != nil {
		newest.text, newest.dropped = slices.Concat(f.header.text, newest.text), f.header.dropped
	}
	if len(f.tables) == 1 {
		return
	}
	from, _, _ := spanOf(newest, n)
	f.tables = slices.DeleteFunc(f.tables, func(old *Table) bool {
		if old == newest || from.IsZero() {
			return false
		}
		first, last, _ := spanOf(old, n) // a scan reports what is wrong with it
		return from.Before(last) || !from.After(first)
	})
}

// Await returns when a stream has ended, and at once for a file.
func (f *Feed) Await() {
	if f.ended != nil {
		<-f.ended
	}
}

// snapshot is a table's text so far. While it is live, its last line counts only once it has ended.
func (f *Feed) snapshot(i int, live bool) *Table {
	table := *f.tables[i]
	if table.text = withLineFeeds(table.text); live && i == len(f.tables)-1 && !f.closed() {
		table.text = table.text[:bytes.LastIndexByte(table.text, '\n')+1]
	}
	return &table
}

func (f *Feed) closed() bool {
	select {
	case <-f.ended:
		return true
	default:
		return false
	}
}

func (f *Feed) locate(line int) string { return (&Table{Path: f.path}).locate(line) }

func (f *Feed) scan(n needs, each func(*Row, *numberReader) error) (notes []string, err error) {
	if !n.live {
		f.Await()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure != nil {
		return nil, fmt.Errorf("%s: %w", f.path, f.failure)
	}
	if err = f.poll(); n.live {
		f.reconcile(n)
	} else {
		f.tables = f.tables[len(f.tables)-1:]
	}
	for i := 0; err == nil && i < len(f.tables); i++ {
		if table := f.snapshot(i, n.live); len(table.text) > 0 || !n.live {
			notes, err = table.scan(n, each)
			f.tables[i].order, f.tables[i].numbers = table.order, table.numbers
		}
	}
	return notes, err
}

// Pass lets go of the rows of a window and of all before it. It reports whether
// the feed is a stream that has ended, with nothing left for later windows.
func (f *Feed) Pass(window *Task) (exhausted bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n, kept, left := window.needs(), f.tables[:0], 0
	for i, table := range f.tables {
		whole := f.snapshot(i, true)
		unfinished := table.text[len(whole.text):]
		rows := whole.dropBefore(n)
		table.text, table.dropped = slices.Concat(whole.text, unfinished), whole.dropped
		if left += rows; rows > 0 || i == len(f.tables)-1 {
			kept = append(kept, table)
		}
	}
	f.tables = kept
	return left == 0 && f.closed()
}

// dropBefore keeps the header, and the rows from a window's end on, which it
// counts. Each keeps its line's number.
func (t *Table) dropBefore(n needs) (kept int) {
	c, err := t.columns(n)
	if err != nil {
		return 0
	}
	moments, keep := t.momentReader(c, n.zone), map[int]bool{}
	_ = t.records(c, func(cells []string, line int, flaw error) error { // which never fails
		var at time.Time
		if flaw == nil {
			at, _, _ = moments.read(c.moment(cells)) // an unreadable one has been reported
		}
		if keep[line] = !at.Before(n.end); keep[line] {
			kept++
		}
		return nil
	})
	text, number, keeping := bytes.Clone(t.text[:c.offset]), c.line+t.dropped, false
	for line := range bytes.Lines(t.text[c.offset:]) {
		number++
		if decision, starts := keep[number]; starts { // a quoted cell can span lines
			keeping = decision
		}
		switch {
		case keeping:
			text = append(text, line...)
		case len(text) == c.offset:
			t.dropped++
		default:
			text = append(text, '\n')
		}
	}
	t.text = text
	return kept
}
