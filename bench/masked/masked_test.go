package masked

import (
	"testing"

	"github.com/soothsum/soothsum/bench/crowd"
)

func TestAgreesWithPlainCRH(t *testing.T) {
	for name, keys := range map[string]Keys{"dealt": Dealt, "per-round": PerRound} {
		for seed, size := range [][2]int{{5, 1}, {12, 7}, {200, 1}} {
			input := crowd.New(size[0], size[1], uint64(seed))
			if got, err := Run(input, keys); err != nil || !input.Agrees(got) {
				t.Errorf("%s %v: got %+v, %v, want %+v", name, size, got, err, crowd.Plain(input))
			}
		}
	}
}
