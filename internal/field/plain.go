package field

import "encoding/binary"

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

func plainAdd(sum, a, b []Element) {
	a, b = a[:len(sum)], b[:len(sum)]
	for i := range sum {
		sum[i] = a[i].Add(b[i])
	}
}

func plainSub(difference, a, b []Element) {
	a, b = a[:len(difference)], b[:len(difference)]
	for i := range difference {
		difference[i] = a[i].Sub(b[i])
	}
}

func plainEncode(encoded []byte, a []Element) {
	for i, element := range a {
		into := encoded[i*Bytes:][:Bytes]
		binary.LittleEndian.PutUint64(into, element.low)
		binary.LittleEndian.PutUint64(into[8:], element.high)
	}
}

func plainDecode(a []Element, encoded []byte) {
	for i := range a {
		from := encoded[i*Bytes:][:Bytes]
		a[i] = FromWords(binary.LittleEndian.Uint64(from), binary.LittleEndian.Uint64(from[8:]))
	}
}

// fewWords take less time to weigh than tables for whole bytes take to fill.
const fewWords = 256

func plainWeighBits(sums []Element, words []uint64, weights *[64]Element) {
	// A table has the sum for each value of some bits.
	size := 8
	if len(sums) < fewWords {
		size = 4
	}
	clear(sums)
	mask := uint8(1<<size - 1)
	var tables [4][256]Element
	for first := 0; first < 64; first += len(tables) * size {
		for i := range tables {
			subsetSums(tables[i][:], weights[first+i*size:][:size])
		}
		for i, word := range words[:len(sums)] {
			word >>= first & 63
			a, b := tables[0][uint8(word)&mask], tables[1][uint8(word>>(size&63))&mask]
			c, d := tables[2][uint8(word>>(2*size&63))&mask], tables[3][uint8(word>>(3*size&63))&mask]
			sums[i] = sums[i].Add(a.Add(b).Add(c.Add(d)))
		}
	}
}

// subsetSums sets each sum but the first, which must be zero, to that of the weights of its index's ones.
func subsetSums(sums, weights []Element) {
	for bit, weight := range weights {
		for below := range 1 << bit {
			sums[1<<bit+below] = sums[below].Add(weight)
		}
	}
}
