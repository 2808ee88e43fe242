package task

import (
	"bytes"
	"errors"
	"path/filepath"
	"regexp"

	"github.com/pelletier/go-toml/v2"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/internal/textfile"
)

// Load reads and checks a task file, and its lists of objects. Its references are
// read by the cloud that runs it.
func Load(path string) (*Task, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	t, err := parse(text)
	if err != nil {
		return nil, locate(path, text, err)
	}
	beside := func(file *string) {
		if !filepath.IsAbs(*file) {
			*file = filepath.Join(filepath.Dir(path), *file)
		}
	}
	for q, listing := range t.listings() {
		if listing.ObjectsFile == "" {
			continue
		}
		if len(listing.Objects) > 0 {
			return nil, locate(path, text, &fieldError{"objects_file", "give either objects or objects_file, not both", q})
		}
		beside(&listing.ObjectsFile)
		if listing.Objects, err = names.ReadList(listing.ObjectsFile, MaxObjects); err != nil {
			return nil, err
		}
	}
	t.Tidy()
	if err := t.Check(); err != nil {
		return nil, locate(path, text, err)
	}
	if t.References == nil {
		return t, nil
	}
	if t.References.File == "" {
		return nil, locate(path, text, &fieldError{field: "references", problem: `name their file, as in file = "gold.csv"`})
	}
	if err := t.References.Check(); err != nil {
		return nil, locate(path, text, &fieldError{field: "references", problem: err.Error()})
	}
	beside(&t.References.File)
	return t, nil
}

func parse(text []byte) (*Task, error) {
	t := Default()
	return &t, toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().EnableUnmarshalerInterface().Decode(&t)
}

// listings are the task's own, and then each quantity's.
func (t *Task) listings() []*Listing {
	listings := []*Listing{&t.Listing}
	for q := range t.Quantities {
		listings = append(listings, &t.Quantities[q].Listing)
	}
	return listings
}

// Tidy spells the task's names in the one way that readings are matched in.
func (t *Task) Tidy() {
	t.Name = names.Canonical(t.Name)
	lists := [][]string{t.Objects, t.Labels}
	for i, q := range t.Quantities {
		t.Quantities[i].Name, lists = names.Canonical(q.Name), append(lists, q.Objects, q.Labels)
	}
	for _, list := range lists {
		for i, name := range list {
			list[i] = names.Canonical(name)
		}
	}
}

// Files lists those that the task was loaded from, beside its own.
func (t *Task) Files() (paths []string) {
	for _, listing := range t.listings() {
		paths = append(paths, listing.ObjectsFile)
	}
	if t.References != nil {
		paths = append(paths, t.References.File)
	}
	return paths
}

// locate puts the file, and the line if there is one, before an error.
func locate(path string, text []byte, err error) error {
	if field, ok := errors.AsType[*fieldError](err); ok {
		return textfile.LocateTOML(path, text, err, `(`+field.field+`[ \t]*=|\[+`+field.field+`\])`, field.quantity)
	}
	assignment := ""
	if bare, ok := errors.AsType[durationError](err); ok { // the library places only quoted ones
		assignment = `(\w+_deadline|every|bucket|delay)[ \t]*=[ \t]*` + regexp.QuoteMeta(string(bare))
	}
	return textfile.LocateTOML(path, text, err, assignment, 0)
}
