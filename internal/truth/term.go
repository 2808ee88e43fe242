package truth

import "github.com/soothsum/soothsum/internal/vec"

// These were fitted on public sets and made-up crowds, and then rounded.
const (
	// firstSpread is small, so that a biased minority is in the prior's tail from the first.
	firstSpread = 0.1
	// leastSpread, as a share of the crowd's variance, lets a spread grow back.
	leastTermSpread = 0.005
	// leastSquares is for a user with no reading left.
	leastSquares = 0.001
)

// term is each user's offset, or slope. Its least-squares value m, of variance v, is shrunk under a heavy-tailed prior:
//
//	prior = spread + m² / 3        π = 1 / (prior + v)        value = m · prior · π        middle = Σ π m / Σ π
//
// The m² / 3 is Student's law with 2 degrees of freedom, in one step. A sensor that is far out is corrected in full,
// and hardly moves the middle.
type term struct {
	*crowd
	regressor     *vec.Vector // a or b
	value, spread *vec.Vector

	// weighted is the regressor times the weights u, and squares each user's sum of that times the regressor.
	weighted, squares *vec.Vector
	preparedFor       [2]*vec.Vector
	// These are the crowd's sums of π · spread, of that times m, of π · m · value, and of prior · π.
	weights, pulls, explained, learnt *vec.Vector
}

func (c *crowd) newTerm() term {
	return term{crowd: c, value: c.constant(0), spread: c.constant(firstSpread)}
}

// prepare works out what changes only with the weights or the regressor.
func (t *term) prepare(kept *vec.Vector) {
	if t.preparedFor == [2]*vec.Vector{kept, t.regressor} {
		return
	}
	t.preparedFor = [2]*vec.Vector{kept, t.regressor}
	t.weighted = kept.Mul(t.regressor)
	t.squares = t.weighted.Mul(t.regressor).Sum(vec.User).Plus(leastSquares).AtLeast(leastSquares)
}

// fit takes the part of each user's products that the other term explains.
func (t *term) fit(residual, otherPart, userVariance *vec.Vector) {
	products := t.weighted.Mul(residual).Sum(vec.User).Sub(otherPart)
	m := products.Ratio(t.squares, mostTerm)
	prior := t.spread.Add(m.Square().Times(1.0 / 3))
	whole := prior.Add(userVariance.Div(t.squares))
	learnt := prior.Share(whole).Mul(t.present)
	t.value = learnt.Mul(m)

	weight := t.spread.Share(whole).Mul(t.present)
	t.weights = weight.Sum(vec.Everyone)
	t.pulls = weight.Mul(m).Sum(vec.Everyone)
	t.explained = m.Square().Div(whole).Within(0, 3).Mul(learnt).Sum(vec.Everyone) // since prior ≥ m² / 3
	t.learnt = learnt.Sum(vec.Everyone)
}

// effect is the term's on each reading.
func (t *term) effect() *vec.Vector { return t.value.Mul(t.regressor) }

// pool gives the middle's effect on each object. It also updates the spread as MacKay does, which settles in a few sweeps:
//
//	spread *= Σ π m value / Σ prior π
func (t *term) pool(crowdVariance *vec.Vector) *vec.Vector {
	middle := t.pulls.Ratio(t.weights.AtLeast(vec.LeastWeight), mostTerm)
	growth := t.explained.Ratio(t.learnt.AtLeast(vec.LeastWeight), 3)
	t.spread = t.spread.Mul(growth).Max(crowdVariance.Times(leastTermSpread))
	return middle.Mul(t.regressor)
}
