package rows

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/task"
)

// columns is where a file keeps what a task needs.
type columns struct {
	header
	file *File
	// needs are the task's, and also a time if a track must place the file's rows.
	needs Needs

	user, object, quantity, kind, date, time, lat, lon int
	values                                             []valueColumn
	// renamed gives the task's name for a quantity, by the loosened name that the rows have for it.
	renamed map[string]string
	filters []filter
	// unitsRow is the row of units below the header, if the file has one. headingLines counts the lines above the rows.
	unitsRow     []string
	headingLines int
	// depth is that of the innermost list of records that any of the columns is in.
	depth int

	Summary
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
	// looksBack says that a value sums up an interval, and that the row's time is the interval's end.
	looksBack bool
}

// findColumns reads a file's heading. tracked says that a track is at hand to give positions.
func (f *File) findColumns(n Needs, tracked bool) (*columns, error) {
	h, err := f.findHeader(&n)
	if err != nil {
		return nil, f.Fault(h.line, err)
	}
	c := &columns{header: h, file: f, needs: n, user: absent, headingLines: h.line, Summary: Summary{Path: f.Path}}
	c.checkRoles()
	if !c.hasUserPattern("user") || !n.User {
		c.user = c.find("user")
	}
	c.quantity = c.find("quantity")
	c.kind = c.find("kind")
	c.findObject()
	c.findTime(tracked)
	c.findPlace(tracked)
	c.findFilters()
	c.findValues()
	if c.err == nil {
		c.readHeading()
		c.findUnits()
	}
	if c.err != nil {
		return nil, f.Fault(h.line, c.err)
	}
	if !n.Fingerprints && !c.needs.Time && !n.Has(task.Label) {
		c.time = absent
	}
	c.findDepth()
	if c.export.warning != "" && len(c.settings.Units) == 0 {
		c.warn("%s, with %s", c.export.warning, c.advise(remedy.Unit, "temperature=°F"))
	}
	return c, nil
}

func (c *columns) fail(err error) { c.err = cmp.Or(c.err, err) }

func (c *columns) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

