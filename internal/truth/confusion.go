package truth

import (
	"math"
	"slices"
)

// confusion is Dawid-Skene: each user estimates how likely it is to give each
// label to an object of each class, and contributes the logarithms. With few
// labels to go by, that table falls back on the crowd's habits, which
// Estimates.Weights carries: row by row, P(label | class) for the mean vote.
type confusion struct{}

const (
	// accuracyPrior is how many labels of the crowd's accuracy a user starts with.
	accuracyPrior = 4
	// cellPrior is the same for each cell of its table, but counts errors: the
	// rarer those are, the more labels it takes to see a pattern in them.
	cellPrior = 0.5
	// leastHabit keeps every logarithm finite.
	leastHabit = 0x1p-30

	// A user's own table can drift to describe clusters that are not the
	// classes. Two simpler tables share the rest of its say, and hold it back.
	ownShare    = 0.75
	simpleShare = (1 - ownShare) / 2
	// The classes' frequencies reinforce themselves, and a mild skew is often
	// only the voters' bias, so the prior is raised to leastClassPower. Where one
	// class dominates, that would inflate the rare ones: the power rises to 1.
	leastClassPower, classPowerRise = 0.7, 2
	// strongestEvidence is the most log-odds that one reading can give.
	strongestEvidence = 12

	// With references, all other objects together count as firstTrusted objects
	// or more in the first round, and trustGrowth times that in each next one.
	firstTrusted, trustGrowth = 3, 4

	// After strideRounds at full trust, each round's scores are averaged with the last.
	strideRounds, averagingGain, fewestAveraged = 5, 0.5, 3
	confusionTolerance, confusionMaxRounds      = 0.001, 60
)

func (confusion) scalarBounds(*Estimates) []float64          { return nil }
func (confusion) possibleScalars([]float64, *Estimates) bool { return true }
func (confusion) presume([]float64, int)                     {}
func (confusion) stretch(p Phase) (stretch, bool)            { return stretch{objects: true}, p == Weigh }
func (confusion) typicalWeight(int) float64                  { return 1 }
func (confusion) heaviest(Setup, *Estimates) float64         { return strongestEvidence / leastLead }

// trust is how much a round learns from an object with no reference. It starts
// low, since the crowd agrees with itself just as well if two labels are swapped,
// and only the references can tell which way round they go.
func (s *Setup) trust(e *Estimates, round int) float64 {
	if len(s.References) == 0 {
		return 1
	}
	objects := max(float64(len(s.References))/trustGrowth, firstTrusted) * math.Pow(trustGrowth, float64(round-1))
	return min(objects/float64(len(e.kept)), 1)
}

// averaged counts the rounds up to this one whose scores go into an average.
// Those before take full strides.
func (c *Cloud) averaged() (rounds int) {
	e := &c.Estimates
	for round := 1; round+strideRounds <= e.Round; round++ {
		if c.Setup.trust(e, round) == 1 {
			rounds++
		}
	}
	return rounds
}

func (confusion) ditherLeft(c *Cloud) float64 {
	variance := 1.0
	for range c.averaged() {
		variance = square(1-averagingGain)*variance + square(averagingGain)
	}
	return math.Sqrt(variance)
}

// record is a user's labels against the estimates, in expected numbers of objects.
type record struct {
	seen       []float64         // of each class
	said       map[int][]float64 // of each class, for only the labels that it used
	right, all float64
}

func (r *record) add(label int, classes []float64) {
	said := r.said[label]
	if said == nil {
		said = make([]float64, len(classes))
		r.said[label] = said
	}
	for class, n := range classes {
		said[class], r.seen[class], r.all = said[class]+n, r.seen[class]+n, r.all+n
	}
	r.right += classes[label]
}

// study returns the user's record, and what each reading has put into it.
func (u *User) study(e *Estimates) (r record, lessons []float64) {
	s, trust := &u.setup, u.setup.trust(e, e.Round)
	r = record{seen: make([]float64, s.Labels), said: map[int][]float64{}}
	lessons = make([]float64, len(u.readings)*s.Labels)
	for k, reading := range u.readings {
		lesson, weight := s.words(lessons, k), s.trustIn(e, reading.Object, trust)
		softmax(lesson, s.words(e.Values, reading.Object))
		for class := range lesson {
			lesson[class] *= weight
		}
		r.add(int(reading.Value), lesson)
	}
	known := make([]float64, s.Labels)
	for _, c := range u.checks {
		if !c.kept {
			clear(known)
			known[int(c.reference)] = 1
			r.add(int(c.reading), known)
		}
	}
	return r, lessons
}

