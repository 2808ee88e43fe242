package cells

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"regexp"

	"github.com/tidwall/gjson"

	"github.com/soothsum/soothsum/internal/textfile"
)

var (
	errInvalidJSON = damage{errors.New("this is not valid JSON: look for a missing or a spare comma, quote or bracket")}
	errNotJSON     = errors.New("the line is not whole JSON")

	// Python writes these, though JSON has no such numbers.
	notANumber = regexp.MustCompile(`([:\[,]\s*)(?:NaN|-?Infinity)\b`)
	// A log whose first line was cut is known by its name.
	jsonLineName = regexp.MustCompile(`(?i)\.(jsonl|ndjson)\b[^/\\]*$`)
)

// WithNulls puts null for each NaN and Infinity.
func WithNulls(text []byte) []byte {
	if !bytes.Contains(text, []byte("NaN")) && !bytes.Contains(text, []byte("Infinity")) {
		return text
	}
	return notANumber.ReplaceAll(text, []byte("${1}null"))
}

func (t *Table) startsWithJSONLine() bool {
	first, rest, _ := bytes.Cut(bytes.TrimSpace(t.Text), []byte("\n"))
	switch {
	case len(first) > MaxLineBytes:
		return false
	case first[0] == '{' && json.Valid(WithNulls(first)):
		return true
	}
	second, _, _ := bytes.Cut(rest, []byte("\n"))
	return jsonLineName.MatchString(t.Path) && bytes.HasPrefix(second, []byte("{")) && json.Valid(WithNulls(second))
}

// decodeJSONLines takes the whole lines out of the text.
func (t *Table) decodeJSONLines(progress Progress) error {
	f := flattener{Table: t, allowance: allowanceFor(t.Text)}
	for len(t.Text) > 0 {
		line, rest, ended := bytes.Cut(t.Text, []byte("\n"))
		f.line = t.Released + 1
		if len(line) > MaxLineBytes {
			return t.Fault(f.line, errLongLine)
		}
		line = WithNulls(bytes.TrimPrefix(line, []byte("\ufeff"))) // files may be joined end to end
		switch {
		case json.Valid(line):
			f.top(gjson.ParseBytes(line))
		case !ended && progress != Complete:
			t.Text = bytes.Clone(t.Text)
			return nil
		case len(bytes.TrimSpace(line)) > 0:
			t.Stored = append(t.Stored, Stored{Origin: Origin{Line: f.line}, err: errNotJSON})
			f.err = CheckStored(len(t.Stored))
		}
		if f.err != nil {
			return t.Fault(f.line, f.err)
		}
		t.Text = rest
		if ended {
			t.Released++
		}
	}
	t.Text = nil
	return nil
}

// decodeJSON reads one value, or several that follow each other.
func (t *Table) decodeJSON(text []byte) error {
	t.Kind, t.Fields = JSON, &Fields{}
	text = WithNulls(text)
	f := flattener{Table: t, source: text, line: 1, allowance: allowanceFor(text)}
	for value, err := range jsonValues(text) {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok { // its message would quote the file
			line := 1 + bytes.Count(text[:min(syntax.Offset, int64(len(text)))], []byte("\n"))
			return t.Fault(line, errInvalidJSON)
		}
		if err != nil {
			return t.Fault(0, damage{errors.New("the JSON is cut short")})
		}
		f.top(value)
		if f.err != nil {
			return t.Fault(f.line, f.err)
		}
	}
	return nil
}

// jsonValues gives each value, with its offset in the text as its Index. Most files have
// just one, and are spared the decoder, which scans a value twice and copies it twice.
func jsonValues(text []byte) iter.Seq2[gjson.Result, error] {
	return func(yield func(gjson.Result, error) bool) {
		if json.Valid(text) {
			yield(gjson.ParseBytes(text), nil)
			return
		}
		for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
			var raw json.RawMessage
			err := decoder.Decode(&raw)
			value := gjson.ParseBytes(raw)
			value.Index = int(decoder.InputOffset()) - len(raw)
			if errors.Is(err, io.EOF) || !yield(value, err) {
				return
			}
		}
	}
}

func allowanceFor(text []byte) int64 {
	return min(freeSwelling+maxRepetition*int64(len(text)), textfile.MaxBytes)
}
