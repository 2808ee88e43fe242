package share

import "math/bits"

// overlaps counts the ones of x that have a one of y below them in the same word: 1 place below, 2, and so on up to 63.
func overlaps(x, y []uint64) (counts [wordBits - 1]int64) {
	y = y[:len(x)]
	for d := range counts {
		count, shift := 0, uint(d+1)%wordBits
		for i, word := range x {
			count += bits.OnesCount64(word >> shift & y[i])
		}
		counts[d] = int64(count)
	}
	return counts
}
