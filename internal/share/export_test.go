package share

import (
	"crypto/cipher"
	"crypto/sha256"
	"math"

	"github.com/soothsum/soothsum/internal/field"
)

// This file lets a test play a server that deviates. The product has no hook for that.

// RunDeviating is [Run], but calls deviate before each trip that the program asks for. That comes after the key toss.
func RunDeviating(config Config, program func(*Party) Numbers, deviate func(*Party)) (result Result, err error) {
	result, _, err = runWith(config, program, func(p *Party) {
		deviate(p)
		p.trip()
	})
	return result, err
}

// IsVerifying reports whether other cores have been given the last trip's proofs.
func (p *Party) IsVerifying() bool { return p.verifying != nil }

// Trips is how many have been made.
func (p *Party) Trips() int { return p.cost.Trips }

// IsChecking reports whether the coming trip has only checks, since an opening waits.
func (p *Party) IsChecking() bool { return p.unchecked && len(p.waiting.openings) > 0 }

// A Lie changes the first batch of the coming trip in which the server has a part, and reports whether there is one.
// The liar keeps the changed share itself, and proves what it has sent.
type Lie func(*Party) bool

func inBatch(change func(batch) batch) Lie {
	return func(p *Party) bool {
		for i, b := range p.waiting.batches {
			if b.claim(p.server).terms == 0 {
				continue
			}
			if changed := change(b); changed != nil {
				p.waiting.batches[i] = changed
				return true
			}
		}
		return false
	}
}

// proving changes the prover's seat before it deals.
type proving struct {
	batch
	change func(*seat)
}

func (b proving) deal(s *seat) func() {
	if s.isProver() {
		b.change(s)
	}
	return b.batch.deal(s)
}

// flipped is a stream whose first bit is wrong.
type flipped struct {
	cipher.Stream
	done bool
}

func (f *flipped) XORKeyStream(to, from []byte) {
	f.Stream.XORKeyStream(to, from)
	if !f.done {
		to[0] ^= 1
		f.done = true
	}
}

// WrongPad is off in one place, in a batch of any kind. Its proof would be right if the pad were what the liar says.
var WrongPad = inBatch(func(b batch) batch {
	return proving{b, func(s *seat) { s.pads = stream{&flipped{Stream: s.pads.Stream}} }}
})

type lyingStep struct {
	step
	errors []field.Element
}

func (s *lyingStep) values(vector []field.Element) {
	s.step.values(vector)
	field.Add(vector, vector, s.errors)
}

// withErrors adds to the first entries of a batch of numbers. They can be in different steps.
func withErrors(errors func(*seat) [2]field.Element) Lie {
	return inBatch(func(b batch) batch {
		numbers, isNumbers := b.(*numberBatch)
		if !isNumbers {
			return nil
		}
		return proving{b, func(s *seat) {
			left := new(errors(s))[:]
			for i, each := range numbers.steps {
				if each.terms(s.prover) > 0 {
					lying := &lyingStep{each, make([]field.Element, each.output().n)}
					left = left[copy(lying.errors, left):]
					numbers.steps[i] = lying
				}
			}
		}}
	})
}

// These are wrong values.
var (
	OneMore    = withErrors(func(*seat) [2]field.Element { return [2]field.Element{one} })
	FarOff     = withErrors(func(*seat) [2]field.Element { return [2]field.Element{field.PowerOfTwo(-1)} })
	Cancelling = withErrors(func(*seat) [2]field.Element { return [2]field.Element{one, field.FromInt(-1)} })
	// Foreseen would be hidden by the weights, if those did not depend on the message.
	Foreseen = withErrors(func(s *seat) [2]field.Element {
		var weights [2]field.Element
		early := &seat{isReceiver: true, transcript: s.transcript, challenges: cursor{make([]byte, challengeBytes)}}
		early.weights().numbers(weights[:])
		return [2]field.Element{weights[1], field.Element{}.Sub(weights[0])}
	})
)

