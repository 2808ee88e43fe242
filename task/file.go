package task

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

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
		if listing.Objects, err = readObjects(listing.ObjectsFile); err != nil {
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
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		key, hint := unknown.Errors[0].Key(), ""
		if len(key) > 1 {
			hint = fmt.Sprintf(": if it is meant for the whole task, move it above [%s]", key[0])
		}
		return fmt.Errorf("%s:%d: a task has no field %q%s", path, line, strings.Join(key, "."), hint)
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := syntax.Position()
		problem := strings.TrimPrefix(syntax.Error(), "toml: ")
		if strings.HasPrefix(problem, "cannot ") { // the rest names Go types
			problem = "this is the wrong type of value for " + strings.Join(syntax.Key(), ".")
		}
		return fmt.Errorf("%s:%d: %s", path, line, cmp.Or(typesetting(text, line, column), problem))
	}
	assignment, from := "", 0
	if field, ok := errors.AsType[*fieldError](err); ok {
		assignment = `(` + field.field + `[ \t]*=|\[+` + field.field + `\])`
		if tables := quantityTable.FindAllIndex(text, field.quantity); len(tables) > 0 {
			from = tables[len(tables)-1][0]
		}
	} else if bare, ok := errors.AsType[durationError](err); ok { // the library places only quoted ones
		assignment = `(\w+_deadline|every|bucket)[ \t]*=[ \t]*` + regexp.QuoteMeta(string(bare))
	}
	if at := regexp.MustCompile(`(?m)^[ \t]*` + assignment).FindIndex(text[from:]); at != nil && assignment != "" {
		from += at[0]
	} else if from == 0 {
		return fmt.Errorf("%s: %w", path, err)
	}
	return fmt.Errorf("%s:%d: %w", path, 1+bytes.Count(text[:from], []byte("\n")), err)
}

// typesetting names what a word processor or a web page put in place of a plain
// character, at a line and a column that count from 1. The library shows only its first byte.
func typesetting(text []byte, line, column int) string {
	rest := bytes.SplitN(text, []byte("\n"), line+1)[line-1]
	switch found, _ := utf8.DecodeRune(rest[min(column-1, len(rest)):]); {
	case found < utf8.RuneSelf:
	case unicode.Is(unicode.Quotation_Mark, found):
		return fmt.Sprintf(`%c is a curly quote: type a plain " in its place`, found)
	case unicode.IsSpace(found):
		return fmt.Sprintf("there is a no-break space or the like, %U: type a plain space in its place", found)
	}
	return ""
}

var quantityTable = regexp.MustCompile(`(?m)^[ \t]*\[\[quantity\]\]`)

// readObjects reads one name from each line that is not blank.
func readObjects(path string) ([]string, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var objects []string
	var lines []int
	line := 0
	for name := range strings.Lines(string(text)) {
		line++
		name = names.Canonical(unquoted(strings.TrimSpace(name)))
		if name == "" {
			continue
		}
		if len(objects) == MaxObjects {
			return nil, fmt.Errorf("%s:%d: there are more than the limit of %d objects", path, line, MaxObjects)
		}
		objects, lines = append(objects, name), append(lines, line)
	}
	if j, problem := names.CheckList(objects); problem != "" {
		return nil, fmt.Errorf("%s:%d: %s", path, lines[j], problem)
	}
	return objects, nil
}

// unquoted takes off the quotes that a spreadsheet saves around a name with a comma in it.
func unquoted(line string) string {
	if !strings.HasPrefix(line, `"`) {
		return line
	}
	if fields, err := csv.NewReader(strings.NewReader(line)).Read(); err == nil && len(fields) == 1 {
		return fields[0]
	}
	return line
}
