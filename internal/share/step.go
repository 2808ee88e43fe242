package share

import "github.com/soothsum/soothsum/internal/field"

// A step gives shared numbers, to which each of its provers adds a vector. The claim is that a random weighted sum of
// that vector is u·v.
type step interface {
	output() Numbers
	// terms is the length of u and v, or zero if a server has nothing to add.
	terms(prover int) int
	// prepare sets the output to what each component's holders can work out alone.
	prepare()
	// values sets this server's vector, which is zero at first.
	values(vector []field.Element)
	// u and v are given the side on which this server has the prover's component.
	u(prover, side int, u, weights []field.Element)
	v(prover, side int, v, weights []field.Element)
}

// take returns when a step's output is there. It is checked on the next trip.
func (p *Party) take(next step) Numbers {
	q := &p.waiting
	size := next.output().n
	if q.numbers == nil || q.numbers.size+size > blockSize {
		q.numbers = &numberBatch{}
		q.batches = append(q.batches, q.numbers)
	}
	q.numbers.steps = append(q.numbers.steps, next)
	q.numbers.size += size
	p.awaitTrip()
	return next.output()
}

// numberBatch joins steps' claims in one. Every entry has a weight of its own, which is drawn after all their messages.
type numberBatch struct {
	steps []step
	size  int
}

func (b *numberBatch) prepare() {
	for _, each := range b.steps {
		each.prepare()
	}
}

func (b *numberBatch) claim(prover int) claim {
	c := claim{challenges: 1}
	for _, each := range b.steps {
		if terms := each.terms(prover); terms > 0 {
			c.terms += terms
			c.messageBytes += each.output().n * field.Bytes
		}
	}
	return c
}

// visit gives each step that a prover has a part in, with its places in the message and in the claim.
func (b *numberBatch) visit(prover int, visit func(each step, entries, terms span)) {
	var entries, terms span
	for _, each := range b.steps {
		if n := each.terms(prover); n > 0 {
			entries, terms = entries.next(each.output().n), terms.next(n)
			visit(each, entries, terms)
		}
	}
}

func (b *numberBatch) deal(s *seat) (setClaim func()) {
	n := b.claim(s.prover).messageBytes / field.Bytes
	// Each seat has the message, or else the pad. The prover has both.
	piece := spareNumbers.borrow(n)
	pad := *piece
	if s.isProver() {
		space := spareNumbers.borrow(n)
		defer spareNumbers.giveBack(space)
		pad = *space
		inStretches(n, func(part span) { clear(part.of(*piece)) })
		b.visit(s.prover, func(each step, entries, _ span) { each.values(entries.of(*piece)) })
	}
	s.split(*piece, pad)
	b.visit(s.prover, func(each step, entries, _ span) {
		parts := each.output().parts
		if s.isReceiver {
			addTo(parts[s.first], entries.of(*piece))
		}
		if s.isPadHolder {
			addTo(parts[s.second], entries.of(pad))
		}
	})
	return func() { b.setClaim(s, piece) }
}

// setClaim gives the piece back.
func (b *numberBatch) setClaim(s *seat, piece *[]field.Element) {
	space := spareNumbers.borrow(len(*piece))
	defer spareNumbers.giveBack(space)
	weights := *space
	s.weights().numbers(weights)
	if !s.isProver() {
		s.t = dot(*piece, weights)
	}
	spareNumbers.giveBack(piece)
	b.visit(s.prover, func(each step, entries, terms span) {
		if s.isReceiver {
			each.u(s.prover, s.first, terms.of(s.u), entries.of(weights))
		}
		if s.isPadHolder {
			each.v(s.prover, s.second, terms.of(s.v), entries.of(weights))
		}
	})
}

// span is a stretch of a vector.
type span struct{ from, to int }

func (s span) len() int                             { return s.to - s.from }
func (s span) next(n int) span                      { return span{s.to, s.to + n} }
func (s span) of(x []field.Element) []field.Element { return x[s.from:s.to] }
