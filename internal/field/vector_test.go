package field

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// A loop sets its first vector from the others. Each has a fast version and a plain one.
type loop func(to, a, b []Element)

var loops = map[string][2]loop{
	"Add":         {Add, plainAdd},
	"Sub":         {Sub, plainSub},
	"AddProducts": {AddProducts, plainAddProducts},
	"AddMultiple": {multiple(AddMultiple), multiple(plainAddMultiple)},
	"Dot":         {inner(Dot), inner(plainDot)},
}

func multiple(addMultiple func(sum, a []Element, k Element, b []Element)) loop {
	return func(to, a, b []Element) {
		if len(to) > 0 {
			addMultiple(to, a, to[0], b)
		}
	}
}

func inner(dot func(a, b []Element) Element) loop {
	return func(to, a, b []Element) { copy(to, []Element{dot(a, b)}) }
}

// compareLoops wants the same bits from both versions, whichever operand the result is. Nothing past the end may change.
func compareLoops(t *testing.T, vectors [3][]Element) {
	t.Helper()
	n := len(vectors[0])
	for name, versions := range loops {
		for target := range vectors {
			var results [2][]Element
			for i, version := range versions {
				operands := vectors
				results[i] = append(slices.Clone(vectors[target]), Element{1, 2})
				operands[target] = results[i][:n]
				version(operands[target], operands[1], operands[2])
			}
			if !slices.Equal(results[0], results[1]) {
				t.Fatalf("%s of %x into vector %d: got %x, and want %x", name, vectors, target, results[0], results[1])
			}
		}
	}
}

func draw(random *rand.Rand, n int, from []Element) []Element {
	drawn := make([]Element, n)
	for i := range drawn {
		drawn[i] = from[random.IntN(len(from))]
	}
	return drawn
}

// limbEdges are the elements that carry furthest, in words of 64 bits and in limbs of 52.
func limbEdges() []Element {
	edges := samples()[:25]
	for _, n := range []int{23, 29, 51, 52, 53, 75, 103, 104, 105} {
		power := PowerOfTwo(n)
		edges = append(edges, power, power.Sub(FromInt(1)), Element{}.Sub(power))
	}
	return edges
}

func TestTheInnerLoopsAgreeWithThePlainOnes(t *testing.T) { onEachProcessor(t, testInnerLoops) }

func testInnerLoops(t *testing.T) {
	random, edges := rand.New(rand.NewPCG(3, 4)), limbEdges()
	all := append(samples(), edges...)
	for _, n := range []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 31, 32, 33, 4095, 4096, 4097, 4104, 9000} {
		compareLoops(t, [3][]Element{draw(random, n, all), draw(random, n, all), draw(random, n, all)})
	}
	for _, a := range edges {
		for _, b := range edges {
			same := func(x Element) []Element { return slices.Repeat([]Element{x}, len(edges)) }
			compareLoops(t, [3][]Element{same(a), edges, same(b)})
		}
	}
	largest := slices.Repeat([]Element{{math.MaxUint64 - 1, highMask}}, 20_000)
	compareLoops(t, [3][]Element{largest, largest, largest})
	if Dot(nil, nil) != (Element{}) {
		t.Error("an empty inner product is not zero")
	}
}

func TestEncodingsAgreeWithThePlainOnes(t *testing.T) {
	random := rand.NewChaCha8([32]byte{5})
	for n := range 35 {
		encoded := make([]byte, (n+1)*Bytes+1)[1:] // a message can begin at any byte
		_, _ = random.Read(encoded)
		got, want := make([]Element, n+1), make([]Element, n+1)
		Decode(got[:n], encoded)
		plainDecode(want[:n], encoded)
		plain := slices.Clone(encoded)
		Encode(encoded, got[:n])
		plainEncode(plain, want[:n])
		if !slices.Equal(got, want) || !bytes.Equal(encoded, plain) {
			t.Fatalf("they differ for %d elements", n)
		}
	}
}

func TestBitsAreWeighed(t *testing.T) { onEachProcessor(t, testWeighBits) }

func testWeighBits(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, from := range [][]Element{samples(), limbEdges(), {{math.MaxUint64, highMask}}} {
		for _, n := range []int{0, 1, 7, 8, 9, 16, 23, 255, 256, 257} {
			weights, words := [64]Element(draw(random, 64, from)), []uint64{math.MaxUint64, 0, 1, 1 << 63}
			for range n {
				words = append(words, random.Uint64())
			}
			sums := slices.Repeat([]Element{{1, 2}}, n+1)
			WeighBits(sums[:n], words, &weights)
			for i, word := range words[:n] {
				want := new(big.Int)
				for bit, weight := range weights {
					if word>>bit&1 == 1 {
						want.Add(want, weight.big())
					}
				}
				expectCongruent(t, sums[i], want)
			}
			if sums[n] != (Element{1, 2}) {
				t.Fatalf("%d words change the sum after theirs", n)
			}
		}
	}
}

func BenchmarkInnerLoops(b *testing.B) {
	random := rand.New(rand.NewPCG(7, 8))
	x, y, words := draw(random, 4096, samples()), draw(random, 4096, samples()), make([]uint64, 4096)
	for i := range words {
		words[i] = random.Uint64()
	}
	measure := func(name string, work func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(x)), "ns/element")
		})
	}
	for name, versions := range loops {
		measure(name, func() { versions[0](x, x, y) })
		measure(name+"/plain", func() { versions[1](x, x, y) })
	}
	measure("WeighBits", func() { WeighBits(x, words, (*[64]Element)(y)) })
	measure("WeighBits/plain", func() { plainWeighBits(x, words, (*[64]Element)(y)) })
}
