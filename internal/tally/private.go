package tally

import (
	"math"
	"slices"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/truth"
)

// privateRound is the form of a differentially private upload: the constant 1,
// then one segment for each release. Nothing is carried over between rounds.
type privateRound struct {
	plan     Plan
	releases []release
}

// release is the words that one key unmasks.
type release struct {
	number int
	words  []int // of each quantity
}

func (p Plan) privateRound(e Estimates) *Round {
	counts, values := release{number: CountsRelease}, release{number: ValuesRelease + e.Round()}
	for q, s := range p.Quantities {
		counts.words, values.words = append(counts.words, s.MarkWords()), append(values.words, s.PrivateWords(&e[q]))
	}
	r := &Round{Layout: mask.Layout{head}, private: &privateRound{p, []release{values}}}
	if e.Round() == 0 {
		r.private.releases = []release{counts, values}
	}
	for _, part := range r.private.releases {
		count := 0
		for _, words := range part.words {
			count += words
		}
		r.Layout = append(r.Layout, p.segment(part.number, count, e[0].Cohort))
	}
	return r
}

// fitsPrivate is [Plan.Fits], for a layout of sound segments.
func fitsPrivate(layout mask.Layout, opening bool) bool {
	segments := CountSegments
	if opening {
		segments++
	}
	return len(layout) == segments && layout[headSegment] == head
}

// unit is what a quantity's norm of 1 stands for. The quantities share [Norm] evenly.
func (p Plan) unit() float64 { return Norm / math.Sqrt(float64(len(p.Quantities))) }

func (u *User) answerPrivately(w mask.Words, e Estimates, r *Round) mask.Words {
	unit := r.private.plan.unit()
	for i, part := range r.private.releases {
		segment := r.Layout[headSegment+1+i]
		values := make([]float64, segment.Count)
		rest := values
		for q, words := range part.words {
			if part.number == CountsRelease {
				u.halves[q].Mark(rest[:words])
			} else if words > 0 {
				u.halves[q].ContributePrivately(&e[q], rest[:words])
			}
			rest = rest[words:]
		}
		for at := range values {
			values[at] *= unit
		}
		segment.Pack(r.Layout.Part(w, headSegment+1+i), bound(values))
	}
	return w
}

// noisySums reads the round's i-th release, and gives each quantity its part.
func (r *Round) noisySums(i, users int, sum mask.Words) ([]truth.NoisySum, error) {
	if head.Values(sum)[0] != int64(users) {
		return nil, ErrHeadCount
	}
	p, part := r.private.plan, r.private.releases[i]
	words := r.Layout[headSegment+1+i].Values(r.Layout.Part(sum, headSegment+1+i))
	if reach := p.reach(part.number); slices.Min(words) < -reach || slices.Max(words) > int64(users)*Norm+reach {
		return nil, truth.ErrImpossible
	}
	sums, unit := make([]truth.NoisySum, len(part.words)), p.unit()
	for q, count := range part.words {
		sums[q] = truth.NoisySum{Words: make([]float64, count), Sigma: p.totalSigma(part.number) / unit, Users: users}
		for at, word := range words[:count] {
			sums[q].Words[at] = float64(word) / unit
		}
		words = words[count:]
	}
	return sums, nil
}

// NoisySums has each quantity's part of a sum that [Cloud.Settle] has accepted:
// in the opening, its marks. It is nil unless the run is private.
func (r *Round) NoisySums(users int, sum mask.Words) []truth.NoisySum {
	if r.private == nil {
		return nil
	}
	sums, _ := r.noisySums(0, users, sum) // Settle has reported any error
	return sums
}

// noisyObservers estimates every object's count from the opening's first part.
func (r *Round) noisyObservers(users int, sum mask.Words) (observers []int32, err error) {
	marks, err := r.noisySums(CountsRelease, users, sum)
	for q := range marks {
		observers = append(observers, r.private.plan.Quantities[q].Observers(marks[q])...)
	}
	return observers, err
}

func (c Cloud) settlePrivately(r *Round, users int, sum mask.Words) error {
	releases := make([][]truth.NoisySum, len(r.private.releases))
	for i := range releases {
		var err error
		if releases[i], err = r.noisySums(i, users, sum); err != nil {
			return err
		}
	}
	for q, half := range c {
		if half.Estimates.Phase == truth.Opening {
			half.OpenPrivately(releases[CountsRelease][q], releases[ValuesRelease][q])
		} else {
			half.AdvancePrivately(releases[0][q])
		}
	}
	return nil
}
