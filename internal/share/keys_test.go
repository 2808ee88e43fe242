package share

import (
	"slices"
	"testing"

	"github.com/soothsum/soothsum/internal/field"
)

// Were a part of the stream used twice, two errors in a long message could cancel.
func TestWeightsThatAreDrawnInStretchesAreOneStream(t *testing.T) {
	k := newKey(Seed{1})
	got, want := make([]field.Element, 2*stretchSize+3), make([]field.Element, 2*stretchSize+3)
	k.numbers(got)
	k.stream(0).numbers(want)
	if !slices.Equal(got, want) {
		t.Error("they differ")
	}
}
