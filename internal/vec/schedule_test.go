package vec

import (
	"slices"
	"testing"
)

// clearBackend has what a formula on objects needs.
type clearBackend struct {
	Backend
	clear Clear
}

func (b *clearBackend) Apply(op Operation, result, x, y *Vector) Entries {
	return b.clear.Apply(op, result, x, y)
}

func (b *clearBackend) Spread(v *Vector, to Index) Entries { return b.clear.Spread(v, to) }

func TestPostponedStepsRunOnlyAsFarAsTheyAreWanted(t *testing.T) {
	backend := &clearBackend{}
	backend.clear.Sizes[Object] = 2
	space := &Space{Backend: backend}
	var postponed Postponed
	var first, second, queued *Vector
	space.Then(func() {
		three := space.Constant(3)
		postponed = space.Postpone(func() {
			first = three.To(Object).Plus(1)
			second = first.Times(2)
		})
		queued = three.To(Object).Plus(2) // it must not wait for the postponed spread
	})
	space.Advance()
	if got := backend.clear.Open(queued); !slices.Equal(got, []float64{5, 5}) || first.Entries != nil {
		t.Fatalf("the queue gave %v, and the postponed steps %v", got, first.Entries)
	}
	postponed.RunUntil(first)
	if got := backend.clear.Open(first); !slices.Equal(got, []float64{4, 4}) || second.Entries != nil {
		t.Fatalf("the wanted vector is %v, and the next %v", got, second.Entries)
	}
	postponed.RunUntil(nil)
	if got := backend.clear.Open(second); !slices.Equal(got, []float64{8, 8}) {
		t.Errorf("the last vector is %v", got)
	}
}
