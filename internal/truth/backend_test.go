package truth_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
)

// toy stands in for a back end on secret shares. A method cannot read its entries. Each
// vector is in fixed point, scaled by its public bounds, and quotients, roots and exponentials
// are good to only a few bits. It notes every step, and fails if an entry passes its bounds.
type toy struct {
	t     *testing.T
	plain *truth.Plain
	steps []string
}

// wordBits is what a product of two words leaves of a ring of 128 bits.
const wordBits, quotientBits = 62, 12

type hidden struct{ entries vec.Entries }

func (h hidden) Len() int { return h.entries.Len() }

func reveal(v *vec.Vector) *vec.Vector {
	open := *v
	if h, ok := v.Entries.(hidden); ok {
		open.Entries = h.entries
	}
	return &open
}

func (b *toy) note(step string, index vec.Index, entries vec.Entries) vec.Entries {
	if b.steps = append(b.steps, fmt.Sprint(step, index)); index == vec.Public {
		return entries
	}
	return hidden{entries}
}

func (b *toy) store(step string, v *vec.Vector, entries vec.Entries, bits, wordBits int) vec.Entries {
	most, stored := max(v.High, -v.Low), slices.Clone(entries.(vec.Floats))
	_, exponent := math.Frexp(most)
	for i, value := range stored {
		if slack := most * math.Ldexp(4, -quotientBits); !(value >= v.Low-slack && value <= v.High+slack) || math.IsInf(most, 0) {
			b.t.Fatalf("step %d, %s, gives %g, outside [%g, %g]", len(b.steps), step, value, v.Low, v.High)
		}
		fraction, own := math.Frexp(value)
		value = math.Ldexp(math.Round(math.Ldexp(fraction, bits)), own-bits)
		stored[i] = min(max(math.Ldexp(math.Round(math.Ldexp(value, wordBits-exponent)), exponent-wordBits), v.Low), v.High)
	}
	return b.note(fmt.Sprint(step, v.Width, v.Low, v.High), v.Index, stored)
}

func (b *toy) Values(index vec.Index) vec.Entries {
	return b.note("values", index, b.plain.Values(index))
}

func (b *toy) Lookup(index vec.Index, figure func(int) float64) vec.Entries {
	return b.note("lookup", index, b.plain.Lookup(index, figure))
}

func (b *toy) Apply(op vec.Operation, result, x, y *vec.Vector) vec.Entries {
	bits := 53
	switch op {
	case vec.Round:
		return b.note("round", result.Index, reveal(x).Entries)
	case vec.Divide, vec.Sqrt, vec.Log, vec.Exp:
		bits = quotientBits
	}
	return b.store(fmt.Sprint("apply ", op), result, b.plain.Apply(op, result, reveal(x), reveal(y)), bits, wordBits)
}

func (b *toy) Across(op vec.Operation, v *vec.Vector) vec.Entries {
	return b.note("across", v.Index, b.plain.Across(op, reveal(v)))
}

func (b *toy) Spread(v *vec.Vector, to vec.Index) vec.Entries {
	return b.note("spread", to, b.plain.Spread(reveal(v), to))
}

func (b *toy) Sum(total, v *vec.Vector, step float64) vec.Entries {
	return b.store("sum", total, b.plain.Sum(total, reveal(v), step), 53, 2*wordBits) // a sum grows into the rest of the ring
}

func (b *toy) Keep(observers *vec.Vector, least float64) { b.plain.Keep(reveal(observers), least) }
func (b *toy) Open(v *vec.Vector) []float64              { return b.plain.Open(reveal(v)) }

func (b *toy) Decide(bit *vec.Vector) bool {
	decided := b.plain.Decide(reveal(bit))
	b.steps = append(b.steps, fmt.Sprint("decide ", decided))
	return decided
}

func (r run) on(backend func(*truth.Plain) vec.Backend) truth.Result {
	r.setup.Users, r.setup.Sites = len(r.readings), r.setup.Objects
	result, _ := truth.Solve(r.setup, backend(truth.NewPlain(&r.setup, r.readings)))
	return result
}

func (r run) inTheClear() truth.Result { return r.on(func(p *truth.Plain) vec.Backend { return p }) }

