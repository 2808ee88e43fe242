package readings

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/soothsum/soothsum/internal/textfile"
	"github.com/soothsum/soothsum/task"
)

// feed is a CSV file that may grow or be replaced, or a stream of CSV. It holds
// only the rows that a recurring task has not finished with.
type feed struct {
	blank table // has its path and format

	mu sync.Mutex
	// tables has one for each file that has been at the path. The last one grows.
	tables  []*table
	decoder io.Writer
	header  *table // the last that was seen, with no rows
	failure error

	file   *os.File // nil for a stream
	offset int64
	sum    uint32        // of the bytes up to offset, which shows that a file is still the same
	ended  chan struct{} // closed at a stream's end
}

func follow(source *task.Feed) (Source, error) {
	if err := source.Format.Check(); err != nil {
		return nil, err
	}
	f := &feed{blank: table{path: source.Path, format: source.Format, word: asFlag}}
	f.begin()
	if source.Stream != nil {
		f.ended = make(chan struct{})
		go f.consume(source.Stream)
		return f, nil
	}
	var err error
	if f.file, err = openShared(source.Path); err != nil {
		return nil, textfile.PathError(source.Path, err)
	}
	err = f.poll()
	if err == nil && f.offset > 0 { // a logger may have yet to start
		err = f.snapshot(0, false).checkHeader()
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Read reads a file once, to its end.
func Read(path string, format task.Format) (Source, error) { return read(path, format, asFlag) }

func read(path string, format task.Format, word wording) (Source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, textfile.PathError(path, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil && info.Size() > textfile.MaxBytes {
		err = textfile.ErrTooLarge
	}
	if err != nil {
		return nil, textfile.PathError(path, err)
	}
	f := &feed{blank: table{path: path, format: format, word: word}, ended: make(chan struct{})}
	f.begin()
	f.tables[0].text = make([]byte, 0, info.Size())
	f.consume(file)
	return f, cmp.Or(format.Check(), f.failure)
}

func (f *feed) consume(stream io.Reader) {
	defer close(f.ended)
	_, err := io.Copy(writerFunc(func(p []byte) (int, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.decoder.Write(p)
	}), stream)
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil {
		f.failure = textfile.PathError(f.name(), err)
	}
}

func (f *feed) Close() {
	if f.file != nil {
		f.file.Close()
	}
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func (f *feed) begin() {
	newest, lineBytes := new(f.blank), 0
	f.tables, f.offset, f.sum = append(f.tables, newest), 0, 0
	// The decoder writes in pieces far shorter than the limit of a line.
	f.decoder = transform.NewWriter(writerFunc(func(p []byte) (int, error) {
		if first := bytes.IndexAny(p, "\r\n"); first < 0 {
			lineBytes += len(p)
		} else if lineBytes += first; lineBytes <= maxLineBytes {
			lineBytes = len(p) - 1 - bytes.LastIndexAny(p, "\r\n")
		}
		switch {
		case lineBytes > maxLineBytes:
			return 0, fmt.Errorf("line %d is longer than the limit of %d MiB", newest.dropped+1+bytes.Count(newest.text, []byte("\n")), maxLineBytes>>20)
		case len(newest.text)+len(p) > textfile.MaxBytes:
			return 0, textfile.ErrTooLarge
		}
		newest.text = append(newest.text, p...)
		return len(p), nil
	}), unicode.BOMOverride(transform.Nop))
}

// poll reads what has been added: to the open file, which may have been renamed,
// and then to whichever file is at the path now.
func (f *feed) poll() error {
	if f.file == nil {
		return nil
	}
	current, err := openShared(f.name())
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // which it does not while it is rotated
		return textfile.PathError(f.name(), err)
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

func (f *feed) continues(file *os.File) bool {
	sum := crc32.NewIEEE()
	read, err := io.Copy(sum, io.NewSectionReader(file, 0, f.offset))
	return err == nil && read == f.offset && sum.Sum32() == f.sum
}

func (f *feed) drain() error {
	info, err := f.file.Stat()
	if err == nil && info.Size()-f.offset > textfile.MaxBytes {
		err = textfile.ErrTooLarge
	}
	if err == nil {
		newest := f.tables[len(f.tables)-1]
		newest.text = slices.Grow(newest.text, int(max(0, info.Size()-f.offset)))
		_, err = io.Copy(writerFunc(func(p []byte) (int, error) {
			f.offset, f.sum = f.offset+int64(len(p)), crc32.Update(f.sum, crc32.IEEETable, p)
			return f.decoder.Write(p)
		}), io.NewSectionReader(f.file, f.offset, textfile.MaxBytes))
	}
	if err != nil {
		return textfile.PathError(f.name(), err)
	}
	return nil
}

// reconcile decides what a new file at the path means for the one before it. If
// it goes back over that one's times it is an edit, and replaces it. Otherwise
// the log was rotated, and may have gone on without a header.
func (f *feed) reconcile(n needs) {
	newest := f.tables[len(f.tables)-1]
	if c, err := newest.columns(n); err == nil {
		heading, lines := newest.heading(c)
		f.header = &table{text: heading, dropped: -lines}
	} else if f.header != nil && bytes.Contains(newest.text, []byte("\n")) && newest.checkHeader() != nil {
		newest.text, newest.dropped = slices.Concat(f.header.text, newest.text), f.header.dropped
	}
	if len(f.tables) == 1 {
		return
	}
	from, _, _ := spanOf(newest.scan, n)
	f.tables = slices.DeleteFunc(f.tables, func(old *table) bool {
		if old == newest || from.IsZero() {
			return false
		}
		first, last, _ := spanOf(old.scan, n) // a scan reports what is wrong with it
		return from.Before(last) || !from.After(first)
	})
}

func (f *feed) Await(ctx context.Context) error {
	if f.ended == nil {
		return nil
	}
	select {
	case <-f.ended:
		return f.failure
	case <-ctx.Done():
		return nil
	}
}

// snapshot is a table's text so far. While it is live, its last line counts only once it has ended.
func (f *feed) snapshot(i int, live bool) *table {
	table := *f.tables[i]
	if table.text = textfile.WithLineFeeds(table.text); live && i == len(f.tables)-1 && !f.closed() {
		table.text = table.text[:bytes.LastIndexByte(table.text, '\n')+1]
	}
	return &table
}

func (f *feed) closed() bool {
	select {
	case <-f.ended:
		return true
	default:
		return false
	}
}

func (f *feed) name() string { return f.blank.path }

func (f *feed) scan(n needs, each func(*row) error) (said remarks, err error) {
	if !n.live && f.ended != nil {
		<-f.ended
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := cmp.Or(f.failure, f.poll()); err != nil {
		return said, err
	}
	if n.live {
		f.reconcile(n)
	} else {
		f.tables = f.tables[len(f.tables)-1:]
	}
	for i := 0; err == nil && i < len(f.tables); i++ {
		if table := f.snapshot(i, n.live); len(table.text) > 0 || !n.live {
			said, err = table.scan(n, each)
			f.tables[i].order, f.tables[i].mark = table.order, table.mark
		}
	}
	return said, err
}
