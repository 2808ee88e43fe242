package task

import (
	"strconv"
	"strings"
	"time"

	"github.com/soothsum/soothsum/internal/grid"
)

// Layout numbers a valid task's objects: by quantity, then by bucket of time, then
// by site. A site is a listed name or a map cell. Objects that are not listed are
// named when they are asked for, and never stored.
type Layout struct {
	Blocks           []Block
	Objects, Buckets int
	// Cells run from west to east, and then from south to north. A whole one is
	// CellWidth by CellHeight degrees. All four are zero with no map.
	Columns, Rows         int
	CellWidth, CellHeight float64
	// Levels has where the sites of each size of cell end. With max_cell, larger ones follow the smallest.
	Levels []int
	// Stations are a summary's. Each is a site, after all the cells.
	Stations []Station

	grid *grid.Grid // nil with no map
	span *span      // nil with no time
}

// Block is one quantity's objects.
type Block struct {
	Quantity
	First, Sites int

	index, objects int
}

// Object numbers the block's object at a site in a bucket.
func (b *Block) Object(bucket, site int) int { return b.First + bucket*b.Sites + site }

// Layout is that of the task's objects.
func (t *Task) Layout() *Layout {
	l := &Layout{Buckets: 1, Stations: t.stations(), grid: t.Map.grid()}
	l.span, _ = t.Time.span() // a task's check reports this
	if l.span != nil {
		l.Buckets = l.span.buckets
	}
	if l.grid != nil {
		l.Columns, l.Rows, l.CellWidth, l.CellHeight = l.grid.Shape()
		l.Levels = l.grid.Levels()
	}
	for _, q := range t.Measured() {
		b := Block{Quantity: q, index: len(l.Blocks), First: l.Objects, Sites: max(1, len(q.Objects))}
		if l.grid != nil {
			b.Sites = l.cells() + len(l.Stations)
		}
		b.objects = b.Sites * l.Buckets
		l.Blocks, l.Objects = append(l.Blocks, b), l.Objects+b.objects
	}
	return l
}

func (l *Layout) cells() int { return l.Levels[len(l.Levels)-1] }

// StationSite is the site of a summary's station.
func (l *Layout) StationSite(station int) int { return l.cells() + station }

// Station is the one that an object is at, if it is at any.
func (l *Layout) Station(object int) (station int, isStation bool) {
	return l.stationAt(l.object(object).site)
}

func (l *Layout) stationAt(site int) (station int, isStation bool) {
	if len(l.Stations) == 0 {
		return 0, false
	}
	return site - l.cells(), site >= l.cells()
}

// SameSite finds the cell or the station that another layout has at a site. Both must have a map.
func (l *Layout) SameSite(other *Layout, otherSite int) (site int, ok bool) {
	station, isStation := other.stationAt(otherSite)
	if !isStation {
		return l.grid.Match(other.grid, otherSite)
	}
	station, ok = StationAt(l.Stations, other.Stations[station].Lat, other.Stations[station].Lon)
	return l.StationSite(station), ok
}

// object is where one lies in the layout.
type object struct {
	*Block
	site, bucket int
}

func (l *Layout) object(number int) object {
	b := &l.Blocks[0]
	for q := 1; number >= b.First+b.objects; q++ {
		b = &l.Blocks[q]
	}
	return object{b, (number - b.First) % b.Sites, (number - b.First) / b.Sites}
}

// Locate is the reverse of [Block.Object].
func (l *Layout) Locate(object int) (block, bucket, site int) {
	o := l.object(object)
	return o.index, o.bucket, o.site
}

// Place numbers an object's quantity and site, whatever its bucket.
func (l *Layout) Place(object int) (place uint32) {
	block, _, site := l.Locate(object)
	for _, before := range l.Blocks[:block] {
		site += before.Sites
	}
	return uint32(site)
}

// Cell finds the site that holds a point. The task must have a map.
func (l *Layout) Cell(lat, lon float64) (site int, inside bool) { return l.grid.Cell(lat, lon) }

// Parent is the object that one's readings are pooled into, if there is any.
func (l *Layout) Parent(object int) (parent int, ok bool) {
	if _, isStation := l.Station(object); len(l.Levels) < 2 || isStation {
		return 0, false
	}
	o := l.object(object)
	site, ok := l.grid.Parent(o.site)
	return o.Object(o.bucket, site), ok
}

// Smallest lists the objects of the smallest cells that a large one is made of. Any other object is made of itself.
func (l *Layout) Smallest(object int) []int {
	if _, isStation := l.Station(object); len(l.Levels) < 2 || isStation {
		return []int{object}
	}
	o := l.object(object)
	objects := l.grid.Smallest(o.site)
	for i, site := range objects {
		objects[i] = o.Object(o.bucket, site)
	}
	return objects
}

// Bucket finds the one that holds a time in the task's period.
func (l *Layout) Bucket(at time.Time) int { return l.span.Index(at) }

// SiteName is empty if the block's objects are only times.
func (l *Layout) SiteName(block, site int) string {
	if listed := l.Blocks[block].Objects; len(listed) > 0 {
		return listed[site]
	} else if l.grid == nil {
		return ""
	}
	if station, isStation := l.stationAt(site); isStation {
		return "station " + strconv.Itoa(station+1)
	}
	return l.grid.Name(site)
}

// BucketStart is zero if the task has no time.
func (l *Layout) BucketStart(bucket int) time.Time {
	if l.span == nil {
		return time.Time{}
	}
	return l.span.Edge(bucket)
}

// ObjectName is the listed name, or else says where and when the object is.
func (l *Layout) ObjectName(number int) string {
	o := l.object(number)
	return l.name(o, l.time(o))
}

func (l *Layout) name(o object, time string) string {
	if len(o.Objects) > 0 {
		return o.Objects[o.site]
	}
	return strings.TrimSpace(l.SiteName(o.index, o.site) + " " + time)
}

// time is when the object's bucket starts, or empty.
func (l *Layout) time(o object) string {
	if l.span == nil {
		return ""
	}
	return l.span.Name(o.bucket)
}
