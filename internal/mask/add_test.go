package mask

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheKernelAddsAsItsPortableTwinDoes(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for width := 1; width <= MaxBits; width++ {
		for _, limbs := range []int{0, 1, 3, 4, 5, 8, 63, len(topBits[width]())} {
			for _, ones := range []byte{0, 0xff} { // the second carries wherever it can
				w, other := make(Words, limbs*limbBytes), make(Words, limbs*limbBytes)
				_, _ = random.Read(w)
				_, _ = random.Read(other)
				for i := range other {
					other[i] |= ones
				}
				want, tops := slices.Clone(w), topBits[width]()[:limbs]
				addPortably(want, other, tops, 0)
				if add(w, other, tops); !slices.Equal(w, want) {
					t.Fatalf("%d limbs of %d-bit words differ", limbs, width)
				}
			}
		}
	}
}
