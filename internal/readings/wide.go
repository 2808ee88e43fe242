package readings

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/internal/names"
)

// nobodysHeader marks a column that is about the row, or is worked out from the users' columns.
var nobodysHeader = regexp.MustCompile(`^(id|index|row|no|nr|n|name|text|title|url|image|file|filename|description|category|notes?|comments?|remarks?|gold|truth|groundtruth|true|reference|expected|majority|consensus|final|agreement|mean|average|avg|median|sum|total|count|sd|std|min|max|unnamed\d*)(label|value|answer|vote)?$`)

var summaryRow = regexp.MustCompile(`(?i)^(total|sum|mean|average|median)s?:?$`)

// sampledRows are enough to tell users' columns from others.
const sampledRows = 500

// userPattern is what --column gives for the users' columns, as in user=rater*, or is empty.
func (h *header) userPattern() string {
	if pattern := h.chosen["user"]; strings.Contains(pattern, "*") {
		return strings.ToLower(pattern)
	}
	return ""
}

// findUserColumns reads a crowd's table that has a row for each object and a column for
// each user. It reports whether the table is one.
func (c *columns) findUserColumns(t *table) bool {
	keys := []int{c.object, c.date, c.time, c.lat, c.lon, c.quantity}
	var rows [][]string
	distinct := map[string]bool{}
	for r := range t.records(c) {
		if r.err != nil {
			continue
		}
		var key string
		for _, column := range keys {
			key += cellAt(r.cells, column) + cellSeparator
		}
		if rows, distinct[key] = append(rows, slices.Clone(r.cells)), true; len(rows) == sampledRows {
			break
		}
	}
	var users []int
	pattern := c.userPattern()
	for column, name := range c.names {
		fits, _ := path.Match(pattern, strings.ToLower(name)) // a malformed one fits none
		if pattern == "" {
			fits = !nobodysHeader.MatchString(c.folded[column]) && !unitHeader.MatchString(c.folded[column]) && !slices.Contains(c.matches("unit"), column)
		}
		if fits && name != "" && !slices.Contains(keys, column) && column != c.kind && column != c.zone {
			users = append(users, column)
		}
	}
	if pattern == "" {
		users = alike(users, rows)
		// Otherwise it has a row for each reading, or is one user's several quantities.
		if len(users) < 3 || len(rows) > 0 && 2*len(distinct) <= len(rows) || slices.ContainsFunc(users, func(column int) bool { return usualQuantity.MatchString(bareName(c.names[column])) }) {
			return false
		}
	}
	c.takeUsers(users, keys)
	return users != nil
}

func (c *columns) takeUsers(users, keys []int) {
	var others []string
	for column, name := range c.names {
		if !slices.Contains(users, column) {
			if name != "" && !slices.Contains(keys, column) {
				others = append(others, name)
			}
		} else if slices.ContainsFunc(c.values, func(v valueColumn) bool { return v.user == name }) {
			c.fail(fmt.Errorf("two columns are named %s: rename one", name))
		} else if problem := names.Problem(name); problem != "" {
			c.fail(fmt.Errorf("the user's name in column %d %s", column+1, problem))
		} else {
			c.values = append(c.values, valueColumn{column: column, user: name})
		}
	}
	if c.values == nil {
		return
	}
	notice := fmt.Sprintf("a column for each annotator or user becomes rows of user,object,value: there are %d, from %q to %q", len(c.values), c.values[0].user, c.values[len(c.values)-1].user)
	if others != nil {
		notice += fmt.Sprintf(", without %q", others[:min(len(others), 10)])
	}
	if c.userPattern() == "" {
		notice += fmt.Sprintf("; %s picks others", c.word(columnSetting, "user=PREFIX*"))
	}
	c.Warnings = []string{notice}
}

// alike keeps the columns that mostly hold what another holds too: numbers, or the same words.
func alike(columns []int, rows [][]string) []int {
	sort := func(cell string) string {
		if isNumber(cell) {
			return "0"
		}
		return loosen(unwrap(cell))
	}
	const several = -1
	owner := map[string]int{}
	for _, cells := range rows {
		for _, column := range columns {
			word := sort(cells[column])
			if first, seen := owner[word]; !seen {
				owner[word] = column
			} else if first != column {
				owner[word] = several
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(columns), func(column int) bool {
		balance := 0
		for _, cells := range rows {
			switch {
			case missingNumber(cells[column]):
			case owner[sort(cells[column])] == several:
				balance++
			default:
				balance--
			}
		}
		return balance < -1 // one label of its own is only dissent
	})
}
