package rounds

import (
	"errors"
	"math"
	"math/bits"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/wire"
)

// Announcement is all that the cloud tells users before a round.
type Announcement struct {
	Round  int
	Joined int // users, before the opening
	// Vectors has, for each quantity, what its method has spread to users, in that order.
	Vectors [][][]float64
}

// SaltBytes is the size of an announcement's salt.
const SaltBytes = 16

// Encode takes a salt that is a secret from the authorities, who see the encoding's digest.
func (a *Announcement) Encode(salt []byte) []byte {
	fields := &wire.Estimates{Round: uint32(a.Round), Joined: uint32(a.Joined), Salt: salt}
	for _, vectors := range a.Vectors {
		quantity := &wire.Vectors{}
		for _, values := range vectors {
			quantity.Vectors = append(quantity.Vectors, pack(values))
		}
		fields.Quantities = append(fields.Quantities, quantity)
	}
	return wire.Marshal(fields)
}

var errMalformed = errors.New("it is malformed")

// DecodeAnnouncement reverses [Announcement.Encode].
func (p *Plan) DecodeAnnouncement(encoded []byte) (*Announcement, error) {
	var fields wire.Estimates
	if proto.Unmarshal(encoded, &fields) != nil {
		return nil, errMalformed
	}
	a, room := &Announcement{Round: int(fields.Round), Joined: int(fields.Joined)}, p.MaxBytes()/8
	for _, quantity := range fields.Quantities {
		var vectors [][]float64
		for _, v := range quantity.Vectors {
			segment := mask.Segment{Count: int(v.Count), Bits: int(v.Bits)}
			if segment.Count < 0 || segment.Count > room || v.Bits > mask.MaxBits || len(v.Words) != segment.Bytes() {
				return nil, errMalformed
			}
			vectors, room = append(vectors, unpack(v, segment)), room-segment.Count
		}
		a.Vectors = append(a.Vectors, vectors)
	}
	return a, nil
}

// fixedScale makes whole numbers of values that have been rounded to a step.
const fixedScale = 1 << 52

// pack loses nothing, and keeps only the bits in which the values differ. That is few, because
// the methods round what they spread: to a step, which suits fixed point, or to a few digits.
func pack(values []float64) *wire.Vector {
	fixed, floating, exact := make([]int64, len(values)), make([]int64, len(values)), true
	for i, v := range values {
		fixed[i], floating[i] = int64(v*fixedScale), int64(math.Float64bits(v))
		exact = exact && math.Abs(v) < 1<<10 && float64(fixed[i])/fixedScale == v
	}
	packed := packWhole(floating)
	if other := packWhole(fixed); exact && other.Bits < packed.Bits {
		packed, other.Fixed = other, true
	}
	return packed
}

func packWhole(words []int64) *wire.Vector {
	if len(words) == 0 {
		return &wire.Vector{}
	}
	low, differing := slices.Min(words), uint64(0)
	for _, word := range words {
		differing |= uint64(word - low)
	}
	shift := bits.TrailingZeros64(differing) % 64
	for i := range words {
		words[i] = int64(uint64(words[i]-low) >> shift)
	}
	segment := mask.Segment{Count: len(words), Bits: bits.Len64(differing >> shift)}
	v := &wire.Vector{Count: uint32(segment.Count), Bits: uint32(segment.Bits), Base: low, Shift: uint32(shift), Words: make([]byte, segment.Bytes())}
	segment.Pack(v.Words, words)
	return v
}

func unpack(v *wire.Vector, segment mask.Segment) []float64 {
	values, unsigned := make([]float64, segment.Count), uint64(1)<<v.Bits-1
	for i, word := range segment.Values(v.Words) {
		whole := v.Base + int64(uint64(word)&unsigned<<(v.Shift%64))
		if values[i] = math.Float64frombits(uint64(whole)); v.Fixed {
			values[i] = float64(whole) / fixedScale
		}
	}
	return values
}
