package task

import (
	"github.com/paulmach/orb"

	"github.com/soothsum/soothsum/internal/grid"
)

// Map is an area, in degrees, that is cut into cells from its south-west corner.
type Map struct {
	South float64 `toml:"south"`
	West  float64 `toml:"west"`
	North float64 `toml:"north"`
	East  float64 `toml:"east"`
	// Cell is the length of a side in metres, at the area's middle latitude. With none, the whole area is one cell.
	Cell float64 `toml:"cell,omitempty"`
	// MaxCell, under MPC, has the readings of a cell under the floor count in the cell of twice the size, up to this.
	MaxCell float64 `toml:"max_cell,omitempty"`

	// keepsStrips marks terms that were stored in format 1 or 2, in which no edge strip joined its neighbour.
	keepsStrips bool
}

const leastCell = 5

func (m *Map) check() *fieldError {
	if m == nil {
		return nil
	}
	return firstBroken(
		rule{!(m.South >= -85 && grid.Ticks(m.South) < grid.Ticks(m.North) && m.North <= 85), "south", "south and north must be latitudes from -85 to 85, and south the lower"},
		rule{!(m.West >= -180 && grid.Ticks(m.West) < grid.Ticks(m.East) && m.East <= 180), "west", "west and east must be longitudes from -180 to 180, and west the lower"},
		rule{m.Cell != 0 && !(m.Cell >= leastCell && m.Cell <= 1e6), "cell", "give a cell's side in metres, from 5 to 1000000, as in cell = 250"},
		rule{m.MaxCell != 0 && m.Cell == 0, "max_cell", "needs a cell"},
		rule{m.MaxCell != 0 && !(m.MaxCell >= 2*m.Cell && m.MaxCell <= 1024*m.Cell), "max_cell", "must be from 2 to 1024 times cell"},
	)
}

func (m *Map) grid() *grid.Grid {
	if m == nil {
		return nil
	}
	leastStrip := 0.0
	if m.Cell >= FineMetres && !m.keepsStrips { // or the map would have fine cells after all
		leastStrip = FineMetres
	}
	return grid.New(m.bound(), m.Cell, m.MaxCell, leastStrip)
}

func (m *Map) bound() orb.Bound {
	return orb.Bound{Min: orb.Point{m.West, m.South}, Max: orb.Point{m.East, m.North}}
}
