package user

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/wire"
)

// inSeries reports whether the user follows a recurring task: the run's, or
// before it has a run, one that it has had a window of.
func (d *driver) inSeries() bool {
	if d.run != nil {
		return d.run.Task.Recurs()
	}
	return d.ledger.follows(d.config.Join)
}

// isWindowsOwn reports whether the next window could go better than one that ended in this error.
func isWindowsOwn(err error) bool {
	refusal, refused := errors.AsType[*wire.RefusedError](err)
	_, declined := errors.AsType[declinedError](err)
	return declined || errors.Is(err, readings.ErrWrongFormat) || refused && refusal.Kind != wire.Refusal_REFUSED
}

// leaveWindow takes how a window went. It returns an error only if the next
// one would go no better, and reports whether there is a next one.
func (d *driver) leaveWindow(outcome error) (ended bool, err error) {
	switch {
	case outcome == nil:
	case errors.Is(outcome, wire.ErrGaveUp): // the run may yet be there
		d.config.Progress.Printf("%v; trying again", outcome)
		return false, nil
	case errors.Is(outcome, readings.ErrNothingUsable):
		d.config.Progress.Print("no usable readings in this window; waiting for the next")
	case isWindowsOwn(outcome):
		d.config.Progress.Printf("%v; waiting for the next window", outcome)
	default:
		return true, outcome
	}
	if d.run == nil {
		return false, nil
	}
	if err := d.ledger.retire(d.run.ID); err != nil {
		return true, err
	}
	// A run that was superseded may be followed by another of the same window.
	if errors.Is(outcome, wire.ErrAnotherRun) {
		return false, nil
	}
	if d.run.Task.LastWindow {
		return true, d.ledger.store.Save(d.ledger.updateSeries(d.run.Task.Name, func(series *state.UserSeries) { series.Ended = true }))
	}
	if d.source.Pass(d.run.Task) {
		d.config.Progress.Print("the readings have ended")
		return true, nil
	}
	return false, nil
}

const seriesPrefix = "series/" // by task: state.UserSeries

func (l *ledger) updateSeries(name string, change func(*state.UserSeries)) state.Record {
	if l.series[name] == nil {
		l.series[name] = &state.UserSeries{}
	}
	change(l.series[name])
	// Never nil, which would delete it.
	return state.Record{Key: seriesPrefix + name, Value: append([]byte{}, wire.Marshal(l.series[name])...)}
}

func (l *ledger) loadSeries() error {
	records, err := l.store.Load(seriesPrefix)
	for _, record := range records {
		series := &state.UserSeries{}
		if l.series[record.Key[len(seriesPrefix):]] = series; proto.Unmarshal(record.Value, series) != nil {
			return damaged(record.Key)
		}
	}
	return err
}

// follows reports whether the user is in the middle of the named task or, with no name, of any.
func (l *ledger) follows(name string) bool {
	for followed, series := range l.series {
		if !series.Ended && (name == "" || name == followed) {
			return true
		}
	}
	return false
}

// endSeries notes the tasks that an authority says have had their last window, and
// returns errSeriesEnded if that leaves the user none to follow.
func (d *driver) endSeries(ended []string) error {
	following := d.inSeries()
	for _, name := range ended {
		if name != "" && d.ledger.follows(name) {
			if err := d.ledger.store.Save(d.ledger.updateSeries(name, func(series *state.UserSeries) { series.Ended = true })); err != nil {
				return err
			}
		}
	}
	if following && !d.inSeries() {
		return errSeriesEnded
	}
	return nil
}

var (
	errSeriesEnded = errors.New("the task has had its last window")
	errNoWindow    = errors.New("no window is open")
)