// evidence sets, for each class, the log-likelihood of one reading's label. It
// leaves that reading's own lesson out, or an estimate would vouch for itself.
func (r *record) evidence(logs []float64, label int, lesson []float64, e *Estimates) {
	var own float64
	for _, n := range lesson {
		own += n
	}
	classes, crowd := len(logs), e.crowdAccuracy()
	accuracy := (r.right - lesson[label] + accuracyPrior*crowd) / (r.all - own + accuracyPrior)
	hit, miss := accuracy/crowd, (1-accuracy)/(1-crowd)
	said, rowPrior := r.said[label], cellPrior*float64(classes)/(1-crowd)
	for class := range logs {
		coin, tilt := (1-accuracy)/float64(classes-1), miss
		if class == label {
			coin, tilt = accuracy, hit
		}
		usual := coin
		if len(e.Weights) > 0 {
			// The crowd's habits, at this user's accuracy.
			habits := e.Weights[class*classes:]
			usual = tilt * habits[label] / (hit*habits[class] + miss*(1-habits[class]))
		}
		table := (max(said[class]-lesson[class], 0) + rowPrior*usual) / (r.seen[class] - lesson[class] + rowPrior)
		logs[class] = ownShare*math.Log(table) + simpleShare*math.Log(usual*coin)
	}
}

func (confusion) contribute(u *User, e *Estimates, _, objects []float64, d *dither) {
	s, lead := &u.setup, u.setup.lead(e)
	record, lessons := u.study(e)
	logs := make([]float64, s.Labels)
	for k, r := range u.readings {
		record.evidence(logs, int(r.Value), s.words(lessons, k), e)
		floor, mean := slices.Max(logs)-strongestEvidence, 0.0
		for class := range logs {
			logs[class] = max(logs[class], floor)
			mean += logs[class] / float64(s.Labels)
		}
		scores, weight := s.words(objects, r.Object), d.factor()/lead
		for class := range scores {
			scores[class] += weight * (logs[class] - mean)
		}
	}
}

func (confusion) begin(c *Cloud) {
	c.Estimates.Phase = Weigh
	c.studyCrowd(c.Setup.trust(&c.Estimates, c.Estimates.Round))
}

func (confusion) advance(c *Cloud) {
	e, s := &c.Estimates, &c.Setup
	gain := 1.0
	if c.averaged() > 0 {
		gain = averagingGain
	}
	drift := c.rescore(gain, c.classPrior(s.trust(e, e.Round)))
	c.studyCrowd(s.trust(e, e.Round+1))
	switch {
	case c.averaged() >= fewestAveraged && drift < confusionTolerance:
		e.Phase = Converged
	case e.Round >= confusionMaxRounds:
		e.Phase = Unconverged
	}
}

// classPrior is each class's score before any vote.
func (c *Cloud) classPrior(trust float64) []float64 {
	prior := make([]float64, c.Setup.Labels)
	for b := range c.beliefs(trust) {
		for class, q := range b.q {
			prior[class] += b.weight * q
		}
	}
	power := min(leastClassPower+classPowerRise*square(c.dominance()), 1)
	for class, objects := range prior {
		prior[class] = power * math.Log(objects+1)
	}
	return prior
}

// dominance runs from 0, if all labels get as many votes, to 1 if one gets all.
// It goes by the votes, since the estimates would feed back into it.
func (c *Cloud) dominance() float64 {
	shares, even := make([]float64, c.Setup.Labels), 1/float64(c.Setup.Labels)
	for i, share := range c.Votes {
		shares[i%len(shares)] += share / float64(len(c.Estimates.kept))
	}
	return (slices.Max(shares) - even) / (1 - even)
}

// studyCrowd measures the crowd's accuracy, and its habits if there is an
// object for each cell. With fewer they would be noise, and outgrow the estimates.
func (c *Cloud) studyCrowd(trust float64) {
	c.measureError(trust)
	e, s := &c.Estimates, &c.Setup
	if s.Labels*s.Labels > len(e.kept) {
		return
	}
	habits, right := make([]float64, s.Labels*s.Labels), e.crowdAccuracy()
	for b := range c.beliefs(trust) {
		for label, share := range s.words(c.Votes, b.object) {
			votes := share * e.observers(b.object)
			if votes < halfVote { // only dither
				continue
			}
			for class, q := range b.q {
				habits[class*s.Labels+label] += b.weight * votes * q
			}
		}
	}
	// A row starts with as many errors as one object has votes, so that no one
	// object makes a habit.
	habitPrior := float64(e.readings) / float64(len(e.kept)) / (1 - right)
	for class := range s.Labels {
		row, sum := s.words(habits, class), 0.0
		for label := range row {
			if label == class {
				row[label] += habitPrior * right
			} else {
				row[label] += habitPrior * (1 - right) / float64(s.Labels-1)
			}
			sum += row[label]
		}
		for label := range row {
			row[label] = clamp(row[label]/sum, leastHabit, 1-leastHabit)
		}
	}
	e.Weights = habits
}
