package vec

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// A random formula, whose steps are used any number of times, gives on a long vector what it does on each short piece.
func TestDeferredStepsGiveWhatEagerOnesDo(t *testing.T) {
	const pieces, piece = 13, 100
	inputs := make(Floats, pieces*piece)
	formula := func(seed uint64, inputs Floats) (opened [][]float64) {
		backend, random := &Clear{Sizes: [Indexes]int{Public: 1, Everyone: 1, Object: len(inputs)}}, rand.New(rand.NewPCG(seed, 1))
		space := &Space{Backend: clearOnly{backend}}
		steps := []*Vector{space.New(Object, 1, -1, 1)}
		steps[0].Entries = inputs
		for range 40 {
			a, b := steps[len(steps)-1], steps[random.IntN(len(steps))]
			next := []func() *Vector{
				func() *Vector { return a.Add(b) }, func() *Vector { return b.Sub(a) }, func() *Vector { return a.Mul(b) }, a.Square, a.Complement,
				func() *Vector { return b.Div(a.Square().Plus(1)) }, func() *Vector { return a.Less(b) }, func() *Vector { return a.Times(3) },
			}[random.IntN(8)]().Clamp(-2, 2)
			if steps = append(steps, next); random.IntN(6) == 0 {
				next.Sum(Everyone)
			} else if random.IntN(6) == 0 {
				opened = append(opened, backend.Open(b))
			}
		}
		return append(opened, backend.Open(steps[len(steps)-1]))
	}
	for seed := range uint64(50) {
		for i, random := 0, rand.New(rand.NewPCG(seed, 2)); i < len(inputs); i++ {
			inputs[i] = 2*random.Float64() - 1
		}
		long := formula(seed, inputs)
		for from := 0; from < len(inputs); from += piece {
			for i, short := range formula(seed, inputs[from:][:piece]) {
				if !slices.Equal(short, long[i][from:][:piece]) {
					t.Fatalf("seed %d: vector %d differs from entry %d", seed, i, from)
				}
			}
		}
	}
}

type clearOnly struct{ *Clear }

func (clearOnly) Values(Index) Entries  { return nil }
func (clearOnly) Votes(int) Entries     { return nil }
func (clearOnly) Keep(*Vector, float64) {}
