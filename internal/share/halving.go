package share

import (
	"math/bits"

	"github.com/soothsum/soothsum/internal/field"
)

// A halving turns a claim into one of half its length, for a challenge r. An odd length gains a zero first.
//
//	(u₀ + r u₁) · (r v₀ + v₁) = u₀·v₁ + r t + r² u₁·v₀

// halvingsOf take so many entries down to one.
func halvingsOf(n int) int { return bits.Len(uint(n - 1)) }

func halves(x []field.Element) (first, second []field.Element) {
	if len(x)%2 == 1 {
		x = append(x, field.Element{})
	}
	return x[:len(x)/2], x[len(x)/2:]
}

// halveU and halveV overwrite their operand.
func halveU(u []field.Element, r field.Element) []field.Element {
	u0, u1 := halves(u)
	addMultiple(u0, u0, r, u1)
	return u0
}

func halveV(v []field.Element, r field.Element) []field.Element {
	v0, v1 := halves(v)
	addMultiple(v0, v1, r, v0)
	return v0
}

func (s *seat) proveByHalving() {
	for len(s.u) > 1 {
		u0, u1 := halves(s.u)
		v0, v1 := halves(s.v)
		s.others = [...]field.Element{dot(u0, v1), dot(u1, v0)}
		r := s.fold(s.others[:], s.pad[:])
		s.u, s.v = halveU(s.u, r), halveV(s.v, r)
	}
}

// lastEntry takes a verifier through the halvings, and gives what they leave of its vector.
func (s *seat) lastEntry() field.Element {
	x := s.v
	if s.isReceiver {
		x = s.u
	}
	points := make([]field.Element, halvingsOf(len(x)))
	for i := range points {
		points[i] = s.fold(s.others[:], s.pad[:])
	}
	return halved(x, points, s.isReceiver)
}

// leastRun is the length under which inner products cost more to set up than they save.
const leastRun = 64

// halved is u or v after a halving at each point. It may overwrite the vector.
//
// A verifier knows all the points at once. The first halvings bring together runs of the vector, and the later ones
// multiply each place of a run by the same number. So one inner product for each run does the later ones, which takes
// less time than halving and writes nothing.
func halved(x, points []field.Element, isU bool) field.Element {
	if len(x) > leastRun {
		runs, length := []span{{0, len(x)}}, len(x)
		for ; length > max(leastRun, len(runs)); length = (length + 1) / 2 {
			runs = cutAt(runs, (length+1)/2)
		}
		early := halvingsOf(len(runs))
		factors, sums := make([]field.Element, length, length+1), make([]field.Element, len(runs))
		setFactors(factors, points[early:], isU)
		inStretchesOf(len(runs), stretchSize/length, func(some span) {
			for i := some.from; i < some.to; i++ {
				sums[i] = field.Dot(runs[i].of(x), factors)
			}
		})
		x, points = sums, points[:early]
	}
	for _, r := range points {
		if isU {
			x = halveU(x, r)
		} else {
			x = halveV(x, r)
		}
	}
	return x[0]
}

// cutAt cuts each run in two, of which the first has up to so many entries.
func cutAt(runs []span, length int) []span {
	parts := make([]span, 0, 2*len(runs))
	for _, run := range runs {
		cut := min(run.from+length, run.to)
		parts = append(parts, span{run.from, cut}, span{cut, run.to})
	}
	return parts
}

// setFactors sets what halvings at some points multiply each entry by. It needs room for one more.
func setFactors(factors, points []field.Element, isU bool) {
	if len(points) == 0 {
		factors[0] = field.FromInt(1)
		return
	}
	half := (len(factors) + 1) / 2
	same, scaled := factors[:half], factors[half:2*half]
	setFactors(same, points[1:], isU)
	if !isU {
		copy(scaled, same)
		same, scaled = scaled, same
	}
	clear(scaled)
	field.AddMultiple(scaled, scaled, points[0], same)
}
