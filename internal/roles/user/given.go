package user

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/wire"
	"github.com/soothsum/soothsum/task"
)

// What a folder remembers of all its runs, whichever invites they were under.
// A recurring task's readings are remembered by their time, which takes no more
// room as windows pass.
const (
	givenPrefix  = "given/"  // by run: state.UserGiven
	seriesPrefix = "series/" // by task: state.UserSeries
)

// gift is the readings for a run, and the imprints to know them by.
type gift struct {
	readings []truth.Reading
	imprints []uint64
}

const reused = "has been given to an earlier run, and the two results together could reveal it (--allow-reuse gives it again)"

func (d *driver) selectReadings() (*gift, error) {
	given, err := d.ledger.given()
	if err != nil {
		return nil, err
	}
	g := &gift{}
	selection, err := d.run.Task.SelectOwn(d.config.Readings, func(imprint task.Imprint) string {
		if !d.config.AllowReuse && given(imprint) {
			return reused
		}
		g.imprints = append(g.imprints, imprint.Hash)
		return ""
	})
	recurs := d.run.Task.Recurs()
	for _, omission := range selection.LeftOut {
		if recurs && !omission.Elsewhere() || !recurs && err == nil { // or else the error says it
			d.config.Progress.Print(omission)
		}
	}
	if err != nil {
		return nil, err
	}
	g.readings, d.record.Standing = selection.Users[0].Readings, d.ledger.series[d.run.Task.Name].GetStanding()
	return g, nil
}

// given returns a test of whether a reading has been given to any run.
func (l *ledger) given() (func(task.Imprint) bool, error) {
	records, err := l.store.Load(givenPrefix)
	var hashes []uint64
	for _, record := range records {
		var given state.UserGiven
		if proto.Unmarshal(record.Value, &given) != nil {
			return nil, damaged(record.Key)
		}
		hashes = append(hashes, given.Hashes...)
	}
	slices.Sort(hashes)
	return func(imprint task.Imprint) bool {
		for _, series := range l.series {
			if at := imprint.Time; !at.IsZero() && at.UnixNano() >= series.Start && at.UnixNano() < series.End {
				return true
			}
		}
		_, found := slices.BinarySearch(hashes, imprint.Hash)
		return found
	}, err
}

// give records that a run has had some readings.
func (l *ledger) give(run *wire.Run, g *gift) state.Record {
	if !run.Task.Recurs() {
		slices.Sort(g.imprints)
		return state.Record{Key: fmt.Sprintf("%s%x", givenPrefix, run.ID[:]), Value: wire.Marshal(&state.UserGiven{Hashes: slices.Compact(g.imprints)})}
	}
	start, end := run.Task.Period()
	return l.updateSeries(run.Task.Name, func(series *state.UserSeries) {
		if series.End == 0 {
			series.Start = start.UnixNano()
		}
		series.Start, series.End = min(series.Start, start.UnixNano()), max(series.End, end.UnixNano())
	})
}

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
