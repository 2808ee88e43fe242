package readings

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/task"
)

// columns is where a file keeps what a task needs.
type columns struct {
	header
	user, object, quantity, kind, date, time, zone, lat, lon int
	values                                                   []valueColumn
	// units is the row of units below the header, if the file has one.
	units record
	// owner is the user of every row, in a crowd that has a file for each.
	owner string
	// depth is that of the innermost list of records that any of the columns is in.
	depth int
	// points says that each row is a place, as in GPX and GeoJSON.
	points bool
	needs  needs
	remarks

	uses []string // which column serves for what, in words
	err  error
}

// valueColumn holds one quantity's values or, with no name, those of any.
type valueColumn struct {
	column   int
	quantity string
	user     string // in a table with a column for each
	// unit is the whole column's, and unitColumn has each row's.
	unit       string
	unitColumn int
}

func (t *table) columns(n needs) (*columns, error) {
	quantities := n.named()
	h, err := t.findHeader(n)
	c := &columns{header: h, needs: n, user: absent, err: err}
	c.checkRoles(columnSetting, t.format.Columns, slices.Concat(slices.Sorted(maps.Keys(aliases)), quantities))
	if len(quantities) <= 1 {
		c.checkRoles(unitSetting, t.format.Units, append([]string{"value"}, quantities...))
	} else {
		c.checkRoles(unitSetting, t.format.Units, quantities)
	}
	placed, fixed := n.place && t.format.Position == "", ", or add a GPX track to the readings, or give a fixed sensor's place with "+t.word(positionSetting, "LAT,LON")
	if c.userPattern() == "" || !n.user {
		c.user = c.find("user")
	}
	c.quantity, c.kind = c.find("quantity"), c.find("kind")
	// A table with a column for each user has its objects in the first, whatever that is called.
	mayBeWide := n.user && c.user == absent && c.matches("value") == nil && c.chosen["value"] == "" && len(quantities) <= 1
	if _, chosen := c.chosen["object"]; n.object && mayBeWide && !chosen && c.matches("object") == nil && len(c.names) > 3 && !slices.Contains(c.matches("time"), 0) {
		c.object, c.uses = 0, append(c.uses, "object from the first column")
	} else {
		c.object = c.need("object", n.object, "")
	}
	c.findTime(n.time)
	c.lat, c.lon = c.need("lat", placed && n.track == nil, fixed), c.need("lon", placed && n.track == nil, fixed)
	if n.place && !placed || c.lon == absent {
		c.lat = absent
	}
	c.findValues(t, n, mayBeWide)
	if c.err != nil {
		return nil, fmt.Errorf("%s: %w", t.locate(h.line), c.err)
	}
	if !n.fingerprints && !n.time && !n.labels() {
		c.time = absent
	}
	if n.user && n.several && c.user == absent && c.values[0].user == "" {
		c.owner = names.Canonical(t.path)
		c.Warnings = append(c.Warnings, "there is no user column, so each such file is one user's")
	}
	c.findUnitsRow(t, n)
	if _, chosen := c.chosen["timezone"]; n.time && c.zone == absent && !chosen {
		c.findZoneColumn(t)
	}
	if c.findUnits(t.title(h)); c.err != nil {
		return nil, fmt.Errorf("%s: %w", t.locate(h.line), c.err)
	}
	if t.fields != nil {
		c.points = t.fields.points
		c.findDepth(t.fields.depths)
	}
	if c.export != ordinary {
		c.Notes = append(c.Notes, "it is read as "+c.export.name)
	}
	if t.sheet != "" {
		c.Notes = append(c.Notes, fmt.Sprintf("the sheet is %q", t.sheet))
	}
	c.Notes = append(c.Notes, "columns: "+strings.Join(c.uses, ", "))
	return c, nil
}

func (c *columns) findDepth(depths []int) {
	used := []int{c.user, c.object, c.quantity, c.time, c.lat}
	for _, v := range c.values {
		used = append(used, v.column)
	}
	for _, column := range used {
		if column != absent {
			c.depth = max(c.depth, depths[column])
		}
	}
}

func (c *columns) fail(err error) { c.err = cmp.Or(c.err, err) }

func (c *columns) checkRoles(s setting, given map[string]string, roles []string) {
	for _, role := range slices.Sorted(maps.Keys(given)) {
		if !slices.ContainsFunc(roles, func(known string) bool { return names.Fold(known) == names.Fold(role) }) {
			c.fail(fmt.Errorf("%s names no role: use one of %s", c.word(s, role+"=…"), strings.Join(roles, ", ")))
		}
	}
}

func (c *columns) find(role string) int {
	column, err := c.column(role)
	c.fail(err)
	if column != absent {
		c.uses = append(c.uses, fmt.Sprintf("%s from %q", role, c.called(column)))
	}
	return column
}

