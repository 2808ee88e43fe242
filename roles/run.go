package roles

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// runFormat changes with the arithmetic of the rounds.
const runFormat = 2

// MaxRunBytes caps an encoded run.
const MaxRunBytes = task.MaxObjectsBytes + 12*task.MaxObjects + 16<<20

// Run is one execution of a task, checked and ready to use.
type Run struct {
	ID          wire.RunID
	Bytes       []byte
	Task        *task.Task
	Plan        *rounds.Plan
	MPC         *mpc.Plan // nil unless that is the task's protocol
	Cloud       peer.ID
	Authorities []peer.ID // in the task's order
	// Outdated says that a release with other rounds began it, so that it cannot go on.
	Outdated bool
}

// Under is the task with these authorities, unless it names its own.
func Under(t *task.Task, authorities ...peer.ID) *task.Task {
	named := *t
	for _, id := range slices.Sorted(slices.Values(authorities)) {
		if len(t.Authorities) == 0 {
			named.Authorities = append(named.Authorities, id.String())
		}
	}
	return &named
}

// NewRun makes a run of the task, [Under] the authorities. The nonce must be fresh.
func NewRun(t *task.Task, nonce [16]byte, cloud peer.ID, authorities ...peer.ID) (*Run, error) {
	terms, objects, err := Under(t, authorities...).Encode()
	if err != nil {
		return nil, err
	}
	fields := &wire.RunFields{Terms: terms, Objects: objects, Nonce: nonce[:], Cloud: []byte(cloud), Format: runFormat}
	fields.ReferenceObjects, fields.ReferenceValues = SplitReadings(t.Known)
	return ParseRun(wire.Marshal(fields))
}

// SplitReadings gives readings as the two lists that they are stored and sent in.
func SplitReadings(readings []task.Reading) (objects []uint32, values []float64) {
	for _, r := range readings {
		objects, values = append(objects, uint32(r.Object)), append(values, r.Value)
	}
	return objects, values
}

// JoinReadings reverses [SplitReadings], as far as both lists go.
func JoinReadings(objects []uint32, values []float64) (readings []task.Reading) {
	for i := range min(len(objects), len(values)) {
		readings = append(readings, task.Reading{Object: int(objects[i]), Value: values[i]})
	}
	return readings
}

// ParseRun decodes a run, and checks its task.
func ParseRun(encoded []byte) (*Run, error) {
	var fields wire.RunFields
	err := proto.Unmarshal(encoded, &fields)
	if err != nil {
		return nil, fmt.Errorf("the run is malformed: %w", err)
	}
	run := &Run{ID: sha256.Sum256(encoded), Bytes: encoded, Cloud: peer.ID(fields.Cloud), Outdated: fields.Format != runFormat}
	if run.Task, err = task.Decode(fields.Terms, fields.Objects); err != nil {
		return nil, err
	}
	run.Task.Known = JoinReadings(fields.ReferenceObjects, fields.ReferenceValues)
	if run.Plan, err = rounds.NewPlan(run.Task, len(run.Task.Authorities)); err != nil {
		return nil, fmt.Errorf("the task is not valid: %w", err)
	}
	if run.Authorities = run.Task.AuthorityIDs(); len(run.Authorities) == 0 {
		return nil, errors.New("the run names no authority")
	}
	if run.Task.Protocol == task.MPC {
		run.MPC, err = mpc.NewPlan(run.Task)
	}
	return run, err
}

// Window is the start of the run's window. It is zero unless the task recurs.
func (r *Run) Window() (start time.Time) {
	if r.Task.Recurs() {
		start, _ = r.Task.Period()
	}
	return start
}

// CheckTickets accepts only one ticket from each of the run's authorities, for
// this run, shown by the peer that they were issued to. It returns their seats.
func (r *Run) CheckTickets(tickets []*wire.Ticket, holder peer.ID) (seats []uint32, err error) {
	for i, t := range tickets {
		switch {
		case !bytes.Equal(t.GetRun(), r.ID[:]):
			return nil, wire.ErrAnotherRun
		case peer.ID(t.Peer) != holder:
			return nil, errors.New("the ticket is for another peer")
		case i >= len(r.Authorities) || !t.SignedBy(r.Authorities[i]):
			return nil, errors.New("the ticket is not signed by this run's authority")
		}
		seats = append(seats, t.Seat)
	}
	if len(seats) == 0 || len(seats) < len(r.Authorities) {
		return nil, errors.New("a ticket from each authority is needed")
	}
	return seats, nil
}

// NewReceipt has the run's parties, and none of their statements yet.
func (r *Run) NewReceipt() *wire.Receipt {
	receipt := &wire.Receipt{Format: wire.ReceiptFormat, Task: r.Task.Name, Run: hex.EncodeToString(r.ID[:]), Cloud: wire.Statement{Signer: r.Cloud}}
	for _, id := range r.Authorities {
		receipt.Authorities = append(receipt.Authorities, wire.Statement{Signer: id})
	}
	return receipt
}

// InvitesFor puts the invites in the order of a task's authorities, which must be just
// these. A participant that holds more may trust only the one that is left out.
func InvitesFor(t *task.Task, all wire.Invites) (ordered wire.Invites, err error) {
	for _, id := range t.AuthorityIDs() {
		at := slices.Index(all.Authorities(), id)
		if at < 0 {
			return nil, fmt.Errorf("task %q has %d authorities, and needs an --invite from each: there is none from %s", t.Name, len(t.Authorities), id)
		}
		ordered = append(ordered, all[at])
	}
	for _, id := range all.Authorities() {
		if !slices.Contains(ordered.Authorities(), id) {
			return nil, fmt.Errorf("task %q does not have the authority %s, so that one would protect nobody: leave its --invite out to go on without it", t.Name, id)
		}
	}
	return ordered, nil
}
