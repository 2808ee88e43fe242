package truth

const (
	// temperature softens every score a little, since the users' weights are
	// themselves estimates.
	temperature = 1.1
	// hiddenCorrelation allows for the errors that voters share unseen: when
	// most of them are wrong together, the estimate follows them.
	hiddenCorrelation = 3
)

// temper softens the scores. They add up as if voters erred independently, but
// n voters whose errors have correlation ρ are worth only n / (1 + ρ(n − 1)).
func (c *Cloud) temper() {
	e, correlation := &c.Estimates, min(hiddenCorrelation*c.errorCorrelation(), 1)
	for i := range e.kept {
		scores := c.Setup.words(e.Values, i)
		for l := range scores {
			scores[l] /= temperature * (1 + correlation*(e.observers(i)-1))
		}
	}
	c.anchor()
}

// errorCorrelation measures how much more the number of right votes varies,
// among the objects of one class, than it would if voters were independent.
func (c *Cloud) errorCorrelation() float64 {
	e, s := &c.Estimates, &c.Setup
	right, all := make([]float64, s.Labels), make([]float64, s.Labels)
	for b := range c.beliefs(1) {
		for l, share := range s.words(c.Votes, b.object) {
			votes := b.q[l] * e.observers(b.object)
			right[l], all[l] = right[l]+votes*share, all[l]+votes
		}
	}
	voteBlur := square(s.voteNoise(1) * (1 - 1/float64(s.Labels))) // the dither's variance on one vote
	var excess, most float64
	for b := range c.beliefs(1) {
		n := e.observers(b.object)
		for l, share := range s.words(c.Votes, b.object) {
			if b.q[l] == 0 {
				continue
			}
			p := clamp(right[l]/all[l], leastError, 1-leastError)
			expected := n * p * (1 - p + voteBlur)
			excess += b.q[l] * (square(n*(share-p)) - expected)
			most += b.q[l] * n * (n - 1) * p * (1 - p)
		}
	}
	if excess <= 0 || most == 0 {
		return 0
	}
	return excess / most
}
