package task

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileBytes limits any file that this package reads.
const MaxFileBytes = 1 << 30

// Load reads and checks a task file.
func Load(path string) (*Task, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	file := Default()
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&file); err != nil {
		return nil, locate(path, text, err)
	}
	file.Name = canonical(file.Name)
	for j, name := range file.Objects {
		file.Objects[j] = canonical(name)
	}
	if file.ObjectsFile != "" {
		if len(file.Objects) > 0 {
			return nil, locate(path, text, &fieldError{"objects_file", "give either objects or objects_file, not both"})
		}
		if !filepath.IsAbs(file.ObjectsFile) {
			file.ObjectsFile = filepath.Join(filepath.Dir(path), file.ObjectsFile)
		}
		if file.Objects, err = readObjects(file.ObjectsFile); err != nil {
			return nil, err
		}
	}
	if _, err := file.Plan(); err != nil {
		return nil, locate(path, text, err)
	}
	return &file, nil
}

// locate puts the file, and the line if there is one, before an error.
func locate(path string, text []byte, err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("%s:%d: a task has no field %q", path, line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		problem := strings.TrimPrefix(syntax.Error(), "toml: ")
		if strings.HasPrefix(problem, "cannot ") { // the rest names Go types
			problem = "this is the wrong type of value for " + strings.Join(syntax.Key(), ".")
		}
		return fmt.Errorf("%s:%d: %s", path, line, problem)
	}
	var assignment string
	if field, ok := errors.AsType[*fieldError](err); ok {
		assignment = field.field + `[ \t]*=`
	} else if bare, ok := errors.AsType[durationError](err); ok { // the library places only quoted ones
		assignment = `\w+_deadline[ \t]*=[ \t]*` + regexp.QuoteMeta(string(bare))
	}
	if at := regexp.MustCompile(`(?m)^[ \t]*` + assignment).FindIndex(text); at != nil && assignment != "" {
		return fmt.Errorf("%s:%d: %w", path, 1+bytes.Count(text[:at[0]], []byte("\n")), err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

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
	if j, problem := checkObjects(objects); problem != "" {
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
	tooLarge := fmt.Errorf("%s: the file is larger than the limit of %d MiB", path, MaxFileBytes>>20)
	if info, err := file.Stat(); err == nil && info.Size() > MaxFileBytes {
		return nil, tooLarge
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxFileBytes+1))
	if err != nil {
		return nil, pathError(path, err)
	}
	if len(text) > MaxFileBytes { // a pipe has no size
		return nil, tooLarge
	}
	if !bytes.Contains(text, []byte("\n")) { // spreadsheets on a Mac end lines with CR
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	return text, nil
}

// pathError words a failure as "path: cause", without the system call's name.
func pathError(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// Encode gives the task as it travels: its terms in TOML, and its objects one
// to a line, which is far quicker to read when there are many.
func (t *Task) Encode() (terms, objects []byte, err error) {
	bare := t.selfContained()
	bare.Objects = nil
	terms, err = toml.Marshal(bare)
	return terms, []byte(strings.Join(t.Objects, "\n")), err
}

// Decode reverses [Task.Encode]. Call [Task.Plan] to check what it returns.
func Decode(terms, objects []byte) (*Task, error) {
	t := Default()
	if err := toml.NewDecoder(bytes.NewReader(terms)).DisallowUnknownFields().Decode(&t); err != nil {
		return nil, fmt.Errorf("the task has terms that this version cannot read: %w", err)
	}
	if bytes.Count(objects, []byte("\n")) >= MaxObjects {
		return nil, fmt.Errorf("the task has more than the limit of %d objects", MaxObjects)
	}
	t.Objects = strings.Split(string(objects), "\n")
	return &t, nil
}

// Equal reports whether two tasks have the same objects and terms.
func (t *Task) Equal(other *Task) bool {
	return reflect.DeepEqual(t.selfContained(), other.selfContained())
}

func (t *Task) selfContained() Task {
	whole := *t
	whole.ObjectsFile = ""
	return whole
}

// Save writes a file that [Load] reads back.
func (t *Task) Save(path string) error {
	text, err := toml.Marshal(t.selfContained())
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
