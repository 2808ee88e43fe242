package task

import (
	"iter"
	"time"
)

// Layout tells where each object of a valid task lies, so that a result can be
// read by place or by time. Objects are numbered by quantity, then by bucket of
// time, then by site. A site is a listed name or a map cell.
type Layout struct {
	Blocks  []Block
	Buckets int
	// Cells run from west to east, and then from south to north. A whole one is
	// CellWidth by CellHeight degrees. All four are zero with no map.
	Columns, Rows         int
	CellWidth, CellHeight float64

	catalogue *catalogue
}

// Layout is that of the task's objects.
func (t *Task) Layout() *Layout {
	c := t.catalogue()
	l := &Layout{Blocks: c.blocks, Buckets: c.buckets(), catalogue: c}
	if c.grid != nil {
		l.Columns, l.Rows = c.grid.lon.cells(), c.grid.lat.cells()
		l.CellWidth, l.CellHeight = float64(c.grid.lon.step)/ticksPerDegree, float64(c.grid.lat.step)/ticksPerDegree
	}
	return l
}

// Locate is the reverse of [Block.Object].
func (l *Layout) Locate(object int) (block, bucket, site int) {
	o := l.catalogue.object(object)
	return o.index, o.bucket, o.site
}

// SiteName is empty if the block's objects are only times.
func (l *Layout) SiteName(block, site int) string {
	if names := l.Blocks[block].Objects; len(names) > 0 {
		return names[site]
	} else if l.catalogue.grid == nil {
		return ""
	}
	return l.catalogue.grid.name(site)
}

// BucketStart is zero if the task has no time.
func (l *Layout) BucketStart(bucket int) time.Time {
	if l.catalogue.span == nil {
		return time.Time{}
	}
	return l.catalogue.span.edge(bucket)
}

// LinesOf has the lines of some objects, each with its number.
func (r *Result) LinesOf(objects []int) iter.Seq2[int, Line] {
	return func(yield func(int, Line) bool) {
		c := r.Task.catalogue()
		for _, j := range objects {
			if !yield(j, r.line(c, j)) {
				return
			}
		}
	}
}
