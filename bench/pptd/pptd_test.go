package pptd

import (
	"testing"

	"github.com/soothsum/soothsum/bench/crowd"
	"github.com/soothsum/soothsum/bench/paillier"
)

func TestAgreesWithPlainCRH(t *testing.T) {
	for seed, c := range []struct {
		users, objects int
		primes         paillier.Primes
	}{{5, 1, paillier.PaperPrimes()}, {12, 7, paillier.PaperPrimes()}, {100, 1, paillier.PaperPrimes()}, {5, 1, paillier.NewPrimes(2048)}} {
		input := crowd.New(c.users, c.objects, uint64(seed))
		if got := Run(input, c.primes); !input.Agrees(got) {
			t.Errorf("%d users: got %+v, want %+v", c.users, got, crowd.Plain(input))
		}
	}
}
