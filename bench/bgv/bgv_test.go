package bgv

import (
	"slices"
	"testing"
)

func TestSumsSignedWordsOverSeveralCiphertexts(t *testing.T) {
	const words = 5001
	vectors := [][]int64{slices.Repeat([]int64{1, -7, 1 << 28}, words/3), slices.Repeat([]int64{2, 3, 1 << 29}, words/3), slices.Repeat([]int64{-3, -1 << 30, 5}, words/3)}
	want := slices.Repeat([]int64{0, -1<<30 - 4, 3<<28 + 5}, words/3)
	for _, holders := range []Holders{Users, TwoServers} {
		if got := New(holders, len(vectors), 32).Sum(vectors).Sum; !slices.Equal(got, want) {
			t.Errorf("holders %d: the sum begins %v, want %v", holders, got[:3], want[:3])
		}
	}
}
