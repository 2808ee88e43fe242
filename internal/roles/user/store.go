package user

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/wire"
)

// ledger is a user's records of the runs that its invites have tickets for.
//
//	run/ID               state.UserRun
//	private/ID/readings  state.UserReadings, from the first upload to the result
//	private/ID/deal      state.UserDeal, with dealt keys, from joining to the result
type ledger struct {
	store  *state.Store
	runs   map[wire.RunID]*state.UserRun
	series map[string]*state.UserSeries
}

func openLedger(store *state.Store, invites wire.Invites) (*ledger, error) {
	l := &ledger{store: store, runs: map[wire.RunID]*state.UserRun{}, series: map[string]*state.UserSeries{}}
	records, err := store.Load("run/")
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		var run state.UserRun
		id, _ := hex.DecodeString(strings.TrimPrefix(record.Key, "run/"))
		if len(id) != len(wire.RunID{}) || proto.Unmarshal(record.Value, &run) != nil || !run.Finished && len(run.DitherSeed) != len(truth.Seed{}) {
			return nil, damaged(record.Key)
		}
		if slices.ContainsFunc(invites, func(i wire.Invite) bool { return slices.Contains(run.Invites, i.Fingerprint()) }) {
			l.runs[wire.RunID(id)] = &run
		}
	}
	return l, l.loadSeries()
}

func damaged(key string) error { return fmt.Errorf("the saved record %s is damaged", key) }

func (l *ledger) runKey(id wire.RunID) string { return fmt.Sprintf("run/%x", id[:]) }
func (l *ledger) privateKey(id wire.RunID) string {
	return fmt.Sprintf("private/%x/", id[:])
}

// record is nil for a run that the user has no part in.
func (l *ledger) record(offer *wire.Offer) *state.UserRun {
	id, _ := wire.ParseRunID(offer.Run) // a malformed ID is no run's
	return l.runs[id]
}

// prune forgets the runs that an invite's authority no longer lists. It has forgotten
// their secrets too, so no mask of theirs can come back.
// It returns the tasks of those that the user had begun and not finished.
func (l *ledger) prune(invite wire.Invite, offers []*wire.Offer) (unfinished []string, err error) {
	var deletions []state.Record
	for id, record := range l.runs {
		if slices.Contains(record.Invites, invite.Fingerprint()) && !slices.ContainsFunc(offers, func(o *wire.Offer) bool { return slices.Equal(o.Run, id[:]) }) {
			if len(record.Answers) > 0 && !record.Recurring {
				unfinished = append(unfinished, record.Task)
			}
			delete(l.runs, id)
			deletions = append(deletions, state.Record{Key: l.runKey(id)}, state.Record{Key: l.privateKey(id)})
		}
	}
	return unfinished, l.store.Save(deletions...)
}

// save writes a run's record, and any others with it.
func (l *ledger) save(id wire.RunID, record *state.UserRun, with ...state.Record) error {
	l.runs[id] = record
	return l.store.Save(append(with, state.Record{Key: l.runKey(id), Value: wire.Marshal(record)})...)
}

// commit is the records that bind the user to its readings for a run.
func (l *ledger) commit(run *wire.Run, g *gift) []state.Record {
	if g == nil {
		return nil
	}
	saved := &state.UserReadings{}
	saved.Objects, saved.Values = wire.SplitReadings(g.readings)
	return []state.Record{{Key: l.privateKey(run.ID) + "readings", Value: wire.Marshal(saved)}, l.give(run, g)}
}

// retire drops a run's secrets and readings, and keeps the user from joining it again.
func (l *ledger) retire(id wire.RunID) error {
	if l.runs[id].GetFinished() {
		return nil
	}
	return l.save(id, &state.UserRun{Finished: true, Invites: l.runs[id].GetInvites()}, state.Record{Key: l.privateKey(id)})
}

// readings are those that the user began the run with.
func (l *ledger) readings(run *wire.Run) ([]truth.Reading, error) {
	key := l.privateKey(run.ID) + "readings"
	encoded, err := l.store.Get(key)
	if err != nil {
		return nil, err
	}
	var saved state.UserReadings
	err = proto.Unmarshal(encoded, &saved)
	readings := wire.JoinReadings(saved.Objects, saved.Values)
	if err != nil || len(readings) == 0 || !run.Task.Admits(readings) {
		return nil, damaged(key)
	}
	return readings, nil
}

func (l *ledger) saveDeal(run *wire.Run, grants []*wire.Grant) error {
	deal := &state.UserDeal{Run: run.Bytes}
	for _, grant := range grants {
		deal.Grants = append(deal.Grants, wire.Marshal(grant))
	}
	return l.store.Save(state.Record{Key: l.privateKey(run.ID) + "deal", Value: wire.Marshal(deal)})
}

// deal returns what saveDeal saved, or no grants.
func (l *ledger) deal(id wire.RunID) (grants []*wire.Grant, run []byte, err error) {
	key, saved := l.privateKey(id)+"deal", &state.UserDeal{}
	encoded, err := l.store.Get(key)
	if err != nil {
		return nil, nil, err
	}
	err = proto.Unmarshal(encoded, saved)
	for i, grant := range saved.Grants {
		grants = append(grants, &wire.Grant{})
		err = errors.Join(err, proto.Unmarshal(grant, grants[i]))
	}
	if err != nil {
		return nil, nil, damaged(key)
	}
	return grants, saved.Run, nil
}
