package volunteer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/internal/readings/rows"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/task"
)

// Control is one of a file's settings, as the page shows it.
type Control struct {
	Setting remedy.Setting
	// Name is the role, quantity or column that it is for, if the setting takes NAME=VALUE.
	Name         string
	Label, Value string
	// Example is for a control that is typed in, and Choices for one that is a list.
	Example string   `json:",omitempty"`
	Choices []Choice `json:",omitempty"`
	// IsNeeded says that the file's fault mentions it.
	IsNeeded bool `json:",omitempty"`
}

// Choice is one entry of a list.
type Choice struct{ Value, Text string }

// noColumn is the choice that stops a column from being found by its header. A format writes it as an empty name.
const noColumn = "(none)"

// anyValue is what a column that has just been picked to choose rows by starts with.
const anyValue = "*"

// renamed is the page's own setting, for a file whose rows name their quantity. A format keeps it among the columns.
const renamed remedy.Setting = "renamed"

var roleWords = map[string]string{
	"value": "the readings", "object": "the item’s name", "time": "the time", "date": "the date, if it has its own",
	"lat": "the latitude", "lon": "the longitude", "quantity": "what was measured", "unit": "the unit",
	"timezone": "the time zone",
	"ROLE":     "…", // as a message has it when any column may be meant
}

func labelOf(setting remedy.Setting, name string) string {
	switch setting {
	case remedy.Column:
		return "Column with " + cmp.Or(roleWords[name], name)
	case renamed:
		return "What the rows call " + name
	case remedy.Unit:
		return "Unit of " + cmp.Or(roleWords[name], name)
	case remedy.Where:
		if name == "" {
			return "Use only some rows, going by the column"
		}
		return "Use only rows whose " + name + " is"
	}
	return map[remedy.Setting]string{
		remedy.DateOrder: "Dates", remedy.Decimal: "Decimal mark", remedy.Position: "Place of a sensor that stays put",
		remedy.Quantity: "Which measurement to take", remedy.Timezone: "Time zone",
	}[setting]
}

// asControl spells a setting, wherever a message mentions one, as the label of its control.
func asControl(r remedy.Remedy) string {
	name, _, _ := r.Pair()
	return "“" + labelOf(r.Setting, name) + "”"
}

// controlsOf lists the settings that a file could need for a task. fault is why it cannot be read, or nil.
func controlsOf(t *task.Task, format task.Format, headers []string, fault error) []Control {
	needs := rows.NeedsOf(t)
	columns := []Choice{{"", "Not picked"}}
	for _, header := range headers {
		if header != "" {
			columns = append(columns, Choice{header, header})
		}
	}
	var all []Control
	for _, role := range rolesOf(needs) {
		chosen, isChosen := format.Columns[role]
		if isChosen && chosen == "" {
			chosen = noColumn
		}
		choices := append(slices.Clone(columns), Choice{noColumn, "None"})
		all = append(all, Control{Setting: remedy.Column, Name: role, Value: chosen, Choices: choices})
	}
	all = append(all, quantityControls(needs, format, headers)...)
	all = append(all, conventionControls(needs, format)...)
	columns[0].Text = "Use all rows"
	all = append(all, Control{Setting: remedy.Where, Choices: columns})
	filters := maps.Collect(maps.All(format.Where))
	for _, r := range remedy.All(fault) {
		if column, _, _ := r.Pair(); r.Setting == remedy.Where {
			filters[column] = format.Where[column]
		}
	}
	for _, column := range slices.Sorted(maps.Keys(filters)) {
		all = append(all, Control{Setting: remedy.Where, Name: column, Value: filters[column], Example: "ok, or * for any"})
	}
	for i := range all {
		c := &all[i]
		c.Label, c.IsNeeded = labelOf(c.Setting, c.Name), slices.ContainsFunc(remedy.All(fault), c.mends)
	}
	return all
}

func (c *Control) mends(r remedy.Remedy) bool {
	name, _, _ := r.Pair()
	return r.Setting == c.Setting && name == c.Name
}

// rolesOf lists what a file's columns can be picked for.
func rolesOf(needs rows.Needs) []string {
	roles := append(needs.Named(), "value")
	if needs.Object {
		roles = append(roles, "object")
	}
	if needs.Place {
		roles = append(roles, "lat", "lon")
	}
	return append(roles, "time", "date", "timezone", "quantity", "unit")
}

func quantityControls(needs rows.Needs, format task.Format, headers []string) (all []Control) {
	if len(needs.Quantities) == 1 {
		all = append(all, Control{Setting: remedy.Quantity, Value: format.Quantity, Example: "PM2.5"})
	}
	for _, q := range needs.Quantities {
		name := cmp.Or(q.Name, "value")
		if q.Kind == task.Number {
			all = append(all, Control{Setting: remedy.Unit, Name: name, Value: format.Units[name], Example: "°F"})
		}
		given := format.Columns[name]
		isColumn := given != "" && slices.Contains(headers, given)
		if len(needs.Quantities) > 1 && !isColumn {
			all = append(all, Control{Setting: renamed, Name: name, Value: given})
		}
	}
	return all
}

func conventionControls(needs rows.Needs, format task.Format) []Control {
	asShown := Choice{"", "As the file shows"}
	orders := []Choice{asShown, {task.DayFirst, "Day first, as in 31/12"}, {task.MonthFirst, "Month first, as in 12/31"}}
	marks := []Choice{asShown, {"point", "Point, as in 1.5"}, {"comma", "Comma, as in 1,5"}}
	all := []Control{
		{Setting: remedy.Decimal, Value: format.Decimal, Choices: marks},
		{Setting: remedy.DateOrder, Value: format.DateOrder, Choices: orders},
		{Setting: remedy.Timezone, Value: format.Timezone, Example: "Europe/Berlin"},
	}
	if needs.Place {
		all = append(all, Control{Setting: remedy.Position, Value: format.Position, Example: "48.137, 11.575"})
	}
	return all
}

// applyTo puts the control's value in a format. An empty one clears the setting.
func (c *Control) applyTo(format *task.Format) {
	value := strings.TrimSpace(c.Value)
	switch c.Setting {
	case remedy.Column, renamed:
		format.Columns = withPair(format.Columns, c.Name, value)
		if value == noColumn {
			format.Columns[c.Name] = ""
		}
	case remedy.Unit:
		format.Units = withPair(format.Units, c.Name, value)
	case remedy.Where:
		if c.Name == "" && value != "" {
			format.Where = withPair(format.Where, value, anyValue)
		} else {
			format.Where = withPair(format.Where, c.Name, value)
		}
	case remedy.Quantity:
		format.Quantity = value
	case remedy.DateOrder:
		format.DateOrder = value
	case remedy.Decimal:
		format.Decimal = value
	case remedy.Timezone:
		format.Timezone = value
	case remedy.Position:
		format.Position = value
	}
}

func withPair(pairs map[string]string, name, value string) map[string]string {
	pairs = maps.Collect(maps.All(pairs))
	pairs[name] = value
	if value == "" {
		delete(pairs, name)
	}
	return pairs
}
