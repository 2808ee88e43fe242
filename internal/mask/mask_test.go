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

func TestTheKeyLeavesTheSum(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		subsets, n, round := newSubsets(1+random.IntN(9)), random.IntN(3*blockBytes/WordBytes), Round{Number: random.IntN(40)}
		sum, want := NewWords(n), make([]int64, n)
		for _, subset := range subsets {
			upload := NewWords(n)
			for i := range want {
				upload.Set(i, int64(random.Uint64()))
				want[i] += upload.At(i)
			}
			subset.Mask(round, upload)
			sum.Add(upload)
		}
		sum.Subtract(Key(subsets, round, n))
		for i := range want {
			if sum.At(i) != want[i] {
				t.Fatalf("word %d of %d, from %d users, is wrong", i, n, len(subsets))
			}
		}
	}
}

// This follows docs/protocol.md, one AES block at a time.
func TestAMaskIsAESCTRUnderHKDF(t *testing.T) {
	subset, round := NewSubset(), Round{Run: [32]byte{1}, Number: 258, Digest: [32]byte{3}}
	got := NewWords(2050)
	subset.Mask(round, got)
	key, _ := hkdf.Key(sha256.New, subset[:], round.Run[:], "soothsum mask\x00\x00\x00\x00\x00\x00\x01\x02"+string(round.Digest[:]), 32)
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
		for _, bound := range []float64{1, 1.6875, 64, 1e9} {
			for _, sign := range []float64{1, -1} {
				grid, upload, sum := NewGrid(bound, users), NewWords(1), NewWords(1)
				grid.Encode(upload, []float64{sign * bound}, []float64{-sign * bound}, 1)
				for range users {
					sum.Add(upload)
				}
				if got, want := grid.Decode(nil, sum)[0], 2*sign*bound*float64(users); math.Abs(got/want-1) > 1e-12 {
					t.Errorf("%d users at %g: got %g, want %g", users, sign*bound, got, want)
				}
			}
		}
	}
}

var benchmarkWords = []int{1000, 100_000}

func BenchmarkMask(b *testing.B) {
	for _, n := range benchmarkWords {
		b.Run(fmt.Sprint(n, "words"), func(b *testing.B) {
			subset, w := NewSubset(), NewWords(n)
			b.SetBytes(int64(len(w)))
			for b.Loop() {
				subset.Mask(Round{}, w)
			}
		})
	}
}

// BenchmarkBareAES is the floor under BenchmarkMask: the keystream alone.
func BenchmarkBareAES(b *testing.B) {
	for _, n := range benchmarkWords {
		b.Run(fmt.Sprint(n, "words"), func(b *testing.B) {
			stream, w := keystream(zeros[:SecretBytes], Round{}), NewWords(n)
			b.SetBytes(int64(len(w)))
			for b.Loop() {
				stream.XORKeyStream(w, w)
			}
		})
	}
}

func BenchmarkEncode(b *testing.B) {
	for _, n := range benchmarkWords {
		b.Run(fmt.Sprint(n, "words"), func(b *testing.B) {
			values, w := slices.Repeat([]float64{0.3}, n), NewWords(n)
			b.SetBytes(int64(len(w)))
			for b.Loop() {
				NewGrid(2, 100).Encode(w, values, values, 0.9)
			}
		})
	}
}

func BenchmarkSum(b *testing.B) {
	for _, n := range benchmarkWords {
		b.Run(fmt.Sprint(n, "words"), func(b *testing.B) {
			sum, upload := NewWords(n), NewWords(n)
			b.SetBytes(int64(len(sum)))
			for b.Loop() {
				sum.Add(upload)
			}
		})
	}
}

func BenchmarkKeyFor100Users(b *testing.B) {
	for _, n := range benchmarkWords {
		b.Run(fmt.Sprint(n, "words"), func(b *testing.B) {
			subsets := newSubsets(100)
			for b.Loop() {
				Key(subsets, Round{}, n)
			}
		})
	}
}