// need finds a column that must be there. One that need not be is for
// fingerprints, and is absent if it is in doubt.
func (c *columns) need(role string, needed bool, otherwise string) int {
	if !needed {
		column, _ := c.column(role)
		return column
	}
	column := c.find(role)
	if column == absent {
		c.fail(c.lacks(role, otherwise))
	}
	return column
}

func (c *columns) findTime(needed bool) {
	c.zone = absent
	if needed {
		c.date, c.time, c.zone = c.find("date"), c.find("time"), c.find("timezone")
	} else {
		c.date, c.time = c.need("date", false, ""), c.need("time", false, "")
	}
	if c.time == absent {
		c.time, c.date = c.date, absent
	}
	if needed && c.time == absent {
		c.fail(c.lacks("time", ""))
	}
}

// findValues takes a column for each quantity, unless each row says which it has.
func (c *columns) findValues(t *table, n needs, mayBeWide bool) {
	quantities := n.named()
	if long := c.matches("value") != nil && (c.quantity != absent || c.kind != absent) || c.chosen["value"] != ""; !long {
		for _, name := range quantities {
			if column := c.find(name); column != absent {
				c.values = append(c.values, valueColumn{column: column, quantity: name})
			} else if _, chosen := c.chosen[names.Fold(name)]; !chosen {
				c.Warnings = append(c.Warnings, fmt.Sprintf("%s has no column, so no reading of it counts: pick one with %s", name, c.word(columnSetting, name+"=NAME")))
			}
		}
	}
	if c.values != nil {
		return
	}
	c.Warnings = nil
	switch column := c.find("value"); {
	case column != absent:
		c.values = []valueColumn{{column: column}}
	case mayBeWide && c.err == nil && c.findUserColumns(t):
	case mayBeWide:
		c.fail(c.lacks("value", ", and the users' with "+c.word(columnSetting, "user=NAME")+" or, if each has a column, "+c.word(columnSetting, "user=PREFIX*")))
	case quantities != nil:
		c.fail(c.lacks(quantities[0], ", and likewise for each quantity that the file has"))
	default:
		c.fail(c.lacks("value", ""))
	}
}

// findUnitsRow looks at the first row. One of units has words in place of
// numbers, and no time, place or object that a reading could have.
func (c *columns) findUnitsRow(t *table, n needs) {
	if t.fields != nil || c.export != toa5 && !slices.ContainsFunc(n.quantities, func(q task.Quantity) bool { return q.Kind == task.Number }) {
		return
	}
	text := *t
	text.rows = nil
	for r := range text.records(c) {
		object := cellAt(r.cells, c.object)
		dated := n.time && startsAsValue(c.moment(r.cells)) || n.place && startsAsValue(cellAt(r.cells, c.lat))
		anyCell := func(is func(string) bool) bool {
			return slices.ContainsFunc(c.values, func(v valueColumn) bool { return is(cellAt(r.cells, v.column)) })
		}
		if !n.lists(object) && !dated && !anyCell(isValue) && (anyCell(isUnit) || object == "" && r.err == nil) {
			c.units = record{cells: slices.Clone(r.cells), line: r.line}
		}
		return
	}
}

// startsAsValue is false for the dash that a row of units has under a column with none.
func startsAsValue(cell string) bool { return startsLikeNumber(cell) && !missingNumber(cell) }

func isValue(cell string) bool { return isNumber(cell) || spreadsheetError.MatchString(cell) }

var (
	unitHeader = regexp.MustCompile(`^(.+?)(?:units?|uom)$|^units?(?:of|for)?(.+)$`)
	unitLine   = regexp.MustCompile(`(?i)^\W*([^,;:=]*?)(?:(?:\b|_)(?:units?(?: of measure(?:ment)?)?|einheit) ?[:=,;|\t]+ *(\pL.*|[^\d\s].*)|\bin (\S\S+?)\.?)$`)
)

// about lists the columns that a folded word such as the "temp" of temp_unit could mean.
func (c *columns) about(word string) (columns []int) {
	for _, fits := range []func(name, word string) bool{strings.EqualFold, strings.HasPrefix} {
		for column, name := range c.names {
			if word != "" && strings.HasPrefix(c.folded[column], word) && !unitHeader.MatchString(c.folded[column]) && fits(bareName(name), word) {
				columns = append(columns, column)
			}
		}
		if columns != nil {
			break
		}
	}
	return columns
}

