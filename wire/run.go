package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/task"
)

// MaxRunBytes caps an encoded run.
const MaxRunBytes = task.MaxObjectsBytes + 64<<10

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
	ID               RunID
	Bytes            []byte
	Task             *task.Task
	Plan             tally.Plan
	Cloud, Authority peer.ID
}

// NewRun makes a run of the task. The nonce must be fresh.
func NewRun(t *task.Task, nonce [16]byte, cloud, authority peer.ID) (*Run, error) {
	terms, objects, err := t.Encode()
	if err != nil {
		return nil, err
	}
	return ParseRun(Marshal(&RunFields{Terms: terms, Objects: objects, Nonce: nonce[:], Cloud: []byte(cloud), Authority: []byte(authority)}))
}

// ParseRun decodes a run, and checks its task.
func ParseRun(encoded []byte) (*Run, error) {
	var fields RunFields
	err := proto.Unmarshal(encoded, &fields)
	if err != nil {
		return nil, fmt.Errorf("the run is malformed: %w", err)
	}
	run := &Run{ID: sha256.Sum256(encoded), Bytes: encoded, Cloud: peer.ID(fields.Cloud), Authority: peer.ID(fields.Authority)}
	if run.Task, err = task.Decode(fields.Terms, fields.Objects); err != nil {
		return nil, err
	}
	if run.Plan, err = run.Task.Plan(); err != nil {
		return nil, fmt.Errorf("the task is not valid: %w", err)
	}
	return run, nil
}
