package wire

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/truth"
)

// maxGossipedBytes is the most that rides in an announcement. Gossip costs
// about four times what a stream does for each byte.
const maxGossipedBytes = 4 << 10

// MaxAnnouncement caps any message from a cloud, not counting its payload.
const MaxAnnouncement = maxGossipedBytes + SmallMessage

// MaxEstimatesBytes caps a round's encoded estimates.
func (r *Run) MaxEstimatesBytes() int { return SmallMessage + r.Plan.Objects*(5+8+8) }

// EncodeEstimates leaves out the vectors that are the same as in the round
// before, which may be nil.
func EncodeEstimates(e, before *truth.Estimates) []byte {
	fields := &EstimateFields{
		Round: uint32(e.Round), Phase: uint32(e.Phase), Cohort: uint32(e.Cohort), Answering: uint32(e.Answering),
		Fade: e.Fade, Spread: e.Spread,
	}
	if before == nil || before.Observers == nil {
		for _, n := range e.Observers {
			fields.Observers = append(fields.Observers, uint32(n))
		}
	}
	if before == nil || !slices.Equal(e.Values, before.Values) || !slices.Equal(e.Weights, before.Weights) {
		fields.Values, fields.Weights = e.Values, e.Weights
	}
	return Marshal(fields)
}

// DecodeEstimates reverses [EncodeEstimates], and checks the outcome.
func DecodeEstimates(setup truth.Setup, encoded []byte, before *truth.Estimates) (*truth.Estimates, error) {
	var fields EstimateFields
	if err := proto.Unmarshal(encoded, &fields); err != nil {
		return nil, fmt.Errorf("the estimates are malformed: %w", err)
	}
	var e truth.Estimates
	if before != nil {
		e = *before
	}
	e.Round, e.Phase = int(fields.Round), truth.Phase(min(fields.Phase, math.MaxUint8))
	e.Cohort, e.Answering, e.Fade, e.Spread = int(fields.Cohort), int(fields.Answering), fields.Fade, fields.Spread
	if e.Observers == nil && len(fields.Observers) > 0 {
		observers := make([]int, len(fields.Observers))
		for j, n := range fields.Observers {
			observers[j] = int(n)
		}
		e.SetObservers(setup, observers)
	}
	if len(fields.Values) > 0 {
		e.Values, e.Weights = fields.Values, fields.Weights
	}
	if err := setup.Check(&e); err != nil {
		return nil, fmt.Errorf("the estimates are impossible: %w", err)
	}
	return &e, nil
}

// Announce names a round's encoded estimates, and carries them if it can.
func Announce(run RunID, round int, estimates []byte) *Announcement {
	digest := sha256.Sum256(estimates)
	announcement := &Announcement{Run: run[:], Round: uint32(round), Digest: digest[:]}
	if len(estimates) <= maxGossipedBytes {
		announcement.Estimates = estimates
	}
	return announcement
}
