package share

// placesOf turns n rows of so many bits into one vector for each place. read sets some rows' 64 bits from a place up.
func (p *Party) placesOf(n, count int, read func(side, from, place int, words []uint64)) Bits {
	x := p.newBits(count, n)
	var square [wordBits]uint64
	for side := 0; side < sides && !p.isDry; side++ {
		for first := 0; first < count; first += wordBits {
			for word := range wordsFor(n) {
				rows := min(wordBits, n-word*wordBits)
				read(side, word*wordBits, first, square[:rows])
				clear(square[rows:])
				transpose(&square)
				for i, bits := range square[:min(wordBits, count-first)] {
					x.words(side, first+i)[word] = bits
				}
			}
		}
	}
	return x
}

// transpose swaps ever smaller blocks across the diagonal.
// Eight rows at a time stay in registers for three sizes of block.
func transpose(square *[64]uint64) {
	for i := range 8 {
		swapEight(square, i, 8, 0x00000000ffffffff, 0x0000ffff0000ffff, 0x00ff00ff00ff00ff)
	}
	for i := range 8 {
		swapEight(square, 8*i, 1, 0x0f0f0f0f0f0f0f0f, 0x3333333333333333, 0x5555555555555555)
	}
}

func swapEight(s *[64]uint64, i, step int, large, medium, small uint64) {
	swap := func(x, y uint64, by int, mask uint64) (uint64, uint64) {
		moved := (x>>(by&63) ^ y) & mask
		return x ^ moved<<(by&63), y ^ moved
	}
	a, e := swap(s[i&63], s[(i+4*step)&63], 4*step, large)
	b, f := swap(s[(i+step)&63], s[(i+5*step)&63], 4*step, large)
	c, g := swap(s[(i+2*step)&63], s[(i+6*step)&63], 4*step, large)
	d, h := swap(s[(i+3*step)&63], s[(i+7*step)&63], 4*step, large)
	a, c = swap(a, c, 2*step, medium)
	b, d = swap(b, d, 2*step, medium)
	e, g = swap(e, g, 2*step, medium)
	f, h = swap(f, h, 2*step, medium)
	s[i&63], s[(i+step)&63] = swap(a, b, step, small)
	s[(i+2*step)&63], s[(i+3*step)&63] = swap(c, d, step, small)
	s[(i+4*step)&63], s[(i+5*step)&63] = swap(e, f, step, small)
	s[(i+6*step)&63], s[(i+7*step)&63] = swap(g, h, step, small)
}
