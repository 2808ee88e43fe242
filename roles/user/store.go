package user

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/truth"
	"github.com/soothsum/soothsum/wire"
)

// ledger is a user's records of the runs that one invite has tickets for.
//
//	INVITE/run/ID               state.UserRun
//	INVITE/private/ID/readings  state.UserReadings, from the first upload to the result
//	INVITE/private/ID/deal      state.UserDeal, with dealt keys, from joining to the result
type ledger struct {
	store  *state.Store
	invite string
	runs   map[wire.RunID]*state.UserRun
}

func openLedger(store *state.Store, invite wire.Invite) (*ledger, error) {
	l := &ledger{store: store, invite: invite.Fingerprint(), runs: map[wire.RunID]*state.UserRun{}}
	records, err := store.Load(l.invite + "/run/")
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		var run state.UserRun
		id, _ := hex.DecodeString(strings.TrimPrefix(record.Key, l.invite+"/run/"))
		if len(id) != len(wire.RunID{}) || proto.Unmarshal(record.Value, &run) != nil || !run.Finished && len(run.DitherSeed) != len(truth.Seed{}) {
			return nil, damaged(record.Key)
		}
		l.runs[wire.RunID(id)] = &run
	}
	return l, nil
}

func damaged(key string) error { return fmt.Errorf("the saved record %s is damaged", key) }

func (l *ledger) runKey(id wire.RunID) string { return fmt.Sprintf("%s/run/%x", l.invite, id[:]) }
func (l *ledger) privateKey(id wire.RunID) string {
	return fmt.Sprintf("%s/private/%x/", l.invite, id[:])
}

// record is nil for a run that the user has no part in.
func (l *ledger) record(offer *wire.Offer) *state.UserRun {
	id, _ := wire.ParseRunID(offer.Run) // a malformed ID is no run's
	return l.runs[id]
}

// prune forgets the runs that the authority no longer lists. It has forgotten
// their secrets too, so no mask of theirs can come back.
// It returns the tasks of those that the user had begun and not finished.
func (l *ledger) prune(offers []*wire.Offer) (unfinished []string, err error) {
	var deletions []state.Record
	for id, record := range l.runs {
		if !slices.ContainsFunc(offers, func(o *wire.Offer) bool { return slices.Equal(o.Run, id[:]) }) {
			if len(record.Answers) > 0 {
				unfinished = append(unfinished, record.Task)
			}
			delete(l.runs, id)
			deletions = append(deletions, state.Record{Key: l.runKey(id)}, state.Record{Key: l.privateKey(id)})
		}
	}
	return unfinished, l.store.Save(deletions...)
}

// save writes a run's record and, unless they are nil, the readings behind it.
func (l *ledger) save(id wire.RunID, record *state.UserRun, readings []truth.Reading) error {
	l.runs[id] = record
	records := []state.Record{{Key: l.runKey(id), Value: wire.Marshal(record)}}
	if readings != nil {
		saved := &state.UserReadings{}
		saved.Objects, saved.Values = wire.SplitReadings(readings)
		records = append(records, state.Record{Key: l.privateKey(id) + "readings", Value: wire.Marshal(saved)})
	}
	return l.store.Save(records...)
}

// retire drops a run's secrets and readings, and keeps the user from joining it again.
func (l *ledger) retire(id wire.RunID) error {
	l.runs[id] = &state.UserRun{Finished: true}
	return l.store.Save(state.Record{Key: l.runKey(id), Value: wire.Marshal(l.runs[id])}, state.Record{Key: l.privateKey(id)})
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

func (l *ledger) saveDeal(run *wire.Run, grant *wire.Grant) error {
	return l.store.Save(state.Record{Key: l.privateKey(run.ID) + "deal", Value: wire.Marshal(&state.UserDeal{Run: run.Bytes, Grant: wire.Marshal(grant)})})
}

// deal returns what saveDeal saved, or a nil grant.
func (l *ledger) deal(id wire.RunID) (grant *wire.Grant, run []byte, err error) {
	key := l.privateKey(id) + "deal"
	encoded, err := l.store.Get(key)
	if err != nil || encoded == nil {
		return nil, nil, err
	}
	saved, grant := &state.UserDeal{}, &wire.Grant{}
	if proto.Unmarshal(encoded, saved) != nil || proto.Unmarshal(saved.Grant, grant) != nil {
		return nil, nil, damaged(key)
	}
	return grant, saved.Run, nil
}
