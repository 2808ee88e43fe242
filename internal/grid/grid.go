// Package grid cuts an area of the map into cells.
package grid

import (
	"math"
	"strconv"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"
)

// A grid counts in ticks of about a centimetre, so that every machine puts a point in the same cell.
const ticksPerDegree = 1e7

// Ticks is a latitude or a longitude as a grid counts it.
func Ticks(degrees float64) int64 { return int64(math.Round(degrees * ticksPerDegree)) }

// axis is one direction of a grid, in ticks.
type axis struct{ from, to, step int64 }

func (a axis) cells() int { return int((a.to - a.from + a.step - 1) / a.step) }

func (a axis) cell(degrees float64) (i int, inside bool) {
	at := Ticks(degrees)
	return min(int((at-a.from)/a.step), a.cells()-1), at >= a.from && at <= a.to
}

// edges cuts the last cell short at the area's edge.
func (a axis) edges(i int) (from, to float64) {
	low := a.from + int64(i)*a.step
	return float64(low) / ticksPerDegree, float64(min(low+a.step, a.to)) / ticksPerDegree
}

// Grid numbers cells from west to east, and then from south to north.
type Grid struct{ lat, lon axis }

// New makes cells with sides of so many metres, at the area's middle latitude.
func New(area orb.Bound, metres float64) *Grid {
	middle := orb.Point{0, area.Center().Lat()}
	metresPerDegree := func(east, north float64) float64 {
		return geo.Distance(middle, orb.Point{east, middle.Lat() + north})
	}
	return &Grid{
		lat: axis{Ticks(area.Bottom()), Ticks(area.Top()), Ticks(metres / metresPerDegree(0, 1))},
		lon: axis{Ticks(area.Left()), Ticks(area.Right()), Ticks(metres / metresPerDegree(1, 0))},
	}
}

// Cells stops counting far above any task's limit, so that it fits an int.
func (g *Grid) Cells() int { return int(min(int64(g.lat.cells())*int64(g.lon.cells()), math.MaxInt32)) }

// Cell finds the one that holds a point.
func (g *Grid) Cell(lat, lon float64) (cell int, inside bool) {
	row, inLat := g.lat.cell(lat)
	column, inLon := g.lon.cell(lon)
	return row*g.lon.cells() + column, inLat && inLon
}

// Bound is a cell's part of the map.
func (g *Grid) Bound(cell int) orb.Bound {
	south, north := g.lat.edges(cell / g.lon.cells())
	west, east := g.lon.edges(cell % g.lon.cells())
	return orb.Bound{Min: orb.Point{west, south}, Max: orb.Point{east, north}}
}

// Name gives the centre to about a metre. With no sign, it is no formula.
func (g *Grid) Name(cell int) string {
	half := func(degrees float64, sides string) string {
		if degrees < 0 {
			sides = sides[1:]
		}
		return strconv.FormatFloat(math.Abs(degrees), 'f', 5, 64) + sides[:1]
	}
	centre := g.Bound(cell).Center()
	return half(centre.Lat(), "NS") + " " + half(centre.Lon(), "EW")
}

// Shape is how many cells the grid has each way, and a whole one's sides in degrees.
func (g *Grid) Shape() (columns, rows int, width, height float64) {
	return g.lon.cells(), g.lat.cells(), float64(g.lon.step) / ticksPerDegree, float64(g.lat.step) / ticksPerDegree
}
