package homes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// The attack's second step finds the home that fits a trail. It learns what a mark says at each distance from a home.
// With a gap that is a ring around a hole. Marks that are in line with the home count apart, since walks follow streets.
// So do those beside that line, where a walk goes on after a device has left out the street that leads home.

// rings has the outer edges, in metres.
var rings = [...]float64{200, 325, 450, 600, 800, 1100, 1500}

const (
	// A ring's parts are the cells in line with the home, those beside them, and the rest.
	parts = 3
	// A zone is the home's own cell, or a part of a ring.
	allZones = 1 + parts*len(rings)
	// nearZones are those that a gap would empty.
	nearZones = 1 + parts*2
	// pitch is the distance between the points that the attacker can name.
	pitch = 250.0 / 3
)

// zone says how a cell lies from a home. It is allZones if it is too far.
func (c *cell) zone(home place) int {
	east, north := math.Abs(real(c.centre-home)), math.Abs(imag(c.centre-home))
	columns, rows := int(east/real(c.half)+1)/2, int(north/imag(c.half)+1)/2
	if columns == 0 && rows == 0 {
		return 0
	}
	for ring, edge := range rings {
		if east*east+north*north <= edge*edge {
			return 1 + parts*ring + min(columns, rows, parts-1)
		}
	}
	return allZones
}

// features has each trail's total weight in each of the first zones around a home.
func features(trails []trail, zones int, home place) []float64 {
	totals := make([]float64, len(trails)*zones)
	for i, t := range trails {
		for _, m := range t {
			if zone := m.zone(home); zone < zones {
				totals[i*zones+zone] += m.weight
			}
		}
	}
	return totals
}

// A chart has a score at each point that can be named, from west to east and then from south to north.
type chart struct {
	area
	columns, rows int
	scores        []float64
	// patches are kept, since many users' trails have the same cells.
	patches map[*cell]patch
}

// A patch has a cell's zone from each point that is in reach of it.
type patch struct {
	west, south int
	zones       [][]uint8
}

func (c chart) patchOf(cell *cell) patch {
	if p, isKnown := c.patches[cell]; isKnown {
		return p
	}
	reach, at := max(rings[len(rings)-1], real(cell.half), imag(cell.half)), cell.centre+c.corner()
	west, east := within(real(at), reach, c.columns)
	south, north := within(imag(at), reach, c.rows)
	p := patch{west: west, south: south}
	for row := south; row < north; row++ {
		var zones []uint8
		for column := west; column < east; column++ {
			zones = append(zones, uint8(cell.zone(c.point(column, row))))
		}
		p.zones = append(p.zones, zones)
	}
	c.patches[cell] = p
	return p
}

// newChart starts from where people live.
func newChart(a area) chart {
	c := chart{area: a, columns: int(math.Ceil(a.width / pitch)), rows: int(math.Ceil(a.height / pitch)), patches: map[*cell]patch{}}
	for row := range c.rows {
		for column := range c.columns {
			c.scores = append(c.scores, a.logDensity(c.point(column, row)))
		}
	}
	return c
}

func (c chart) point(column, row int) place {
	return complex((float64(column)+0.5)*pitch, (float64(row)+0.5)*pitch) - c.corner()
}

// with adds the weighted [features] at every point.
func (c chart) with(trails []trail, zones int, weights []float64) chart {
	c.scores = slices.Clone(c.scores)
	// A cell's marks are added up first, since its zones are the costly part.
	var cells []*cell
	byZone := map[*cell]*[allZones + 1]float64{}
	for i, t := range trails {
		for _, m := range t {
			if byZone[m.cell] == nil {
				cells, byZone[m.cell] = append(cells, m.cell), new([allZones + 1]float64)
			}
			floats.AddScaled(byZone[m.cell][:zones], m.weight, weights[i*zones:][:zones])
		}
	}
	for _, cell := range cells {
		p, added := c.patchOf(cell), byZone[cell]
		for row, zones := range p.zones {
			scores := c.scores[(p.south+row)*c.columns+p.west:]
			for column, zone := range zones {
				scores[column] += added[zone]
			}
		}
	}
	return c
}

// within gives the range of columns or rows that are in reach of a position.
func within(metres, reach float64, count int) (from, to int) {
	return max(int((metres-reach)/pitch), 0), min(int((metres+reach)/pitch)+1, count)
}

// best names the point that most likely has the home near it. Its eight neighbours are within [NearMetres].
func (c chart) best() (named place) {
	top := floats.Max(c.scores)
	chances := make([]float64, len(c.scores))
	for i, score := range c.scores {
		chances[i] = math.Exp(score - top)
	}
	most := 0.0
	for row := range c.rows {
		for column := range c.columns {
			near := 0.0
			for r := max(row-1, 0); r < min(row+2, c.rows); r++ {
				for _, chance := range chances[r*c.columns:][max(column-1, 0):min(column+2, c.columns)] {
					near += chance
				}
			}
			if near > most {
				most, named = near, c.point(column, row)
			}
		}
	}
	return named
}
