package readings

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
)

const gzipMagic = "\x1f\x8b"

// Real logs pack to a twentieth of their size, and very dull ones to a hundredth.
const (
	maxSwelling  = 200
	freeSwelling = 8 << 20 // bytes, for a small file
)

var (
	errSwells   = fmt.Errorf("the file unpacks to more than the limit of %d times its size", maxSwelling)
	errCutShort = errors.New("the file is cut short")
)

func swells(packed, unpacked int64) bool { return unpacked > freeSwelling+maxSwelling*packed }

// unpack copies a file, or what is in it if it is gzipped.
func unpack(to io.Writer, from io.Reader) (packed bool, err error) {
	var read, written int64
	buffered := bufio.NewReaderSize(io.TeeReader(from, writerFunc(func(p []byte) (int, error) {
		read += int64(len(p))
		return len(p), nil
	})), 32<<10)
	if magic, err := buffered.Peek(len(gzipMagic)); err != nil && !errors.Is(err, io.EOF) {
		return false, err
	} else if string(magic) != gzipMagic {
		_, err = io.Copy(to, buffered)
		return false, err
	}
	inside, err := gzip.NewReader(buffered)
	if err == nil {
		_, err = io.Copy(writerFunc(func(p []byte) (int, error) {
			if written += int64(len(p)); swells(read, written) {
				return 0, errSwells
			}
			return to.Write(p)
		}), inside)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCutShort
	}
	return true, err
}
