package task

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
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

// checkNames finds the first of a list whose name will not do.
func checkNames(names []string) (index int, problem string) {
	seen := make(map[string]struct{}, len(names))
	for j, name := range names {
		if problem := nameProblem(name); problem != "" {
			return j, "the name " + problem
		}
		if seen[name] = struct{}{}; len(seen) <= j {
			return j, fmt.Sprintf("%q is listed twice", name)
		}
	}
	return 0, ""
}

func nameBytes(names []string) (n int) {
	for _, name := range names {
		n += len(name) + 1
	}
	return n
}

// An index finds a name in a list: as it is or, if only one fits, as a
// spreadsheet or a hasty typist would have it.
type index struct {
	names        []string
	exact, loose map[string]int
}

func loosen(name string) string {
	name = strings.TrimPrefix(strings.ToLower(norm.NFKC.String(name)), "'")
	return strings.TrimSuffix(strings.TrimSuffix(name, ".0"), ".")
}

func newIndex(names []string) *index {
	x := &index{names: names, exact: make(map[string]int, len(names))}
	for j, name := range names {
		x.exact[name] = j
	}
	return x
}

func (x *index) find(name string) (j int, found bool) {
	if j, found = x.exact[name]; found {
		return j, true
	}
	if x.loose == nil {
		x.loose = make(map[string]int, len(x.names))
		for j, name := range x.names {
			if _, twice := x.loose[loosen(name)]; twice {
				j = absent
			}
			x.loose[loosen(name)] = j
		}
	}
	j, found = x.loose[loosen(name)]
	return j, found && j != absent
}

// nearest is the listed name that a misspelt one may have meant, if any.
func nearest(name string, names []string) (meant string) {
	least := 1 + min(2, len(name)/2)
	for _, listed := range names {
		if len(listed) < len(name)+least && len(name) < len(listed)+least {
			if distance := levenshtein.ComputeDistance(loosen(name), loosen(listed)); distance < least {
				meant, least = listed, distance
			}
		}
	}
	return meant
}

// byCounting orders names as people count: item-9 before item-10.
func byCounting(a, b string) int {
	stem := func(name string) string { return strings.TrimRight(name, "0123456789") }
	if order := strings.Compare(stem(a), stem(b)); order != 0 {
		return order
	}
	return cmp.Or(len(a)-len(b), strings.Compare(a, b))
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
