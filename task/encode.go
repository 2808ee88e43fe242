package task

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Encoded terms begin with their format. In format 1, which has no such line, buckets shorter than a day did not follow
// the clocks. Until format 3, a coarse grid's edge strips did not join their neighbours.
const format2, format3 = "format = 2\n", "format = 3\n"

func cutFormat(terms []byte) (rest []byte, format int) {
	if rest, found := bytes.CutPrefix(terms, []byte(format3)); found {
		return rest, 3
	}
	if rest, found := bytes.CutPrefix(terms, []byte(format2)); found {
		return rest, 2
	}
	return terms, 1
}

// SelfContained is a copy that names no file.
func (t *Task) SelfContained() *Task {
	whole := *t
	whole.References, whole.Quantities = nil, slices.Clone(t.Quantities)
	for _, listing := range whole.listings() {
		listing.ObjectsFile = ""
	}
	return &whole
}

// Encode gives the task as it travels, but for Known: its terms in TOML, and
// each list of objects one to a line, which is far quicker to read.
func (t *Task) Encode() (terms []byte, objects [][]byte, err error) {
	bare := t.SelfContained()
	for _, listing := range bare.listings() {
		objects, listing.Objects = append(objects, []byte(strings.Join(listing.Objects, "\n"))), nil
	}
	bare.JoinDeadline = t.JoinWait()
	terms, err = toml.Marshal(bare)
	switch {
	case t.Time != nil && t.Time.format1:
	case t.Map != nil && t.Map.keepsStrips:
		terms = append([]byte(format2), terms...)
	default:
		terms = append([]byte(format3), terms...)
	}
	return terms, objects, err
}

// Decode reverses [Task.Encode]. Call [Task.CheckRun] to check what it returns.
func Decode(terms []byte, objects [][]byte) (*Task, error) {
	terms, format := cutFormat(terms)
	t, err := parse(terms)
	if err != nil {
		return nil, fmt.Errorf("the task has terms that this version cannot read: %w", err)
	}
	if t.Time != nil {
		t.Time.format1 = format == 1
	}
	if t.Map != nil {
		t.Map.keepsStrips = format < 3
	}
	if len(objects) != len(t.listings()) {
		return nil, errors.New("the task's objects do not match its quantities")
	}
	count := 0
	for i, listing := range t.listings() {
		if count += bytes.Count(objects[i], []byte("\n")); count >= MaxObjects {
			return nil, fmt.Errorf("the task has more than the limit of %d objects", MaxObjects)
		}
		if len(objects[i]) > 0 {
			listing.Objects = strings.Split(string(objects[i]), "\n")
		}
	}
	return t, nil
}

// Equal reports whether two tasks have the same objects, terms and references.
func (t *Task) Equal(other *Task) bool {
	terms, objects, err := t.Encode()
	otherTerms, otherObjects, otherErr := other.Encode()
	terms, _ = cutFormat(terms)
	otherTerms, _ = cutFormat(otherTerms)
	return err == nil && otherErr == nil && bytes.Equal(terms, otherTerms) && slices.EqualFunc(objects, otherObjects, bytes.Equal) && slices.Equal(t.Known, other.Known)
}
