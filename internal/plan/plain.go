package plan

import (
	"slices"

	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
)

// Plain is the back end that holds some users' readings in the clear.
type Plain struct {
	vec.Clear
	values [vec.Indexes]vec.Floats
	labels bool
}

// NewPlain takes each user's valid readings in the objects' order, one at most for each.
func NewPlain(s *truth.Setup, users [][]truth.Value) *Plain {
	p := &Plain{labels: s.Labels > 0}
	p.Sizes[vec.Public], p.Sizes[vec.Everyone], p.Sizes[vec.Listed], p.Sizes[vec.User] = 1, 1, s.Objects, len(users)
	for user, readings := range users {
		answers := map[float64]int32{}
		answerOf := func(label float64) int32 {
			answer, known := answers[label]
			if p.labels && !known {
				answer = int32(p.Sizes[vec.Answer])
				answers[label] = answer
				p.append(vec.Answer, label, int32(user), 0, answer)
			}
			return answer
		}
		for label := 0; s.Ordered && label < s.Labels; label++ {
			answerOf(float64(label))
		}
		for _, r := range readings {
			p.append(vec.Submitted, s.Scale(r.Value), int32(user), int32(r.Object), answerOf(r.Value))
		}
	}
	return p
}

func (p *Plain) append(index vec.Index, value float64, user, listed, answer int32) {
	of := &p.Parents[index]
	p.Sizes[index], p.values[index] = p.Sizes[index]+1, append(p.values[index], value)
	of[vec.User], of[vec.Listed] = append(of[vec.User], user), append(of[vec.Listed], listed)
	if p.labels {
		of[vec.Answer] = append(of[vec.Answer], answer)
	}
}

// Keep implements [vec.Backend].
func (p *Plain) Keep(observers *vec.Vector, least float64) {
	var objects []int32
	for j, n := range p.Open(observers) {
		if n >= least {
			objects = append(objects, int32(j))
		}
	}
	p.Sizes[vec.Object], p.Parents[vec.Object][vec.Listed] = len(objects), objects
	of := &p.Parents[vec.Submitted]
	for i, listed := range of[vec.Listed] {
		object, isKept := slices.BinarySearch(objects, listed)
		if !isKept {
			continue
		}
		var answer int32
		if p.labels {
			answer = of[vec.Answer][i]
		}
		p.append(vec.Reading, p.values[vec.Submitted][i], of[vec.User][i], listed, answer)
		p.Parents[vec.Reading][vec.Object] = append(p.Parents[vec.Reading][vec.Object], int32(object))
	}
}

// Values implements [vec.Backend].
func (p *Plain) Values(index vec.Index) vec.Entries { return p.values[index] }

// Votes implements [vec.Backend].
func (p *Plain) Votes(labels int) vec.Entries {
	votes := make(vec.Floats, len(p.values[vec.Submitted])*labels)
	for i, label := range p.values[vec.Submitted] {
		votes[i*labels+int(label)] = 1
	}
	return votes
}
