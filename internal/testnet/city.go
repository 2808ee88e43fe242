package testnet

import (
	"cmp"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/task"
)

const (
	cityTop = 500 // µg/m³, where the city's sensors saturate
	// Each user walks far enough for a street to have this many observers, and
	// at least a twentieth of the city.
	observersPerStreet = 8
	usualUsers         = 20
	faultyShare        = 0.25
)

// makeUp invents a city, and users that each walk a part of it. It is a map or, if it is given a
// number of objects, that many streets in a ring. With a task, it takes on that task's objects and quantities.
// Any references are true in it.
func (s *Scenario) makeUp(o Options, progress *log.Logger) error {
	users, given := o.Users, s.Task != nil
	if given {
		users = cmp.Or(users, s.Task.ExpectedUsers)
	}
	users = cmp.Or(users, usualUsers)
	if !given {
		if err := checkSize(users, o.Objects); err != nil {
			return err
		}
		s.Task = cityTask(o.Objects, o.Kind)
		if o.Objects == 0 {
			mapOut(s.Task, users)
		}
	}
	if err := s.loadReferences(o, progress); err != nil {
		return err
	}
	plan, err := rounds.NewPlan(s.Task, 1)
	if err != nil {
		return err
	}
	if err := checkSize(users, plan.Objects()); err != nil {
		return err
	}
	for k := range users {
		s.Users = append(s.Users, readings.User{Name: fmt.Sprintf("user-%d", k+1)})
	}
	random := s.random("city")
	layout := s.Task.Layout()
	for q, setup := range plan.Quantities {
		walks, truths := s.walks(random, setup, layout, given)
		first := layout.Blocks[q].First
		for j, value := range truths {
			if !math.IsNaN(value) {
				s.Known = append(s.Known, task.Reading{Object: first + j, Value: value})
			}
		}
		for k, readings := range walks {
			for _, r := range readings {
				s.Users[k].Readings = append(s.Users[k].Readings, task.Reading{Object: first + r.Object, Value: r.Value})
			}
		}
	}
	return nil
}

// walks are one quantity's. given says that the task came from a file.
func (s *Scenario) walks(random *rand.Rand, setup truth.Setup, layout *task.Layout, given bool) (walks [][]task.Reading, truths []float64) {
	users, share := len(s.Users), 1.0
	if !s.Task.Dealt() {
		share = min(1, max(0.05, observersPerStreet/float64(users)))
	}
	if s.Task.Map == nil {
		return Walks(random, setup, users, int(math.Ceil(float64(setup.Objects)*share)))
	}
	walk := int(math.Ceil(float64(layout.Levels[0]) * share))
	if given && !s.Task.Dealt() { // a real city's map is far larger than anyone walks
		walk = min(walk, longestWalk, max(1, cmp.Or(s.Task.MaxReadings, task.UsualMaxReadings)/layout.Buckets))
	}
	return walkMap(random, setup, layout, users, walk)
}

// faultOf is that of the user with a rank in a random order.
func faultOf(rank, users int) int {
	if rank < int(faultyShare*float64(users)) {
		return rank % 4
	}
	return -1
}

func cityTask(objects int, kind string) *task.Task {
	t := task.Default()
	t.Name, t.Unit, t.Range = "city air", "µg/m³", []float64{0, cityTop}
	if kind == task.Label {
		t.Name, t.Measure = "city streets", task.Measure{Labels: []string{"clear", "busy", "jammed", "closed"}}
	}
	for j := range objects {
		t.Objects = append(t.Objects, fmt.Sprintf("street-%d", j+1))
	}
	return &t
}

// A field is one quantity's true values, and how users read them. A faulty
// user has one of four faults, and a sound one a negative fault.
type field struct {
	truths []float64
	sensor func(fault int) (read func(object int) float64)
}

// agreeWith makes the references true, and so what the sensors read. A run would otherwise correct a sound crowd by them.
func (f field) agreeWith(references []truth.Value) {
	for _, r := range references {
		f.truths[r.Object] = r.Value
	}
}

// Walks makes up one quantity's true values, and each user's readings of a stretch of so many objects.
func Walks(random *rand.Rand, setup truth.Setup, users, walk int) (walks [][]task.Reading, truths []float64) {
	newField := newAir
	if setup.Labels > 0 {
		newField = newScenery
	}
	f, objects := newField(random, setup), setup.Objects
	f.agreeWith(setup.References)
	for k, rank := range random.Perm(users) {
		read := f.sensor(faultOf(rank, users))
		start := int((float64(k) + random.Float64()) / float64(users) * float64(objects))
		readings := make([]task.Reading, walk)
		for i := range readings {
			j := (start + i) % objects
			readings[i] = task.Reading{Object: j, Value: read(j)}
		}
		wrapped := min(walk, objects-start)
		walks = append(walks, slices.Concat(readings[wrapped:], readings[:wrapped]))
	}
	return walks, f.truths
}

// newAir changes gradually from street to street.
func newAir(random *rand.Rand, setup truth.Setup) field {
	air := make([]float64, setup.Objects)
	for j, level := 0, 0.0; j < len(air); j++ {
		level = 0.9*level + 0.2*random.NormFloat64()
		air[j] = 30 * math.Exp(level)
	}
	return airField(random, setup, air)
}

func airField(random *rand.Rand, setup truth.Setup, air []float64) field {
	toTask := func(air float64) float64 {
		return min(max(setup.Low+air/cityTop*(setup.High-setup.Low), setup.Low), setup.High)
	}
	toAir := func(value float64) float64 { return (value - setup.Low) / (setup.High - setup.Low) * cityTop }
	truths := make([]float64, len(air))
	for j := range air {
		truths[j] = toTask(air[j])
	}
	return field{truths, func(fault int) func(int) float64 {
		sense := soundSensor(random)
		if fault >= 0 {
			sense = faultySensor(random, fault)
		}
		return func(j int) float64 { return toTask(math.Round(10*sense(toAir(truths[j]))) / 10) }
	}}
}

func newScenery(random *rand.Rand, setup truth.Setup) field {
	labels, truths := setup.Labels, make([]float64, setup.Objects)
	for j := range truths {
		truths[j] = float64(random.IntN(labels))
	}
	return sceneryField(random, labels, truths)
}

func sceneryField(random *rand.Rand, labels int, truths []float64) field {
	return field{truths, func(fault int) func(int) float64 {
		care, favourite := 0.5+0.4*random.Float64(), random.IntN(labels)
		return func(j int) float64 {
			switch {
			case fault == 2: // stuck
				return float64(favourite)
			case fault == 0 && int(truths[j]) == favourite: // takes one label for another
				return float64((favourite + 1) % labels)
			case fault == 1, fault == 3, random.Float64() > care: // guesses
				return float64(random.IntN(labels))
			}
			return truths[j]
		}
	}}
}

func soundSensor(random *rand.Rand) func(air float64) float64 {
	noise := 1 + 3*random.Float64()
	return func(air float64) float64 { return air + noise*random.NormFloat64() }
}

func faultySensor(random *rand.Rand, fault int) func(air float64) float64 {
	sound, level := soundSensor(random), 20+40*random.Float64()
	switch fault {
	case 0: // biased
		return func(air float64) float64 { return sound(air) + level }
	case 1: // noisy
		return func(air float64) float64 { return air + level*random.NormFloat64() }
	case 2: // stuck
		return func(float64) float64 { return level }
	default: // miscalibrated
		return func(air float64) float64 { return 3 * sound(air) }
	}
}
