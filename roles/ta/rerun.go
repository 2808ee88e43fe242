package ta

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// Open fixes a run's cohort, whose seats must be ascending, unless comparing it with an earlier run would single out a
// few users. One shared object is enough to compare, so renaming a task, or adding an object to it, does not make it a
// new one.
func (r *Run) Open(seats []uint32) error {
	if err := r.CheckSeats(seats); err != nil {
		return err
	}
	m := r.machine
	if err := m.checkLaterSummary(r.Task); err != nil { // both may have been admitted before either opened
		return err
	}
	opening := &state.Opening{}
	for _, number := range seats {
		opening.Members = append(opening.Members, uint64(r.seats[number].member))
	}
	slices.Sort(opening.Members)
	own := footprintOf(r.Task)
	opening.Objects, opening.Area, opening.Period = own.Names, own.Area, own.Period
	opening.Part = roles.PartOf(r.Task)
	code := codeOf(opening)
	if r.Task.Recurs() {
		opening.Series = codeOf(&state.Opening{Task: r.Task.Name, Objects: opening.Objects, Area: opening.Area, Part: opening.Part})
	}
	opening.Task, opening.MinUsers = r.Task.Name, max(uint32(r.Task.MinUsers), m.openings[code].GetMinUsers())

	if !slices.Contains(m.policy.AllowedReruns, code) {
		for _, earlier := range m.openings {
			if earlier.Task == opening.Task && roles.AreBothParts(earlier.Part, opening.Part) {
				continue
			}
			differ := len(opening.Members) + len(earlier.Members) - 2*shared(opening.Members, earlier.Members)
			near := differ > 0 && differ < int(max(opening.MinUsers, earlier.MinUsers))
			switch overlaps := (near || earlier.Sealed) && own.overlaps(footprint{Names: earlier.Objects, Area: earlier.Area, Period: earlier.Period}); {
			case overlaps && earlier.Sealed:
				return remedy.With(fmt.Errorf("%w: it covers old windows of %q, whose cohorts are no longer known", wire.ErrRerun, earlier.Task), remedy.AllowRerun, code)
			case overlaps:
				return remedy.With(fmt.Errorf("%w: it shares objects with an earlier run of %q, and the cohorts differ by only %d, "+
					"whose readings the two results would reveal; run it with the same users", wire.ErrRerun, earlier.Task, differ), remedy.AllowRerun, code)
			}
		}
	}
	m.openings[code] = opening
	m.saveOpening(code)
	r.progress.Closed, r.progress.Cohort = true, seats
	r.saveProgress()
	if opening.Series != "" {
		m.sealOldWindows(opening.Series)
	}
	return nil
}

// checkLaterSummary refuses a short summary, if its task has opened one of another period in the same area.
func (m *Machine) checkLaterSummary(t *task.Task) error {
	tooShort := t.CheckLaterSummary()
	if tooShort == nil {
		return nil
	}
	own := footprintOf(t)
	for _, earlier := range m.openings {
		isOwnSummary := earlier.Task == t.Name && earlier.Part == state.Part_SUMMARY && intersect(earlier.Area, own.Area)
		if isOwnSummary && !slices.Equal(earlier.Period, own.Period) {
			return tooShort
		}
	}
	return nil
}

// recentWindows is how many of a recurring task's cohorts the authority keeps.
const recentWindows = 24

// sealOldWindows keeps the authority's state bounded. It folds a series' oldest
// window into one record, which refuses any run over that time.
func (m *Machine) sealOldWindows(series string) {
	var recent []string
	for code, opening := range m.openings {
		if opening.Series == series && !opening.Sealed {
			recent = append(recent, code)
		}
	}
	if len(recent) <= recentWindows {
		return
	}
	code := slices.MinFunc(recent, func(a, b string) int { return cmp.Compare(m.openings[a].Period[0], m.openings[b].Period[0]) })
	oldest := m.openings[code]
	if sealed := m.openings[series]; sealed != nil {
		oldest.Period = []int64{min(sealed.Period[0], oldest.Period[0]), max(sealed.Period[1], oldest.Period[1])}
	}
	oldest.Sealed, oldest.Members = true, nil
	delete(m.openings, code)
	m.deleteOpening(code)
	m.openings[series] = oldest
	m.saveOpening(series)
}

func codeOf(opening *state.Opening) string {
	hash := sha256.Sum256(wire.Marshal(opening))
	return hex.EncodeToString(hash[:10])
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
