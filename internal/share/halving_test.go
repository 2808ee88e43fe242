package share

import (
	"slices"
	"testing"

	"github.com/soothsum/soothsum/internal/field"
)

func TestAVerifiersShortcutGivesWhatTheProversHalvingsDo(t *testing.T) {
	for _, n := range []int{2, 3, leastRun, leastRun + 1, 127, 1000, 4097, 3*stretchSize + 5} {
		x, points := make([]field.Element, n), make([]field.Element, halvingsOf(n))
		newKey(Seed{1}).numbers(x)
		newKey(Seed{2}).numbers(points)
		u, v := slices.Clone(x), slices.Clone(x)
		for _, r := range points {
			u, v = halveU(u, r), halveV(v, r)
		}
		if !halved(slices.Clone(x), points, true).Equal(u[0]) || !halved(x, points, false).Equal(v[0]) {
			t.Errorf("they differ for %d entries", n)
		}
	}
}
