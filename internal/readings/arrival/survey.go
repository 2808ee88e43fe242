//go:build !js

package arrival

import (
	"bytes"
	"errors"
	"io"

	"github.com/soothsum/soothsum/internal/readings/cells"
	"github.com/soothsum/soothsum/internal/readings/rows"
)

// A verdict says whether a stream's rows are to be stamped.
type verdict int

const (
	undecided verdict = iota
	// asItIs is for a stream that has times, has no use for them, or is not rows of text.
	asItIs
	stamped
)

// survey judges a stream by its start. If its rows are to be stamped, it returns a cutter for the whole stream.
func survey(start []byte, settings rows.Settings, n rows.Needs) (verdict, *cutter) {
	start = bytes.TrimPrefix(start, []byte("\ufeff"))
	text := bytes.TrimSpace(start)
	if bytes.IndexByte(text, 0) >= 0 || bytes.HasPrefix(text, []byte("<")) { // it is packed, UTF-16 or GPX
		return asItIs, nil
	}
	if startsAsJSON(text) {
		return surveyJSON(text, settings, n)
	}
	whole := start[:bytes.LastIndexByte(start, '\n')+1]
	file := rows.File{Table: cells.Table{Text: whole}, Settings: settings}
	switch timing := file.Timing(n); {
	case timing.HasOwn:
		return asItIs, nil
	case timing.HasRow:
		header := bytes.Split(whole, []byte("\n"))[timing.HeaderLine-1]
		c := &cutter{separator: timing.Separator, header: string(bytes.TrimRight(header, "\r")), above: timing.HeaderLine}
		// The title stays, since it may give the units.
		title := bytes.Join(bytes.SplitAfter(whole, []byte("\n"))[:timing.HeaderLine-1], nil)
		c.heading = string(title) + rows.ArrivalColumn + string(c.separator) + c.header + "\n"
		return stamped, c
	}
	first, _, ended := bytes.Cut(bytes.TrimLeft(start, " \t\r\n"), []byte("\n"))
	if ended && bareNumber.Match(bytes.TrimSpace(first)) {
		return stamped, &cutter{heading: numbersHeading, separator: ';'}
	}
	return undecided, nil
}

func surveyJSON(text []byte, settings rows.Settings, n rows.Needs) (verdict, *cutter) {
	value, err := firstJSON(cells.WithNulls(text))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return undecided, nil
	}
	if err != nil {
		return asItIs, nil
	}
	decoder := cells.NewDecoder("")
	_, _ = decoder.Write(value) // it is far within the limits
	tables, err := decoder.Tables(cells.Complete)
	if err != nil || len(tables) == 0 {
		return asItIs, nil
	}
	file := rows.File{Table: tables[0], Settings: settings}
	if file.Timing(n).HasOwn {
		return asItIs, nil
	}
	return stamped, &cutter{}
}
