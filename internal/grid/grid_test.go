package grid

import (
	"math"
	"testing"

	"github.com/paulmach/orb"
)

// at is so many metres east and north of where the equator meets the prime meridian.
func at(east, north float64) orb.Point {
	const metresPerDegree = orb.EarthRadius * math.Pi / 180
	return orb.Point{east / metresPerDegree, north / metresPerDegree}
}

func TestANarrowStripJoinsItsNeighbour(t *testing.T) {
	for _, c := range []struct {
		width, cell, leastStrip float64
		cells                   int
		isFiner                 bool
	}{
		{6100, 2000, 0, 4, true},
		{6100, 2000, 2000, 3, false},
		{7900, 2000, 2000, 3, false},
		{7995, 2000, 2000, 4, false}, // which lacks only what rounding a corner takes
		{7500, 5000, 2000, 2, false},
		{6500, 5000, 2000, 1, false},
		{300, 2000, 2000, 1, false},
		{2995, 1000, 0, 3, true},
	} {
		corner := at(c.width, 500)
		g := New(orb.Bound{Max: corner}, c.cell, 0, c.leastStrip)
		if cells := g.Levels()[0]; cells != c.cells || g.IsFiner(2000) != c.isFiner {
			t.Errorf("%+v: there are %d cells, and IsFiner is %t", c, cells, g.IsFiner(2000))
		}
		last, inside := g.Cell(corner.Lat(), corner.Lon())
		if !inside || last != c.cells-1 || Ticks(g.Bound(last).Right()) != Ticks(corner.Lon()) {
			t.Errorf("%+v: the corner is in cell %d, %v", c, last, g.Bound(last))
		}
	}
}

func TestAJoinedCellLiesWithinItsParent(t *testing.T) {
	g := New(orb.Bound{Max: at(8100, 6100)}, 2000, 8000, 2000)
	ends := g.Levels()
	if len(ends) != 3 || ends[0] != 4*3 || ends[2] != 4*3+2*2+1 {
		t.Fatalf("the levels end at %v", ends)
	}
	for cell := range ends[1] {
		parent, ok := g.Parent(cell)
		if outer := g.Bound(parent); !ok || outer.Union(g.Bound(cell)) != outer {
			t.Errorf("cell %d is %v, and its parent %v", cell, g.Bound(cell), outer)
		}
	}
}

func TestAnAreaWithNoCellsIsOne(t *testing.T) {
	g := New(orb.Bound{Max: at(900, 3000)}, 0, 0, 0)
	if ends := g.Levels(); len(ends) != 1 || ends[0] != 1 || g.IsFiner(2000) {
		t.Errorf("the levels end at %v, and IsFiner is %t", ends, g.IsFiner(2000))
	}
	if g.Name(0) != "whole area" || math.Abs(g.Metres(0)-3000) > 1 {
		t.Errorf("the cell is %q, of %g m", g.Name(0), g.Metres(0))
	}
	for point, want := range map[orb.Point]bool{at(0, 0): true, at(900, 3000): true, at(901, 10): false, at(10, -1): false} {
		if cell, inside := g.Cell(point.Lat(), point.Lon()); inside != want || inside && cell != 0 {
			t.Errorf("%v is in cell %d: %t", point, cell, inside)
		}
	}
}
