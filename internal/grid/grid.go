// Package grid cuts an area of the map into cells.
package grid

import (
	"math"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"
)

// A grid counts in ticks of about a centimetre, so that every machine puts a point in the same cell.
const ticksPerDegree = 1e7

// Ticks is a latitude or a longitude as a grid counts it.
func Ticks(degrees float64) int64 { return int64(math.Round(degrees * ticksPerDegree)) }

// axis is one direction of a grid, in ticks. The last of its cells ends at the area's edge.
type axis struct {
	from, to, step int64
	count          int
}

// newAxis has an edge strip join its neighbour, if it is under some ticks wide.
func newAxis(from, to float64, step, leastStrip int64) axis {
	a := axis{from: Ticks(from), to: Ticks(to), step: step}
	if step == 0 {
		a.step = a.to - a.from
	}
	a.count = int((a.to - a.from + a.step - 1) / a.step)
	if a.count > 1 && a.strip() < leastStrip {
		a.count--
	}
	return a
}

// strip is the width of the last cell.
func (a axis) strip() int64 { return a.to - a.from - int64(a.count-1)*a.step }

func (a axis) doubled() axis { return axis{a.from, a.to, 2 * a.step, (a.count + 1) / 2} }

func (a axis) cells() int { return a.count }

func (a axis) cell(degrees float64) (i int, inside bool) {
	at := Ticks(degrees)
	return min(int((at-a.from)/a.step), a.cells()-1), at >= a.from && at <= a.to
}

func (a axis) edges(i int) (from, to float64) {
	low := a.from + int64(i)*a.step
	high := low + a.step
	if i == a.count-1 {
		high = a.to
	}
	return float64(low) / ticksPerDegree, float64(high) / ticksPerDegree
}

// level is the cells of one size.
type level struct{ lat, lon axis }

func (l level) cells() int64 { return int64(l.lat.cells()) * int64(l.lon.cells()) }

// Grid numbers cells from west to east, and then from south to north. The smallest come
// first, and then each level of those that are twice as large.
type Grid struct {
	level  // the smallest
	levels []level
	metres float64
	texts  []func() levelTexts
	// north and east are the metres in a degree.
	north, east float64
}

// stripSlack lets a strip pass that lacks only what was rounded off the area's corners.
const stripSlack = 0.99

// New makes cells with sides of so many metres, at the area's middle latitude, and larger ones up to most. With no
// metres, the area is one cell. An edge strip under leastStrip joins its neighbour.
func New(area orb.Bound, metres, most, leastStrip float64) *Grid {
	middle := orb.Point{0, area.Center().Lat()}
	g := &Grid{metres: metres, north: geo.Distance(middle, orb.Point{0, middle.Lat() + 1}), east: geo.Distance(middle, orb.Point{1, middle.Lat()})}
	g.lat = newAxis(area.Bottom(), area.Top(), Ticks(metres/g.north), Ticks(stripSlack*leastStrip/g.north))
	g.lon = newAxis(area.Left(), area.Right(), Ticks(metres/g.east), Ticks(stripSlack*leastStrip/g.east))
	for l := g.level; g.levels == nil || 0 < metres && metres <= most; metres *= 2 {
		g.levels, g.texts = append(g.levels, l), append(g.texts, l.texts(metres))
		l = level{l.lat.doubled(), l.lon.doubled()}
	}
	return g
}

// IsFiner reports whether the grid cuts its area anywhere into a part that is under some metres wide.
func (g *Grid) IsFiner(metres float64) bool {
	isFiner := func(a axis, perDegree float64) bool {
		return a.count > 1 && (g.metres < metres || a.strip() < Ticks(stripSlack*metres/perDegree))
	}
	return isFiner(g.lat, g.north) || isFiner(g.lon, g.east)
}

// Levels has where each level's cells end. It stops counting far above any task's limit, so that they fit an int.
func (g *Grid) Levels() (ends []int) {
	var n int64
	for _, l := range g.levels {
		n = min(n+l.cells(), math.MaxInt32)
		ends = append(ends, int(n))
	}
	return ends
}

// locate also gives the number of the level's first cell.
func (g *Grid) locate(cell int) (level, row, column, first int) {
	for ; cell >= first+int(g.levels[level].cells()); level++ {
		first += int(g.levels[level].cells())
	}
	columns := g.levels[level].lon.cells()
	return level, (cell - first) / columns, (cell - first) % columns, first
}

// Parent is the cell of twice the size that holds one, unless that is of the largest.
func (g *Grid) Parent(cell int) (parent int, ok bool) {
	level, row, column, first := g.locate(cell)
	if level+1 == len(g.levels) {
		return 0, false
	}
	return first + int(g.levels[level].cells()) + row/2*g.levels[level+1].lon.cells() + column/2, true
}

// Smallest lists the smallest cells that one is made of.
func (g *Grid) Smallest(cell int) (cells []int) {
	level, row, column, _ := g.locate(cell)
	for y := row << level; y < min((row+1)<<level, g.lat.cells()); y++ {
		for x := column << level; x < min((column+1)<<level, g.lon.cells()); x++ {
			cells = append(cells, y*g.lon.cells()+x)
		}
	}
	return cells
}

// Metres is the side of a whole cell of this one's level, or the longer side of an area that is one cell.
func (g *Grid) Metres(cell int) float64 {
	if g.metres == 0 {
		return max(float64(g.lat.step)*g.north, float64(g.lon.step)*g.east) / ticksPerDegree
	}
	level, _, _, _ := g.locate(cell)
	return math.Ldexp(g.metres, level)
}

// Cell finds the smallest that holds a point.
func (g *Grid) Cell(lat, lon float64) (cell int, inside bool) {
	row, inLat := g.lat.cell(lat)
	column, inLon := g.lon.cell(lon)
	return row*g.lon.cells() + column, inLat && inLon
}

// Bound is a cell's part of the map.
func (g *Grid) Bound(cell int) orb.Bound {
	level, row, column, _ := g.locate(cell)
	south, north := g.levels[level].lat.edges(row)
	west, east := g.levels[level].lon.edges(column)
	return orb.Bound{Min: orb.Point{west, south}, Max: orb.Point{east, north}}
}

// Shape is how many of the smallest cells the grid has each way, and a whole one's sides in degrees.
func (g *Grid) Shape() (columns, rows int, width, height float64) {
	return g.lon.cells(), g.lat.cells(), float64(g.lon.step) / ticksPerDegree, float64(g.lat.step) / ticksPerDegree
}
