package wire

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/internal/truth"
)

// maxGossipedBytes is the most that rides in an announcement. Gossip costs
// about four times what a stream does for each byte.
const maxGossipedBytes = 4 << 10

// MaxAnnouncement caps any message from a cloud, not counting its payload.
const MaxAnnouncement = maxGossipedBytes + SmallMessage // a receipt is smaller

// MaxEstimatesBytes caps a round's encoded estimates.
func (r *Run) MaxEstimatesBytes() int {
	return SmallMessage*len(r.Plan.Quantities) + 2*r.Plan.MaxBytes()
}

// SaltBytes is the size of the salt in a round's estimates.
const SaltBytes = 16

const valueScale = 1 << truth.ValueBits

// EncodeEstimates leaves out the vectors that are the same as in the round
// before, which may be nil. The salt must be a secret from the authorities.
func EncodeEstimates(estimates, before tally.Estimates, salt []byte) []byte {
	first := &estimates[0]
	fields := &EstimateFields{Round: uint32(first.Round), Cohort: uint32(first.Cohort), Answering: uint32(first.Answering), Salt: salt}
	for q, e := range estimates {
		var last truth.Estimates
		if before != nil {
			last = before[q]
		}
		f := &QuantityEstimates{Phase: uint32(e.Phase), Fade: e.Fade, Spread: e.Spread}
		if last.Observers == nil {
			f.Observers = pack(e.Observers, func(n int32) int64 { return int64(n) })
		}
		if !slices.Equal(e.Values, last.Values) {
			f.Values = pack(e.Values, func(v float64) int64 { return int64(v * valueScale) })
		}
		if !slices.Equal(e.Weights, last.Weights) {
			f.Weights = pack(e.Weights, func(w float64) int64 { return int64(math.Float64bits(w)) })
		}
		fields.Quantities = append(fields.Quantities, f)
	}
	// The words follow the message, so that reading it does not copy them.
	parts := [][]byte{nil}
	for _, v := range fields.Vectors() {
		parts, v.Words = append(parts, v.Words), nil
	}
	parts[0] = protowire.AppendBytes(nil, Marshal(fields))
	return slices.Concat(parts...)
}

// Vectors lists those that are present.
func (fields *EstimateFields) Vectors() (all []*Vector) {
	for _, f := range fields.Quantities {
		all = append(all, f.Observers, f.Values, f.Weights)
	}
	return slices.DeleteFunc(all, func(v *Vector) bool { return v == nil })
}

// ParseEstimates shares the memory of encoded, and checks no vector.
func ParseEstimates(encoded []byte) (*EstimateFields, error) {
	fields := &EstimateFields{}
	message, size := protowire.ConsumeBytes(encoded)
	if size < 0 || proto.Unmarshal(message, fields) != nil {
		return nil, errMalformedEstimates
	}
	words := encoded[size:]
	for _, v := range fields.Vectors() {
		size := min(max(v.Segment.segment().Bytes(), 0), len(words))
		v.Words, words = words[:size], words[size:]
	}
	return fields, nil
}

var errMalformedEstimates = errors.New("the estimates are malformed")

// DecodeEstimates reverses [EncodeEstimates], and checks the outcome. It reuses
// the memory of before, which is of no use afterwards.
func DecodeEstimates(plan tally.Plan, encoded []byte, before tally.Estimates) (tally.Estimates, error) {
	fields, err := ParseEstimates(encoded)
	if err != nil {
		return nil, err
	}
	estimates := before
	if before == nil {
		estimates = make(tally.Estimates, len(plan.Quantities))
	}
	wellFormed := len(fields.Quantities) == len(estimates)
	for q := 0; wellFormed && q < len(estimates); q++ {
		e, f, setup := &estimates[q], fields.Quantities[q], plan.Quantities[q]
		if wellFormed = f.Observers.fits(setup.Objects) && f.Values.fits(setup.Objects*setup.ObjectWords()) && f.Weights.fits(setup.Objects); !wellFormed {
			break
		}
		e.Round, e.Cohort, e.Answering = int(fields.Round), int(fields.Cohort), int(fields.Answering)
		e.Phase, e.Fade, e.Spread = truth.Phase(min(f.Phase, math.MaxUint8)), f.Fade, f.Spread
		if e.Observers == nil && f.Observers != nil {
			e.SetObservers(setup, unpack(f.Observers, nil, func(counts []int32, words []int64) {
				for i, n := range words {
					counts[i] = int32(n)
				}
			}))
		}
		e.Values = unpack(f.Values, e.Values, func(values []float64, words []int64) {
			for i, n := range words {
				values[i] = float64(n) / valueScale
			}
		})
		e.Weights = unpack(f.Weights, e.Weights, func(weights []float64, words []int64) {
			for i, n := range words {
				weights[i] = math.Float64frombits(uint64(n))
			}
		})
	}
	if !wellFormed {
		return nil, errMalformedEstimates
	}
	if err := plan.Check(estimates); err != nil {
		return nil, fmt.Errorf("the estimates are impossible: %w", err)
	}
	return estimates, nil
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
