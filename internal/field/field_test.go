package field

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

var prime = new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), Bits), big.NewInt(1))

func (a Integer) big() *big.Int {
	v := new(big.Int).Lsh(big.NewInt(int64(a.high)), 64)
	return v.Add(v, new(big.Int).SetUint64(a.low))
}

func (a Element) big() *big.Int { return Integer(a).big() }

// samples has the edges of each word, and random elements.
func samples() []Element {
	var all []Element
	for _, low := range []uint64{0, 1, 1 << 63, math.MaxUint64 - 1, math.MaxUint64} {
		for _, high := range []uint64{0, 1, 1<<62 - 1, 1 << 62, highMask} {
			all = append(all, Element{low, high})
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		all = append(all, FromWords(random.Uint64(), random.Uint64()))
	}
	return all
}

func expectCongruent(t *testing.T, got Element, want *big.Int) {
	t.Helper()
	difference := new(big.Int).Sub(want, got.big())
	if got.high > highMask || difference.Mod(difference, prime).Sign() != 0 {
		t.Fatalf("got %x, and want %x", got, want)
	}
}

func TestElementsAgreeWithBigIntegers(t *testing.T) {
	for _, a := range samples() {
		for _, b := range samples() {
			expectCongruent(t, a.Add(b), new(big.Int).Add(a.big(), b.big()))
			expectCongruent(t, a.Sub(b), new(big.Int).Sub(a.big(), b.big()))
			expectCongruent(t, a.Mul(b), new(big.Int).Mul(a.big(), b.big()))
		}
		centred := a.Centred()
		expectCongruent(t, a, centred.big())
		expectCongruent(t, centred.Element(), a.big())
		expectCongruent(t, centred.PowerOfTwo(), new(big.Int).Exp(big.NewInt(2), centred.big(), prime))
		if centred.big().BitLen() >= Bits {
			t.Fatalf("%x is centred as %x", a, centred)
		}
	}
}

func TestIntegersRoundToTheNearest(t *testing.T) {
	for _, a := range samples() {
		for _, x := range []Integer{Integer(a), Integer{}.Sub(Integer(a))} {
			for _, n := range []int{1, 2, 63, 64, 65, 100} {
				want := new(big.Int).Add(x.big(), new(big.Int).Lsh(big.NewInt(1), uint(n-1)))
				var got [1]Element
				Round(got[:], []Integer{x}, n)
				expectCongruent(t, got[0], want.Rsh(want, uint(n)))
			}
		}
	}
}

func TestFloatsComeBack(t *testing.T) {
	for _, v := range []float64{0, 1, -1, 0x1p63, -0x1p63, 0x1.8p64, -0x1.234p100, 1<<53 - 1} {
		if got := FromFloat(v).Centred().Float(); got != v {
			t.Errorf("%g comes back as %g", v, got)
		}
	}
}

func TestTheWindowRoundHalfHasBothSides(t *testing.T) {
	half := PowerOfTwo(Bits - 1)
	for _, n := range []int{1, 62, 63, 64, 70} {
		reach, one := PowerOfTwo(n), FromInt(1)
		for a, want := range map[Element]bool{
			half.Sub(reach): true, half.Add(reach).Sub(one): true, half: true,
			half.Sub(reach).Sub(one): false, half.Add(reach): false, {}: false, one.Sub(one): false,
		} {
			if AnyNearHalf([]Element{{}, a}, n) != want {
				t.Errorf("%x within 2^%d: want %t", a, n, want)
			}
		}
	}
}
