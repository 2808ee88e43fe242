package ta

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/migrate"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/wire"
)

// The authority's records. A run's are restored in their keys' order, which is
// the order here.
//
//	cloud/PEER          state.CloudMark
//	levels/ID/END       wire.Level; only the driver reads these, and the stations beside them
//	member/SERIAL       state.Member
//	opening/CODE        state.Opening
//	outcome/ID          sealed; only the driver reads it
//	run/ID/admitted     the run
//	run/ID/own/NAME     its keeper's
//	run/ID/progress     state.AuthorityRun
//	run/ID/seat/NUMBER  state.Seat; with /moved, a mark that it has passed to a new device
//	spent/ID            a run that is over, and is never admitted again

const ownRecords, movedMark = "own/", "/moved"

func runKey(id wire.RunID) string { return fmt.Sprintf("run/%x/", id[:]) }

func outcomeKey(id []byte) string { return fmt.Sprintf("outcome/%x", id) }

func (m *Machine) save(key string, value []byte) {
	m.unsaved = append(m.unsaved, state.Record{Key: key, Value: value})
}

func loadMachine(store *state.Store, identity crypto.PrivKey, config Config) (*Machine, error) {
	if err := migrate.Authority(store, config.Emit); err != nil {
		return nil, err
	}
	var saved []state.Record
	for _, prefix := range []string{"cloud/", "member/", "opening/", "run/", "spent/"} {
		records, err := store.Load(prefix)
		if err != nil {
			return nil, err
		}
		saved = append(saved, records...)
	}
	return NewMachine(identity, config.Policy, config.Protocols, saved)
}

func (m *Machine) saveMember(member Member) {
	m.save("member/"+member.String(), wire.Marshal(m.members[member]))
}

func (m *Machine) saveOpening(code string)   { m.save("opening/"+code, wire.Marshal(m.openings[code])) }
func (m *Machine) deleteOpening(code string) { m.save("opening/"+code, nil) }
func (r *Run) saveProgress()                 { r.machine.save(runKey(r.ID)+"progress", wire.Marshal(r.progress)) }

// Save keeps a record of the run's keeper, until the run is forgotten.
func (r *Run) Save(name string, value []byte) { r.machine.save(runKey(r.ID)+ownRecords+name, value) }

func (r *Run) saveSeat(number uint32) {
	s := r.seats[number]
	key := fmt.Sprintf("%sseat/%08d", runKey(r.ID), number)
	r.machine.save(key, wire.Marshal(&state.Seat{Member: s.member.bytes(), Peer: []byte(s.peer), Generation: s.generation}))
	if s.moved {
		r.machine.save(key+movedMark, []byte{1})
	}
}

func (m *Machine) restoreAll(saved []state.Record) (err error) {
	own := map[*Run][]state.Record{}
	for _, record := range saved {
		if err := m.restore(record, own); err != nil {
			return fmt.Errorf("the saved record %s is damaged: %w", record.Key, err)
		}
	}
	if m.protocols == nil { // an operator's command asks nothing of a keeper
		return nil
	}
	for id, r := range m.runs {
		if r.keeper, err = m.protocols.For(r.Task).NewKeeper(r, own[r]); err != nil {
			return fmt.Errorf("the saved run %s is damaged: %w", id, err)
		}
	}
	return nil
}

func (m *Machine) restore(record state.Record, own map[*Run][]state.Record) error {
	kind, name, _ := strings.Cut(record.Key, "/")
	switch kind {
	case "member":
		member, err := parseMember(name)
		m.members[member] = &state.Member{}
		return errors.Join(err, proto.Unmarshal(record.Value, m.members[member]))
	case "cloud":
		cloud, err := peer.Decode(name)
		m.marks[cloud] = &state.CloudMark{}
		return errors.Join(err, proto.Unmarshal(record.Value, m.marks[cloud]))
	case "outcome":
		return nil
	case "spent":
		var id wire.RunID
		_, err := hex.Decode(id[:], []byte(name[:min(len(name), 2*len(id))]))
		m.spent[id] = true
		return err
	case "opening":
		m.openings[name] = &state.Opening{}
		return proto.Unmarshal(record.Value, m.openings[name])
	}
	if strings.HasSuffix(name, "/admitted") {
		admitted, err := roles.ParseRun(record.Value)
		if err == nil {
			m.runs[admitted.ID] = &Run{Run: admitted, machine: m, progress: &state.AuthorityRun{}, seatOf: map[Member]uint32{}}
		}
		return err
	}
	var id []byte
	var part string
	if _, err := fmt.Sscanf(name, "%x/%s", &id, &part); err != nil || len(id) != len(wire.RunID{}) || m.runs[wire.RunID(id)] == nil {
		return errors.New("it belongs to no run")
	}
	r := m.runs[wire.RunID(id)]
	if part == "progress" {
		return proto.Unmarshal(record.Value, r.progress)
	}
	if name, isOwn := strings.CutPrefix(part, ownRecords); isOwn {
		own[r] = append(own[r], state.Record{Key: name, Value: record.Value})
		return nil
	}
	if strings.HasSuffix(part, movedMark) && len(r.seats) > 0 { // it follows its seat
		r.seats[len(r.seats)-1].moved = true
		return nil
	}
	var s state.Seat
	if proto.Unmarshal(record.Value, &s) != nil || len(s.Member) != 8 {
		return errors.New("it is not a seat")
	}
	r.addSeat(seat{member: Member(binary.BigEndian.Uint64(s.Member)), peer: peer.ID(s.Peer), generation: s.Generation})
	return nil
}
