package user

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/wire"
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
	again := false
	selection, err := readings.SelectOwn(d.run.Task, d.source, func(fingerprint *readings.Fingerprint) {
		again = again || given(fingerprint)
		g.imprints = append(g.imprints, fingerprint.Own...)
	})
	if recurs := d.run.Task.Recurs(); recurs || err == nil { // or else the error says it
		selection.Tell(d.config.Progress, !recurs)
	}
	if err != nil {
		return nil, err
	}
	if again && !d.config.AllowReuse {
		return nil, &wire.RefusedError{By: "this user", Reason: "a reading " + reused}
	}
	g.readings, d.record.Standing = selection.Users[0].Readings, d.ledger.series[d.run.Task.Name].GetStanding()
	return g, nil
}

// given returns a test of whether a reading has been given to any run.
func (l *ledger) given() (func(*readings.Fingerprint) bool, error) {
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
	return func(imprint *readings.Fingerprint) bool {
		for _, series := range l.series {
			if at := imprint.Time; !at.IsZero() && at.UnixNano() >= series.Start && at.UnixNano() < series.End {
				return true
			}
		}
		return slices.ContainsFunc(imprint.Akin, func(hash uint64) bool { _, found := slices.BinarySearch(hashes, hash); return found })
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
