package user

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// ledger is a user's records of the runs that its invites have tickets for.
//
//	run/ID               state.UserRun
//	private/ID/readings  state.UserReadings, from joining to the result
//	private/ID/outcome   state.UserOutcome, until it can be stored
//	private/ID/deal      state.UserDeal, with dealt keys or under mpc, from joining to the result
type ledger struct {
	store   Store
	invites []string // their fingerprints
	runs    map[wire.RunID]*state.UserRun
	former  map[wire.RunID]*state.UserRun // unfinished, under other invites
	series  map[string]*state.UserSeries
}

func openLedger(store Store, invites wire.Invites) (*ledger, error) {
	l := &ledger{store: store, runs: map[wire.RunID]*state.UserRun{}, former: map[wire.RunID]*state.UserRun{}, series: map[string]*state.UserSeries{}}
	for _, invite := range invites {
		l.invites = append(l.invites, invite.Fingerprint())
	}
	records, err := store.Load("run/")
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		var run state.UserRun
		id, _ := hex.DecodeString(strings.TrimPrefix(record.Key, "run/"))
		if len(id) != len(wire.RunID{}) || proto.Unmarshal(record.Value, &run) != nil || !run.Finished && len(run.DitherSeed) != len(rounds.Seed{}) {
			return nil, damaged(record.Key)
		}
		if slices.ContainsFunc(l.invites, func(invite string) bool { return slices.Contains(run.Invites, invite) }) {
			l.runs[wire.RunID(id)] = &run
		} else if !run.Finished {
			l.former[wire.RunID(id)] = &run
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
			if waiting, err := l.store.Get(l.privateKey(id) + "outcome"); waiting != nil || err != nil || uploaded(record) { // it has yet to be delivered
				continue
			}
			if len(record.Answers) > 0 && !record.Recurring {
				unfinished = append(unfinished, record.Task)
			}
			deletions = slices.Concat(deletions, l.secrets(id), []state.Record{{Key: l.runKey(id)}})
			delete(l.runs, id)
		}
	}
	return unfinished, l.store.Save(deletions...)
}

// save writes a run's record, and any others with it.
func (l *ledger) save(id wire.RunID, record *state.UserRun, with ...state.Record) error {
	l.runs[id] = record
	return l.store.Save(append(with, state.Record{Key: l.runKey(id), Value: wire.Marshal(record)})...)
}

// retire drops a run's secrets and readings, and keeps the user from joining it again.
func (l *ledger) retire(id wire.RunID, with ...state.Record) error {
	if l.runs[id].GetFinished() {
		return nil
	}
	return l.save(id, &state.UserRun{Finished: true, Invites: l.invites}, append(l.secrets(id), with...)...)
}

// retireFormer gives up the runs of other invites that a new run of a task leaves
// behind: those that the user sent nothing, and that task's windows.
func (l *ledger) retireFormer(name string) error {
	for id, run := range l.former {
		outcome, err := l.store.Get(l.privateKey(id) + "outcome")
		if err == nil && outcome == nil && (!sent(run) || run.Recurring && run.Task == name) {
			delete(l.former, id)
			l.runs[id] = run
			err = l.retire(id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sent reports whether anything masked may have left the device.
func sent(run *state.UserRun) bool { return len(run.Answers) > 0 || run.Upload.GetSent() != nil }

// uploaded reports whether an mpc run may count the user.
func uploaded(run *state.UserRun) bool {
	return run.GetUpload().GetSent() != nil && !run.Upload.Withdrawn
}

// uploadedTo is the task, of that name or any, in which an upload awaits its outcome. It is empty if there is none.
func (l *ledger) uploadedTo(name string) (found string) {
	for _, run := range l.runs {
		if uploaded(run) && (name == "" || name == run.Task) {
			found = max(found, run.Task)
		}
	}
	return found
}

// secrets is the records that delete a run's. If the user sent it nothing, they
// also take back its readings.
func (l *ledger) secrets(id wire.RunID) []state.Record {
	deletions := []state.Record{{Key: l.privateKey(id)}}
	if run := l.runs[id]; run != nil && !run.Finished && !sent(run) {
		deletions = append(deletions, l.takeBack(id, run.Task)...)
	}
	return deletions
}

// load reports whether there is a sound record under a key.
func (l *ledger) load(key string, record proto.Message) (found bool, err error) {
	encoded, err := l.store.Get(key)
	if encoded != nil && proto.Unmarshal(encoded, record) != nil {
		return false, damaged(key)
	}
	return encoded != nil, err
}

func (l *ledger) readingsRecord(id wire.RunID, own []task.Reading, leftOut []task.Omission) state.Record {
	saved := &state.UserReadings{}
	saved.Objects, saved.Values = roles.SplitReadings(own)
	for _, o := range leftOut {
		omission := &state.Omission{Reason: strings.ToValidUTF8(o.Reason, "?"), Count: uint64(o.Count), File: strings.ToValidUTF8(o.File, "?")}
		for _, line := range o.Lines {
			omission.Lines = append(omission.Lines, uint64(line))
		}
		saved.LeftOut = append(saved.LeftOut, omission)
	}
	return state.Record{Key: l.privateKey(id) + "readings", Value: wire.Marshal(saved)}
}

// readings are those that the user joined a run with. They are nil if none were saved.
func (l *ledger) readings(id wire.RunID, t *task.Task) (own []task.Reading, leftOut []task.Omission, err error) {
	key, saved := l.privateKey(id)+"readings", &state.UserReadings{}
	if found, err := l.load(key, saved); !found {
		return nil, nil, err
	}
	if own = roles.JoinReadings(saved.Objects, saved.Values); len(own) == 0 || !t.Admits(own) {
		return nil, nil, damaged(key)
	}
	for _, o := range saved.LeftOut {
		omission := task.Omission{Reason: o.Reason, Count: int(o.Count), File: o.File}
		for _, line := range o.Lines {
			omission.Lines = append(omission.Lines, int(line))
		}
		leftOut = append(leftOut, omission)
	}
	return own, leftOut, nil
}

func (l *ledger) saveDeal(run *roles.Run, grants []*wire.Grant) error {
	deal := &state.UserDeal{Run: run.Bytes}
	for _, grant := range grants {
		deal.Grants = append(deal.Grants, wire.Marshal(grant))
	}
	return l.store.Save(state.Record{Key: l.privateKey(run.ID) + "deal", Value: wire.Marshal(deal)})
}

// deal returns what saveDeal saved, or no grants.
func (l *ledger) deal(id wire.RunID) (grants []*wire.Grant, run []byte, err error) {
	key, saved := l.privateKey(id)+"deal", &state.UserDeal{}
	if found, err := l.load(key, saved); !found {
		return nil, nil, err
	}
	for i, grant := range saved.Grants {
		grants = append(grants, &wire.Grant{})
		err = errors.Join(err, proto.Unmarshal(grant, grants[i]))
	}
	if err != nil {
		return nil, nil, damaged(key)
	}
	return grants, saved.Run, nil
}
