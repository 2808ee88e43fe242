package truth

import (
	"math"
	"slices"
)

const (
	// Weights decide nothing unless they set two labels apart by this share of
	// their votes, or else by half a typical vote.
	decisiveShare, halfVote = 0.06, 0.5
	// ditherReach is how many σ the dither is taken to reach.
	ditherReach = 4
	// countableVotes is under the least that three dithered votes add up to.
	// Below it, they round back to their number.
	countableVotes = 2.2
	// The dither explains a set of gaps if their χ² is at most so much for each,
	// and a margin that a few gaps rarely use up.
	chanceChiSquare, chanceMargin = 1.25, 25
)

// tie is an object whose likeliest labels have as many votes each, and nearly
// the same score.
type tie struct {
	object int // its position among those kept
	labels []int
}

// findTies lists the ties, given how much of one round's dither is left in the
// scores. It reports whether chance explains their gaps. Many gaps that are too
// wide as a whole do point to the likelier labels, though none is sure.
func (c *Cloud) findTies(ditherLeft float64) (ties []tie, byChance bool) {
	e, s := &c.Estimates, &c.Setup
	lead := s.lead(e)
	var chiSquare, gaps float64
	for i := range e.kept {
		if s.hasReference(e, i) {
			continue
		}
		scores, shares, n := s.words(e.Values, i), s.words(c.Votes, i), e.observers(i)
		first := best(scores)
		var rivals []int
		for l, score := range scores {
			if l == first || n*min(shares[first], shares[l]) < halfVote {
				continue
			}
			votes := n * (shares[first] + shares[l])
			gap, noise := (scores[first]-score)/lead, s.ditherNoise(votes)
			slack := min(decisiveShare*votes, halfVote)
			// The votes and the scores have separate dither, so together they
			// tell a tie from a narrow win better than either does.
			uneven, blur, left := n*math.Abs(shares[first]-shares[l]), s.voteNoise(votes), ditherLeft*noise
			if gap <= slack+ditherReach*left && uneven <= max(ditherReach*blur, halfVote) &&
				gap+uneven <= slack+ditherReach*math.Hypot(left, blur) && !oddlySplit(shares, n, first, l) {
				rivals = append(rivals, l)
				gaps, chiSquare = gaps+1, chiSquare+square(gap/max(noise, slack/ditherReach))
			}
		}
		if rivals != nil {
			ties = append(ties, tie{i, append(rivals, first)})
		}
	}
	return ties, chiSquare <= chanceChiSquare*gaps+chanceMargin
}

// oddlySplit reports that labels a and b surely have an odd number of the n
// votes between them. The dither blurs theirs, but a few others can be counted.
func oddlySplit(shares []float64, n float64, a, b int) bool {
	between := n
	for l, share := range shares {
		if l == a || l == b {
			continue
		}
		if n*share >= countableVotes {
			return false
		}
		between -= math.Round(n * share)
	}
	return math.Mod(between, 2) != 0
}

// level gives tied labels one score. Otherwise the seed would pick a side, whose
// voters would gain weight from it, and then win every tie outright.
func (c *Cloud) level(ties []tie) {
	for _, t := range ties {
		scores := c.Setup.words(c.Estimates.Values, t.object)
		top := slices.Max(scores)
		for _, l := range t.labels {
			scores[l] = top
		}
	}
}
