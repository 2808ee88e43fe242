//go:build !js

package arrival

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/soothsum/soothsum/internal/readings/cells"
	"github.com/soothsum/soothsum/internal/readings/rows"
)

// maxRowBytes limits a sensor's answer, and a stream's row. Real ones have a few thousand.
const maxRowBytes = 256 << 10

// numbersHeading is for bare numbers. Its separator leaves a decimal comma alone.
const numbersHeading = rows.ArrivalColumn + ";value\n"

var bareNumber = regexp.MustCompile(`^[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?$`)

func stamp(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000Z") }

func startsAsJSON(text []byte) bool { return len(text) > 0 && (text[0] == '{' || text[0] == '[') }

// stampJSON makes one line of an object or a list.
func stampJSON(value []byte, at time.Time) ([]byte, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, value); err != nil {
		return nil, err
	}
	line := fmt.Appendf(nil, "{%q:%q", rows.ArrivalColumn, stamp(at))
	switch text := compact.Bytes(); {
	case text[0] == '[':
		return fmt.Appendf(line, `,"data":%s}`+"\n", text), nil
	case string(text) == "{}":
		return append(line, "}\n"...), nil
	default:
		return fmt.Appendf(line, ",%s\n", text[1:]), nil
	}
}

// A cutter cuts a stream into rows, and stamps them.
type cutter struct {
	// heading is empty for JSON.
	heading   string
	separator rune
	// header is the stream's own, and above counts the lines up to it that have yet to be passed.
	header string
	above  int

	pending []byte
	// skipped counts what was no row: a line that is not JSON, or is too long.
	skipped int
	// overlong says that the present line is being skipped.
	overlong bool
}

// cut takes more of the stream, and returns the rows that are now whole.
func (c *cutter) cut(text []byte, at time.Time) (lines []byte) {
	if c.overlong {
		var ended bool
		_, text, ended = bytes.Cut(text, []byte("\n"))
		c.overlong = !ended
	}
	c.pending = append(c.pending, text...)
	if c.heading == "" {
		lines = c.cutJSON(at)
	} else {
		lines = c.cutLines(at)
	}
	if len(c.pending) > maxRowBytes {
		c.pending, c.overlong = nil, true
		c.skipped++
	}
	return lines
}

func (c *cutter) cutLines(at time.Time) (lines []byte) {
	for {
		line, rest, ended := bytes.Cut(c.pending, []byte("\n"))
		if !ended {
			return lines
		}
		c.pending = rest
		line = bytes.TrimRight(line, "\r")
		switch {
		case c.above > 0:
			c.above--
		case len(bytes.TrimSpace(line)) == 0, string(line) == c.header, bytes.HasPrefix(line, []byte("# ")):
		default:
			lines = fmt.Appendf(lines, "%s%c%s\n", stamp(at), c.separator, line)
		}
	}
}

func (c *cutter) cutJSON(at time.Time) (lines []byte) {
	c.pending = cells.WithNulls(c.pending)
	for {
		c.pending = bytes.TrimLeft(c.pending, " \t\r\n\ufeff")
		value, err := firstJSON(c.pending)
		if err == nil {
			line, _ := stampJSON(value, at) // it has just been decoded
			lines = append(lines, line...)
			c.pending = c.pending[len(value):]
			continue
		}
		_, rest, ended := bytes.Cut(c.pending, []byte("\n"))
		if !ended || errors.Is(err, io.ErrUnexpectedEOF) {
			return lines
		}
		c.pending = rest
		c.skipped++
	}
}

var errNotJSON = errors.New("this is not a JSON object or list")

// firstJSON is the object or the list that a text starts with. The error is [io.ErrUnexpectedEOF] if more may make one.
func firstJSON(text []byte) (value json.RawMessage, err error) {
	if !startsAsJSON(text) {
		return nil, errNotJSON
	}
	err = json.NewDecoder(bytes.NewReader(text)).Decode(&value)
	return value, err
}
