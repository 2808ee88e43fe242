package share

import "math"

// blockSize is how many numbers a long step takes at a time. Its working space then fits the
// cache, and a message is still long beside the trip between servers.
const blockSize = 1 << 15

func (p *Party) inBlocks(x Fixed, step func(Fixed) Fixed) Fixed {
	if x.Len() <= blockSize {
		return step(x)
	}
	a, b := make([]word, 0, x.Len()), make([]word, 0, x.Len())
	var part Fixed
	for from := 0; from < x.Len(); from += blockSize {
		part = step(x.slice(from, min(from+blockSize, x.Len())))
		a, b = append(a, part.a...), append(b, part.b...)
	}
	part.a, part.b = a, b
	return part
}

// addends looks at x as the sum of m, which the pair know, and of what the dealer knows.
// For some places, it says where just one of the two has a 1, and where both have.
func (p *Party) addends(x Fixed, from, count int) (one, both []Bit) {
	n, known := x.Len(), x.a
	if p.role == Dealer {
		known = make([]word, n)
		for i := range known {
			known[i] = x.a[i].add(x.b[i])
		}
	}
	for _, plane := range planes(known, from, count) {
		sum, carry := Bit{a: plane, n: n}, Bit{a: make([]uint64, len(plane)), n: n, paired: true}
		switch p.role {
		case First:
			sum.b = mixed(nil, p.dealt(First, 1, bytesFor(n)))
		case Second:
			sum.b = mixed(nil, p.receive(Dealer, 1, bytesFor(n)))
		default:
			sum.a = mixed(nil, p.dealt(First, 1, bytesFor(n)))
			sum.b = xorLimbs(plane, sum.a)
			p.sendLimbs(Second, sum.b, n)
		}
		for i := 0; i < len(plane) && p.role != Dealer; i++ {
			carry.a[i] = plane[i] & sum.b[i]
		}
		one, both = append(one, sum), append(both, carry)
	}
	return one, both
}

// carry is the one out of the highest place. Neighbouring stretches of places are joined in pairs.
func (p *Party) carry(propagates, generates []Bit) Bit {
	for n := len(generates); n > 1; n = (n + 1) / 2 {
		var needed []*Bit
		for low := 0; low+1 < n; low += 2 {
			if needed = append(needed, &generates[low], &propagates[low+1]); low > 0 { // no carry comes into the lowest
				needed = append(needed, &propagates[low])
			}
		}
		p.reshareBits(needed...)
		for low := 0; low < n; low += 2 {
			generated, propagated := generates[low], propagates[low]
			if low+1 < n {
				if generated = p.xor(generates[low+1], p.and(propagates[low+1], generated)); low > 0 {
					propagated = p.and(propagates[low+1], propagated)
				}
			}
			generates[low/2], propagates[low/2] = generated, propagated
		}
	}
	return generates[0]
}

// Negative is 1 where x < 0, and otherwise 0.
func (p *Party) Negative(x Fixed) Fixed {
	return p.inBlocks(x, func(x Fixed) Fixed {
		sign := valueBits(x.bound, x.frac)
		one, both := p.addends(x, 0, sign+1)
		return p.Number(p.xor(one[sign], p.carry(one[:sign], both[:sign])))
	})
}

// Clamp raises x to low and lowers it to high. Either can be nil.
func (p *Party) Clamp(x Fixed, low, high *Fixed) Terms {
	clamped, changes := p.Terms(x), [2]Terms{}
	p.Together(len(changes), func(side int) {
		if side == 0 && low != nil {
			excess := x.Sub(*low)
			changes[side] = p.Multiply(p.Negative(excess), excess)
		} else if side == 1 && high != nil {
			room := high.Sub(x)
			changes[side] = p.Multiply(p.Negative(room), room)
		}
	})
	if low != nil {
		clamped = clamped.Sub(changes[0])
	}
	if high != nil {
		clamped = clamped.Add(changes[1])
	}
	return clamped
}

// Nearest rounds to a whole number, with no error.
func (p *Party) Nearest(x Fixed) Fixed {
	if x.frac <= 0 {
		return x
	}
	return p.inBlocks(x.Add(p.Constant(x, 0.5)), func(x Fixed) Fixed {
		whole := Terms{exact: true, words: func(int, int) []word {
			words := make([]word, x.Len())
			for i := range words {
				switch p.role {
				case First:
					words[i] = x.a[i].right(uint(x.frac))
				case Dealer:
					words[i] = x.a[i].add(x.b[i]).right(uint(x.frac))
				}
			}
			return words
		}}
		return p.Reshare(whole.Add(p.number(p.carry(p.addends(x, 0, x.frac)))), math.Ceil(x.bound))
	})
}

