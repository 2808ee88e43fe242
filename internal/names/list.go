package names

import (
	"encoding/csv"
	"fmt"
	"strings"

	"github.com/soothsum/soothsum/internal/textfile"
)

// ReadList reads one object's name from each line that is not blank.
func ReadList(path string, most int) ([]string, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var objects []string
	var lines []int
	line := 0
	for name := range strings.Lines(string(text)) {
		line++
		name = Canonical(unquoted(strings.TrimSpace(name)))
		if name == "" {
			continue
		}
		if len(objects) == most {
			return nil, fmt.Errorf("%s:%d: there are more than the limit of %d objects", path, line, most)
		}
		objects, lines = append(objects, name), append(lines, line)
	}
	if j, problem := CheckList(objects); problem != "" {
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

// Bytes is the size of a list, with one name to a line.
func Bytes(list []string) (n int) {
	for _, name := range list {
		n += len(name) + 1
	}
	return n
}

// Counted is as in "1 round" or "2 rounds".
func Counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
