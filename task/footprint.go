package task

import (
	"hash/fnv"
	"slices"
)

// Footprint is what a task is about, whatever it is called or however it is cut.
type Footprint struct {
	Names  []uint64 // hashes of the listed objects, ascending
	Area   []int64  // south, north, west and east; empty with no map
	Period []int64  // start and end; empty with no time
}

// Footprint is that of a valid task.
func (t *Task) Footprint() (f Footprint) {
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
	if c.grid != nil {
		f.Area = []int64{c.grid.lat.from, c.grid.lat.to, c.grid.lon.from, c.grid.lon.to}
	}
	if c.span != nil {
		f.Period = []int64{c.span.origin.UnixNano(), c.span.end.UnixNano()}
	}
	return f
}

// Overlaps reports whether one reading could count in both tasks. A task that
// does not ask where, or when, takes readings from anywhere, or any time.
func (f Footprint) Overlaps(other Footprint) bool {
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
