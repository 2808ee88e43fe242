package truth

import "github.com/soothsum/soothsum/internal/vec"

const (
	// A rater's bias and spread say most of what its matrix would, from far fewer ratings.
	ratingsMatrixShare = 0.3
	// ratingsPrior is how many ratings like the crowd's a rater starts with.
	ratingsPrior = 4
	// Rounding to a rating adds about roundingVariance. leastRatingVariance keeps a careful rater from being certain.
	roundingVariance, leastRatingVariance = 1.0 / 12, 0.04
	// leastRatingChance allows for a slip of the finger.
	leastRatingChance = 0.002
	// logisticScale makes a logistic law nearly a standard normal one, with heavier tails.
	logisticScale = 1.7
)

// ordinal is the chance of each answer under each class, if a rater rounds the class plus its own bias
// and noise. seen is how many ratings each has given. The lowest and the highest rating take the tails.
func (m *confusion) ordinal(counts, seen *vec.Vector) *vec.Vector {
	ratings, last := m.columns(m.Labels), float64(m.Labels-1)
	moment := func(of, power *vec.Vector) *vec.Vector { return of.Mul(power).Total() }
	posterior := softmax(m.scores)
	squares := moment(m.votes, ratings.Square()).Sub(moment(m.votes, ratings).Mul(moment(posterior, ratings)).Times(2)).Add(m.observers.Mul(moment(posterior, ratings.Square())))
	crowd := squares.Sum(vec.Everyone).Ratio(m.observers.Sum(vec.Everyone).AtLeast(1), last*last).AtLeast(0)

	rating := m.values(vec.Answer)
	off, all := rating.Sub(ratings), seen.Plus(ratingsPrior)
	bias := moment(counts, off).Sum(vec.User).Div(all).Within(-last, last)
	variance := moment(counts, off.Square()).Sum(vec.User).Add(crowd.Times(ratingsPrior)).Div(all).Sub(bias.Square()).Plus(-roundingVariance)
	steepness := variance.Clamp(leastRatingVariance, last*last).Sqrt().Inverse().Times(logisticScale)
	under := func(edge float64) *vec.Vector {
		return off.Sub(bias).Plus(edge).Mul(steepness).Clamp(leastScore/2, -leastScore/2).Times(-1).Exp().Plus(1).Inverse()
	}
	return under(0.5).Max(rating.Above(last - 0.5)).Sub(under(-0.5).Mul(rating.Above(0.5))).AtLeast(leastRatingChance)
}
