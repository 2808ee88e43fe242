package vec

import "math"

// Vector has Width numbers for each entry of an index. It never changes.
//
// Its bounds follow from the program alone, and hold whatever the readings are.
// A back end sizes its words by them.
type Vector struct {
	Index     Index
	Width     int
	Low, High float64
	// Power is that of the readings' unit: 1 for a reading, 2 for a variance, and 0 for a weight. The range may be far
	// too wide for the readings, so a fixed-point back end keeps more bits for a higher power.
	Power float64
	// ColumnTotal, if it is stated, is what each entry's columns add up to. A back end may then work the last one out.
	ColumnTotal *float64
	Entries     Entries

	in     *Space
	spread *[Indexes]*Vector
	// askedIn is the round of a total over users.
	askedIn int
}

// Space is one run's vectors: their back end, and the public sizes that bound their sums.
type Space struct {
	Backend                Backend
	Users, Objects, Labels int
	// Readings is the most that one user has.
	Readings int
	// Tolerance is how far, as a share, the back end may move each term of a sum over users.
	Tolerance float64

	schedule
	constants map[float64]*Vector // a method uses the same few in every iteration
}

// New is a vector that is waiting for its entries.
func (s *Space) New(index Index, width int, low, high float64) *Vector {
	return &Vector{Index: index, Width: width, Low: low, High: high, in: s}
}

// Values are the readings, or for [Answer] the labels.
func (s *Space) Values(index Index, low, high float64) *Vector {
	v := s.New(index, 1, low, high)
	v.Power = Bit(s.Labels == 0)
	s.do(step{run: func() { v.Entries = s.Backend.Values(index) }})
	return v
}

// Votes has a column for each label, with a 1 in that of each submitted reading.
func (s *Space) Votes() *Vector {
	v := s.New(Submitted, s.Labels, 0, 1)
	s.do(step{run: func() { v.Entries = s.Backend.Votes(s.Labels) }})
	return v
}

// Numbers are those of the kept objects, among so many in the task.
func (s *Space) Numbers(listed int) *Vector {
	v := s.New(Object, 1, 0, float64(listed))
	s.do(step{run: func() { v.Entries = s.Backend.Numbers() }})
	return v
}

// Lookup gives each kept object its figure in a public table, by its number, or else zero. None may be negative.
func (s *Space) Lookup(table map[int]float64, most float64) *Vector {
	v := s.New(Object, 1, 0, most)
	s.do(step{run: func() { v.Entries = s.Backend.Lookup(table) }})
	return v
}

// Constant has one column for each value.
func (s *Space) Constant(values ...float64) *Vector {
	v := s.New(Public, len(values), math.Inf(1), math.Inf(-1))
	for _, value := range values {
		v.Low, v.High = min(v.Low, value), max(v.High, value)
	}
	v.Entries = Floats(values)
	return v
}

func (s *Space) number(c float64) *Vector {
	if s.constants == nil {
		s.constants = map[float64]*Vector{}
	}
	if s.constants[c] == nil {
		s.constants[c] = s.Constant(c)
	}
	return s.constants[c]
}

// like is a new vector in this one's unit.
func (v *Vector) like(index Index, width int, low, high float64) *Vector {
	made := v.in.New(index, width, low, high)
	made.Power = v.Power
	return made
}

// OfPower states the [Vector.Power], where the operations do not imply it.
func (v *Vector) OfPower(power float64) *Vector {
	stated := v.Within(v.Low, v.High)
	stated.Power = power
	return stated
}

// AddingUpTo states the [Vector.ColumnTotal], which must hold whatever users send.
func (v *Vector) AddingUpTo(total float64) *Vector {
	stated := v.Within(v.Low, v.High)
	stated.ColumnTotal = &total
	return stated
}

func powerOf(op Operation, a, b float64) float64 {
	switch op {
	case Multiply:
		return a + b
	case Divide:
		return a - b
	case Add, Subtract, Min, Max: // a constant takes the other's
		return max(a, b)
	case Round:
		return a
	case Sqrt:
		return a / 2
	default:
		return 0
	}
}

// To spreads the vector over a finer index.
func (v *Vector) To(index Index) *Vector {
	if v.Index == index {
		return v
	}
	if v.spread != nil && v.spread[index] != nil {
		return v.spread[index]
	}
	spread := v.like(index, v.Width, v.Low, v.High)
	spread.ColumnTotal = v.ColumnTotal
	v.in.do(step{func() { spread.Entries = v.in.Backend.Spread(v, index) }, [2]*Vector{v}, false})
	if v.in.aside { // later steps cannot count on it
		return spread
	}
	if v.spread == nil {
		v.spread = new([Indexes]*Vector)
	}
	v.spread[index] = spread
	return spread
}

