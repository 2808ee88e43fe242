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

// At is word i of the segment that starts w, with no sign.
func (s Segment) At(w Words, i int) uint64 {
	if s.Bits == 0 {
		return 0
	}
	bit := uint(i * s.Bits)
	word := binary.LittleEndian.Uint64(w[bit/64*limbBytes:]) >> (bit % 64)
	last := bit + uint(s.Bits) - 1 // in the same limb, or the next
	word |= binary.LittleEndian.Uint64(w[last/64*limbBytes:]) << 1 << (63 - bit%64)
	return word & (^uint64(0) >> ((64 - uint(s.Bits)) % 64))
}

// AddAt adds a value to word i of the segment that starts w.
func (s Segment) AddAt(w Words, i int, value int64) {
	word, bit := s.At(w, i), uint(i*s.Bits)
	changed := ((word + uint64(value)) ^ word) & (^uint64(0) >> ((64 - uint(s.Bits)) % 64))
	first, last := w[bit/64*limbBytes:], w[(bit+uint(s.Bits)-1)/64*limbBytes:]
	binary.LittleEndian.PutUint64(first, binary.LittleEndian.Uint64(first)^changed<<(bit%64))
	binary.LittleEndian.PutUint64(last, binary.LittleEndian.Uint64(last)^changed>>1>>(63-bit%64))
}
