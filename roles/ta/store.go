package ta

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/wire"
)

// The authority's records. A run's are restored in their keys' order, which is
// the order here.
//
//	cloud/PEER          state.CloudMark
//	member/SERIAL       state.Member
//	opening/CODE        state.Opening
//	outcome/ID          an mpc run's, sealed; only the driver reads it
//	run/ID/admitted     the run
//	run/ID/deal         state.Deal, with dealt keys
//	run/ID/list         wire.UploadList, under mpc
//	run/ID/progress     state.AuthorityRun
//	run/ID/seat/NUMBER  state.Seat
//	run/ID/share        state.Share, under mpc

func runKey(id wire.RunID) string { return fmt.Sprintf("run/%x/", id[:]) }

func outcomeKey(id []byte) string { return fmt.Sprintf("outcome/%x", id) }

func (m *Machine) save(key string, value []byte) {
	m.unsaved = append(m.unsaved, state.Record{Key: key, Value: value})
}

func loadMachine(store *state.Store, identity crypto.PrivKey, policy Policy) (*Machine, error) {
	saved, err := store.Load("")
	if err != nil {
		return nil, err
	}
	return NewMachine(identity, policy, saved)
}

func (m *Machine) saveMember(member Member) {
	m.save("member/"+member.String(), wire.Marshal(m.members[member]))
}

func (m *Machine) saveOpening(code string)   { m.save("opening/"+code, wire.Marshal(m.openings[code])) }
func (m *Machine) deleteOpening(code string) { m.save("opening/"+code, nil) }
func (m *Machine) saveProgress(r *run)       { m.save(runKey(r.ID)+"progress", wire.Marshal(r.progress)) }
func (m *Machine) deleteRun(id wire.RunID)   { m.save(runKey(id), nil) }

func (m *Machine) saveRun(r *run) {
	m.save(runKey(r.ID)+"admitted", r.Bytes)
	if r.deal != nil {
		m.save(runKey(r.ID)+"deal", wire.Marshal(&state.Deal{Positions: r.deal.Positions, Secrets: r.deal.Secrets}))
	}
	m.saveProgress(r)
}

func (m *Machine) saveSeat(r *run, number int) {
	s := r.seats[number]
	m.save(fmt.Sprintf("%sseat/%08d", runKey(r.ID), number), wire.Marshal(&state.Seat{Member: s.member.bytes(), Peer: []byte(s.peer), Subset: s.subset[:]}))
}

func (m *Machine) restore(record state.Record) error {
	kind, name, _ := strings.Cut(record.Key, "/")
	switch kind {
	case "member":
		serial, err := strconv.ParseUint(name, 16, 64)
		m.members[Member(serial)] = &state.Member{}
		return errors.Join(err, proto.Unmarshal(record.Value, m.members[Member(serial)]))
	case "cloud":
		cloud, err := peer.Decode(name)
		m.marks[cloud] = &state.CloudMark{}
		return errors.Join(err, proto.Unmarshal(record.Value, m.marks[cloud]))
	case "outcome":
		return nil
	case "opening":
		m.openings[name] = &state.Opening{}
		return proto.Unmarshal(record.Value, m.openings[name])
	}
	if strings.HasSuffix(name, "/admitted") {
		admitted, err := roles.ParseRun(record.Value)
		if err == nil {
			m.runs[admitted.ID] = &run{Run: admitted, progress: &state.AuthorityRun{}, seatOf: map[Member]int{}}
		}
		return err
	}
	var id []byte
	var part string
	if _, err := fmt.Sscanf(name, "%x/%s", &id, &part); err != nil || len(id) != len(wire.RunID{}) || m.runs[wire.RunID(id)] == nil {
		return errors.New("it belongs to no run")
	}
	r := m.runs[wire.RunID(id)]
	switch part {
	case "progress":
		return proto.Unmarshal(record.Value, r.progress)
	case "share":
		r.share = &state.Share{}
		return proto.Unmarshal(record.Value, r.share)
	case "list":
		list := &wire.UploadList{}
		err := proto.Unmarshal(record.Value, list)
		if err == nil {
			r.list, err = r.ReadList(list)
		}
		return err
	case "deal":
		var deal state.Deal
		err := proto.Unmarshal(record.Value, &deal)
		r.deal = &mask.Deal{Positions: deal.Positions, Secrets: deal.Secrets}
		return err
	}
	var s state.Seat
	if proto.Unmarshal(record.Value, &s) != nil || len(s.Member) != 8 || len(s.Subset) != len(mask.Subset{}) {
		return errors.New("it is not a seat")
	}
	r.addSeat(&seat{Member(binary.BigEndian.Uint64(s.Member)), peer.ID(s.Peer), mask.Subset(s.Subset)})
	return nil
}
