//go:build !js

package state

import (
	"bytes"
	"encoding/binary"
	"io"
)

// bbolt's layout, which it does not export. Numbers are in the machine's byte order.
const (
	// A page begins with its number (8 bytes), its kind (2), and how many elements (2)
	// and further pages (4) it has.
	pageHeader = 16
	// A branch's element is its key's offset (4) and size (4), and a page's number (8).
	// A leaf's is its kind (4), its key's offset (4) and size (4), and its value's size (4).
	// Offsets count from the element, and a value follows its key.
	elementSize = 16
	// A bucket's value begins with its root page's number. If that is 0, a leaf follows.
	bucketHeader = 16

	branchPage, leafPage = 1, 2
	bucketElement        = 1
)

// A link points to a page, whose keys are at least low and, unless that is nil, under high.
type link struct {
	number    uint64
	low, high []byte
}

// pageWalk checks that a store's pages form a sorted tree, and reads none twice. In a
// cycle, bbolt's own walks overflow the stack or fill the memory, and neither can be caught.
type pageWalk struct {
	file     io.ReaderAt
	pageSize uint64
	seen     []bool // by page
	ahead    []link // not yet followed
}

func checkPages(file io.ReaderAt, size int64, pageSize int, root uint64) error {
	w := pageWalk{file: file, pageSize: uint64(pageSize), seen: make([]bool, size/int64(pageSize)), ahead: []link{{number: root}}}
	for len(w.ahead) > 0 {
		next := w.ahead[0]
		page, err := w.read(next.number)
		if err != nil {
			return err
		}
		if w.ahead = w.ahead[1:]; !w.follow(page, next) {
			return errDamaged
		}
	}
	return nil
}

// read returns a page with those that it runs on into.
func (w *pageWalk) read(number uint64) ([]byte, error) {
	if !w.claim(number) {
		return nil, errDamaged
	}
	page, offset := make([]byte, pageHeader), int64(number*w.pageSize)
	if _, err := w.file.ReadAt(page, offset); err != nil {
		return nil, err
	}
	if binary.NativeEndian.Uint64(page) != number {
		return nil, errDamaged
	}
	further := uint32At(page, 12)
	for i := range further {
		if !w.claim(number + 1 + i) {
			return nil, errDamaged
		}
	}
	page = make([]byte, (1+further)*w.pageSize)
	_, err := w.file.ReadAt(page, offset)
	return page, err
}

// claim is false for a page that is outside the tree's part of the file, or was met before.
func (w *pageWalk) claim(number uint64) bool {
	if number < 2 || number >= uint64(len(w.seen)) || w.seen[number] {
		return false
	}
	w.seen[number] = true
	return true
}

// follow notes the pages that a page points to, and reports whether it is well formed.
// An inline page, which is in a bucket's value and has the number 0, may point to none.
func (w *pageWalk) follow(page []byte, from link) bool {
	if len(page) < pageHeader {
		return false
	}
	kind, count := binary.NativeEndian.Uint16(page[8:]), int(binary.NativeEndian.Uint16(page[10:]))
	inline := from.number == 0
	if len(page) < pageHeader+count*elementSize || kind != leafPage && (kind != branchPage || inline || count == 0) {
		return false
	}
	high := from.high
	for i := count - 1; i >= 0; i-- { // backwards, since each key bounds those before it
		element := page[pageHeader+i*elementSize:]
		key, value, ok := contents(element, kind)
		switch {
		case !ok, bytes.Compare(key, from.low) < 0, high != nil && bytes.Compare(key, high) >= 0:
			return false
		case kind == branchPage:
			w.ahead = append(w.ahead, link{binary.NativeEndian.Uint64(element[8:]), key, high})
		case uint32At(element, 0)&bucketElement != 0 && (inline || !w.followBucket(value)):
			return false
		}
		high = key
	}
	return true
}

// contents takes a page from one of its elements on. It fails if the key or value runs past the page's end.
func contents(element []byte, kind uint16) (key, value []byte, ok bool) {
	start, keySize, valueSize := uint32At(element, 0), uint32At(element, 4), uint64(0)
	if kind == leafPage {
		start, keySize, valueSize = uint32At(element, 4), uint32At(element, 8), uint32At(element, 12)
	}
	if start+keySize+valueSize > uint64(len(element)) {
		return nil, nil, false
	}
	return element[start:][:keySize], element[start+keySize:][:valueSize], true
}

func (w *pageWalk) followBucket(value []byte) bool {
	if len(value) < bucketHeader {
		return false
	}
	if root := binary.NativeEndian.Uint64(value); root != 0 {
		w.ahead = append(w.ahead, link{number: root})
		return true
	}
	return w.follow(value[bucketHeader:], link{})
}

// uint32At widens the number, so that sums of them cannot wrap.
func uint32At(data []byte, offset int) uint64 {
	return uint64(binary.NativeEndian.Uint32(data[offset:]))
}