// DropSpreads lets go of what [Vector.To] has made so far. It is for a vector that will outlive them, since they are long.
func (v *Vector) DropSpreads() { v.spread = nil }

// apply spreads the operands to the finer of their indexes. An object and a user meet at a reading.
func (v *Vector) apply(op Operation, other *Vector, low, high float64) *Vector {
	index := max(v.Index, other.Index)
	if min(v.Index, other.Index) == Object && index.OfUsers() {
		index = Reading
	}
	if v.Index != Public {
		v = v.To(index)
	}
	if other.Index != Public {
		other = other.To(index)
	}
	result := v.in.New(index, max(v.Width, other.Width), low, high)
	result.Power = powerOf(op, v.Power, other.Power)
	v.in.do(step{func() { result.Entries = v.in.Backend.Apply(op, result, v, other) }, [2]*Vector{v, other}, false})
	return result
}

// Within states tighter bounds than the operations imply. They must hold whatever users send, and also for the
// entries that a back end pads with. On shares, a bound that a user can break is a leak.
func (v *Vector) Within(low, high float64) *Vector {
	tight := v.like(v.Index, v.Width, max(v.Low, low), min(v.High, high))
	v.in.do(step{func() { tight.Entries = v.Entries }, [2]*Vector{v}, false})
	return tight
}

// Add is v + w, entry by entry.
func (v *Vector) Add(w *Vector) *Vector { return v.apply(Add, w, v.Low+w.Low, v.High+w.High) }

// Sub is v − w.
func (v *Vector) Sub(w *Vector) *Vector { return v.apply(Subtract, w, v.Low-w.High, v.High-w.Low) }

// Mul is v·w.
func (v *Vector) Mul(w *Vector) *Vector {
	a, b, c, d := v.Low*w.Low, v.Low*w.High, v.High*w.Low, v.High*w.High
	return v.apply(Multiply, w, min(a, b, c, d), max(a, b, c, d))
}

// Div is v/w, for a w whose lower bound is above zero.
func (v *Vector) Div(w *Vector) *Vector { return v.Ratio(w, math.Inf(1)) }

// Ratio divides, and saturates at ±most. A fixed-point back end has few bits for
// a quotient, so use it wherever the divisor can be tiny.
func (v *Vector) Ratio(w *Vector, most float64) *Vector {
	if w.Low <= 0 {
		panic("vec: a divisor has no lower bound above zero")
	}
	low, high := min(v.Low/w.Low, v.Low/w.High), max(v.High/w.Low, v.High/w.High)
	return v.apply(Divide, w, min(max(low, -most), most), min(high, most))
}

// Share is v/whole, for a whole that is the sum of v and other terms that are not negative. It needs no saturation.
func (v *Vector) Share(whole *Vector) *Vector { return v.Div(whole).Within(0, 1) }

// Min is the smaller of each pair.
func (v *Vector) Min(w *Vector) *Vector {
	return v.apply(Min, w, min(v.Low, w.Low), min(v.High, w.High))
}

// Max is the larger of each pair.
func (v *Vector) Max(w *Vector) *Vector {
	return v.apply(Max, w, max(v.Low, w.Low), max(v.High, w.High))
}

// Less is 1 where v < w, and otherwise 0.
func (v *Vector) Less(w *Vector) *Vector { return v.apply(Less, w, 0, 1) }

// Sqrt needs a lower bound of zero or more.
func (v *Vector) Sqrt() *Vector { return v.apply(Sqrt, v, math.Sqrt(v.Low), math.Sqrt(v.High)) }

// Log needs a lower bound above zero.
func (v *Vector) Log() *Vector { return v.apply(Log, v, math.Log(v.Low), math.Log(v.High)) }

// Exp is e to the power of each entry.
func (v *Vector) Exp() *Vector { return v.apply(Exp, v, math.Exp(v.Low), math.Exp(v.High)) }

// Nearest is the nearest whole number.
func (v *Vector) Nearest() *Vector {
	return v.apply(Nearest, v, math.Floor(v.Low+0.5), math.Floor(v.High+0.5))
}

