package share

import "github.com/soothsum/soothsum/internal/field"

// A linear map is known only to the pair of servers who hold one component.
type linear struct {
	pair    int
	in, out int
	// These overwrite their first argument. The third server never calls them.
	apply, transpose func(to, from []field.Element)
}

// then joins two maps of one pair.
func (m linear) then(next linear) linear {
	through := func(first, second func(to, from []field.Element)) func(to, from []field.Element) {
		return func(to, from []field.Element) {
			between := spareNumbers.borrow(m.out)
			defer spareNumbers.giveBack(between)
			first(*between, from)
			second(to, *between)
		}
	}
	return linear{m.pair, m.in, next.out, through(m.apply, next.apply), through(next.transpose, m.transpose)}
}

func (m linear) transposed() linear { return linear{m.pair, m.out, m.in, m.transpose, m.apply} }

// A turn is the step that applies a linear map. Its pair apply it to the component that they have in common, and each
// deals its other component, mapped. A weighted sum of that is the inner product of the component, which one verifier
// knows, with the weights mapped back, which the other knows.
type turn struct {
	linear
	x, mapped Numbers
	// hasOnlyComponent1 says that x lacks the others, which are zero.
	hasOnlyComponent1 bool
}

// through applies maps one after another. Neighbours that one pair knows take one turn.
func (x Numbers) through(maps ...linear) Numbers {
	if longest := max(x.n, maps[len(maps)-1].out); longest > waveSize && !x.p.isDry {
		leave := x.p.enterTurns(longest)
		defer leave()
	}
	for i := 0; i < len(maps); i++ {
		m := maps[i]
		for ; i+1 < len(maps) && maps[i+1].pair == m.pair; i++ {
			m = m.then(maps[i+1])
		}
		x = x.p.take(&turn{linear: m, x: x, mapped: x.p.Zeros(m.out)})
	}
	return x
}

// dealt is the component that a prover of a turn maps and deals. The third server has none.
func dealt(pair, prover int) (component int, deals bool) {
	switch prover {
	case pair:
		return (pair + 1) % Servers, true
	case (pair + 2) % Servers:
		return prover, true
	default:
		return 0, false
	}
}

func (s *turn) output() Numbers { return s.mapped }

func (s *turn) terms(prover int) int {
	if component, deals := dealt(s.pair, prover); !deals || s.hasOnlyComponent1 && component != 1 || s.out == 0 {
		return 0
	}
	return s.in
}

func (s *turn) prepare() {
	if side, holds := s.x.p.sideOf(s.pair); holds && !s.hasOnlyComponent1 {
		s.apply(s.mapped.parts[side], s.x.parts[side])
	}
}

func (s *turn) values(mapped []field.Element) {
	side, _ := s.x.p.sideOf(s.pair)
	s.apply(mapped, s.x.parts[1-side])
}

func (s *turn) u(_, side int, u, weights []field.Element) { s.factor(side, u, weights) }
func (s *turn) v(_, side int, v, weights []field.Element) { s.factor(side, v, weights) }

func (s *turn) factor(side int, factor, weights []field.Element) {
	if s.x.p.component(side) == s.pair {
		s.transpose(factor, weights)
	} else {
		inStretches(len(factor), func(part span) { copy(part.of(factor), part.of(s.x.parts[side])) })
	}
}
