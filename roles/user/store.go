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
//	INVITE/run/ID       state.UserRun
//	INVITE/readings/ID  state.UserReadings, from the first upload to the result
type ledger struct {
	store  *state.Store
	invite string
	runs   map[string]*state.UserRun // by ID, in hex
}

func openLedger(store *state.Store, invite wire.Invite) (*ledger, error) {
	l := &ledger{store: store, invite: invite.Fingerprint(), runs: map[string]*state.UserRun{}}
	records, err := store.Load(l.runKey(""))
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		var run state.UserRun
		if proto.Unmarshal(record.Value, &run) != nil || !run.Finished && len(run.DitherSeed) != len(truth.Seed{}) {
			return nil, fmt.Errorf("the saved record %s is damaged", record.Key)
		}
		l.runs[strings.TrimPrefix(record.Key, l.runKey(""))] = &run
	}
	return l, nil
}

func (l *ledger) runKey(id string) string      { return l.invite + "/run/" + id }
func (l *ledger) readingsKey(id string) string { return l.invite + "/readings/" + id }

func (l *ledger) record(offer *wire.Offer) *state.UserRun {
	return l.runs[hex.EncodeToString(offer.Run)]
}

// prune forgets the runs that the authority no longer lists. It has forgotten
// their subsets too, so no mask of theirs can come back.
func (l *ledger) prune(offers []*wire.Offer) error {
	var deletions []state.Record
	for id := range l.runs {
		if !slices.ContainsFunc(offers, func(o *wire.Offer) bool { return hex.EncodeToString(o.Run) == id }) {
			delete(l.runs, id)
			deletions = append(deletions, state.Record{Key: l.runKey(id)}, state.Record{Key: l.readingsKey(id)})
		}
	}
	return l.store.Save(deletions...)
}

// save writes a run's record and, unless they are nil, the readings behind it.
func (l *ledger) save(run wire.RunID, record *state.UserRun, readings []truth.Reading) error {
	id := hex.EncodeToString(run[:])
	l.runs[id] = record
	records := []state.Record{{Key: l.runKey(id), Value: wire.Marshal(record)}}
	if readings != nil {
		saved := &state.UserReadings{}
		for _, r := range readings {
			saved.Objects, saved.Values = append(saved.Objects, uint32(r.Object)), append(saved.Values, r.Value)
		}
		records = append(records, state.Record{Key: l.readingsKey(id), Value: wire.Marshal(saved)})
	}
	if record.Finished {
		records = append(records, state.Record{Key: l.readingsKey(id)})
	}
	return l.store.Save(records...)
}

// readings are those that the user began the run with.
func (l *ledger) readings(run *wire.Run) ([]truth.Reading, error) {
	encoded, err := l.store.Get(l.readingsKey(hex.EncodeToString(run.ID[:])))
	if err != nil {
		return nil, err
	}
	var saved state.UserReadings
	if proto.Unmarshal(encoded, &saved) != nil || len(saved.Objects) == 0 || len(saved.Objects) != len(saved.Values) || int(slices.Max(saved.Objects)) >= run.Plan.Objects {
		return nil, fmt.Errorf("the saved readings of run %s are damaged", run.ID)
	}
	readings := make([]truth.Reading, len(saved.Objects))
	for i, object := range saved.Objects {
		readings[i] = truth.Reading{Object: int(object), Value: saved.Values[i]}
	}
	return readings, nil
}
