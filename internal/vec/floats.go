package vec

import "math"

// Floats are entries in the clear, row by row. A single row stands for all the rows.
type Floats []float64

// Len implements [Entries].
func (f Floats) Len() int { return len(f) }

// expand repeats the vector's only row, or only column, to fill a shape.
func (v *Vector) expand(rows, width int) Floats {
	given := v.Entries.(Floats)
	if len(given) == rows*width && v.Width == width {
		return given
	}
	full := make(Floats, rows*width)
	for i := range rows {
		row, from := full[i*width:][:width], given[min(i*v.Width, len(given)-v.Width):]
		for column := range row {
			row[column] = from[min(column, v.Width-1)]
		}
	}
	return full
}

// compute fills result. Each operand is as long, or is a single number.
func compute(op Operation, result, a, b Floats, low, high float64) {
	// An operand that is a single number has its positions masked to zero.
	i, j := -min(len(a)-1, 1), -min(len(b)-1, 1)
	switch op {
	case Add:
		for n := range result {
			result[n] = a[n&i] + b[n&j]
		}
	case Subtract:
		for n := range result {
			result[n] = a[n&i] - b[n&j]
		}
	case Multiply:
		for n := range result {
			result[n] = a[n&i] * b[n&j]
		}
	default:
		f := slowOperations[op]
		for n := range result {
			result[n] = min(max(f(a[n&i], b[n&j]), low), high)
		}
	}
}

var slowOperations = [...]func(a, b float64) float64{
	Divide:  func(a, b float64) float64 { return a / b },
	Min:     func(a, b float64) float64 { return min(a, b) },
	Max:     func(a, b float64) float64 { return max(a, b) },
	Less:    func(a, b float64) float64 { return Bit(a < b) },
	Round:   roundToPowerOfTwo,
	Sqrt:    func(a, _ float64) float64 { return math.Sqrt(max(a, 0)) },
	Log:     func(a, _ float64) float64 { return math.Log(a) },
	Exp:     func(a, _ float64) float64 { return math.Exp(a) },
	Nearest: func(a, _ float64) float64 { return math.Floor(a + 0.5) },
}

// roundToPowerOfTwo rounds to the largest power of two that is at most step.
func roundToPowerOfTwo(value, step float64) float64 {
	const mantissa = 1<<52 - 1
	step = math.Float64frombits(math.Float64bits(step) &^ mantissa)
	return math.RoundToEven(value/step) * step
}

// Bit is 1 or 0.
func Bit(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
