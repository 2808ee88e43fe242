package task

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// canonical spells names that look the same alike: accents composed, and one
// plain space between words.
func canonical(name string) string {
	plain := !strings.HasPrefix(name, " ") && !strings.HasSuffix(name, " ") && !strings.Contains(name, "  ")
	for i := 0; plain && i < len(name); i++ {
		plain = name[i] >= ' ' && name[i] < utf8.RuneSelf
	}
	if plain { // nearly always, and this runs for every row
		return name
	}
	return norm.NFC.String(strings.Join(strings.Fields(name), " "))
}

// checkObjects finds the first object whose name will not do.
func checkObjects(objects []string) (index int, problem string) {
	seen, bytes := make(map[string]struct{}, len(objects)), 0
	for j, name := range objects {
		if problem := nameProblem(name); problem != "" {
			return j, "the name " + problem
		}
		if seen[name] = struct{}{}; len(seen) <= j {
			return j, fmt.Sprintf("%q is listed twice", name)
		}
		if bytes += len(name) + 1; bytes > MaxObjectsBytes {
			return j, fmt.Sprintf("the names pass the limit of %d MiB in all", MaxObjectsBytes>>20)
		}
	}
	return 0, ""
}

// nameProblem keeps out names that could not be matched in a readings file,
// or printed safely on someone else's terminal.
func nameProblem(name string) string {
	switch {
	case name == "":
		return "is missing"
	case len(name) > MaxNameBytes:
		return fmt.Sprintf("is longer than %d bytes", MaxNameBytes)
	case !utf8.ValidString(name):
		return "is not UTF-8: save the file as UTF-8"
	case strings.ContainsFunc(name, unicode.IsControl):
		return "holds a control character"
	case canonical(name) != name:
		return "has stray spaces or uncomposed accents"
	}
	return ""
}

// CheckName refuses what would not do as a name in a task.
func CheckName(name string) error {
	if problem := nameProblem(name); problem != "" {
		return fmt.Errorf("the name %s", problem)
	}
	return nil
}
