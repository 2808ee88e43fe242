package paillier

import (
	"math/big"
	mathrand "math/rand/v2"
	"testing"
)

func TestThePapersPrimesArePrime(t *testing.T) {
	if p := PaperPrimes(); !p.P.ProbablyPrime(20) || !p.Q.ProbablyPrime(20) || new(big.Int).Mul(p.P, p.Q).BitLen() != 128 {
		t.Error("they do not make a 128-bit modulus")
	}
}

func TestAnyQuorumDecryptsAndNoSmallerOne(t *testing.T) {
	random := mathrand.New(mathrand.NewPCG(1, 1))
	for _, primes := range []Primes{PaperPrimes(), NewPrimes(512)} {
		for range 20 {
			parties := 2 + random.IntN(12)
			threshold := 2 + random.IntN(parties-1)
			key, shares := Deal(primes, parties, threshold)
			a, b, factor := random.Int64N(2e9)-1e9, random.Int64N(2e9)-1e9, random.Int64N(2000)-1000
			c := key.Scale(key.Add(key.Encrypt(a), key.Encrypt(b)), factor|1)
			want := big.NewInt((a + b) * (factor | 1))

			var members []int
			var partials []*big.Int
			for _, i := range random.Perm(parties)[:threshold] {
				members, partials = append(members, shares[i].Party), append(partials, key.Partial(shares[i], c))
			}
			if got := key.NewQuorum(members).Combine(partials); got.Cmp(want) != 0 {
				t.Fatalf("%d of %d parties decrypted %v, want %v", threshold, parties, got, want)
			}
			if key.NewQuorum(members[1:]).Combine(partials[1:]).Cmp(want) == 0 {
				t.Fatalf("%d parties decrypted, with a threshold of %d", threshold-1, threshold)
			}
			if key.Encrypt(a).Cmp(key.Encrypt(a)) == 0 {
				t.Fatal("encryption is not randomised")
			}
		}
	}
}
