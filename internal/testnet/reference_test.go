package testnet

// crh once more, in plain floating point and the readings' own unit,
// straight from the paper's formulas. Nothing here calls package truth.

import "math"

func square(x float64) float64 { return x * x }

type plainReading struct {
	object int
	x      float64
}

// plainCrowd drops the objects with fewer than three observers.
type plainCrowd struct {
	users     [][]plainReading
	observers map[int]float64
	floor     float64 // on squared errors
}

func newPlainCrowd(s *Scenario) plainCrowd {
	c := plainCrowd{observers: map[int]float64{}, floor: square(1e-6 * (s.Task.Range[1] - s.Task.Range[0]))}
	seen := map[int]int{}
	for _, user := range s.Users {
		for _, r := range user.Readings {
			seen[r.Object]++
		}
	}
	for _, user := range s.Users {
		var kept []plainReading
		for _, r := range user.Readings {
			if seen[r.Object] >= 3 {
				kept = append(kept, plainReading{r.Object, r.Value})
				c.observers[r.Object]++
			}
		}
		c.users = append(c.users, kept)
	}
	return c
}

// average returns each object's weighted mean.
func (c plainCrowd) average(weight func(user, reading int) float64) map[int]float64 {
	t, total := map[int]float64{}, map[int]float64{}
	for k, readings := range c.users {
		for i, r := range readings {
			t[r.object] += weight(k, i) * r.x
			total[r.object] += weight(k, i)
		}
	}
	for j := range t {
		t[j] /= total[j]
	}
	return t
}

func (c plainCrowd) meanSquare(readings []plainReading, t map[int]float64) float64 {
	if len(readings) == 0 {
		return 0
	}
	var sum float64
	for _, r := range readings {
		sum += square(r.x - t[r.object])
	}
	return math.Max(sum/float64(len(readings)), c.floor)
}

func (c plainCrowd) crh() map[int]float64 {
	t := c.average(func(int, int) float64 { return 1 })
	for iteration := 1; iteration <= 1000; iteration++ {
		d, total := make([]float64, len(c.users)), 0.0
		for k, readings := range c.users {
			d[k] = c.meanSquare(readings, t)
			total += d[k]
		}
		total = math.Max(total, c.floor*float64(len(d)))
		next := c.average(func(k, _ int) float64 { return math.Log(total / d[k]) })
		var moved, size, inErrors float64
		for j := range t {
			step := next[j] - t[j]
			moved, size = moved+step*step, size+next[j]*next[j]
			inErrors += step * step * c.observers[j] / (total / float64(len(d)))
		}
		t = next
		if iteration > 1 && (math.Sqrt(moved) < 0.01*math.Sqrt(size) || math.Sqrt(inErrors/float64(len(t))) < 0.003) {
			break
		}
	}
	return t
}
