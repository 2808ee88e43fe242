package roles

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// RunFormat changes with what the parties of a run must do alike.
const RunFormat = 3

// MaxRunBytes caps an encoded run.
const MaxRunBytes = task.MaxObjectsBytes + 12*task.MaxObjects + 16<<20

// Run is one execution of a task, checked and ready to use.
type Run struct {
	ID          wire.RunID
	Bytes       []byte
	Task        *task.Task
	Cloud       peer.ID
	Authorities []peer.ID // in the task's order
	Format      int
	// Places are where references that come after the opening may be, ascending, as [task.Layout.Place] numbers them.
	Places []uint32
	// Signatures checks those of its users.
	Signatures wire.Checker
}

// ByProtocol has something for each protocol, under its name.
type ByProtocol[T any] map[string]T

// For is that of a task which has been checked.
func (all ByProtocol[T]) For(t *task.Task) T { return all[cmp.Or(t.Protocol, task.Rounds)] }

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

// WithoutReferences is the task with none.
func WithoutReferences(t *task.Task) *task.Task {
	bare := *t
	bare.Known = nil
	return &bare
}

// NewRun makes a run of the task, [Under] the authorities. The nonce must be fresh.
func NewRun(t *task.Task, places []uint32, nonce [16]byte, cloud peer.ID, authorities ...peer.ID) (*Run, error) {
	terms, objects, err := Under(t, authorities...).Encode()
	if err != nil {
		return nil, err
	}
	fields := &wire.RunFields{Terms: terms, Objects: objects, Nonce: nonce[:], Cloud: []byte(cloud), Format: RunFormat, ReferencePlaces: places}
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
	run := &Run{ID: sha256.Sum256(encoded), Bytes: encoded, Cloud: peer.ID(fields.Cloud), Format: int(fields.Format), Places: fields.ReferencePlaces}
	if run.Task, err = task.Decode(fields.Terms, fields.Objects); err != nil {
		return nil, err
	}
	run.Task.Known = JoinReadings(fields.ReferenceObjects, fields.ReferenceValues)
	if err = run.Task.CheckRun(); err != nil {
		return nil, fmt.Errorf("the task is not valid: %w", err)
	}
	if run.Authorities = run.Task.AuthorityIDs(); len(run.Authorities) == 0 {
		return nil, errors.New("the run names no authority")
	}
	return run, nil
}

// Window is the start of the run's window. It is zero unless the task recurs.
func (r *Run) Window() (start time.Time) {
	if r.Task.Recurs() {
		start, _ = r.Task.Period()
	}
	return start
}

// PartOf says which of its task's results a run is for.
func PartOf(run *task.Task) state.Part {
	switch {
	case run.IsSummary:
		return state.Part_SUMMARY
	case run.Summary != nil:
		return state.Part_FREQUENT
	}
	return state.Part_ONLY
}

// AreBothParts reports whether two runs of one task are a window and a summary, which are meant to share readings.
func AreBothParts(a, b state.Part) bool {
	return a != b && a != state.Part_ONLY && b != state.Part_ONLY
}

// CheckTickets accepts only one ticket from each of the run's authorities, for
// this run, shown by the peer that they were issued to.
func (r *Run) CheckTickets(tickets []*wire.Ticket, holder peer.ID) error {
	for i, t := range tickets {
		switch {
		case !bytes.Equal(t.GetRun(), r.ID[:]):
			return wire.ErrAnotherRun
		case peer.ID(t.Peer) != holder:
			return errors.New("the ticket is for another peer")
		case i >= len(r.Authorities) || !r.Signatures.Ticket(r.Authorities[i], t):
			return errors.New("the ticket is not signed by this run's authority")
		}
	}
	if len(tickets) < len(r.Authorities) {
		return errors.New("a ticket from each authority is needed")
	}
	return nil
}

// NewReceipt has the run's parties, and none of their statements yet.
func (r *Run) NewReceipt(format int) *wire.Receipt {
	receipt := &wire.Receipt{Format: format, Task: r.Task.Name, Run: hex.EncodeToString(r.ID[:]), Cloud: wire.Statement{Signer: r.Cloud}}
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
			return nil, remedy.With(fmt.Errorf("task %q has %d authorities, and needs an invite from each: there is none from %s", t.Name, len(t.Authorities), id), remedy.Invite, "")
		}
		ordered = append(ordered, all[at])
	}
	for _, id := range all.Authorities() {
		if !slices.Contains(ordered.Authorities(), id) {
			return nil, remedy.With(fmt.Errorf("task %q does not have the authority %s, so that one would protect nobody: leave its invite out to go on without it", t.Name, id), remedy.Invite, "")
		}
	}
	return ordered, nil
}
