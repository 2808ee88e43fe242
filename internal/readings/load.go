package readings

import (
	"errors"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/paulmach/orb"

	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/internal/readings/rows"
	"github.com/soothsum/soothsum/task"
)

// Log is one user's sound readings of a recurring task, in the order of their times.
type Log struct {
	Name string
	Rows task.Rows
}

// LoadCrowd reads everyone's readings of a recurring task once, so that each window can then be picked from memory.
func LoadCrowd(series *task.Task, source Source) ([]Log, Selection, error) {
	s := newSelector(series.Window(time.Time{}), source)
	s.needs.User, s.needs.Live = true, false
	return s.loadRows(time.Time{}, endOfTime)
}

var endOfTime = time.Unix(math.MaxInt32*2, 0)

// loadRows gives the sound rows of a period, which need not be the run's.
func (s *selector) loadRows(start, end time.Time) (crowd []Log, selection Selection, err error) {
	s.needs.Start, s.needs.End = start, end
	logs := map[string]task.Rows{}
	s.divert = func(m match, r *rows.Row) {
		name := strings.Clone(r.User)
		logs[name] = append(logs[name], s.asRow(m, r))
	}
	selection, err = s.run()
	if len(logs) > 0 && errors.Is(err, ErrNothingUsable) { // they have all been diverted
		err = nil
	}
	for name, own := range logs {
		slices.SortStableFunc(own, func(a, b task.Row) int { return a.Time.Compare(b.Time) })
		crowd = append(crowd, Log{name, own})
	}
	slices.SortFunc(crowd, func(a, b Log) int { return byCounting(a.Name, b.Name) })
	return crowd, selection, err
}

// asRow gives a reading in the task's own names and unit.
func (s *selector) asRow(m match, r *rows.Row) task.Row {
	b := &s.layout.Blocks[m.block]
	row := task.Row{Quantity: b.Name, Time: r.Stamp.Time, Lat: r.Lat, Lon: r.Lon, Value: m.value}
	if len(b.Objects) > 0 {
		row.Object = b.Objects[m.site]
	}
	if b.Kind == task.Label {
		row.Label = b.Labels[int(m.value)]
	}
	return row
}

// Between picks a period's rows, from some that are in the order of their times.
func Between(sorted task.Rows, start, end time.Time) task.Rows {
	from := func(at time.Time) int {
		return sort.Search(len(sorted), func(i int) bool { return !sorted[i].Time.Before(at) })
	}
	return sorted[from(start):from(end)]
}

// Source gives each window just its own rows.
func (l Log) Source() Source {
	return memory(func(start, end time.Time) (task.Rows, error) { return Between(l.Rows, start, end), nil })
}

// Gaps are where a resident leaves its readings out of a run. They go by all its fixes in the period, on the map or off it.
func Gaps(t *task.Task, source Source, resident *home.Resident) (home.Gaps, error) {
	if resident.Setting.IsNone {
		return home.Gaps{}, nil
	}
	needs := rows.NeedsOf(t)
	var fixes []home.Fix
	_, err := source.scan(needs, func(r *rows.Row) error {
		fix := home.Fix{At: r.Stamp.Time, Place: orb.Point{r.Lon, r.Lat}}
		isInPeriod := !fix.At.Before(needs.Start) && fix.At.Before(needs.End)
		isRepeat := len(fixes) > 0 && fixes[len(fixes)-1] == fix // as a row's second quantity is
		if r.Flaw == nil && r.Excluded == "" && isInPeriod && !isRepeat && rows.HasFix(r.Lat, r.Lon) {
			fixes = append(fixes, fix)
		}
		return nil
	})
	if err != nil {
		return home.Gaps{}, err
	}
	slices.SortStableFunc(fixes, home.ByTime)
	return resident.Gaps(t, fixes), nil
}
