package share

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// word is an integer modulo 2¹²⁸, read as signed where that matters.
type word struct{ lo, hi uint64 }

const wordBytes = 16

// wordOf rounds to the nearest integer.
func wordOf(v float64) word {
	fraction, exponent := math.Frexp(math.Round(v))
	whole := int64(fraction * (1 << 53))
	return word{uint64(whole), uint64(whole >> 63)}.scale(exponent - 53)
}

func (x word) add(y word) word {
	lo, carry := bits.Add64(x.lo, y.lo, 0)
	hi, _ := bits.Add64(x.hi, y.hi, carry)
	return word{lo, hi}
}

func (x word) sub(y word) word {
	lo, borrow := bits.Sub64(x.lo, y.lo, 0)
	hi, _ := bits.Sub64(x.hi, y.hi, borrow)
	return word{lo, hi}
}

func (x word) xor(y word) word { return word{x.lo ^ y.lo, x.hi ^ y.hi} }

func (x word) and(mask uint64) word { return word{x.lo & mask, x.hi & mask} }

func (x word) mul(y word) word {
	hi, lo := bits.Mul64(x.lo, y.lo)
	return word{lo, hi + x.lo*y.hi + x.hi*y.lo}
}

func (x word) left(n uint) word {
	if n >= 64 {
		return word{0, x.lo << (n - 64)}
	}
	return word{x.lo << n, x.hi<<n | x.lo>>1>>(63-n)}
}

// right rounds down.
func (x word) right(n uint) word {
	if n >= 64 {
		return word{uint64(int64(x.hi) >> (n - 64)), uint64(int64(x.hi) >> 63)}
	}
	return word{x.lo>>n | x.hi<<1<<(63-n), uint64(int64(x.hi) >> n)}
}

// scale multiplies by 2ⁿ, and rounds to the nearest.
func (x word) scale(n int) word {
	if n >= 0 {
		return x.left(uint(n))
	}
	return x.right(uint(-n - 1)).add(word{1, 0}).right(1)
}

// signed reads the low n bits as a signed number.
func (x word) signed(n uint) word {
	if n > 64 {
		return word{x.lo, uint64(int64(x.hi<<((128-n)&63)) >> ((128 - n) & 63))}
	}
	lo := int64(x.lo<<((64-n)&63)) >> ((64 - n) & 63)
	return word{uint64(lo), uint64(lo >> 63)}
}

// low keeps n bits.
func (x word) low(n uint) word {
	mask := word{1, 0}.left(n).sub(word{1, 0})
	return word{x.lo & mask.lo, x.hi & mask.hi}
}

// wide is a whole signed product.
type wide struct{ low, high word }

func product(x, y word) wide {
	h0, l0 := bits.Mul64(x.lo, y.lo)
	h1, l1 := bits.Mul64(x.lo, y.hi)
	h2, l2 := bits.Mul64(x.hi, y.lo)
	h3, l3 := bits.Mul64(x.hi, y.hi)
	second, carry := bits.Add64(h0, l1, 0)
	l3, carry = bits.Add64(l3, h1, carry)
	h3, _ = bits.Add64(h3, 0, carry)
	second, carry = bits.Add64(second, l2, 0)
	l3, carry = bits.Add64(l3, h2, carry)
	h3, _ = bits.Add64(h3, 0, carry)
	// Read as unsigned, a negative factor is 2¹²⁸ too large.
	xSign, ySign := uint64(int64(x.hi)>>63), uint64(int64(y.hi)>>63)
	return wide{word{l0, second}, word{l3, h3}.sub(y.and(xSign)).sub(x.and(ySign))}
}

func (x wide) add(y wide) wide {
	var carry uint64
	x.low.lo, carry = bits.Add64(x.low.lo, y.low.lo, 0)
	x.low.hi, carry = bits.Add64(x.low.hi, y.low.hi, carry)
	x.high.lo, carry = bits.Add64(x.high.lo, y.high.lo, carry)
	x.high.hi, _ = bits.Add64(x.high.hi, y.high.hi, carry)
	return x
}

// drop divides by 2ⁿ, for an n above zero, and rounds to the nearest.
func (x wide) drop(n uint) word {
	a, b, c := x.low.lo, x.low.hi, x.high.lo
	switch {
	case n > 128:
		return x.high.scale(128 - int(n))
	case n > 64:
		a, b, c, n = b, c, x.high.hi, n-64
	}
	up, down := (n-1)&63, (64-n)&63
	return word{a>>up>>1 | b<<down, b>>up>>1 | c<<down}.add(word{a >> up & 1, 0})
}

// packed is words of a few bytes each, end to end. It has room for a whole word past the last,
// so a load has other bytes above its own. Nothing that is sent or kept depends on those.
type packed struct {
	bytes []byte
	size  int
}

func (p packed) at(i int) word {
	b := p.bytes[i*p.size : i*p.size+wordBytes]
	return word{binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[8:])}
}

// set must be called in ascending order.
func (p packed) set(i int, x word) {
	b := p.bytes[i*p.size : i*p.size+wordBytes]
	binary.LittleEndian.PutUint64(b, x.lo)
	binary.LittleEndian.PutUint64(b[8:], x.hi)
}

// unpack reads the low bits of each as a signed number.
func (p packed) unpack(words []word, bits uint) {
	for i := range words {
		words[i] = p.at(i).signed(bits)
	}
}

func (p packed) fill(words []word) {
	for i, x := range words {
		p.set(i, x)
	}
}

// group is how terms of so many bytes combine: by addition, or by XOR.
type group struct {
	size int
	xor  bool
}

func (g group) add(words []word, other packed) {
	if g.xor {
		for i, x := range words {
			words[i] = x.xor(other.at(i))
		}
		return
	}
	for i, x := range words {
		words[i] = x.add(other.at(i))
	}
}

func (g group) subtract(words []word, other packed) {
	if g.xor {
		g.add(words, other)
		return
	}
	for i, x := range words {
		words[i] = x.sub(other.at(i))
	}
}

func bytesFor(bits int) int { return (bits + 7) / 8 }
