package prio

import (
	"slices"
	"testing"
)

func TestSumsSignedWords(t *testing.T) {
	round, err := Sum([][]int64{{1, -7, 1 << 20}, {2, 3, 0}, {-3, -1 << 22, 5}})
	if want := []int64{0, -1<<22 - 4, 1<<20 + 5}; err != nil || !slices.Equal(round.Sum, want) {
		t.Errorf("the sum is %v, %v; want %v", round.Sum, err, want)
	}
}
