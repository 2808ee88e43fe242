package share

import "slices"

// addends sees some places of numbers whose size is under 2^bits as the sums of two others. A row of full adders turns
// the three components into their sum and their carries, which are the majorities.
func (x Numbers) addends(first, count, bits int) (sums, carries []Bits) {
	from := max(first-1, 0)
	sums = x.places(from, first+count-from, bits)
	carries = majorities(sums[:len(sums)-1])
	if first == 0 { // no carry comes into the lowest place
		return sums, append([]Bits{sums[0].zeros()}, carries...)
	}
	return sums[1:], carries
}

// room is for so many vectors. In a small run, growing these lists would be much of the work.
func room(n int) []Bits { return make([]Bits, 0, n) }

func xorEach(x, y []Bits) []Bits {
	sums := make([]Bits, len(x))
	for k := range x {
		sums[k] = x[k].Xor(y[k])
	}
	return sums
}

// inPairs says of each two places of a sum whether they pass a carry on, and whether they make one. That takes three
// ANDs, where a tree from single places would take four. The lowest place stays alone if their number is odd.
func inPairs(a, b []Bits) (propagates, generates []Bits) {
	one, alone := xorEach(a, b), len(a)%2
	left, right := append(room(len(a)), a[:alone]...), append(room(len(a)), b[:alone]...)
	for low := alone; low < len(a); low += 2 {
		left, right = append(left, a[low], one[low]), append(right, b[low], one[low+1])
	}
	products := And(left, right)
	propagates, generates = append(room(len(a)/2+1), one[:alone]...), append(room(len(a)/2+1), products[:alone]...)

	// The higher place passes on the lower one's carry if its bits differ, and otherwise gives its own bit.
	left, right = left[:0], right[:0]
	for low := alone; low < len(a); low += 2 {
		propagates = append(propagates, products[low+1])
		left, right = append(left, one[low+1]), append(right, products[low].Xor(a[low+1]))
	}
	for i, change := range And(left, right) {
		generates = append(generates, change.Xor(a[alone+2*i+1]))
	}
	return propagates, generates
}

// carry is the one out of the highest place. Neighbouring stretches of places are joined in pairs.
func carry(propagates, generates []Bits) Bits {
	for len(generates) > 1 {
		left, right := room(len(generates)), room(len(generates))
		for low := 0; low+1 < len(generates); low += 2 {
			left, right = append(left, propagates[low+1]), append(right, generates[low])
			if low > 0 { // no carry comes into the lowest
				left, right = append(left, propagates[low+1]), append(right, propagates[low])
			}
		}
		products := And(left, right)
		joinedPropagates, joinedGenerates := []Bits{{}}, []Bits{generates[1].Xor(products[0])}
		for low := 2; low < len(generates); low += 2 {
			if low+1 == len(generates) {
				joinedPropagates = append(joinedPropagates, propagates[low])
				joinedGenerates = append(joinedGenerates, generates[low])
				break
			}
			joinedGenerates = append(joinedGenerates, generates[low+1].Xor(products[low-1]))
			joinedPropagates = append(joinedPropagates, products[low])
		}
		propagates, generates = joinedPropagates, joinedGenerates
	}
	return generates[0]
}

// Negative is set where x < 0, for numbers whose size is under 2^bits.
func (x Numbers) Negative(bits int) Bits {
	sign := max(bits, 2)
	a, b := x.addends(0, sign+1, bits)
	return a[sign].Xor(b[sign]).Xor(carry(inPairs(a[1:sign], b[1:sign])))
}

// lowBits has the lowest bit of numbers whose size is under 2^bits, or the lowest two.
func (x Numbers) lowBits(count, bits int) []Bits {
	sums := x.places(0, count, bits)
	if count == 2 {
		sums[1] = sums[1].Xor(majorities(sums[:1])[0])
	}
	return sums
}

// majorities are those of each vector's three components.
func majorities(sums []Bits) []Bits {
	zero := sums[0].zeros()
	left, right := room(len(sums)), room(len(sums))
	for _, sum := range sums {
		left = append(left, sum.keeping(zero, [Servers]bool{0: true, 2: true}))
		right = append(right, sum.keeping(zero, [Servers]bool{1: true, 2: true}))
	}
	majorities := And(left, right)
	for k, sum := range sums {
		majorities[k] = majorities[k].Xor(sum.keeping(zero, [Servers]bool{2: true}))
	}
	return majorities
}

