package vec

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Floats are entries in the clear, row by row. A single row stands for all the rows.
type Floats []float64

// Len implements [Entries].
func (f Floats) Len() int { return len(f) }

// expand repeats the vector's only row, or only column, to fill a shape.
func (v *Vector) expand(rows, width int) Floats {
	given := floatsOf(v.Entries)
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
	switch whole := len(a) == len(result) && len(b) == len(result); {
	case op == Add && whole:
		floats.AddTo(result, a, b)
	case op == Subtract && whole:
		floats.SubTo(result, a, b)
	case op == Multiply && whole:
		floats.MulTo(result, a, b)
	case op == Multiply && len(b) == 1:
		floats.ScaleTo(result, b[0], a)
	case op == Add:
		for n := range result {
			result[n] = a[n&i] + b[n&j]
		}
	case op == Subtract:
		for n := range result {
			result[n] = a[n&i] - b[n&j]
		}
	case op == Multiply:
		for n := range result {
			result[n] = a[n&i] * b[n&j]
		}
	case op == Divide:
		for n := range result {
			result[n] = within(a[n&i]/b[n&j], low, high)
		}
	case op == Min:
		for n := range result {
			result[n] = within(a[n&i], low, within(b[n&j], low, high))
		}
	case op == Max:
		for n := range result {
			result[n] = within(a[n&i], within(b[n&j], low, high), high)
		}
	default:
		f := slowOperations[op]
		for n := range result {
			result[n] = within(f(a[n&i], b[n&j]), low, high)
		}
	}
}

// within is several times quicker than min and max, which care for the sign of zero.
func within(x, low, high float64) float64 {
	if x < low {
		return low
	} else if x > high {
		return high
	}
	return x
}

var slowOperations = [...]func(a, b float64) float64{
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
