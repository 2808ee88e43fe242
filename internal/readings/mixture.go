package readings

import (
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/task"
)

// mixture keeps the rows of several quantities from counting as one, in a file
// with a single column of values.
type mixture struct {
	*columns
	needs needs
	// picked is the folded name of the quantity that the format picks, or empty.
	picked string
	// others are the columns that could name quantities, though their headers do not say so.
	others []int
	// watches look for two rows that only one of those tells apart.
	watches []*watch
	// parts has the folded name and the unit in each cell that names a quantity.
	parts map[string][2]string
}

var (
	sortingHeader = regexp.MustCompile(`^(sensor|type|channel|kanal|name|measure|measurement|series|field|property|attribute|indicator)(name|type|id)?$`)
	noteHeader    = regexp.MustCompile(`note|notiz|comment|remark`)
	usualQuantity = regexp.MustCompile(`(?i)^(temp(eratur|erature)?|hum(idity)?|rh|pressure|pm ?[\d._]+|no2|co2|so2|o3|noise|voltage|height|weight)$`)
)

func newMixture(c *columns, n needs, format task.Format) mixture {
	m := mixture{columns: c, needs: n, picked: bareName(format.Quantity), parts: map[string][2]string{}}
	if _, chosen := c.chosen["quantity"]; chosen || c.quantity != absent || c.values[0].quantity != "" || c.values[0].user != "" || c.export.name == labelStudio {
		return m
	}
	// A column such as "sensor" must not vary for an object, and any other at one time and place.
	ever := &watch{seen: map[uint64][]string{}, keys: []int{c.user, c.object}}
	atOnce := &watch{seen: map[uint64][]string{}, keys: slices.Concat(ever.keys, c.matches("date"), c.matches("time"), []int{c.lat, c.lon})}
	for column := range filled(c.names) {
		if slices.Contains(atOnce.keys, column) || slices.Contains([]int{c.kind, c.zone, c.values[0].column, c.values[0].unitColumn}, column) {
			continue
		}
		m.others = append(m.others, column)
		if sortingHeader.MatchString(c.folded[column]) && (!c.points || c.folded[column] != "name") {
			ever.columns = append(ever.columns, column)
		} else if n.time || !noteHeader.MatchString(c.folded[column]) && c.folded[c.values[0].column] != task.Label {
			atOnce.columns = append(atOnce.columns, column)
		}
	}
	m.watches = []*watch{ever, atOnce}
	return m
}

func (m *mixture) split(quantity string) [2]string {
	parts, known := m.parts[quantity]
	if !known && quantity != "" {
		name, unit := splitUnit(strings.Clone(quantity))
		parts = [2]string{names.Fold(name), unit}
		m.parts[strings.Clone(quantity)] = parts
	}
	return parts
}

// unit is the one in a quantity's name, such as "Temperature (°F)".
func (m *mixture) unit(quantity string) string { return m.split(quantity)[1] }

// admits reports whether a row is of a quantity that is wanted, or may be.
func (m *mixture) admits(cells []string) (bool, error) {
	name := m.split(cellAt(cells, m.quantity))[0]
	switch {
	case m.picked != "" && m.quantity == absent:
		return false, m.lacks("quantity", "")
	case m.picked != "":
		return name == m.picked, nil
	case m.values[0].quantity != "" || cells[m.values[0].column] == "":
		return true, nil
	case m.quantity != absent && m.needs.firsts.quantity == nil:
		m.needs.firsts.quantity = new(name)
	}
	if m.quantity != absent && len(m.needs.quantities) == 1 && m.needs.quantities[0].Name == "" && name != *m.needs.firsts.quantity {
		return false, fmt.Errorf("the column %q tells several quantities apart, and the task has only one: pick it with %s", m.names[m.quantity], m.word(quantitySetting, "NAME"))
	}
	if column := m.tellsApart(cells); column != absent {
		return false, fmt.Errorf("the column %q may tell quantities apart: if so, say %s, and if not, %s", m.called(column), m.word(columnSetting, "quantity="+m.called(column)), m.word(columnSetting, "quantity="))
	}
	return true, nil
}

// tellsApart finds a column with two different words, where one is the name of a
// quantity, or where nothing else tells their rows apart.
func (m *mixture) tellsApart(cells []string) int {
	isQuantity := func(word string) bool {
		return usualQuantity.MatchString(word) || slices.ContainsFunc(m.needs.quantities, func(q task.Quantity) bool { return strings.EqualFold(q.Name, word) })
	}
	for _, column := range m.others {
		switch first, word := m.needs.firsts.words[m.folded[column]], wordIn(cells[column]); {
		case first == "":
			m.needs.firsts.words[m.folded[column]] = word
		case word != "" && !strings.EqualFold(first, word) && (isQuantity(first) || isQuantity(word)):
			return column
		}
	}
	for _, w := range m.watches {
		if column := w.differs(cells); column != absent {
			return column
		}
	}
	return absent
}

func wordIn(cell string) string {
	if startsLikeNumber(cell) || missing(cell) {
		return ""
	}
	return cell
}

// A watch remembers the words in some columns, for each value of some others.
type watch struct {
	keys, columns []int
	seen          map[uint64][]string
	last, words   []string // rows in a run share last
}

var watchSeed = maphash.MakeSeed()

// differs finds a column in which an earlier row with the same keys had another word.
func (w *watch) differs(cells []string) int {
	if !slices.ContainsFunc(w.columns, func(column int) bool { return wordIn(cells[column]) != "" }) {
		return absent
	}
	var key uint64
	for _, column := range w.keys {
		key = 31*key + maphash.String(watchSeed, cellAt(cells, column))
	}
	w.words = append(w.words[:0], w.seen[key]...)
	for i, column := range w.columns {
		switch word := wordIn(cells[column]); {
		case i == len(w.words):
			w.words = append(w.words, word)
		case w.words[i] == "":
			w.words[i] = word
		case word != "" && !strings.EqualFold(word, w.words[i]):
			return column
		}
	}
	if !slices.Equal(w.words, w.last) {
		w.last = slices.Clone(w.words)
	}
	w.seen[key] = w.last
	return absent
}
