package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
)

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
