package ta

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// open fixes a run's cohort, unless comparing it with an earlier run would
// single out a few users. One shared object is enough to compare, so renaming
// a task, or adding an object to it, does not make it a new one.
func (m *Machine) open(r *run, seats []uint32) error {
	opening := &state.Opening{}
	for _, number := range seats {
		opening.Members = append(opening.Members, uint64(r.seats[number].member))
	}
	slices.Sort(opening.Members)
	footprint := r.Task.Footprint()
	opening.Objects, opening.Area, opening.Period = footprint.Names, footprint.Area, footprint.Period
	hash := sha256.Sum256(wire.Marshal(opening))
	code := hex.EncodeToString(hash[:10])
	opening.Task, opening.MinUsers = r.Task.Name, max(uint32(r.Task.MinUsers), m.openings[code].GetMinUsers())

	if !slices.Contains(m.policy.AllowedReruns, code) {
		for _, earlier := range m.openings {
			differ := len(opening.Members) + len(earlier.Members) - 2*shared(opening.Members, earlier.Members)
			if differ > 0 && differ < int(max(opening.MinUsers, earlier.MinUsers)) &&
				footprint.Overlaps(task.Footprint{Names: earlier.Objects, Area: earlier.Area, Period: earlier.Period}) {
				return fmt.Errorf("this is a rerun: it shares objects with an earlier run of %q, and the cohorts differ by only %d, whose readings the two results would reveal; "+
					"run it with the same users, or have the authority's operator pass --allow-rerun %s", earlier.Task, differ, code)
			}
		}
	}
	m.openings[code] = opening
	m.saveOpening(code)
	return nil
}

// shared counts the elements that two ascending lists have in common.
func shared[T cmp.Ordered](a, b []T) (n int) {
	for len(a) > 0 && len(b) > 0 {
		switch order := cmp.Compare(a[0], b[0]); {
		case order < 0:
			a = a[1:]
		case order > 0:
			b = b[1:]
		default:
			a, b, n = a[1:], b[1:], n+1
		}
	}
	return n
}
