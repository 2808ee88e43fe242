package rounds

import (
	"errors"
	"math"
	"math/bits"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/vec"
	"github.com/soothsum/soothsum/wire"
)

// Announcement is all that the cloud tells users before a round.
type Announcement struct {
	Round  int
	Joined int // users, before the opening
	// Previous is the digest of the last round's encoding.
	Previous []byte
	// Vectors has, for each quantity, what its method has spread to users, in that order.
	// They stay packed, since a user reads only its own objects' entries.
	Vectors [][]Packed
}

// SaltBytes is the size of an announcement's salt.
const SaltBytes = 16

// Encode takes a salt that is a secret from the authorities, who see the encoding's digest.
// The vectors' words follow the message, so that a user need not copy them.
func (a *Announcement) Encode(salt []byte) []byte {
	fields, words := &wire.Estimates{Round: uint32(a.Round), Joined: uint32(a.Joined), Salt: salt, Previous: a.Previous}, [][]byte{nil}
	for _, vectors := range a.Vectors {
		quantity := &wire.Vectors{}
		for _, v := range vectors {
			quantity.Vectors, words = append(quantity.Vectors, v.Vector), append(words, v.Words)
		}
		fields.Quantities = append(fields.Quantities, quantity)
	}
	words[0] = protowire.AppendBytes(nil, wire.Marshal(fields))
	return slices.Concat(words...)
}

var errMalformed = errors.New("it is malformed")

// DecodeAnnouncement reverses [Announcement.Encode]. The vectors share the encoding's memory.
func (p *Plan) DecodeAnnouncement(encoded []byte) (*Announcement, error) {
	var fields wire.Estimates
	message, length := protowire.ConsumeBytes(encoded)
	if length < 0 || proto.Unmarshal(message, &fields) != nil {
		return nil, errMalformed
	}
	a, words := &Announcement{Round: int(fields.Round), Joined: int(fields.Joined), Previous: fields.Previous}, encoded[length:]
	for _, quantity := range fields.Quantities {
		vectors := make([]Packed, len(quantity.Vectors))
		for i, v := range quantity.Vectors {
			if uint64(v.Count) > uint64(p.MaxBytes()/8) || v.Bits > mask.MaxBits || len(words) < segmentOf(v).Bytes() {
				return nil, errMalformed
			}
			vectors[i], words = Packed{v, words[:segmentOf(v).Bytes()]}, words[segmentOf(v).Bytes():]
		}
		a.Vectors = append(a.Vectors, vectors)
	}
	return a, nil
}

// Packed is a vector as it travels.
type Packed struct {
	*wire.Vector
	Words mask.Words
}

// fixedScale makes whole numbers of values that have been rounded to a step.
const fixedScale = 1 << 52

// Pack loses nothing, and keeps only the bits in which the values differ. That is few, because
// the methods round what they spread: to a step, which suits fixed point, or to a few digits.
func Pack(values []float64) Packed {
	if len(values) == 0 {
		return Packed{Vector: &wire.Vector{}}
	}
	words := make([]int64, len(values))
	for i, v := range values {
		words[i] = int64(math.Float64bits(v))
	}
	v := measure(words)
	fixed, exact := make([]int64, len(values)), true
	for i, v := range values {
		fixed[i] = int64(v * fixedScale)
		exact = exact && math.Abs(v) < 1<<10 && float64(fixed[i])/fixedScale == v
	}
	if other := measure(fixed); exact && other.Bits < v.Bits {
		v, words, other.Fixed = other, fixed, true
	}
	for i := range words {
		words[i] = int64(uint64(words[i]-v.Base) >> v.Shift)
	}
	packed := Packed{v, make(mask.Words, segmentOf(v).Bytes())}
	segmentOf(v).Pack(packed.Words, words)
	return packed
}

// measure finds the fewest bits for some words.
func measure(words []int64) *wire.Vector {
	low, differing := slices.Min(words), uint64(0)
	for _, word := range words {
		differing |= uint64(word - low)
	}
	shift := bits.TrailingZeros64(differing) % 64
	return &wire.Vector{Count: uint32(len(words)), Bits: uint32(bits.Len64(differing >> shift)), Base: low, Shift: uint32(shift)}
}

func segmentOf(v *wire.Vector) mask.Segment {
	return mask.Segment{Count: int(v.Count), Bits: int(v.Bits)}
}

// unpack gives some rows, of so many columns. It takes an entry that is out of bounds to
// the nearest one, since a user that refused it would show that it had read that row.
func unpack(v Packed, rows []int32, width int, low, high float64) vec.Floats {
	values, segment := make(vec.Floats, 0, len(rows)*width), segmentOf(v.Vector)
	for _, row := range rows {
		for i := int(row) * width; i < int(row+1)*width; i++ {
			whole := v.Base + int64(segment.At(v.Words, i)<<(v.Shift%64))
			value := math.Float64frombits(uint64(whole))
			if v.Fixed {
				value = float64(whole) / fixedScale
			}
			if !(value >= low) { // as NaN is not
				value = low
			} else if value > high {
				value = high
			}
			values = append(values, value)
		}
	}
	return values
}
