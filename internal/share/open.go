package share

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"

	"github.com/soothsum/soothsum/internal/field"
)

// opening gives each server the component that it lacks. One holder sends it, and the other sends its digest.
// A digest lets guesses be tested, so either part may show the secret.
type opening struct {
	task *Task
	// size is that of each component, in bytes.
	size    int
	parts   [sides][]byte
	missing []byte
}

// reveal is the only function that reveals anything. It waits until every step so far has been checked.
// Both holders of a component must encode it alike. In a dry run it gives nil.
func (p *Party) reveal(size int, encode func(side int) []byte) (missing []byte) {
	o := &opening{task: p.current, size: size}
	for side := 0; side < sides && !p.isDry; side++ {
		o.parts[side] = encode(side)
	}
	p.waiting.openings = append(p.waiting.openings, o)
	p.sleep()
	return o.missing
}

func (o *opening) send(bodies [sides]*cursor) {
	copy(bodies[before].next(o.size), o.parts[after])
	digest := sha256.Sum256(o.parts[before])
	copy(bodies[after].next(len(digest)), digest[:])
}

func (p *Party) receive(o *opening, bodies [sides]*cursor) {
	o.missing = bytes.Clone(bodies[after].next(o.size))
	digest := sha256.Sum256(o.missing)
	p.require(bytes.Equal(bodies[before].next(len(digest)), digest[:]), "two servers differ on what is opened")
}

// Open shows numbers to all three. In a dry run it gives nil.
func (x Numbers) Open() []field.Element {
	missing := x.p.reveal(x.n*field.Bytes, func(side int) []byte { return field.Canonical(x.parts[side]...) })
	if x.p.isDry {
		return nil
	}
	values := make([]field.Element, x.n)
	field.Decode(values, missing)
	field.Add(values, values, x.parts[before])
	field.Add(values, values, x.parts[after])
	return values
}

// OpenInts is [Numbers.Open] for numbers that must be from least to most.
func (x Numbers) OpenInts(least, most int64) (values []int64) {
	for _, element := range x.Open() {
		value, fits := element.Centred().Int64()
		x.p.require(fits && value >= least && value <= most, "an opened number is out of its range")
		values = append(values, value)
	}
	return values
}

// lowBytes hold the bits of one number that [Numbers.openLowBits] opens.
const lowBytes = 4

// openLowBits shows the lowest few bits of numbers whose size is under 2^bits, and keeps the rest a secret.
//
// The integer components add up to the number, so their low bits add up to its low bits and a carry. A server can work
// the missing ones out from its own and from what is opened, and so they tell it nothing else.
func (x Numbers) openLowBits(count, bits int) (low []int32, rest Numbers) {
	p, whole, mask := x.p, x.lift(bits), uint64(1)<<count-1
	rest = p.Zeros(x.n)
	var sums []uint64
	if !p.isDry {
		sums = make([]uint64, x.n)
	}
	missing := p.reveal(x.n*lowBytes, func(side int) (encoded []byte) {
		integers := make([]field.Integer, x.n)
		whole.integers(side, 0, integers)
		for i, integer := range integers {
			own := integer.LowWord() & mask
			encoded = binary.LittleEndian.AppendUint32(encoded, uint32(own))
			sums[i] += own
			rest.parts[side][i] = integer.Shift(count).Element()
		}
		return encoded
	})
	for i := range sums {
		sums[i] += uint64(binary.LittleEndian.Uint32(missing[i*lowBytes:]))
		low = append(low, int32(sums[i]&mask))
	}
	return low, rest.Add(p.Public(x.n, func(i int) float64 { return float64(sums[i] >> count) }))
}
