package field

import (
	"encoding/binary"
	"math/bits"
)

// Each function on vectors takes its length from the first. A result may be one of the operands.

// Add sets sum to a + b.
func Add(sum, a, b []Element) {
	a, b = a[:len(sum)], b[:len(sum)]
	for i := range sum {
		sum[i] = a[i].Add(b[i])
	}
}

// Sub sets difference to a − b.
func Sub(difference, a, b []Element) {
	a, b = a[:len(difference)], b[:len(difference)]
	for i := range difference {
		difference[i] = a[i].Sub(b[i])
	}
}

// Total adds the entries up.
func Total(a []Element) (total Element) {
	for _, term := range a {
		total = total.Add(term)
	}
	return total
}

// AddProducts adds a[i]·b[i] to each sum.
func AddProducts(sums, a, b []Element) { addProducts(sums, a[:len(sums)], b[:len(sums)]) }

// AddMultiple sets sum to a + k·b.
func AddMultiple(sum, a []Element, k Element, b []Element) {
	addMultiple(sum, a[:len(sum)], k, b[:len(sum)])
}

// Dot is the inner product.
func Dot(a, b []Element) Element { return dot(a, b[:len(a)]) }

// The inner loops have these plain versions, which an assembly version is compared with.

func plainAddProducts(sums, a, b []Element) {
	for i := range sums {
		sums[i] = sums[i].Add(a[i].Mul(b[i]))
	}
}

func plainAddMultiple(sum, a []Element, k Element, b []Element) {
	for i := range sum {
		sum[i] = a[i].Add(k.Mul(b[i]))
	}
}

func plainDot(a, b []Element) (sum Element) {
	for i := range a {
		sum = sum.Add(a[i].Mul(b[i]))
	}
	return sum
}

// Bytes is the size of an encoded element.
const Bytes = 16

// Encode writes elements as they are, lowest byte first.
func Encode(encoded []byte, a []Element) {
	for i, element := range a {
		into := encoded[i*Bytes:][:Bytes]
		binary.LittleEndian.PutUint64(into, element.low)
		binary.LittleEndian.PutUint64(into[8:], element.high)
	}
}

// Canonical is an encoding that is the same for equal elements.
func Canonical(a ...Element) []byte {
	encoded := make([]byte, len(a)*Bytes)
	for i, element := range a {
		Encode(encoded[i*Bytes:], []Element{element.Centred().Element()})
	}
	return encoded
}

// Decode reverses [Encode]. It ignores each top bit, so random bytes give random elements.
func Decode(a []Element, encoded []byte) {
	for i := range a {
		from := encoded[i*Bytes:][:Bytes]
		a[i] = FromWords(binary.LittleEndian.Uint64(from), binary.LittleEndian.Uint64(from[8:]))
	}
}

// AnyNearHalf reports whether an element is within 2ⁿ of p/2, where [Element.Centred] jumps.
func AnyNearHalf(a []Element, n int) bool {
	reach := Integer(PowerOfTwo(n))
	start, length := Integer(PowerOfTwo(Bits-1)).Sub(reach), Integer(PowerOfTwo(n+1))
	var near uint64
	for _, element := range a {
		past := Integer(element).Sub(start)
		_, borrow := bits.Sub64(past.low, length.low, 0)
		_, borrow = bits.Sub64(past.high, length.high, borrow)
		near |= borrow
	}
	return near != 0
}

// Round sets each element to an integer over 2ⁿ, for an n of 1 or more, rounded to the nearest.
func Round(rounded []Element, integers []Integer, n int) {
	rounded = rounded[:len(integers)]
	for i, a := range integers {
		halves := a.Shift(n - 1)
		low, carry := bits.Add64(halves.low>>1|halves.high<<63, halves.low&1, 0)
		rounded[i] = Integer{low, uint64(int64(halves.high)>>1) + carry}.Element()
	}
}

// WeighBits sets each sum to that of the weights of a word's ones.
func WeighBits(sums []Element, words []uint64, weights *[64]Element) {
	// A table has the sum for each value of some bits. Larger tables pay only for many words.
	size := 8
	if len(sums) < 256 {
		size = 4
	}
	clear(sums)
	var table [256]Element
	for first := 0; first < 64 && len(sums) > 0; first += size {
		for bit, weight := range weights[first:][:size] {
			for below := range 1 << bit {
				table[1<<bit+below] = table[below].Add(weight)
			}
		}
		mask := uint8(1<<size - 1)
		for i, word := range words[:len(sums)] {
			sums[i] = sums[i].Add(table[uint8(word>>(first&63))&mask])
		}
	}
}
