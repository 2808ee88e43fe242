package mask

import (
	"math"
	"slices"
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

// Encode writes the change from the faded held to now. It then sets held to
// what the cloud's total holds of this user, so the next change also makes good
// this one's rounding.
func (g Grid) Encode(w Words, now, held []float64, fade float64) {
	var batch [Batch]int64
	step, scale := g.Step, 1/g.Step
	for at := 0; at < len(now); at += Batch {
		steps := batch[:min(Batch, len(now)-at)]
		now, held := now[at:][:len(steps)], held[at:][:len(steps)]
		for i := range steps {
			kept := fade * held[i]
			change := math.RoundToEven((now[i] - kept) * scale)
			steps[i], held[i] = int64(change), kept+change*step
		}
		g.Pack(g.From(w, at), steps)
	}
}

// Decode appends the values of a sum of encoded words.
func (g Grid) Decode(values []float64, w Words) []float64 {
	values = slices.Grow(values, g.Count)
	var batch [Batch]int64
	for at := 0; at < g.Count; at += Batch {
		steps := batch[:min(Batch, g.Count-at)]
		g.Unpack(steps, g.From(w, at))
		for _, n := range steps {
			values = append(values, float64(n)*g.Step)
		}
	}
	return values
}
