package task

import (
	"math"
	"strconv"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"
)

// Map is an area, in degrees, that is cut into cells from its south-west corner.
type Map struct {
	South float64 `toml:"south"`
	West  float64 `toml:"west"`
	North float64 `toml:"north"`
	East  float64 `toml:"east"`
	// Cell is the length of a side in metres, at the area's middle latitude.
	Cell float64 `toml:"cell"`
}

const (
	leastCell = 5
	// A grid counts in ticks of about a centimetre, so that every machine puts
	// a point in the same cell.
	ticksPerDegree = 1e7
)

func ticks(degrees float64) int64 { return int64(math.Round(degrees * ticksPerDegree)) }

func (m *Map) check() *fieldError {
	if m == nil {
		return nil
	}
	return firstBroken(
		rule{!(m.South >= -85 && ticks(m.South) < ticks(m.North) && m.North <= 85), "south", "south and north must be latitudes from -85 to 85, and south the lower"},
		rule{!(m.West >= -180 && ticks(m.West) < ticks(m.East) && m.East <= 180), "west", "west and east must be longitudes from -180 to 180, and west the lower"},
		rule{!(m.Cell >= leastCell && m.Cell <= 1e6), "cell", "give a cell's side in metres, from 5 to 1000000, as in cell = 250"},
	)
}

// axis is one direction of a grid, in ticks.
type axis struct{ from, to, step int64 }

func (a axis) cells() int { return int((a.to - a.from + a.step - 1) / a.step) }

func (a axis) cell(degrees float64) (i int, inside bool) {
	at := ticks(degrees)
	return min(int((at-a.from)/a.step), a.cells()-1), at >= a.from && at <= a.to
}

// edges cuts the last cell short at the area's edge.
func (a axis) edges(i int) (from, to float64) {
	low := a.from + int64(i)*a.step
	return float64(low) / ticksPerDegree, float64(min(low+a.step, a.to)) / ticksPerDegree
}

// grid numbers cells from west to east, and then from south to north.
type grid struct{ lat, lon axis }

func (m *Map) grid() *grid {
	if m == nil {
		return nil
	}
	middle := orb.Point{0, (m.South + m.North) / 2}
	metresPerDegree := func(east, north float64) float64 {
		return geo.Distance(middle, orb.Point{east, middle.Lat() + north})
	}
	return &grid{
		lat: axis{ticks(m.South), ticks(m.North), ticks(m.Cell / metresPerDegree(0, 1))},
		lon: axis{ticks(m.West), ticks(m.East), ticks(m.Cell / metresPerDegree(1, 0))},
	}
}

// cells stops counting far above any task's limit, so that it fits an int.
func (g *grid) cells() int { return int(min(int64(g.lat.cells())*int64(g.lon.cells()), math.MaxInt32)) }

func (g *grid) cell(lat, lon float64) (cell int, inside bool) {
	row, inLat := g.lat.cell(lat)
	column, inLon := g.lon.cell(lon)
	return row*g.lon.cells() + column, inLat && inLon
}

func (g *grid) bound(cell int) orb.Bound {
	south, north := g.lat.edges(cell / g.lon.cells())
	west, east := g.lon.edges(cell % g.lon.cells())
	return orb.Bound{Min: orb.Point{west, south}, Max: orb.Point{east, north}}
}

// name gives the centre to about a metre. With no sign, it is no formula.
func (g *grid) name(cell int) string {
	half := func(degrees float64, sides string) string {
		if degrees < 0 {
			sides = sides[1:]
		}
		return strconv.FormatFloat(math.Abs(degrees), 'f', 5, 64) + sides[:1]
	}
	centre := g.bound(cell).Center()
	return half(centre.Lat(), "NS") + " " + half(centre.Lon(), "EW")
}

// formatDegrees loses nothing of a cell's centre, which lies on a half tick.
func formatDegrees(degrees float64) string { return formatNumber(degrees, 8) }
