package ta

import (
	"hash/fnv"
	"slices"

	"github.com/soothsum/soothsum/internal/grid"
	"github.com/soothsum/soothsum/task"
)

// footprint is what a task is about, whatever it is called or however it is cut.
type footprint struct {
	Names  []uint64 // hashes of the listed objects, ascending
	Area   []int64  // south, north, west and east; empty with no map
	Period []int64  // start and end; empty with no time
}

func footprintOf(t *task.Task) (f footprint) {
	c, hash := t.Layout(), fnv.New64a()
	for _, b := range c.Blocks {
		for _, name := range b.Objects {
			hash.Reset()
			hash.Write([]byte(name))
			f.Names = append(f.Names, hash.Sum64())
		}
	}
	slices.Sort(f.Names)
	f.Names = slices.Compact(f.Names)
	if m := t.Map; m != nil {
		f.Area = []int64{grid.Ticks(m.South), grid.Ticks(m.North), grid.Ticks(m.West), grid.Ticks(m.East)}
	}
	if start, end := t.Period(); t.Time != nil {
		f.Period = []int64{start.UnixNano(), end.UnixNano()}
	}
	return f
}

// overlaps reports whether one reading could count in both tasks. A task that
// does not ask where, or when, takes readings from anywhere, or any time.
func (f footprint) overlaps(other footprint) bool {
	listed := func(name uint64) bool { _, found := slices.BinarySearch(other.Names, name); return found }
	switch {
	case !intersect(f.Period, other.Period), !intersect(f.Area, other.Area):
		return false
	case len(f.Names) > 0 && len(other.Names) > 0:
		return slices.ContainsFunc(f.Names, listed)
	}
	// Names and cells have nothing to compare, unless one task has neither.
	return len(f.Names)+len(other.Names) == 0 || len(f.Area)+len(other.Area) == 0
}

// intersect compares two lists of intervals, each a start and an end.
func intersect(a, b []int64) bool {
	for i := 0; i+1 < min(len(a), len(b)); i += 2 {
		if a[i] >= b[i+1] || b[i] >= a[i+1] {
			return false
		}
	}
	return true
}
