package testnet

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/truth"
)

const (
	cityTop = 500 // µg/m³, where the city's sensors saturate
	// Each user walks far enough for a street to have this many observers, and
	// at least a twentieth of the city.
	observersPerStreet = 8
	faultyShare        = 0.25
)

// makeUp invents a city: streets in a ring, whose air changes gradually, and
// users that each walk a stretch of it. With a task, the city takes on that
// task's objects and range.
func (s *Scenario) makeUp(users, objects int) error {
	if s.Task != nil {
		users, objects = cmp.Or(users, s.Task.ExpectedUsers), len(s.Task.Objects)
	}
	users, objects = cmp.Or(users, 20), cmp.Or(objects, 200)
	if err := checkSize(users, objects); err != nil {
		return err
	}
	if s.Task == nil {
		s.Task = new(task.Default())
		s.Task.Name, s.Task.Unit, s.Task.Range = "city air", "µg/m³", []float64{0, cityTop}
		for j := range objects {
			s.Task.Objects = append(s.Task.Objects, fmt.Sprintf("street-%d", j+1))
		}
	}
	low, high := s.Task.Range[0], s.Task.Range[1]
	toTask := func(air float64) float64 { return min(max(low+air/cityTop*(high-low), low), high) }

	random := s.random("city")
	air := make([]float64, objects)
	s.Known = make(map[int]float64, objects)
	for j, level := 0, 0.0; j < objects; j++ {
		level = 0.9*level + 0.2*random.NormFloat64()
		air[j] = 30 * math.Exp(level)
		s.Known[j] = toTask(air[j])
	}

	walk := int(math.Ceil(float64(objects) * min(1, max(0.05, observersPerStreet/float64(users)))))
	if s.Task.Dealt() {
		walk = objects
	}
	for k, rank := range random.Perm(users) {
		sense := soundSensor(random)
		if rank < int(faultyShare*float64(users)) {
			sense = faultySensor(random, rank)
		}
		start := int((float64(k) + random.Float64()) / float64(users) * float64(objects))
		readings := make([]truth.Reading, walk)
		for i := range readings {
			j := (start + i) % objects
			readings[i] = truth.Reading{Object: j, Value: toTask(math.Round(10*sense(air[j])) / 10)}
		}
		slices.SortFunc(readings, func(a, b truth.Reading) int { return cmp.Compare(a.Object, b.Object) })
		s.Users = append(s.Users, task.UserReadings{Name: fmt.Sprintf("user-%d", k+1), Readings: readings})
	}
	return nil
}

func soundSensor(random *rand.Rand) func(air float64) float64 {
	noise := 1 + 3*random.Float64()
	return func(air float64) float64 { return air + noise*random.NormFloat64() }
}

func faultySensor(random *rand.Rand, rank int) func(air float64) float64 {
	sound, level := soundSensor(random), 20+40*random.Float64()
	switch rank % 4 {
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
