package mask

import "encoding/binary"

// Pack writes the low bits of each value at the start of w.
func (s Segment) Pack(w Words, values []int64) {
	width := uint(s.Bits)
	low := ^uint64(0) >> (64 - width)
	var limb uint64
	var filled uint
	for _, value := range values {
		word := uint64(value) & low
		limb |= word << (filled & 63)
		if filled += width; filled >= 64 {
			binary.LittleEndian.PutUint64(w, limb)
			filled -= 64
			// Two shifts, since the whole word may have fitted.
			w, limb = w[limbBytes:], word>>1>>((width-filled-1)&63)
		}
	}
	if filled > 0 {
		binary.LittleEndian.PutUint64(w, limb)
	}
}

// Unpack fills values with the signed words at the start of w.
func (s Segment) Unpack(values []int64, w Words) {
	width := uint(s.Bits)
	unused := (64 - width) & 63
	var limb uint64
	var left uint
	for i := range values {
		word := limb
		if left < width {
			limb = binary.LittleEndian.Uint64(w)
			word |= limb << (left & 63)
			w, limb, left = w[limbBytes:], limb>>1>>((width-left-1)&63), left+64
		} else {
			limb >>= width & 63
		}
		left -= width
		values[i] = int64(word<<unused) >> unused
	}
}

// Values unpacks a whole segment.
func (s Segment) Values(w Words) []int64 {
	values := make([]int64, s.Count)
	s.Unpack(values, w)
	return values
}

// AddAt adds a value to word i of the segment that starts w.
func (s Segment) AddAt(w Words, i int, value int64) {
	w, shift := w[i*s.Bits/64*limbBytes:], uint(i*s.Bits%64)
	low, first := ^uint64(0)>>(64-uint(s.Bits)), binary.LittleEndian.Uint64(w)
	word, straddles := first>>shift, int(shift)+s.Bits > 64
	if straddles {
		word |= binary.LittleEndian.Uint64(w[limbBytes:]) << (64 - shift)
	}
	changed := ((word + uint64(value)) ^ word) & low
	binary.LittleEndian.PutUint64(w, first^changed<<shift)
	if straddles {
		binary.LittleEndian.PutUint64(w[limbBytes:], binary.LittleEndian.Uint64(w[limbBytes:])^changed>>(64-shift))
	}
}
