package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/task"
)

// MaxRunBytes caps an encoded run.
const MaxRunBytes = task.MaxObjectsBytes + 12*task.MaxObjects + 16<<20

// RunID is the hash of a run's bytes.
type RunID [sha256.Size]byte

// String is enough of the hash for people to tell runs apart.
func (id RunID) String() string { return hex.EncodeToString(id[:4]) }

// Topic is the GossipSub topic of the run's announcements.
func (id RunID) Topic() string { return "/soothsum/run/" + hex.EncodeToString(id[:]) }

// ParseRunID checks the length of a run ID that a peer sent.
func ParseRunID(raw []byte) (RunID, error) {
	if len(raw) != len(RunID{}) {
		return RunID{}, errors.New("the run's ID is malformed")
	}
	return RunID(raw), nil
}

// Run is one execution of a task, checked and ready to use.
type Run struct {
	ID          RunID
	Bytes       []byte
	Task        *task.Task
	Plan        tally.Plan
	Cloud       peer.ID
	Authorities []peer.ID // in the task's order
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
	fields := &RunFields{Terms: terms, Objects: objects, Nonce: nonce[:], Cloud: []byte(cloud)}
	fields.ReferenceObjects, fields.ReferenceValues = SplitReadings(t.Known)
	return ParseRun(Marshal(fields))
}

// SplitReadings gives readings as the two lists that they are stored and sent in.
func SplitReadings(readings []truth.Reading) (objects []uint32, values []float64) {
	for _, r := range readings {
		objects, values = append(objects, uint32(r.Object)), append(values, r.Value)
	}
	return objects, values
}

// JoinReadings reverses [SplitReadings], as far as both lists go.
func JoinReadings(objects []uint32, values []float64) (readings []truth.Reading) {
	for i := range min(len(objects), len(values)) {
		readings = append(readings, truth.Reading{Object: int(objects[i]), Value: values[i]})
	}
	return readings
}

// ParseRun decodes a run, and checks its task.
func ParseRun(encoded []byte) (*Run, error) {
	var fields RunFields
	err := proto.Unmarshal(encoded, &fields)
	if err != nil {
		return nil, fmt.Errorf("the run is malformed: %w", err)
	}
	run := &Run{ID: sha256.Sum256(encoded), Bytes: encoded, Cloud: peer.ID(fields.Cloud)}
	if run.Task, err = task.Decode(fields.Terms, fields.Objects); err != nil {
		return nil, err
	}
	run.Task.Known = JoinReadings(fields.ReferenceObjects, fields.ReferenceValues)
	if run.Plan, err = run.Task.Plan(); err != nil {
		return nil, fmt.Errorf("the task is not valid: %w", err)
	}
	if run.Authorities = run.Task.AuthorityIDs(); len(run.Authorities) == 0 {
		return nil, errors.New("the run names no authority")
	}
	return run, nil
}
