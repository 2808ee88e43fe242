package share

import (
	"encoding/binary"
	"math"
	"slices"
)

// fewPlaces are cheap enough for [Number].
const fewPlaces = 8

// LongNumber is [Number] for up to 48 places. It takes a trip for each place, and a quarter of the bytes for 32.
//
// Each pair draws a mask of as many bits. All three are added to the bits, and the sum is opened without its carries.
// That is uniform to each server, since it lacks one mask. The number is the sum and its carries, less the masks.
func LongNumber(places []Bits) Numbers {
	p, n, width := places[0].p, places[0].n, len(places)
	if width <= fewPlaces {
		return Number(places)
	}
	masks := p.drawMasks(n, width)
	maskSums := p.placesOf(n, width, func(side, from, _ int, words []uint64) {
		for i := range words {
			words[i] = uint64(masks[side][from+i])
		}
	})
	maskCarries := majorities(maskSums)
	sums, rowCarries := fullAdders(stacked(places...), maskSums, doubled(maskCarries))
	sum, lastCarry := add(sums, doubled(rowCarries))

	top := math.Ldexp(1, width)
	carries := Weigh([]Bits{maskCarries.at(width - 1), rowCarries.at(width - 1), lastCarry}, top, top, top)
	opened := openPlaces(sum)
	total := carries.Add(p.Public(n, func(i int) float64 { return opened[i] }))
	return total.Sub(p.FromPairs(n, func(side int) []int64 { return masks[side] }))
}

// drawMasks has n fresh numbers of so many bits, for each of the server's components.
func (p *Party) drawMasks(n, width int) (masks [sides][]int64) {
	for side, seed := range p.CommonSeeds() {
		if p.isDry {
			break
		}
		random := make([]byte, 8*n)
		newKey(seed).stream(0).read(random)
		for word := range slices.Chunk(random, 8) {
			masks[side] = append(masks[side], int64(binary.LittleEndian.Uint64(word)>>(wordBits-width)))
		}
	}
	return masks
}

// doubled moves bits up one place, and drops the highest.
func doubled(x Bits) Bits { return stacked(x.zero(), x.slice(0, x.places-1)) }

// fullAdders add three bits in each place, on one trip.
func fullAdders(a, b, c Bits) (sums, carries Bits) {
	ac, bc := a.Xor(c), b.Xor(c)
	return ac.Xor(b), ac.And(bc).Xor(c)
}

// add takes one trip for each place.
func add(a, b Bits) (sum []Bits, carry Bits) {
	sum, carry = make([]Bits, a.places), a.zero()
	for k := range sum {
		sum[k], carry = fullAdders(a.at(k), b.at(k), carry)
	}
	return sum, carry
}

// openPlaces shows all three the numbers that have these bits.
func openPlaces(places []Bits) []float64 {
	p, n := places[0].p, places[0].n
	size := 8 * wordsFor(n)
	var encoded [sides][]byte
	missing := p.reveal(len(places)*size, func(side int) []byte {
		for _, place := range places {
			words := make([]uint64, wordsFor(n)+1)
			insertBits(words, 0, place.words(side, 0), n) // the spare bits may be those of other gates
			encoded[side], _ = binary.Append(encoded[side], binary.LittleEndian, words[:wordsFor(n)])
		}
		return encoded[side]
	})
	if p.isDry {
		return nil
	}
	values := make([]float64, n)
	for k := range places {
		weight := math.Ldexp(1, k)
		for i := range values {
			at := k*size + i/8
			values[i] += weight * float64((missing[at]^encoded[before][at]^encoded[after][at])>>(i%8)&1)
		}
	}
	return values
}
