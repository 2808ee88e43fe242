package wire

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/soothsum/soothsum/internal/mask"
)

// pack keeps only the bits in which the values, as whole numbers, differ. That
// is few, because the methods round their estimates. No values give nil.
func pack[T int32 | float64](values []T, whole func(T) int64) *Vector {
	if len(values) == 0 {
		return nil
	}
	words := make([]int64, len(values))
	var anyBits int64
	for i, v := range values {
		words[i] = whole(v)
		anyBits |= words[i]
	}
	shift := bits.TrailingZeros64(uint64(anyBits)) % 64
	low, high := slices.Min(words)>>shift, slices.Max(words)>>shift
	middle := low + (high-low+1)/2
	for i := range words {
		words[i] = words[i]>>shift - middle
	}
	segment := mask.Segment{Count: len(words), Bits: max(1, bits.Len64(uint64(high-low)))}
	v := &Vector{Segment: &Segment{Count: uint32(segment.Count), Bits: uint32(segment.Bits)}, Base: middle << shift, Shift: uint32(shift), Words: make([]byte, segment.Bytes())}
	segment.Pack(v.Words, words)
	return v
}

// fits reports whether v is absent, or is whole and has at most this many values.
func (v *Vector) fits(count int) bool {
	s := v.GetSegment().segment()
	return v == nil || s.Count >= 0 && s.Count <= count && s.Bits >= 1 && s.Bits <= mask.MaxBits && len(v.Words) == s.Bytes()
}

var batches = sync.Pool{New: func() any { return new([mask.Batch]int64) }}

// unpack overwrites values, unless v is absent. convert takes a batch at a time.
func unpack[T int32 | float64](v *Vector, values []T, convert func(values []T, words []int64)) []T {
	if v == nil {
		return values
	}
	s, base, shift := v.Segment.segment(), v.Base, v.Shift%64
	values = slices.Grow(values[:0], s.Count)[:s.Count]
	batch := batches.Get().(*[mask.Batch]int64)
	defer batches.Put(batch)
	for at := 0; at < s.Count; at += mask.Batch {
		words := batch[:min(mask.Batch, s.Count-at)]
		s.Unpack(words, s.From(v.Words, at))
		for i, word := range words {
			words[i] = base + word<<shift
		}
		convert(values[at:][:len(words)], words)
	}
	return values
}
