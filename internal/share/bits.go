package share

const wordBits = 64

// Bits is a server's two components of a vector of bits, which add up by XOR. It never changes.
// The last word's spare bits go through every step, and mean nothing.
//
// Inside this package it can also be several vectors of one length, such as the places of some numbers. A circuit then
// takes one step for them all. In a small run, a step for each would be much of the work.
type Bits struct {
	p         *Party
	n, places int
	parts     [sides]strided
}

// strided has the words of one place after another, which begin so far apart.
type strided struct {
	words  []uint64
	stride int
}

func wordsFor(n int) int { return (n + wordBits - 1) / wordBits }

// words are one component of one place.
func (x *Bits) words(side, place int) []uint64 {
	return x.parts[side].words[place*x.parts[side].stride:][:wordsFor(x.n)]
}

// newBits makes so many places of n zeros.
func (p *Party) newBits(places, n int) Bits {
	x := Bits{p: p, n: n, places: places}
	if !p.isDry {
		size := places * wordsFor(n)
		words := make([]uint64, sides*size)
		x.parts = [sides]strided{{words[:size], wordsFor(n)}, {words[size:], wordsFor(n)}}
	}
	return x
}

// zero is one place of zeros.
func (x Bits) zero() Bits { return x.p.newBits(1, x.n) }

// local makes so many places with no message.
func (x Bits) local(places int, fill func(side, place int, words []uint64)) Bits {
	made := x.p.newBits(places, x.n)
	for side := 0; side < sides && !x.p.isDry; side++ {
		for place := range places {
			fill(side, place, made.words(side, place))
		}
	}
	return made
}

// slice is a stretch of the places.
func (x Bits) slice(from, to int) Bits {
	x.places = to - from
	for side := 0; side < sides && from < to && !x.p.isDry; side++ {
		x.parts[side].words = x.parts[side].words[from*x.parts[side].stride:]
	}
	return x
}

func (x Bits) from(place int) Bits { return x.slice(place, x.places) }
func (x Bits) at(place int) Bits   { return x.slice(place, place+1) }

// pairs takes the places two by two. rest has the last, if their number is odd.
func (x Bits) pairs() (low, high, rest Bits) {
	low, high, rest = x, x.from(min(1, x.places)), x.from(x.places&^1)
	low.places, high.places = x.places/2, x.places/2
	for side := range sides {
		low.parts[side].stride *= 2
		high.parts[side].stride *= 2
	}
	return low, high, rest
}

// each has the places one by one.
func (x Bits) each() []Bits {
	places := make([]Bits, x.places)
	for k := range places {
		places[k] = x.at(k)
	}
	return places
}

// stacked has all the places of some bits, in order.
func stacked(all ...Bits) Bits {
	places := 0
	for _, x := range all {
		places += x.places
	}
	if places == all[0].places {
		return all[0]
	}
	return all[0].local(places, func(side, place int, words []uint64) {
		i := 0
		for ; place >= all[i].places; i++ {
			place -= all[i].places
		}
		copy(words, all[i].words(side, place))
	})
}

// reversed has the last place first.
func (x Bits) reversed() Bits {
	return x.local(x.places, func(side, place int, words []uint64) { copy(words, x.words(side, x.places-1-place)) })
}

// Xor sends nothing.
func (x Bits) Xor(y Bits) Bits {
	return x.local(x.places, func(side, place int, sum []uint64) {
		a, b := x.words(side, place)[:len(sum)], y.words(side, place)[:len(sum)]
		for i := range sum {
			sum[i] = a[i] ^ b[i]
		}
	})
}

// Not sends nothing.
func (x Bits) Not() Bits {
	return x.local(x.places, func(side, place int, flipped []uint64) {
		copy(flipped, x.words(side, place))
		for i := 0; i < len(flipped) && x.p.component(side) == 0; i++ {
			flipped[i] = ^flipped[i]
		}
	})
}

// keeping has zero in place of the components that are not kept. zero is one place of zeros.
func (x Bits) keeping(zero Bits, kept [Servers]bool) Bits {
	for side := range x.parts {
		if !kept[x.p.component(side)] {
			x.parts[side] = strided{zero.parts[side].words, 0}
		}
	}
	return x
}
