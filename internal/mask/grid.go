package mask

import (
	"math"
)

// Grid is a segment of signed fixed-point numbers.
type Grid struct {
	Segment
	Step float64 // a power of two
}

// NewGrid returns the narrowest words that hold a sum within ±bound, from users
// that each round to a step of at most finest. If the widest word is too narrow
// for that, the step is as fine as it allows.
func NewGrid(count int, bound, finest float64, users int) Grid {
	_, whole := math.Frexp(bound)
	// One bit for the sign, and one for the users' rounding.
	step := math.Ldexp(1, whole-(MaxBits-2))
	if finest > step {
		_, exponent := math.Frexp(finest)
		step = math.Ldexp(1, exponent-1)
	}
	_, magnitude := math.Frexp(bound/step + float64(users))
	return Grid{Segment{count, magnitude + 1}, step}
}

// Decode gives the values of a sum of words.
func (g Grid) Decode(w Words) []float64 {
	values := make([]float64, g.Count)
	var words [256]int64 // which fill whole limbs, at any width
	for first := 0; first < g.Count; first += len(words) {
		some := words[:min(len(words), g.Count-first)]
		g.Unpack(some, w[first*g.Bits/8:])
		for i, n := range some {
			values[first+i] = float64(n) * g.Step
		}
	}
	return values
}
