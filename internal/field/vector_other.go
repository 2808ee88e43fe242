//go:build !amd64

package field

func addProducts(sums, a, b []Element)                     { plainAddProducts(sums, a, b) }
func addMultiple(sum, a []Element, k Element, b []Element) { plainAddMultiple(sum, a, k, b) }
func dot(a, b []Element) Element                           { return plainDot(a, b) }
func add(sum, a, b []Element)                              { plainAdd(sum, a, b) }
func sub(difference, a, b []Element)                       { plainSub(difference, a, b) }
func encode(encoded []byte, a []Element)                   { plainEncode(encoded, a) }
func decode(a []Element, encoded []byte)                   { plainDecode(a, encoded) }

func weighBits(sums []Element, words []uint64, weights *[64]Element) {
	plainWeighBits(sums, words, weights)
}
