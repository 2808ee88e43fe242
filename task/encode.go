package task

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// selfContained is a copy that names no file.
func (t *Task) selfContained() *Task {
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
	bare := t.selfContained()
	for _, listing := range bare.listings() {
		objects, listing.Objects = append(objects, []byte(strings.Join(listing.Objects, "\n"))), nil
	}
	terms, err = toml.Marshal(bare)
	return terms, objects, err
}

// Decode reverses [Task.Encode]. Call [Task.Plan] to check what it returns.
func Decode(terms []byte, objects [][]byte) (*Task, error) {
	t, err := parse(terms)
	if err != nil {
		return nil, fmt.Errorf("the task has terms that this version cannot read: %w", err)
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
	return err == nil && otherErr == nil && bytes.Equal(terms, otherTerms) && slices.EqualFunc(objects, otherObjects, bytes.Equal) && slices.Equal(t.Known, other.Known)
}

// Save writes a file that [Load] reads back, and any references beside it.
func (t *Task) Save(path string) error {
	whole := t.selfContained()
	if len(t.Known) > 0 {
		whole.References = &References{File: filepath.Base(path) + ".references.csv"}
		if err := os.WriteFile(path+".references.csv", t.ReadingsFile(t.Known), 0o600); err != nil {
			return err
		}
	}
	text, err := toml.Marshal(whole)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