// prefixAll gives each bit the AND of itself and all before it.
func (p *Party) prefixAll(bits []Bit) {
	// Halving first takes two rounds, and saves more bytes than it costs only on long lists.
	const short = 24
	if len(bits) > short {
		p.reshareBits(pointers(bits)...)
		pairs := make([]Bit, len(bits)/2)
		for i := range pairs {
			pairs[i] = p.and(bits[2*i], bits[2*i+1])
		}
		p.prefixAll(pairs)
		p.reshareBits(pointers(pairs)...)
		for i, pair := range pairs {
			if bits[2*i+1] = pair; 2*i+2 < len(bits) {
				bits[2*i+2] = p.and(pair, bits[2*i+2])
			}
		}
		return
	}
	for half := 1; half < len(bits); half *= 2 {
		var needed []*Bit
		for i := half; i < len(bits); i++ {
			if i&half != 0 {
				needed = append(needed, &bits[i], &bits[i&^(half-1)-1])
			}
		}
		p.reshareBits(needed...)
		for i := half; i < len(bits); i++ {
			if i&half != 0 {
				bits[i] = p.and(bits[i], bits[i&^(half-1)-1])
			}
		}
	}
}

// leadingOne marks a place i, from lowest to highest, such that 2^(i−1) ≤ x < 2^(i+1) in x's last
// place. The pair get XOR shares of a word whose bit highest − i alone is set.
//
// It needs no carry. The addends of a small positive sum begin with ones that cancel,
// and the first place that breaks the pattern is within one of the sum's leading one.
func (p *Party) leadingOne(x Fixed, lowest, highest int) []word {
	one, both := p.addends(x, lowest, highest-lowest+1)
	cancels := make([]Bit, highest-lowest)
	for k := range cancels {
		i := highest - lowest - k
		cancels[k] = p.not(p.xor(one[i], p.xor(one[i-1], both[i-1])))
	}
	p.prefixAll(cancels)
	marks, before := make([][]uint64, len(cancels)+1), p.not(Bit{a: make([]uint64, limbs(x.Len())), n: x.Len(), paired: true})
	for k, through := range cancels {
		through = p.foldBits(p.bitTerms(through))
		marks[k], before = xorLimbs(before.a, through.a), through
	}
	if marks[len(cancels)] = before.a; p.role == Dealer {
		return make([]word, x.Len())
	}
	return unplanes(marks, x.Len())
}

// lookUp reads tables at the marked places. The pair's shares of a mark differ in one bit,
// so the sums of the entries at their ones differ by that entry, with a sign that a table of ones gives.
func (p *Party) lookUp(marks []word, tables ...Fixed) []Fixed {
	ones := tableOf(tables[0].Len(), 0, func(int) float64 { return 1 })
	signed := make([]Fixed, 1+len(tables))
	p.Together(len(signed), func(i int) {
		table := append(tables[:len(tables):len(tables)], ones)[i]
		signed[i] = p.reshare(Terms{paired: true, words: func(int, int) []word { return p.sumMarked(marks, table.a) }}, table.bound, table.frac)
	})
	p.Together(len(tables), func(i int) {
		signed[i] = p.reshare(p.Multiply(signed[i], signed[len(tables)]), tables[i].bound, tables[i].frac)
	})
	return signed[:len(tables)]
}

// tableOf is public, and has only its first component.
func tableOf(n, frac int, entry func(i int) float64) Fixed {
	table := Fixed{frac: frac}
	for i := range n {
		table.a, table.bound = append(table.a, wordOf(math.Ldexp(entry(i), frac))), max(table.bound, math.Abs(entry(i)))
	}
	return table
}

func (p *Party) sumMarked(marks, table []word) []word {
	sums := make([]word, len(marks))
	for first := 0; first < len(table) && p.role != Dealer; first += 8 {
		var ofByte [256]word
		for bit, entry := range table[first:min(first+8, len(table))] {
			if p.role == Second {
				entry = word{}.sub(entry)
			}
			for below := range 1 << bit {
				ofByte[1<<bit+below] = ofByte[below].add(entry)
			}
		}
		for i, mark := range marks {
			sums[i] = sums[i].add(ofByte[uint8(mark.right(uint(first)).lo)])
		}
	}
	return sums
}
