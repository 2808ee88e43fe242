package field

import "math/bits"

// Each function on vectors takes its length from the first. A result may be one of the operands.

// Add sets sum to a + b.
func Add(sum, a, b []Element) { add(sum, a[:len(sum)], b[:len(sum)]) }

// Sub sets difference to a − b.
func Sub(difference, a, b []Element) { sub(difference, a[:len(difference)], b[:len(difference)]) }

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

// Bytes is the size of an encoded element.
const Bytes = 16

// Encode writes elements as they are, lowest byte first.
func Encode(encoded []byte, a []Element) { encode(encoded[:len(a)*Bytes], a) }

// Canonical is an encoding that is the same for equal elements.
func Canonical(a ...Element) []byte {
	encoded := make([]byte, len(a)*Bytes)
	for i, element := range a {
		plainEncode(encoded[i*Bytes:], []Element{element.Centred().Element()})
	}
	return encoded
}

// Decode reverses [Encode]. It ignores each top bit, so random bytes give random elements.
func Decode(a []Element, encoded []byte) { decode(a, encoded[:len(a)*Bytes]) }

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
	weighBits(sums, words[:len(sums)], weights)
}