func (c *columns) warn(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

func (c *columns) advise(s remedy.Setting, value string) remedy.Phrase {
	return c.settings.advise(s, value)
}

// checkRoles refuses a setting for a role or a quantity that there is not.
func (c *columns) checkRoles() {
	check := func(s remedy.Setting, given map[string]string, roles []string) {
		for _, role := range slices.Sorted(maps.Keys(given)) {
			if !slices.ContainsFunc(roles, func(known string) bool { return names.Fold(known) == names.Fold(role) }) {
				c.fail(remedy.Errorf("%s names no role: use one of %s",
					c.advise(s, role+"=…"), strings.Join(roles, ", ")))
			}
		}
	}
	quantities := c.needs.Named()
	check(remedy.Column, c.settings.Columns, slices.Concat(slices.Sorted(maps.Keys(aliases)), quantities))
	if len(quantities) <= 1 {
		quantities = append([]string{"value"}, quantities...)
	}
	check(remedy.Unit, c.settings.Units, quantities)
}

func (c *columns) find(role string) int {
	column, err := c.column(role)
	c.fail(err)
	if column != absent {
		c.use(role, column)
	}
	return column
}

func (c *columns) use(role string, column int) {
	c.uses = append(c.uses, fmt.Sprintf("%s from %q", role, c.called(column)))
}

// need finds a column that must be there. One that need not be is for
// fingerprints, and is absent if it is in doubt.
func (c *columns) need(role string, needed bool, otherwise remedy.Phrase) int {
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

// findObject takes the first column of a table that may have a column for each user, whatever that is called.
func (c *columns) findObject() {
	unnamed := !c.isChosen("object") && c.matches("object") == nil
	if c.needs.Object && unnamed && c.mayBeWide() && len(c.names) > 3 && !slices.Contains(c.matches("time"), 0) {
		c.object = 0
		c.uses = append(c.uses, "object from the first column")
		return
	}
	c.object = c.need("object", c.needs.Object, noOtherWay)
	if c.needs.Object && unnamed {
		c.err = noObjectColumn{c.err}
	}
}

// ErrNoObjectColumn means that no column is named as the object's.
var ErrNoObjectColumn = errors.New("there is no column of objects")

type noObjectColumn struct{ error }

func (e noObjectColumn) Unwrap() error      { return e.error }
func (noObjectColumn) Is(target error) bool { return target == ErrNoObjectColumn }

func (c *columns) findTime(tracked bool) {
	if tracked && (c.matches("lat") == nil || c.matches("lon") == nil) {
		c.needs.Time, c.needs.Clock = true, true
	}
	if c.needs.Time {
		c.date = c.find("date")
		c.time = c.find("time")
	} else {
		c.date = c.need("date", false, noOtherWay)
		c.time = c.need("time", false, noOtherWay)
	}
	if c.time == absent {
		c.time, c.date = c.date, absent
	}
	if c.time == absent && c.arrival() != absent {
		c.time = c.arrival()
		c.uses = append(c.uses, "time from each row's arrival")
	}
	if c.needs.Time && c.time == absent {
		c.fail(c.lacks("time", noOtherWay))
	}
}

func (c *columns) findPlace(tracked bool) {
	fixed := c.needs.Place && c.settings.Position != ""
	needed := c.needs.Place && !fixed && (!tracked || c.matches("lat") != nil && c.matches("lon") != nil)
	otherwise := remedy.Sprintf(", or give a fixed sensor's place with %s, or add a track to the readings "+
		"(only GPX can be a track)", c.advise(remedy.Position, "LAT,LON"))
	c.lat = c.need("lat", needed, otherwise)
	c.lon = c.need("lon", needed, otherwise)
	if fixed && c.lat != absent && c.lon != absent {
		c.warn("%q and %q are not used, since %s gives the place",
			c.called(c.lat), c.called(c.lon), c.advise(remedy.Position, "LAT,LON"))
	}
	if fixed || c.lat == absent || c.lon == absent {
		c.lat, c.lon = absent, absent
	}
}

// findValues takes a column for each quantity, unless each row says which it has.
func (c *columns) findValues() {
	quantities := c.needs.Named()
	if c.isLong() {
		c.findRenamed()
	} else if c.findQuantityColumns(quantities) {
		return
	}
	column := c.find("value")
	switch {
	case column != absent:
		c.values = []valueColumn{{column: column}}
	case c.mayBeWide() && c.err == nil && c.findUserColumns():
	case c.mayBeWide():
		c.fail(c.lacks("value", remedy.Sprintf(", and the users' with %s or, if each has a column, %s",
			c.advise(remedy.Column, "user=NAME"), c.advise(remedy.Column, "user=PREFIX*"))))
	case quantities != nil:
		c.fail(c.lacks(quantities[0], remedy.Sprintf(", and likewise for each quantity that the file has")))
	default:
		c.fail(c.lacks("value", noOtherWay))
	}
}

// isLong reports whether one column has the values of every quantity. It is not so if the owner has picked another
// column for a quantity, or has picked the rows of one quantity and then named their column after it.
func (c *columns) isLong() bool {
	value := c.matches("value")
	if value == nil { // a quantity may have been given it
		value = c.named("value")
	}
	if c.chosen["value"] == "" && (value == nil || c.quantity == absent && c.kind == absent) {
		return false
	}
	return !slices.ContainsFunc(c.needs.Named(), func(name string) bool {
		picked := c.named(c.chosen[names.Fold(name)])
		return picked != nil && (!slices.Equal(picked, value) || c.isFiltered(c.quantity))
	})
}

// findRenamed reads the names that the owner has given for quantities as those of the rows.
func (c *columns) findRenamed() {
	c.renamed = map[string]string{}
	quantities := c.needs.Named()
	for _, name := range quantities {
		given := c.chosen[names.Fold(name)]
		switch {
		case given == "":
		case c.named(given) != nil:
			c.chosen["value"] = given
		case c.quantity == absent:
			c.fail(remedy.Errorf("there is no column %q for the %s; if that is in a column which names each row's "+
				"quantity, pick it with %s", given, name, c.advise(remedy.Column, "quantity=NAME")))
		default:
			c.renamed[names.Loosen(given)] = name
			c.note("the rows of %q count as %s", given, name)
		}
	}
	if picked := c.settings.Quantity; picked != "" && len(quantities) == 1 {
		c.note("the rows of %q count as %s", picked, quantities[0])
	}
}

func (c *columns) findQuantityColumns(quantities []string) (found bool) {
	var lacking []string
	for _, name := range quantities {
		column := c.find(name)
		if column != absent {
			c.values = append(c.values, valueColumn{column: column, quantity: name})
		} else if !c.isChosen(name) {
			lacking = append(lacking, name)
		}
	}
	if c.values == nil {
		c.explainTrackInTable()
		return false
	}
	for _, name := range lacking {
		c.warn("%s has no column in this file: if it has such readings, pick them with %s",
			name, c.advise(remedy.Column, name+"=NAME"))
	}
	return true
}

// explainTrackInTable is for a table of positions that comes with a log, and lacks the column that is picked for that.
func (c *columns) explainTrackInTable() {
	if c.err != nil && c.lat != absent && c.time != absent && !c.file.Typed() {
		c.err = fmt.Errorf("%w; if it is meant to place another file's readings, only GPX can be a track", c.err)
	}
}

// used lists the columns that have a role, some of which may be absent.
func (c *columns) used() []int {
	used := []int{c.user, c.quantity, c.date, c.time, c.lat, c.lon}
	if c.needs.Object {
		used = append(used, c.object)
	}
	for _, v := range c.values {
		used = append(used, v.column, v.unitColumn)
	}
	return used
}

func (c *columns) findDepth() {
	if c.file.Fields == nil {
		return
	}
	deciding := []int{c.user, c.object, c.quantity, c.time, c.lat}
	for _, v := range c.values {
		deciding = append(deciding, v.column)
	}
	for _, f := range c.filters {
		deciding = append(deciding, f.column)
	}
	for _, column := range deciding {
		if column != absent {
			c.depth = max(c.depth, c.file.Fields.Depths[column])
		}
	}
}

// describe says how the file is read.
func (c *columns) describe() (notes []string) {
	if c.export.note != "" {
		notes = append(notes, c.export.note)
	}
	if c.file.SheetName != "" {
		notes = append(notes, fmt.Sprintf("the sheet is %q", c.file.SheetName))
	}
	return append(notes, "columns: "+strings.Join(c.uses, ", "))
}