// WrongOrder has the server draw another order than its neighbour on a side does, for its next shuffle.
func (p *Party) WrongOrder(side int) {
	p.links[side].common = stream{&flipped{Stream: p.links[side].common.Stream}}
}

// Planted has one number, of which a component is as near to p/2 as can be.
func (p *Party) Planted(value int64, near int) Numbers {
	var components [Servers]field.Element
	components[near], components[Servers-near] = field.PowerOfTwo(-1), field.FromInt(12345)
	components[0] = field.FromInt(value).Sub(components[1]).Sub(components[2])
	return p.local(1, 1, func(side int, part []field.Element) { part[0] = components[p.component(side)] })
}

// Adopt rounds a planted number as its two holders of component 0 both would, had they agreed on the wrong one.
func (p *Party) Adopt(value int64, near, drop int) Numbers {
	var integers [Servers][1]field.Integer
	// The holder of component 0 that lacks the planted one gets it wrong.
	misled := []int{1: 2, 2: 0}[near]
	for component, server := range [Servers]int{misled, 1, 1} {
		holder := &Party{server: server}
		side, _ := holder.sideOf(component)
		lifted(holder.Planted(value, near)).integers(side, 0, integers[component][:])
	}
	return p.local(1, 1, func(side int, part []field.Element) { field.Round(part, integers[p.component(side)][:], drop) })
}

// Streams has the start of each that the server's keys give.
func (p *Party) Streams() (starts []Seed) {
	for _, l := range p.links {
		for _, s := range []stream{l.mine.stream(0), l.theirs.stream(0), l.common} {
			var start Seed
			s.read(start[:])
			starts = append(starts, start)
		}
	}
	return starts
}

// Fault has a bug on each core.
func Fault() { onAllCores(8, func(int) { panic("out of order") }) }

// Factors are the last entries of the proofs that the server has just verified.
func (p *Party) Factors() (factors []field.Element) {
	p.awaitHalves()
	for _, l := range p.links {
		for _, h := range l.halves {
			factors = append(factors, h.factor)
		}
	}
	return factors
}

// FirstChallenge is that of a product of zeros, for a prover with these seeds for its salts and its pads.
func FirstChallenge(salts, pads byte) Digest {
	p := &Party{}
	zero := p.Zeros(1)
	b := &numberBatch{steps: []step{&product{pattern: Entrywise(1), parts: span{0, 1}, pairs: []Factors{{zero, zero}}, sums: p.Zeros(1)}}}
	message, size := b.claim(0).sizes()
	challenges := make([]byte, size)
	s := &seat{batch: b, isReceiver: true, isPadHolder: true, second: after, message: cursor{make([]byte, message)}, challenges: cursor{challenges}}
	s.salts, s.pads = newKey(Seed{salts}).stream(0), newKey(Seed{pads}).stream(0)
	s.begin()
	s.finish()
	return sha256.Sum256(challenges[:challengeBytes])
}

// Placed takes rows to their positions.
func Placed(positions, rows Numbers) Numbers {
	order, _ := newOrder(positions, 0, ascending)
	return order.apply(rows)
}

// OpenLowBits is what opens positions.
func (x Numbers) OpenLowBits(count, bits int) ([]int32, Numbers) { return x.openLowBits(count, bits) }

// RiskOf is that of one lift of so many bits.
func RiskOf(bits int) float64 { return math.Ldexp(4, bits-field.Bits) }

// Server is the party's number.
func (p *Party) Server() int { return p.server }

// MostInTurns and EnterTurns are the turnstile's.
const MostInTurns = mostInTurns

func (p *Party) EnterTurns(entries int) (leave func()) { return p.enterTurns(entries) }

// Shuffled is in a fresh order.
func (r Records) Shuffled() Records { return r.In(r.Shuffle()) }

// DrawMasks are those that [LongNumber] would draw next.
func (p *Party) DrawMasks(n, width int) [sides][]int64 { return p.drawMasks(n, width) }
