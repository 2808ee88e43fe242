package share

import (
	"math/bits"
	"math/rand/v2"
	"testing"
)

func TestOverlapsAreThoseOfTheFourBits(t *testing.T) { onEachProcessor(t, testOverlaps) }

func testOverlaps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draws := []func() uint64{random.Uint64, func() uint64 { return ^uint64(0) }, func() uint64 { return -random.Uint64N(2) }}
	for _, draw := range draws {
		for _, n := range []int{0, 1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 255, 256, 511, 512, 513, 1100} {
			words := func() []uint64 {
				drawn := make([]uint64, n+8) // what lies past the end must not count
				for i := range drawn {
					drawn[i] = draw()
				}
				return drawn[:n]
			}
			a, b := view{words(), words(), words()}, view{words(), words(), words()}
			u, v := make([]uint64, placesPerGate*n), make([]uint64, placesPerGate*n)
			a.fourBits(u, receiverFlip)
			b.fourBits(v, padHolderFlip)
			var want [2*wordBits - 1]int64
			for turn := range wordBits {
				for i := range u {
					want[wordBits-1+turn] += int64(bits.OnesCount64(u[i] >> turn & v[i]))
					if turn > 0 {
						want[wordBits-1-turn] += int64(bits.OnesCount64(u[i] << turn & v[i]))
					}
				}
				all, unwrapped := wrongGates(&a, &b, turn)
				if plainAll, plainUnwrapped := plainWrongGates(a, b, turn); all != plainAll || unwrapped != plainUnwrapped {
					t.Fatalf("%d words turned by %d: got %d and %d, and want %d and %d", n, turn, all, unwrapped, plainAll, plainUnwrapped)
				}
			}
			if got := overlaps(a, b, v[3*n:]); got != want {
				t.Fatalf("%d words: got %v, and want %v", n, got, want)
			}
		}
	}
}
