package mask

import "golang.org/x/sys/cpu"

func add(w, other Words, tops []uint64) {
	var carry uint64
	if n := len(tops) &^ 3; cpu.X86.HasAVX2 && n > 0 {
		rest, otherRest := w[n*limbBytes:len(w):len(w)], other[n*limbBytes:len(other):len(other)] // the kernel checks no bounds
		carry = addAVX2(&w[0], &other[0], &tops[0], n)
		w, other, tops = rest, otherRest, tops[n:]
	}
	addPortably(w, other, tops, carry)
}

// addAVX2 is [addPortably] for a multiple of four limbs.
//
//go:noescape
func addAVX2(w, other *byte, tops *uint64, limbs int) (carry uint64)