// LeadingZeros takes numbers from 2^lowest to under 2^bits. It gives the bits, from the lowest, of a count k of at most
// bits − lowest, for which x·2ᵏ is from 2^(bits−1) to under 2^(bits+1).
//
// It needs no carry. The addends of a small positive sum begin with ones that cancel, and the first place that breaks
// the pattern is within one of the sum's leading one.
func (x Numbers) LeadingZeros(lowest, bits int) []Bits {
	a, b := x.addends(lowest, bits-lowest+1, bits)
	one, both := xorEach(a, b), And(a[:len(a)-1], b[:len(b)-1])
	var cancels []Bits
	for i := len(one) - 1; i > 0; i-- {
		cancels = append(cancels, one[i].Xor(one[i-1]).Xor(both[i-1]).Not())
	}
	return leadingOnes(cancels)
}

// leadingOnes counts the ones before the first zero, and gives that count's bits from the lowest.
func leadingOnes(places []Bits) []Bits {
	// A stretch has a length that is a power of two. Its count is zero if all of it is set.
	type stretch struct {
		all   Bits
		count []Bits
	}
	zero := places[0].zeros()
	var stretches []stretch
	for _, place := range append(slices.Clip(places), zero) {
		stretches = append(stretches, stretch{all: place})
	}
	for len(stretches) > 1 {
		var left, right []Bits
		for i := 0; i+1 < len(stretches); i += 2 {
			for _, bit := range append(slices.Clip(stretches[i+1].count), stretches[i+1].all) {
				left, right = append(left, stretches[i].all), append(right, bit)
			}
		}
		products := And(left, right)
		var joined []stretch
		for i := 0; i < len(stretches); i += 2 {
			first := stretches[i]
			if i+1 == len(stretches) { // the last has the zero
				joined = append(joined, stretch{zero, append(first.count, zero)})
				break
			}
			both := stretch{all: products[len(first.count)]}
			for k, bit := range first.count {
				both.count = append(both.count, bit.Xor(products[k]))
			}
			both.count = append(both.count, first.all.Xor(both.all))
			joined, products = append(joined, both), products[len(both.count):]
		}
		stretches = joined
	}
	return stretches[0].count
}

// Below is set where the number with these bits, from the lowest, is under a public limit.
func Below(places []Bits, limit int) Bits {
	zero := places[0].zeros()
	if limit>>len(places) > 0 {
		return zero.Not()
	}
	// The limit plus the bits' complement carries just if the limit is larger.
	var propagates, generates []Bits
	for k, place := range places {
		if limit>>k&1 == 1 {
			propagates, generates = append(propagates, place), append(generates, place.Not())
		} else {
			propagates, generates = append(propagates, place.Not()), append(generates, zero)
		}
	}
	return carry(propagates, generates)
}

// Equals is set, for each of some public values, where the number with these bits is that value.
func Equals(places []Bits, values ...int) []Bits {
	matches := make([][]Bits, len(places)) // by place, and then by value
	for k, place := range places {
		for _, value := range values {
			matches[k] = append(matches[k], [...]Bits{place.Not(), place}[value>>k&1])
		}
	}
	for len(matches) > 1 {
		half := len(matches) / 2
		products := And(slices.Concat(matches[:half]...), slices.Concat(matches[half:2*half]...))
		matches = slices.AppendSeq(slices.Clone(matches[2*half:]), slices.Chunk(products, len(values)))
	}
	return matches[0]
}

// Choose gives the bits of a public value where a bit is set, and elsewhere those of a secret one.
func Choose(bit Bits, ifSet int, otherwise []Bits) []Bits {
	chosen := And(slices.Repeat([]Bits{bit.Not()}, len(otherwise)), otherwise)
	for k := range chosen {
		if ifSet>>k&1 == 1 {
			chosen[k] = chosen[k].Xor(bit)
		}
	}
	return chosen
}
