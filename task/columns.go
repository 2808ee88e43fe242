package task

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// columns is where a file keeps what a task needs.
type columns struct {
	header
	user, object, quantity, kind, date, time, lat, lon int
	values                                             []valueColumn
	needs                                              needs
	width                                              int // of a row that has all that is needed
	// uses says in words which column serves for what.
	uses []string
	err  error
}

// valueColumn holds one quantity's values or, with no name, those of any.
type valueColumn struct {
	column   int
	quantity string
}

// needs is what a task must know of each reading.
type needs struct {
	object, place, time bool
	clock               bool     // a date alone is too coarse
	quantities          []string // their names, if they have any
	zone                *time.Location
	start, end          time.Time
	// live says that the source is still being written. Its last line may be cut
	// short, and one garbled row must not stop every window to come.
	live bool
	// curious also wants a row's object, time and place where the task does not,
	// if the file has them and they can be read.
	curious bool
}

func (t *Task) needs() needs {
	c := t.catalogue()
	n := needs{place: c.grid != nil, time: c.span != nil, clock: c.span != nil && c.span.step < day}
	n.zone, n.live = t.Zone(), t.Recurs()
	n.start, n.end = t.Period()
	for _, b := range c.blocks {
		if n.object = n.object || len(b.Objects) > 0; b.Name != "" {
			n.quantities = append(n.quantities, b.Name)
		}
	}
	return n
}

func (t *Table) columns(n needs) (*columns, error) {
	h, err := findHeader(t.text, t.Format, n.quantities)
	c := &columns{header: h, needs: n, err: err}
	for _, role := range slices.Sorted(maps.Keys(h.chosen)) {
		if _, known := aliases[role]; !known && !slices.ContainsFunc(n.quantities, func(name string) bool { return fold(name) == role }) {
			c.fail(fmt.Errorf("--column %s=… names no role: use one of %s", role, strings.Join(slices.Concat(slices.Sorted(maps.Keys(aliases)), n.quantities), ", ")))
		}
	}
	placed := n.place && t.Format.Position == ""
	c.user, c.object, c.quantity, c.kind = c.find("user", true), c.find("object", n.object), c.find("quantity", true), c.find("kind", true)
	c.date, c.time, c.lat, c.lon = c.find("date", n.time), c.find("time", n.time), c.find("lat", placed), c.find("lon", placed)
	if c.time == absent {
		c.time, c.date = c.date, absent
	}
	c.findValues(n.quantities)
	const fixed = ", or give a fixed sensor's place with --position LAT,LON"
	switch {
	case n.object && c.object == absent:
		c.fail(h.lacks("object", ""))
	case n.time && c.time == absent:
		c.fail(h.lacks("time", ""))
	case placed && c.lat == absent:
		c.fail(h.lacks("lat", fixed))
	case placed && c.lon == absent:
		c.fail(h.lacks("lon", fixed))
	case c.values == nil && n.quantities != nil:
		c.fail(h.lacks(n.quantities[0], ", and likewise for each quantity that the file has"))
	case c.values == nil:
		c.fail(h.lacks("value", ""))
	}
	if c.err != nil {
		return nil, fmt.Errorf("%s:%d: %w", t.Path, h.line, c.err)
	}
	c.width = 1 + max(c.user, c.object, c.quantity, c.date, c.time, c.lat, c.lon, slices.MinFunc(c.values, func(a, b valueColumn) int { return a.column - b.column }).column)
	if n.curious {
		c.findRest()
	}
	return c, nil
}

func (c *columns) findRest() {
	only := func(role string) int { column, _ := c.column(role); return column } // one that is in doubt is absent
	c.object = only("object")
	if c.date, c.time = only("date"), only("time"); c.time == absent {
		c.time, c.date = c.date, absent
	}
	if !c.needs.place && only("lon") != absent {
		c.lat, c.lon = only("lat"), only("lon")
	}
}

func (c *columns) fail(err error) { c.err = cmp.Or(c.err, err) }

func (c *columns) find(role string, needed bool) int {
	if !needed {
		return absent
	}
	column, err := c.column(role)
	if c.fail(err); column != absent {
		c.uses = append(c.uses, fmt.Sprintf("%s from %q", role, c.names[column]))
	}
	return column
}

// findValues takes a column for each quantity, unless each row says which it has.
func (c *columns) findValues(quantities []string) {
	if c.quantity == absent && (c.kind == absent || c.matches("value") == nil) && c.chosen["value"] == "" {
		for _, name := range quantities {
			if column := c.find(name, true); column != absent {
				c.values = append(c.values, valueColumn{column, name})
			}
		}
	}
	if c.values == nil {
		if column := c.find("value", true); column != absent {
			c.values = []valueColumn{{column: column}}
		}
	}
}
