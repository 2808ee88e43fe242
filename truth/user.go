package truth

// User is one user's half of a method.
type User struct {
	setup  Setup
	method method
	seed   Seed
	// readings are on the unit scale. After the opening they are those of kept
	// objects only, numbered as in Estimates.Values.
	readings []Reading
	// scalars and objects are the two parts of vector, the latest contribution.
	vector, scalars, objects []float64
	narrowed                 bool
	previous                 []float64
}

// Contribution is a user's answer to one round. The cloud's totals still hold
// Old, so what travels is New less the faded Old.
type Contribution struct{ New, Old []float64 }

// NewUser takes readings that are within range, one at most for each object.
func NewUser(s Setup, readings []Reading, seed Seed) *User {
	u := &User{setup: s, method: s.method(), seed: seed, readings: make([]Reading, len(readings))}
	for i, r := range readings {
		u.readings[i] = Reading{r.Object, s.toUnit(r.Value)}
	}
	return u
}

// Contribute answers a round. Call it once for each round, in order. The
// contribution is valid until the next call.
func (u *User) Contribute(e *Estimates) Contribution {
	var d *dither
	if !u.setup.Exact {
		d = &dither{u.seed.forRound(e.Round)}
	}
	if e.Phase == Opening {
		return u.open(e, d)
	}
	u.narrow(e)
	part, _ := u.method.stretch(e.Phase)
	u.previous = append(u.previous[:0], part.of(u.vector)...)
	if part.objects {
		d.cover(u.objects, e, u.method)
	}
	u.method.contribute(u, e, d)
	return Contribution{New: part.of(u.vector), Old: u.previous}
}

func (u *User) open(e *Estimates, d *dither) Contribution {
	u.vector = make([]float64, u.setup.Objects*(1+ObjectWords))
	marks := u.vector[:u.setup.Objects]
	u.objects = u.vector[u.setup.Objects:]
	weight := u.method.typicalWeight(e.Cohort)
	for _, r := range u.readings {
		marks[r.Object] = 1
		u.weigh(r, weight*d.factor())
	}
	return Contribution{New: u.vector}
}

func (u *User) weigh(r Reading, w float64) {
	u.objects[ObjectWords*r.Object] += w
	u.objects[ObjectWords*r.Object+1] += w * r.Value
}

// narrow drops the withheld objects, once the opening has named them.
func (u *User) narrow(e *Estimates) {
	if u.narrowed {
		return
	}
	u.narrowed = true
	scalars := len(u.method.scalarBounds(u.setup))
	vector := make([]float64, scalars, scalars+ObjectWords*len(e.Values))
	kept, position := u.setup.Kept(e.Observers), make([]int, len(e.Observers))
	for j := range kept {
		if kept[j] {
			position[j] = (len(vector) - scalars) / ObjectWords
			if u.objects != nil {
				vector = append(vector, u.objects[ObjectWords*j:ObjectWords*(j+1)]...)
			} else { // this user missed the opening, and only wants its score
				vector = vector[:len(vector)+ObjectWords]
			}
		}
	}
	readings := u.readings[:0]
	for _, r := range u.readings {
		if kept[r.Object] {
			readings = append(readings, Reading{position[r.Object], r.Value})
		}
	}
	u.readings, u.vector, u.scalars, u.objects = readings, vector, vector[:scalars], vector[scalars:]
	u.method.presume(u.scalars, len(readings))
}

// Reliability scores the user against the final estimates, from 0 to 1. A
// user whose error is the crowd's average scores ½. There is no score if all
// its objects were withheld, or the run ended before the spread was measured.
func (u *User) Reliability(final *Estimates) (score float64, ok bool) {
	u.narrow(final)
	if len(u.readings) == 0 || final.Spread == 0 {
		return 0, false
	}
	typical := u.method.typicalError(final)
	return typical / (typical + u.method.misfit(u, final)), true
}

// distance is the mean squared distance from the estimates. It needs a reading.
func (u *User) distance(e *Estimates) float64 {
	var sum float64
	for _, r := range u.readings {
		sum += square(r.Value - e.Values[r.Object])
	}
	return max(sum/float64(len(u.readings)), minDistance)
}
