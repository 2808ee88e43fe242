package volunteer

import (
	"errors"
	"slices"

	"github.com/paulmach/orb"

	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/mpc"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// survey is a task's readings, and how they stand with its open runs.
type survey struct {
	gathered
	// task is that of the latest run.
	task      *task.Task
	layout    *task.Layout
	forecasts []forecast
	// gaps are what the latest run's map leaves out.
	gaps home.Gaps
}

// forecast is what Send would do in one open run.
type forecast struct {
	listed
	mpc.Prospect
	// wanted has the readings that belong in it, and selection what they come to.
	wanted    marks
	selection readings.Selection
	gaps      home.Gaps
}

func (w *visit) survey(name string) (s *survey, err error) {
	last := w.latest(name).run
	s = &survey{task: last.Task, layout: last.Task.Layout()}
	if s.gathered, err = w.gather(s.task, w.Drafts[name]); err != nil {
		return nil, err
	}
	for _, r := range w.open(name) {
		f, err := w.foresee(r, s.source)
		if err != nil {
			return nil, err
		}
		s.forecasts = append(s.forecasts, f)
	}
	if !s.task.HidesHomes() {
		return s, nil
	}
	if len(s.forecasts) > 0 { // the last of them is of the latest run
		s.gaps = s.forecasts[len(s.forecasts)-1].gaps
		return s, nil
	}
	_, scan, err := w.inspect(last, s.source, nil)
	if err != nil {
		return nil, err
	}
	s.gaps = scan.Gaps
	return s, nil
}

// isNearHome reports whether no fine map gets a reading.
func (s *survey) isNearHome(r task.Row) bool {
	if s.task.Map == nil {
		return false
	}
	cell, _ := s.layout.Cell(r.Lat, r.Lon)
	return s.gaps.Hold(orb.Point{r.Lon, r.Lat}, cell)
}

// inspect leaves nothing out near a home that the volunteer has yet to name, since a guess that nobody has asked for
// would only confuse. Nothing is sent until it has.
func (w *visit) inspect(run *roles.Run, source readings.Source, list func(readings.Entry)) (*user.Part, *user.Scan, error) {
	config := w.config(run.Task.Name)
	if w.Home == "" {
		config.Home = home.Setting{IsNone: true}
	}
	part, err := user.Inspect(config, w.store, run, source)
	if err != nil {
		return nil, nil, err
	}
	scan, err := part.Scan(list)
	return part, scan, err
}

func (w *visit) foresee(r listed, source readings.Source) (f forecast, err error) {
	var wanted marks
	part, scan, err := w.inspect(r.run, source, func(e readings.Entry) { wanted = append(wanted, markOf(r.run.Task, e.Row)) })
	if err != nil {
		return f, err
	}
	f = forecast{listed: r, wanted: wanted.with(nil), selection: scan.Selection, gaps: scan.Gaps}
	f.Prospect, err = mpc.Foresee(part, scan)
	return f, err
}

// mayCount reports whether the run could count an upload of the volunteer's, if it closed now.
func (f forecast) mayCount() bool { return f.Upload != mpc.NoUpload && f.Upload != mpc.Withdrawn }

// isAsSent reports whether the latest upload is of the readings as they now stand.
func (f forecast) isAsSent() bool { return f.Readings != nil && slices.Equal(f.Readings, f.Sent) }

// hasUpload reports whether there are readings to send that the servers are not known to hold.
func (f forecast) hasUpload() bool {
	return f.Readings != nil && (f.Upload != mpc.Delivered || !f.isAsSent())
}

// isEmptied reports whether every reading that was sent to the run has been removed since.
func (f forecast) isEmptied() bool {
	return f.mayCount() && errors.Is(f.Obstacle, readings.ErrNothingUsable)
}

func (s *survey) emptied() (ids []wire.RunID) {
	for _, f := range s.forecasts {
		if f.isEmptied() {
			ids = append(ids, f.ID)
		}
	}
	return ids
}

// dropped counts the values that the run may hold, and that Send would take out of it.
func (f forecast) dropped() (count int) {
	if !f.mayCount() || f.Readings == nil && !f.isEmptied() {
		return 0
	}
	for _, sent := range f.Sent {
		_, isKept := slices.BinarySearchFunc(f.Readings, sent, func(a, b task.Reading) int { return a.Object - b.Object })
		if !isKept {
			count++
		}
	}
	return count
}

// values are what the run would get. A summary's are as they were measured, before they are set against the levels.
func (f forecast) values() []task.Line { return plainValues(f.run.Task, f.selection) }

func plainValues(t *task.Task, selection readings.Selection) []task.Line {
	if len(selection.Users) == 0 {
		return nil
	}
	return slices.Collect(t.Own(selection.Users[0].Plain))
}