func (r run) onTheToy(t *testing.T) (truth.Result, []string) {
	b := &toy{t: t}
	result := r.on(func(p *truth.Plain) vec.Backend { b.plain = p; return b })
	return result, b.steps
}

// everyMethod gives each a made-up crowd, with and without references.
func everyMethod(t *testing.T, test func(t *testing.T, crowd func(seed int) (run, []float64))) {
	for _, references := range []bool{false, true} {
		for _, method := range truth.Methods(false) {
			t.Run(fmt.Sprint("numbers/", method, "/", references), func(t *testing.T) {
				s := sparse.with(0.25, cityFaults...)
				s.references = references
				test(t, func(seed int) (run, []float64) { return s.makeUp(method, seed) })
			})
		}
		for _, method := range truth.Methods(true) {
			t.Run(fmt.Sprint("labels/", method, "/", references), func(t *testing.T) {
				test(t, func(seed int) (run, []float64) {
					l := labelShape{30, 400, 3, 5, 0}.draw(uint64(seed), erring(30, 3, 0.5, 0.95)).by(method)
					if references {
						l = l.withGold(10)
						for i := range l.setup.References {
							l.setup.References[i].Value = 0 // they are public, so two crowds must share them
						}
					}
					var classes []float64
					for _, class := range l.classes {
						classes = append(classes, float64(class))
					}
					return l.run, classes
				})
			})
		}
	}
}

func meanError(r run, result truth.Result, truths []float64) (mean float64) {
	for _, e := range result.Estimates {
		if r.setup.Labels > 0 {
			mean += vec.Bit(e.Value != truths[e.Object])
		} else {
			mean += math.Abs(e.Value - truths[e.Object])
		}
	}
	return mean / float64(len(result.Estimates))
}

func TestEveryMethodRunsOnAToyOfSecretShares(t *testing.T) {
	everyMethod(t, func(t *testing.T, crowd func(int) (run, []float64)) {
		r, truths := crowd(1)
		onToy, _ := r.onTheToy(t)
		if got, want := meanError(r, onToy, truths), meanError(r, r.inTheClear(), truths); math.Abs(got-want) > 0.02*want+0.003 {
			t.Errorf("the error is %.4g, and in the clear %.4g", got, want)
		}
	})
	for _, fault := range sensorFaults {
		r, air := sensors(fault, 1, 1)
		r.setup.High = 3e7 // a million times too wide
		onToy, _ := r.onTheToy(t)
		if got, want := meanError(r, onToy, air), meanError(r, r.inTheClear(), air); math.Abs(got-want) > 0.02*want {
			t.Errorf("%s: the error is %.4g, and in the clear %.4g", fault, got, want)
		}
	}
}

func TestStepsDependOnlyOnPublicSizesAndDecidedBits(t *testing.T) {
	everyMethod(t, func(t *testing.T, crowd func(int) (run, []float64)) {
		one, _ := crowd(1)
		other, _ := crowd(2)
		other.setup.References = one.setup.References
		_, steps := one.onTheToy(t)
		_, others := other.onTheToy(t)
		for i := range min(len(steps), len(others)) {
			if steps[i] == others[i] {
				continue
			}
			if !strings.HasPrefix(steps[i], "decide") {
				t.Errorf("step %d is %q for one crowd, and %q for another", i, steps[i], others[i])
			}
			return
		}
		if len(steps) != len(others) {
			t.Errorf("%d steps for one crowd, and %d for another", len(steps), len(others))
		}
	})
}

func TestExactRoundsAgreeWithThePlainBackEnd(t *testing.T) {
	everyMethod(t, func(t *testing.T, crowd func(int) (run, []float64)) {
		r, _ := crowd(1)
		if r.exact = true; r.setup.Method == truth.Clipped {
			t.Skip("its rounds always have noise")
		}
		inRounds := r.solve(t).Truths
		for _, want := range r.inTheClear().Estimates {
			if got := inRounds[want.Object]; found(got) && math.Abs(got.Value-want.Value)+math.Abs(got.Uncertainty-want.Uncertainty) > 1e-3*want.Uncertainty+1e-9 {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
	})
}