// beside lists the fields that are in one JSON object with a unit, as temperature.mean is with temperature.unit.
func (c *columns) beside(unit int) (columns []int) {
	if c.paths == nil {
		return nil
	}
	around, nested := strings.CutSuffix(strings.TrimSuffix(strings.ToLower(c.paths[unit]), "s"), ".unit")
	for _, v := range c.values {
		if nested && strings.HasPrefix(strings.ToLower(c.paths[v.column]), around+".") {
			columns = append(columns, v.column)
		}
	}
	return columns
}

// headerUnit also takes, from a column that is not named just as its quantity is, a
// header that is nothing but a unit, or whatever follows "in".
func (c *columns) headerUnit(v *valueColumn) string {
	name, unit := splitUnit(c.names[v.column])
	if c.export == toa5 { // its row of units has them, and T(1) is an array's first
		return ""
	} else if _, note := names.CutNote(v.user); v.user != "" && note == "" && !plainlyUnit(unit) { // sensor_F is a name
		return ""
	}
	if unit = cmp.Or(unit, c.export.unit(name)); unit != "" || names.Fold(name) == names.Fold(v.quantity) {
		return unit
	}
	if plainlyUnit(name) || name == "F" {
		return name
	}
	_, unit, _ = strings.Cut(name, " in ")
	return unit
}

// titleUnit is what a row of units above the header, or a line such as "Units: °F", gives a column.
func (c *columns) titleUnit(title []titleLine, v *valueColumn) (unit string) {
	for i, line := range title {
		if i == len(title)-1 && len(line.names) == len(c.names) && slices.ContainsFunc(line.names, func(cell string) bool {
			return plainlyUnit(strings.Trim(cell, "[]")) || line.names[0] == "" && isUnit(cell)
		}) && !slices.ContainsFunc(line.names, isNumber) {
			if above := strings.Trim(line.names[v.column], "[]"); isUnit(above) || v.column > 0 && !missingNumber(above) {
				return agreed(unit, above)
			} else if len(c.values) > 1 {
				continue
			}
		}
		said := unitLine.FindStringSubmatch(line.text)
		if said == nil || said[2] == "" && !plainlyUnit(said[3]) {
			continue
		}
		if whose := c.about(names.Fold(strings.TrimSpace(said[1]))); slices.Contains(whose, v.column) || whose == nil && v.unit == "" {
			unit = agreed(unit, said[2]+said[3])
		}
	}
	return unit
}

// findUnits gives each column of values what the title, its header, the units row
// and a column of units say.
func (c *columns) findUnits(title []titleLine) {
	bare, own := c.matches("unit"), map[int]int{}
	_, chosen := c.chosen["unit"]
	for column, folded := range c.folded {
		if named := unitHeader.FindStringSubmatch(folded); named != nil && !slices.Contains(bare, column) && !c.taken(column) {
			whose := append(c.about(named[1]+named[2]), c.beside(column)...)
			for _, other := range whose {
				if !chosen || bareName(c.names[other]) == named[1] {
					own[other] = column
				}
			}
			if whose == nil && named[1] != "" && !chosen && c.matches("unit") == nil && len(c.values) == 1 && column != c.values[0].column {
				bare = append(bare, column)
			}
		}
	}
	for i := range c.values {
		v := &c.values[i]
		v.unit, v.unitColumn = c.headerUnit(v), absent
		if below := strings.Trim(cellAt(c.units.cells, v.column), "[]"); !missingNumber(below) {
			v.unit = agreed(v.unit, below)
		}
		v.unit = agreed(c.titleUnit(title, v), v.unit)
		if column, found := own[v.column]; found {
			v.unitColumn = column
		}
		if v.unitColumn == absent && slices.Contains(bare, v.column+1) && v.user == "" {
			v.unitColumn = v.column + 1
		} else if v.unitColumn == absent && (len(c.values) == 1 || v.user != "") && len(bare) == 1 {
			v.unitColumn = bare[0]
		}
		if v.unitColumn != absent {
			c.uses = append(c.uses, fmt.Sprintf("unit from %q", c.called(v.unitColumn)))
		}
	}
	if bare != nil && !slices.ContainsFunc(c.values, func(v valueColumn) bool { return v.unitColumn != absent }) {
		c.fail(fmt.Errorf("cannot tell whose unit %q holds: name it as in \"%s unit\", or ignore it with %s", c.names[bare[0]], c.names[c.values[0].column], c.word(columnSetting, "unit=")))
	}
}

// agreed is the more particular of two units. If they contradict each other it
// is both, which cannot be converted.
func agreed(general, particular string) string {
	if general == "" || particular == "" {
		return general + particular
	}
	if same, possible := convertUnit(general, particular); isUnit(general) && (!possible || same != identity) {
		return general + " and " + particular
	}
	return particular
}

// cellAt is empty for a column that is absent.
func cellAt(cells []string, column int) string {
	if column == absent || column >= len(cells) {
		return ""
	}
	return names.Canonical(cells[column])
}
