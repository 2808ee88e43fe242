package readings

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
)

// decodeGPX makes a row of each point of a track, and of each waypoint. A route is a plan, and has no readings.
func (t *table) decodeGPX(text []byte) error {
	t.fields, t.isGPX = &fields{points: true}, true
	// Only names and notes could be in another encoding than UTF-8, and a bad name is reported.
	decoder := xml.NewDecoder(bytes.NewReader(bytes.ToValidUTF8(text, []byte("\ufffd"))))
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	decoder.Strict = false // an app may leave a & unescaped in a track's name
	for depth := 0; ; {
		token, err := decoder.Token()
		line, _ := decoder.InputPos()
		switch element := token.(type) {
		case xml.EndElement:
			depth--
		case xml.StartElement:
			switch name := element.Name.Local; {
			case depth == 0 && name != "gpx":
				return fmt.Errorf("%s: this is XML, but not GPX: export it as GPX or CSV", t.path)
			case depth > maxNesting:
				err = errNesting
			case name == "trkpt", name == "wpt":
				err = t.takePoint(decoder, element, line)
			default:
				depth++
			}
		}
		syntax, malformed := errors.AsType[*xml.SyntaxError](err)
		switch {
		case errors.Is(err, io.EOF) && len(t.rows) == 0:
			return fmt.Errorf("%s: the GPX has no point of a track, and no waypoint", t.path)
		case errors.Is(err, io.EOF):
			return nil
		case malformed && syntax.Msg == "unexpected EOF" && len(t.rows) > 0: // the app is still recording, or its battery ran out
			t.rows = append(t.rows, storedRow{line: syntax.Line, err: errCutShort})
			return nil
		case malformed: // its message could quote the file
			return damage{fmt.Errorf("%s: this is not valid XML", t.locate(syntax.Line))}
		case err != nil:
			return fmt.Errorf("%s: %w", t.locate(line), err)
		}
	}
}

// takePoint keeps whatever a point holds, since every app has extensions of its own.
func (t *table) takePoint(decoder *xml.Decoder, start xml.StartElement, line int) error {
	var text []byte
	f, at, innermost := t.fields, &t.fields.root, false
	cells, err := f.setAttributes(nil, at, start.Attr)
	for err == nil {
		var token xml.Token
		switch token, err = decoder.Token(); token := token.(type) {
		case xml.StartElement:
			text, innermost = text[:0], true
			if at, err = f.child(at, token.Name.Local); err == nil {
				cells, err = f.setAttributes(cells, at, token.Attr)
			}
		case xml.CharData:
			text = append(text, token...)
		case xml.EndElement:
			if at == &f.root {
				t.rows = append(t.rows, store(record{cells: cells, line: line}))
				return checkHeld(len(t.rows))
			} else if innermost {
				cells = f.set(cells, at, 0, string(text))
			}
			at, innermost = at.parent, false
		}
	}
	return err
}

func (f *fields) setAttributes(cells []string, at *field, attributes []xml.Attr) ([]string, error) {
	for _, a := range attributes {
		if cmp.Or(a.Name.Space, a.Name.Local) == "xmlns" {
			continue
		}
		below, err := f.child(at, a.Name.Local)
		if err != nil {
			return nil, err
		}
		cells = f.set(cells, below, 0, a.Value)
	}
	return cells, nil
}
