package task

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileBytes limits any file that this package reads.
const MaxFileBytes = 1 << 30

var errTooLarge = fmt.Errorf("the file is larger than the limit of %d MiB", MaxFileBytes>>20)

// Load reads and checks a task file, and the files that it names.
func Load(path string) (*Task, error) {
	text, err := ReadText(path)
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
	if beside(&t.References.File); t.Recurs() { // each window reads its rows anew
		_, err := ReadTable(t.References.File, t.References.Format)
		return t, err
	}
	return t, t.LoadReferences()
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
	t.Name = canonical(t.Name)
	lists := [][]string{t.Objects, t.Labels}
	for i, q := range t.Quantities {
		t.Quantities[i].Name, lists = canonical(q.Name), append(lists, q.Objects, q.Labels)
	}
	for _, names := range lists {
		for i, name := range names {
			names[i] = canonical(name)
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
		line, _ := syntax.Position()
		problem := strings.TrimPrefix(syntax.Error(), "toml: ")
		if strings.HasPrefix(problem, "cannot ") { // the rest names Go types
			problem = "this is the wrong type of value for " + strings.Join(syntax.Key(), ".")
		}
		return fmt.Errorf("%s:%d: %s", path, line, problem)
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

var quantityTable = regexp.MustCompile(`(?m)^[ \t]*\[\[quantity\]\]`)

// readObjects reads one name from each line that is not blank.
func readObjects(path string) ([]string, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	var objects []string
	var lines []int
	line := 0
	for name := range strings.Lines(string(text)) {
		line++
		if name = canonical(strings.TrimSpace(name)); name == "" {
			continue
		}
		if len(objects) == MaxObjects {
			return nil, fmt.Errorf("%s:%d: there are more than the limit of %d objects", path, line, MaxObjects)
		}
		objects, lines = append(objects, name), append(lines, line)
	}
	if j, problem := checkNames(objects); problem != "" {
		return nil, fmt.Errorf("%s:%d: %s", path, lines[j], problem)
	}
	return objects, nil
}

// ReadText reads a file as UTF-8, or as what its byte order mark says.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, pathError(path, err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > MaxFileBytes {
		return nil, pathError(path, errTooLarge)
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxFileBytes+1))
	if err != nil {
		return nil, pathError(path, err)
	}
	if len(text) > MaxFileBytes { // a pipe has no size
		return nil, pathError(path, errTooLarge)
	}
	return withLineFeeds(text), nil
}

func withLineFeeds(text []byte) []byte {
	if bytes.Contains(text, []byte("\n")) {
		return text
	}
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n")) // as spreadsheets on a Mac end lines
}

// pathError words a failure as "path: cause", without the system call's name.
func pathError(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
