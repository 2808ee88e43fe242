package vec

import "sync"

// blockSize entries of each step of a formula stay in the cache together.
const blockSize = 512

// deferred is a long vector in the clear that has yet to be worked out. Most are used once, by
// the next step of a formula, and then need no memory of their own.
type deferred struct {
	op        Operation
	a, b      Entries // b is nil if it is a again
	length    int
	low, high float64
	uses      int
	known     Floats
}

// Len implements [Entries].
func (d *deferred) Len() int { return d.length }

// scratch holds *Floats.
var scratch = sync.Pool{New: func() any { return new(Floats) }}

// borrow lends memory, to be put back in scratch.
func borrow(n int) (buffer *Floats) {
	if buffer = scratch.Get().(*Floats); cap(*buffer) < n {
		*buffer = make(Floats, n)
	}
	*buffer = (*buffer)[:n]
	return buffer
}

// use counts one more step that reads the entries.
func use(e Entries) Entries {
	if d, ok := e.(*deferred); ok {
		d.uses++
	}
	return e
}

// floatsOf works entries out for good.
func floatsOf(e Entries) Floats {
	d, ok := e.(*deferred)
	if !ok {
		return e.(Floats)
	}
	if d.known == nil {
		known := make(Floats, d.length)
		d.fill(known, 0)
		d.known, d.a, d.b = known, nil, nil
	}
	return d.known
}

// part is as many entries as fit the buffer, which it may use, or else a single number for all of them.
func part(e Entries, from int, buffer Floats) Floats {
	if d, ok := e.(*deferred); ok && d.known == nil && d.uses == 1 {
		d.fill(buffer, from)
		return buffer
	} else if e.Len() == 1 {
		return e.(Floats)
	}
	return floatsOf(e)[from:][:len(buffer)]
}

func (d *deferred) fill(result Floats, from int) {
	second := borrow(blockSize)
	defer scratch.Put(second)
	for at := 0; at < len(result); at += blockSize {
		block := result[at:min(at+blockSize, len(result))]
		a := part(d.a, from+at, block)
		if d.b == nil {
			compute(d.op, block, a, a, d.low, d.high)
		} else {
			compute(d.op, block, a, part(d.b, from+at, (*second)[:len(block)]), d.low, d.high)
		}
	}
}
