package mask

import (
	"crypto/aes"
	"crypto/hkdf"
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func newSubsets(n int) (subsets []*Subset) {
	for range n {
		subsets = append(subsets, new(NewSubset()))
	}
	return subsets
}

func TestTheKeyLeavesTheSumAtEveryWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for width := 1; width <= MaxBits; width++ {
		layout := Layout{{1 + random.IntN(9), 1 + random.IntN(MaxBits)}, {1 + random.IntN(3*8*blockBytes/width), width}}
		subsets, round, segment := newSubsets(1+random.IntN(9)), Round{Run: [32]byte{1}, Number: random.IntN(40), Layout: layout}, layout[1]
		sum, want := layout.New(), make([]int64, segment.Count)
		for _, subset := range subsets {
			upload, values := layout.New(), make([]int64, segment.Count)
			for i := range values {
				values[i] = int64(random.Uint64())
				want[i] += values[i]
			}
			segment.Pack(layout.Part(upload, 1), values)
			subset.Mask(round, upload)
			layout.Add(sum, upload)
		}
		layout.Subtract(sum, Key(Extract(round.Run, subsets...), round, len(layout)))
		for i, got := range segment.Values(layout.Part(sum, 1)) {
			if unused := MaxBits - width; got != want[i]<<unused>>unused {
				t.Fatalf("word %d of %d, of %d bits, from %d users, is wrong", i, segment.Count, width, len(subsets))
			}
		}
	}
}

// This follows docs/protocol.md, one AES block at a time.
func TestAMaskIsAESCTRUnderHKDF(t *testing.T) {
	subset, round := NewSubset(), Round{Run: [32]byte{1}, Number: 258, Digest: [32]byte{3}, Layout: Layout{{4096, 27}}}
	got := round.Layout.New()
	subset.Mask(round, got)
	info := "soothsum mask\x00\x00\x00\x00\x00\x00\x01\x02" + string(round.Digest[:]) + "\x00\x00\x10\x00\x1b"
	key, _ := hkdf.Key(sha256.New, subset[:], round.Run[:], info, 32)
	cipher, err := aes.NewCipher(key)
	if err != nil {
		t.Fatal(err)
	}
	for counter := range len(got) / 16 {
		block := []byte{14: byte(counter >> 8), 15: byte(counter)}
		if cipher.Encrypt(block, block); !slices.Equal(block, got[16*counter:][:16]) {
			t.Fatalf("block %d differs", counter)
		}
	}
}

func TestTheGridHoldsTheWorstSum(t *testing.T) {
	for _, users := range []int{2, 5, 64, 1000, 100_000} {
		for _, bound := range []float64{1, 1.6875, 64, 1e9, -1, -64} {
			for _, finest := range []float64{0, 1e-3, 1} {
				grid := NewGrid(1, math.Abs(bound), finest, users)
				layout := Layout{grid.Segment}
				upload, sum := layout.New(), layout.New()
				grid.AddAt(upload, 0, int64(math.Round(bound/float64(users)/grid.Step)))
				for range users {
					layout.Add(sum, upload)
				}
				if got := grid.Decode(sum)[0]; math.Abs(got-bound) > float64(users)*grid.Step/2+1e-12*math.Abs(bound) || finest > 0 && grid.Step > finest {
					t.Errorf("%d users, in steps of %g: got %g, want %g", users, grid.Step, got, bound)
				}
			}
		}
	}
}

func TestAddAtChangesOneWordAsWholeVectorsAdd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for bits := 1; bits <= MaxBits; bits++ {
		layout := Layout{{Count: 70, Bits: bits}}
		got, want := layout.New(), layout.New()
		for range 300 {
			values, one, at := make([]int64, 70), layout.New(), random.IntN(70)
			values[at] = int64(random.Uint64())
			layout[0].Pack(one, values)
			layout.Add(want, one)
			if layout[0].AddAt(got, at, values[at]); !slices.Equal(got, want) {
				t.Fatalf("word %d of %d bits", at, bits)
			}
		}
	}
}

// BenchmarkWords has each step for words of 32 bits, and bare AES as their floor.
func BenchmarkWords(b *testing.B) {
	for _, n := range []int{1000, 100_000} {
		grid := Grid{Segment{n, 32}, 0x1p-20}
		round, subsets, values := Round{Layout: Layout{grid.Segment}}, newSubsets(100), slices.Repeat([]int64{3}, n)
		extracted := Extract(round.Run, subsets...)
		w, other, stream := round.Layout.New(), round.Layout.New(), keystream(zeros[:SecretBytes], round)
		for _, step := range []struct {
			name string
			run  func()
		}{
			{"BareAES", func() { stream.XORKeyStream(w, w) }},
			{"Mask", func() { subsets[0].Mask(round, w) }},
			{"Pack", func() { grid.Pack(w, values) }},
			{"Sum", func() { round.Layout.Add(w, other) }},
			{"KeyFor100Users", func() { Key(extracted, round, 1) }},
		} {
			b.Run(fmt.Sprint(step.name, "/", n), func(b *testing.B) {
				for b.Loop() {
					step.run()
				}
			})
		}
	}
}
