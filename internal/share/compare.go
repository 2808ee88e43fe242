package share

import "slices"

// addends sees some places of numbers whose size is under 2^bits as the sums of two others. A row of full adders turns
// the three components into their sum and their carries, which are the majorities.
func (x Numbers) addends(first, count, bits int) (sums, carries Bits) {
	from := max(first-1, 0)
	sums = x.places(from, first+count-from, bits)
	carries = majorities(sums.slice(0, sums.places-1))
	if first == 0 { // no carry comes into the lowest place
		return sums, stacked(sums.zero(), carries)
	}
	return sums.from(1), carries
}

// inPairs says of each two places of a sum whether they pass a carry on, and whether they make one. That takes three
// ANDs, where a tree from single places would take four. The lowest place stays alone if their number is odd.
// No carry comes into the lowest, so propagates lacks that.
func inPairs(a, b Bits) (propagates, generates Bits) {
	alone := a.places % 2
	lowA, highA, _ := a.from(alone).pairs()
	lowB, highB, _ := b.from(alone).pairs()
	highOne, above := highA.Xor(highB), 1-alone
	products := And(
		[]Bits{a.slice(0, alone), lowA, lowA.from(above).Xor(lowB.from(above))},
		[]Bits{b.slice(0, alone), lowB, highOne.from(above)},
	)
	// The higher place passes on the lower one's carry if its bits differ, and otherwise gives its own bit.
	changes := highOne.And(products[1].Xor(highA))
	return products[2], stacked(products[0], changes.Xor(highA))
}

// carry is the one out of the highest place. Neighbouring stretches of places are joined in pairs.
// propagates lacks the lowest place.
func carry(propagates, generates Bits) Bits {
	for generates.places > 1 {
		low, high, rest := generates.pairs()
		lowPropagates, highPropagates, restPropagates := propagates.from(1).pairs()
		products := And([]Bits{stacked(propagates.at(0), highPropagates), highPropagates}, []Bits{low, lowPropagates})
		propagates, generates = stacked(products[1], restPropagates), stacked(high.Xor(products[0]), rest)
	}
	return generates
}

// Negative is set where x < 0, for numbers whose size is under 2^bits.
func (x Numbers) Negative(bits int) Bits {
	a, b := x.addends(1, max(bits, 2), bits)
	sign := a.places - 1
	return a.at(sign).Xor(b.at(sign)).Xor(carry(inPairs(a.slice(0, sign), b.slice(0, sign))))
}

// lowBits has the lowest bit of numbers whose size is under 2^bits, or the lowest two.
func (x Numbers) lowBits(count, bits int) []Bits {
	sums := x.places(0, count, bits).each()
	if count == 2 {
		sums[1] = sums[1].Xor(majorities(sums[0]))
	}
	return sums
}

// majorities are those of each place's three components.
func majorities(sums Bits) Bits {
	zero := sums.zero()
	left, right := sums.keeping(zero, [Servers]bool{0: true, 2: true}), sums.keeping(zero, [Servers]bool{1: true, 2: true})
	return left.And(right).Xor(sums.keeping(zero, [Servers]bool{2: true}))
}

// LeadingZeros takes numbers from 2^lowest to under 2^bits. It gives the bits, from the lowest, of a count k of at most
// bits − lowest, for which x·2ᵏ is from 2^(bits−1) to under 2^(bits+1).
//
// It needs no carry. The addends of a small positive sum begin with ones that cancel, and the first place that breaks
// the pattern is within one of the sum's leading one.
func (x Numbers) LeadingZeros(lowest, bits int) []Bits {
	top := bits - lowest
	a, b := x.addends(lowest, top+1, bits)
	one, both := a.Xor(b), a.slice(0, top).And(b.slice(0, top))
	cancels := one.from(1).Xor(one.slice(0, top)).Xor(both).Not()
	return leadingOnes(cancels.reversed())
}

// leadingOnes counts the ones before the first zero, and gives that count's bits from the lowest.
//
// Neighbouring stretches of places are joined in pairs. Each says whether all of it is set, and otherwise has a count.
func leadingOnes(places Bits) (counts []Bits) {
	all := stacked(places, places.zero())
	for all.places > 1 {
		first, second, rest := all.pairs()
		later := []Bits{second}
		for _, count := range counts {
			_, ofSecond, _ := count.pairs()
			later = append(later, ofSecond)
		}
		products := And(slices.Repeat([]Bits{first}, len(later)), later)
		for k, count := range counts {
			ofFirst, _, ofRest := count.pairs()
			counts[k] = stacked(ofFirst.Xor(products[1+k]), ofRest)
		}
		// The last stretch has the zero, so rest is never set.
		counts = append(counts, stacked(first.Xor(products[0]), rest))
		all = stacked(products[0], rest)
	}
	return counts
}

// Below is set where the number with these bits, from the lowest, is under a public limit.
func Below(places []Bits, limit int) Bits {
	zero := places[0].zero()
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
	return carry(stacked(propagates...).from(1), stacked(generates...))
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