// Round is for what users will be told. Its step must be above zero.
func (v *Vector) Round(step *Vector) *Vector {
	low := v.Low
	if low < step.Low { // it may round to zero
		low = min(low, 0)
	}
	return v.apply(Round, step, low, v.High)
}

// Roughly rounds a positive vector to within 2%.
func (v *Vector) Roughly() *Vector { return v.Round(v.Times(1.0 / 32)) }

// Plus adds a constant.
func (v *Vector) Plus(c float64) *Vector { return v.Add(v.in.number(c)) }

// Times multiplies by a constant.
func (v *Vector) Times(c float64) *Vector { return v.Mul(v.in.number(c)) }

// AtLeast raises entries to a constant.
func (v *Vector) AtLeast(c float64) *Vector { return v.Max(v.in.number(c)) }

// AtMost lowers entries to a constant.
func (v *Vector) AtMost(c float64) *Vector { return v.Min(v.in.number(c)) }

// Clamp keeps entries between two constants.
func (v *Vector) Clamp(low, high float64) *Vector { return v.AtLeast(low).AtMost(high) }

// Below is 1 where v < c.
func (v *Vector) Below(c float64) *Vector { return v.Less(v.in.number(c)) }

// Above is 1 where v > c.
func (v *Vector) Above(c float64) *Vector { return v.in.number(c).Less(v) }

// Inverse is 1/v.
func (v *Vector) Inverse() *Vector { return v.in.number(1).Div(v) }

// Square is v², which is known not to be negative.
func (v *Vector) Square() *Vector { return v.Mul(v).Within(0, math.Inf(1)) }

// Abs is |v|.
func (v *Vector) Abs() *Vector { return v.Max(v.Times(-1)).Within(0, math.Inf(1)) }

// Complement is 1 − v, which for a bit is its negation.
func (v *Vector) Complement() *Vector { return v.in.number(1).Sub(v) }

// Equals is for whole numbers.
func (v *Vector) Equals(w *Vector) *Vector { return v.Sub(w).Square().Below(0.5) }

// Choose takes bits.
func (v *Vector) Choose(ifSet, otherwise *Vector) *Vector {
	return v.Mul(ifSet).Add(v.Complement().Mul(otherwise)).Within(min(ifSet.Low, otherwise.Low), max(ifSet.High, otherwise.High))
}

// Total adds up each entry's columns.
func (v *Vector) Total() *Vector { return v.across(Add, float64(v.Width)) }

// Top is the largest of each entry's columns.
func (v *Vector) Top() *Vector { return v.across(Max, 1) }

func (v *Vector) across(op Operation, growth float64) *Vector {
	folded := v.like(v.Index, 1, v.Low*growth, v.High*growth)
	v.in.do(step{func() { folded.Entries = v.in.Backend.Across(op, v) }, [2]*Vector{v}, false})
	return folded
}

// Sum keeps all the precision there is.
func (v *Vector) Sum(to Index) *Vector { return v.SumInSteps(to, 0) }

// Count adds up whole numbers exactly.
func (v *Vector) Count(to Index) *Vector { return v.SumInSteps(to, 1) }

// SumInSteps allows each total to be off by about the precision.
func (v *Vector) SumInSteps(to Index, precision float64) *Vector {
	if to == Everyone && v.Index > User {
		v = v.Sum(User)
	}
	terms := float64(v.in.Objects)
	overUsers := v.Index.OfUsers() && !to.OfUsers()
	switch {
	case overUsers:
		terms = float64(v.in.Users) * (1 + v.in.Tolerance)
	case v.Index == Answer:
		terms = float64(v.in.Labels)
	case v.Index.OfUsers():
		terms = float64(v.in.Readings)
	}
	total := v.like(to, v.Width, min(v.Low, 0)*terms, max(v.High, 0)*terms)
	phase := v.in.Phase
	sum := func() {
		total.Entries = v.in.Backend.Sum(total, v, precision)
		if overUsers {
			v.in.noteAsked(total, phase)
		}
	}
	v.in.do(step{sum, [2]*Vector{v}, false})
	return total
}

// Mean is a weighted mean over the whole crowd, or over all objects. It takes one round.
func Mean(weight, v *Vector) *Vector {
	weights := weight.Sum(Everyone)
	total := weight.Mul(v).Sum(Everyone)
	return total.Ratio(weights.AtLeast(LeastWeight), max(v.High, -v.Low)).Clamp(v.Low, v.High)
}

// LeastWeight keeps a mean of nothing from dividing by zero. It is above the rounding of a sum.
const LeastWeight = 0x1p-30
