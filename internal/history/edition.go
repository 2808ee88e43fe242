package history

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

// Quantity is what stays of a quantity when its task is edited. If any of it changes, the quantity is another.
type Quantity struct{ Name, Kind, Unit string }

// QuantityOf leaves out what an edit may change: the range, the scale, the labels and the method.
func QuantityOf(q task.Quantity) Quantity { return Quantity{q.Name, q.Kind, q.Unit} }

// BlockOf finds the same quantity in a layout, or gives -1.
func BlockOf(layout *task.Layout, q task.Quantity) int {
	return slices.IndexFunc(layout.Blocks, func(b task.Block) bool { return QuantityOf(b.Quantity) == QuantityOf(q) })
}

// An Edition is a task as it stood in some window. An edit can renumber every object, so whatever
// crosses windows finds its objects with [Edition.Match]. It is for one goroutine.
type Edition struct {
	*task.Layout
	task *task.Task
	// sites numbers each block's names, once they are needed.
	sites []map[string]int
}

// EditionOf is that of a window's task.
func EditionOf(t *task.Task) *Edition {
	e := &Edition{Layout: t.Layout(), task: t}
	e.sites = make([]map[string]int, len(e.Blocks))
	return e
}

// Match finds the same quantity at the same named object or cell as another edition's block and site.
func (e *Edition) Match(other *Edition, otherBlock, otherSite int) (block, site int, ok bool) {
	block = BlockOf(e.Layout, other.Blocks[otherBlock].Quantity)
	switch {
	case block < 0, (e.task.Map == nil) != (other.task.Map == nil):
		return 0, 0, false
	case e.task.Map != nil:
		site, ok = e.SameSite(other.Layout, otherSite)
		return block, site, ok
	}
	name := other.SiteName(otherBlock, otherSite)
	if otherSite < e.Blocks[block].Sites && e.SiteName(block, otherSite) == name {
		return block, otherSite, true
	}
	site, ok = e.sitesByName(block)[name]
	return block, site, ok
}

func (e *Edition) sitesByName(block int) map[string]int {
	if e.sites[block] == nil {
		e.sites[block] = map[string]int{}
		for site := range e.Blocks[block].Sites {
			e.sites[block][e.SiteName(block, site)] = site
		}
	}
	return e.sites[block]
}

// Fingerprint is equal for two tasks if they have the same quantities and sites, in the same order.
func Fingerprint(t *task.Task) string {
	hash := sha256.New()
	if m := t.Map; m != nil {
		layout := t.Layout()
		hash.Write(fmt.Appendln(nil, m.South, m.West, m.North, m.East, m.Cell, layout.Levels, layout.Stations))
	}
	for _, q := range t.Measured() {
		hash.Write(fmt.Appendf(nil, "%q %q\n", QuantityOf(q), q.Objects))
		if q.Bands != nil { // they add a column
			hash.Write([]byte("bands"))
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// jointColumns are those of a sheet with the lines of several tasks. It has a unit
// if a quantity's has changed, since nothing else would tell those values apart.
func jointColumns(tasks []*task.Task, columns ...string) []string {
	units := map[string]string{}
	for _, t := range tasks {
		columns = append(columns, t.ResultColumns()...)
		for _, q := range t.Measured() {
			if unit, seen := units[q.Name]; seen && unit != q.Unit {
				columns = append(columns, "unit")
			}
			units[q.Name] = q.Unit
		}
	}
	return results.InOrder(columns)
}

// completer fills in what a line of one task lacks for [jointColumns].
func completer(t *task.Task) func(task.Line) task.Line {
	units := map[string]string{}
	for _, q := range t.Measured() {
		units[q.Name] = q.Unit
	}
	size := ""
	if t.Map != nil && t.Map.Cell > 0 {
		size = results.Number(t.Map.Cell, 2)
	}
	return func(line task.Line) task.Line {
		line.Unit = units[line.Quantity]
		if isStation := t.IsSummary && strings.HasPrefix(line.Object, "station "); line.Size == "" && !isStation {
			line.Size = size
		}
		return line
	}
}
