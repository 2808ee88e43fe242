package readings

import (
	"fmt"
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
	// first is the first row that has a value.
	first []string
	// others are the columns that could name quantities, though their headers do not say so.
	others []int
	// parts has the folded name and the unit in each cell that names a quantity.
	parts map[string][2]string
}

func newMixture(c *columns, n needs, format task.Format) mixture {
	m := mixture{columns: c, needs: n, picked: bareName(format.Quantity), parts: map[string][2]string{}}
	if _, chosen := c.chosen["quantity"]; chosen || c.quantity != absent || c.values[0].quantity != "" {
		return m
	}
	for column := range filled(c.names) {
		if !slices.Contains([]int{c.user, c.object, c.kind, c.date, c.time, c.zone, c.lat, c.lon, c.values[0].column, c.values[0].unitColumn}, column) {
			m.others = append(m.others, column)
		}
	}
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
	case m.first == nil:
		m.first = slices.Clone(cells)
	}
	if len(m.needs.quantities) == 1 && m.needs.quantities[0].Name == "" && name != m.split(cellAt(m.first, m.quantity))[0] {
		return false, fmt.Errorf("the column %q tells several quantities apart, and the task has only one: pick it with %s", m.names[m.quantity], m.word(quantitySetting, "NAME"))
	}
	for _, column := range m.others {
		if m.tellsApart(column, cells) {
			return false, fmt.Errorf("the column %q may tell quantities apart: if so, say %s, and if not, %s", m.names[column], m.word(columnSetting, "quantity="+m.names[column]), m.word(columnSetting, "quantity="))
		}
	}
	return true, nil
}

// tellsApart compares a row with the first. It looks for two different words, where
// one is the name of a quantity, or where both rows are of the same time and place.
func (m *mixture) tellsApart(column int, cells []string) bool {
	a, b := m.first[column], cells[column]
	if a == b || a == "" || b == "" || startsLikeNumber(a) || startsLikeNumber(b) {
		return false
	}
	differs := func(key int) bool { return key != absent && m.first[key] != cells[key] }
	return m.needs.time && !slices.ContainsFunc([]int{m.user, m.object, m.date, m.time, m.lat, m.lon}, differs) ||
		slices.ContainsFunc(m.needs.quantities, func(q task.Quantity) bool { return strings.EqualFold(q.Name, a) || strings.EqualFold(q.Name, b) })
}
