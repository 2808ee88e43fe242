package truth

import (
	"cmp"

	"gonum.org/v1/gonum/floats"

	"github.com/soothsum/soothsum/internal/vec"
)

// crowd is a quantity's readings, as a method has them. In the equations, k is a user and j an object.
type crowd struct {
	*Setup
	space *vec.Space

	// These are known once the objects are kept, and are of those alone.
	x         *vec.Vector // the readings
	readings  *vec.Vector // n: how many each user has
	present   *vec.Vector // 1 for a user that has any
	observers *vec.Vector // N: how many each object has
	objects   *vec.Vector // how many there are
	all       *vec.Vector // how many readings there are, and at least 1
	listed    *vec.Vector // each object's number in the task
	// readingsOrOne is n as a divisor. It is kept, so that its inverse is worked out once.
	readingsOrOne *vec.Vector

	latest Findings[*vec.Vector]
	// unfinished has the steps that latest still needs.
	unfinished vec.Postponed
	ending     Phase
}

func newCrowd(setup Setup, backend vec.Backend) *crowd {
	space := &vec.Space{
		Backend: backend, Users: setup.Users, Objects: setup.Objects, Labels: setup.Labels,
		Readings: cmp.Or(setup.Readings, setup.Objects), Tolerance: setup.Tolerance,
	}
	return &crowd{Setup: &setup, space: space}
}

// count is for the methods whose counts are exact.
func (c *crowd) count() (observers func() *vec.Vector) {
	counts := c.ones(vec.Submitted).Count(vec.Listed)
	return func() *vec.Vector { return counts }
}

func (c *crowd) takeKept(counts *vec.Vector) {
	c.x = c.values(vec.Reading)
	c.readings = c.ones(vec.Reading).Sum(vec.User)
	c.readingsOrOne, c.present = c.readings.AtLeast(1), c.readings.AtMost(1)
	c.observers = counts.To(vec.Object).AtLeast(1)
	c.objects = c.ones(vec.Object).Sum(vec.Everyone)
	c.all = c.observers.Sum(vec.Everyone).AtLeast(1)
	c.listed = c.space.Numbers(c.Objects)
}

func (c *crowd) values(index vec.Index) *vec.Vector {
	low, high := c.bounds()
	return c.space.Values(index, low, high)
}

func (c *crowd) constant(values ...float64) *vec.Vector { return c.space.Constant(values...) }
func (c *crowd) ones(index vec.Index) *vec.Vector       { return c.constant(1).To(index) }

// columns numbers n of them from zero.
func (c *crowd) columns(n int) *vec.Vector {
	return c.constant(floats.Span(make([]float64, n), 0, float64(n-1))...)
}

// perUser averages over each user's readings. It gives zero for a user with none.
func (c *crowd) perUser(v *vec.Vector) *vec.Vector {
	return v.Sum(vec.User).Div(c.readingsOrOne).Within(min(v.Low, 0), max(v.High, 0))
}

// enter names the rounds that follow.
func (c *crowd) enter(phase Phase) { c.space.Phase = string(phase) }

// estimates have an entry for each kept object, or one for all of them. Those that are nil are zero.
type estimates struct {
	value, uncertainty, tied, disputed, typical *vec.Vector
	level                                       Level[*vec.Vector]
}

func (c *crowd) findings(e estimates) Findings[*vec.Vector] {
	orZero := func(v *vec.Vector) *vec.Vector { return cmp.Or(v, c.constant(0)) }
	each := func(v *vec.Vector) *vec.Vector { return orZero(v).To(vec.Object) }
	return Findings[*vec.Vector]{
		Object: c.listed, Value: each(e.value), Uncertainty: each(e.uncertainty), Observers: c.observers,
		Tied: each(e.tied), Disputed: each(e.disputed), Typical: orZero(e.typical),
		Level: Level[*vec.Vector]{orZero(e.level.Centre), orZero(e.level.Offset), orZero(e.level.Gain)},
	}
}

// report makes some estimates the run's latest.
func (c *crowd) report(e estimates) {
	found := c.findings(e)
	c.space.Then(func() { c.latest, c.unfinished = found, vec.Postponed{} })
}

// reportSoFar is for a run that a dropout may end. No run on shares ends so. Most of these
// reports are never read, so they are worked out only when asked for. Each ends a round.
func (c *crowd) reportSoFar(latest func() estimates) {
	switch {
	case c.SecretSums:
	case c.UsersOnly:
		c.space.EndRound()
	default:
		var found Findings[*vec.Vector]
		steps := c.space.Postpone(func() { found = c.findings(latest()) })
		c.space.Then(func() { c.latest, c.unfinished = found, steps })
	}
}

func (c *crowd) end(ending Phase) { c.space.Then(func() { c.ending = ending }) }

// decide makes a bit public, and goes on by it. It must be the last thing that its caller does.
func (c *crowd) decide(bit *vec.Vector, next func(set bool)) {
	c.space.Then(func() { next(c.space.Backend.Decide(bit)) })
}

func (c *crowd) endIf(settled bool) {
	if settled {
		c.end(Converged)
	} else {
		c.end(Unconverged)
	}
}
