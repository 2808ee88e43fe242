// Package crowd is the paper's experiment, which every scheme here runs: whole
// number readings of every object, CRH from a random truth, and the 1% rule.
package crowd

import (
	"math"
	"math/rand/v2"

	"github.com/soothsum/soothsum/internal/truth"
)

const (
	// Top is the highest reading. The lowest is zero.
	Top = 500
	// Rounding turns a fraction into a whole number: the paper's L.
	Rounding = 1e7
	// MinDistance keeps a user that is exactly right from dividing by zero.
	MinDistance = (Top * 1e-6) * (Top * 1e-6)

	maxIterations = 1000
)

// Crowd is one experiment's input.
type Crowd struct {
	Readings [][]float64  // by user and object
	Start    []float64    // the random first truth
	Drawn    *truth.Start // which that follows from
}

// New makes up a crowd whose users differ in their noise.
func New(users, objects int, seed uint64) Crowd {
	random := rand.New(rand.NewPCG(seed, 0))
	truths, c := make([]float64, objects), Crowd{Start: make([]float64, objects)}
	c.Drawn = &truth.Start{First: random.Float64(), Step: random.Float64()}
	for j := range truths {
		_, fraction := math.Modf(c.Drawn.First + float64(j)*c.Drawn.Step + 0.5)
		truths[j], c.Start[j] = Top*(0.2+0.6*random.Float64()), Top*fraction
	}
	for range users {
		noise, readings := 2+30*random.Float64(), make([]float64, objects)
		for j, value := range truths {
			readings[j] = min(max(math.Round(value+noise*random.NormFloat64()), 0), Top)
		}
		c.Readings = append(c.Readings, readings)
	}
	return c
}

// Outcome is what a scheme found, and what it sent to find it.
type Outcome struct {
	Truths     []float64
	Iterations int
	Traffic
}

// Traffic counts the numbers, ciphertexts and secrets that pass between any two
// parties. A broadcast counts once for each user. Framing is not counted.
type Traffic struct{ Values, Bytes int }

// Send counts some values of one size.
func (t *Traffic) Send(values, bytesEach int) {
	t.Values += values
	t.Bytes += values * bytesEach
}

// Iterate updates the truths until two iterations differ by under 1%.
func (c Crowd) Iterate(update func(truths []float64) []float64) (truths []float64, iterations int) {
	truths = c.Start
	for iterations < maxIterations {
		next := update(truths)
		var moved, size float64
		for j := range next {
			moved, size = moved+(next[j]-truths[j])*(next[j]-truths[j]), size+next[j]*next[j]
		}
		truths = next
		if iterations++; iterations > 1 && math.Sqrt(moved) < 0.01*math.Sqrt(size) {
			break
		}
	}
	return truths, iterations
}

// Distance is a user's mean squared distance from the truths.
func Distance(readings, truths []float64) (d float64) {
	for j, x := range readings {
		d += (x - truths[j]) * (x - truths[j])
	}
	return max(d/float64(len(readings)), MinDistance)
}

// Plain is CRH with no privacy, which the schemes are checked against.
func Plain(c Crowd) (o Outcome) {
	o.Truths, o.Iterations = c.Iterate(func(truths []float64) []float64 {
		var distances, weights float64
		for _, readings := range c.Readings {
			distances += Distance(readings, truths)
		}
		next := make([]float64, len(truths))
		for _, readings := range c.Readings {
			w := math.Log(distances / Distance(readings, truths))
			weights += w
			for j, x := range readings {
				next[j] += w * x
			}
		}
		for j := range next {
			next[j] /= weights
		}
		return next
	})
	return o
}

// Agrees reports whether an outcome is plain CRH's, to a hundred-thousandth of the range.
func (c Crowd) Agrees(o Outcome) bool {
	plain := Plain(c)
	agrees := o.Iterations == plain.Iterations && len(o.Truths) == len(plain.Truths)
	for j := 0; agrees && j < len(plain.Truths); j++ {
		agrees = math.Abs(o.Truths[j]-plain.Truths[j]) <= 1e-5*Top
	}
	return agrees
}
