package mask

import "math"

// Grid is a signed fixed-point scale: the number of fractional bits.
type Grid int

// NewGrid returns the finest grid on which the changes of this many users,
// each between two values within ±bound, cannot overflow a word.
func NewGrid(bound float64, users int) Grid {
	_, wholeBits := math.Frexp(2 * bound * float64(users))
	return Grid(8*WordBytes - 1 - wholeBits)
}

// Encode writes enc(now) − round(fade·enc(old)) for each value. A nil old
// counts as zeros.
func (g Grid) Encode(w Words, now, old []float64, fade float64) {
	scale := math.Ldexp(1, int(g))
	if old == nil {
		for i, v := range now {
			w.Set(i, int64(math.RoundToEven(v*scale)))
		}
		return
	}
	old = old[:len(now)]
	for i, v := range now {
		w.Set(i, int64(math.RoundToEven(v*scale))-int64(math.RoundToEven(fade*math.RoundToEven(old[i]*scale))))
	}
}

// Decode appends the values of a sum of encoded words.
func (g Grid) Decode(values []float64, w Words) []float64 {
	step := math.Ldexp(1, -int(g))
	for i := range w.Len() {
		values = append(values, float64(w.At(i))*step)
	}
	return values
}
