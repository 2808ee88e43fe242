package testnet

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/task"
)

func solve(t *testing.T, s *Scenario) *task.Result {
	t.Helper()
	var err error
	if s.plan, err = rounds.NewPlan(s.Task, 1); err != nil {
		t.Fatal(err)
	}
	result, _, err := s.Solve(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// A shape is a kind of crowd. read gives NaN for an object that a user did not see.
type shape struct {
	objects   int
	low, high float64
	read      func(random *rand.Rand, user, object int) float64
}

func noisy(random *rand.Rand, user int, truth float64) float64 {
	return truth + float64(1+user%7)*random.NormFloat64()
}

var shapes = map[string]shape{
	"sparse": {60, 0, 500, func(r *rand.Rand, k, j int) float64 {
		if r.IntN(2) == 0 {
			return math.NaN()
		}
		return noisy(r, k, float64(100+j))
	}},
	"negative":    {30, -200, 50, func(r *rand.Rand, k, j int) float64 { return noisy(r, k, float64(-3*j)) }},
	"around zero": {30, -50, 50, func(r *rand.Rand, k, _ int) float64 { return noisy(r, k, 0) }},
	"one object":  {1, 0, 100, func(r *rand.Rand, k, _ int) float64 { return noisy(r, k, 50) }},
	"identical":   {10, 0, 100, func(_ *rand.Rand, _, j int) float64 { return float64(j) * 11.1 }},
	"mostly identical": {40, 0, 10, func(r *rand.Rand, _, j int) float64 {
		if j%10 == 0 {
			return 10 * r.Float64()
		}
		return float64(j % 10)
	}},
	"at the ends": {10, -1, 1, func(r *rand.Rand, _, _ int) float64 { return float64(2*r.IntN(2) - 1) }},
	"outliers": {30, 0, 1e5, func(r *rand.Rand, k, j int) float64 {
		return noisy(r, k, float64(40+j)) * []float64{1000, 1, 1, 1}[k%4]
	}},
	"users with only withheld objects": {20, 0, 100, func(r *rand.Rand, k, j int) float64 {
		if (k < 2) != (j < 4) {
			return math.NaN()
		}
		return noisy(r, k, 50)
	}},
	"everything withheld": {200, 0, 100, func(r *rand.Rand, k, j int) float64 {
		if k != j {
			return math.NaN()
		}
		return noisy(r, k, 50)
	}},
}

func (s shape) scenario(method string, users int, seed uint64) *Scenario {
	terms := task.Default()
	terms.Name, terms.Method, terms.Range, terms.ExpectedUsers = "test", method, []float64{s.low, s.high}, users
	for j := range s.objects {
		terms.Objects = append(terms.Objects, fmt.Sprint(j))
	}
	scenario, random := &Scenario{Task: &terms, Seed: seed}, rand.New(rand.NewPCG(seed, uint64(users)))
	for k := range users {
		user := readings.User{Name: fmt.Sprint(k)}
		for j := range s.objects {
			if x := s.read(random, k, j); !math.IsNaN(x) {
				user.Readings = append(user.Readings, task.Reading{Object: j, Value: min(max(x, s.low), s.high)})
			}
		}
		scenario.Users = append(scenario.Users, user)
	}
	return scenario
}

func eachCrowd(t *testing.T, check func(t *testing.T, s *Scenario)) {
	for name, shape := range shapes {
		for _, method := range []string{truth.CRH, truth.Robust} {
			for seed, users := range []int{5, 6, 13, 50, 200} {
				t.Run(fmt.Sprint(name, "/", method, "/", users), func(t *testing.T) { check(t, shape.scenario(method, users, uint64(seed))) })
			}
		}
	}
}

func TestExactCRHAgreesWithThePapersFormulas(t *testing.T) {
	eachCrowd(t, func(t *testing.T, s *Scenario) {
		s.Task.Exact, s.Task.Method = true, truth.CRH
		want := newPlainCrowd(s).crh()
		for j, got := range solve(t, s).Truths {
			value, kept := want[j]
			if (got.Status == task.StatusWithheld) == kept || !(math.Abs(got.Value-value) <= 1e-6*(s.Task.Range[1]-s.Task.Range[0])) {
				t.Fatalf("object %d: got %+v, want %g", j, got, value)
			}
		}
	})
}

func TestDitheredRunsEndWithinTheReadings(t *testing.T) {
	eachCrowd(t, func(t *testing.T, s *Scenario) {
		lowest, highest := map[int]float64{}, map[int]float64{}
		for _, user := range s.Users {
			for _, r := range user.Readings {
				if _, seen := lowest[r.Object]; !seen {
					lowest[r.Object], highest[r.Object] = r.Value, r.Value
				}
				lowest[r.Object], highest[r.Object] = min(lowest[r.Object], r.Value), max(highest[r.Object], r.Value)
			}
		}
		result := solve(t, s)
		// Exact ties can drag robust's scale down for longer than it has rounds.
		if !result.Converged && !strings.Contains(t.Name(), "mostly_identical/robust") {
			t.Errorf("unconverged after %d rounds", result.Rounds)
		}
		for j, got := range result.Truths {
			// Identical readings are found to within the floor on variances.
			margin := got.Uncertainty + 1e-7*(s.Task.Range[1]-s.Task.Range[0])
			if got.Status != task.StatusWithheld && !(got.Value >= lowest[j]-margin && got.Value <= highest[j]+margin && got.Uncertainty > 0) {
				t.Fatalf("object %d: got %+v from readings between %g and %g", j, got, lowest[j], highest[j])
			}
		}
	})
}

func cityErrors(t *testing.T, o Options) (total task.Errors) {
	for o.Seed = range 8 {
		s, err := NewScenario(t.Context(), o, quiet)
		if err != nil {
			t.Fatal(err)
		}
		errs := s.Score(slices.Collect(solve(t, s).Lines()))[0].Errors
		total.Soothsum, total.Mean, total.Median = total.Soothsum+errs.Soothsum, total.Mean+errs.Mean, total.Median+errs.Median
	}
	return total
}

func TestAccuracyOnTheCity(t *testing.T) {
	robust, crh := cityErrors(t, Options{}), cityErrors(t, Options{Method: "crh"})
	if robust.Soothsum > 0.8*robust.Median || robust.Soothsum > 0.45*crh.Soothsum || crh.Soothsum > 0.5*crh.Mean {
		t.Errorf("robust %+v, crh %+v", robust, crh)
	}
	if exact := cityErrors(t, Options{Exact: true}); robust.Soothsum > 1.04*exact.Soothsum {
		t.Errorf("dither takes the error from %g to %g", exact.Soothsum, robust.Soothsum)
	}
}

func TestOneWildValueDoesNotBlurTheRest(t *testing.T) {
	s := shapes["sparse"].scenario("robust", 20, 1)
	clean := solve(t, s)
	s.Task.Range[1], s.Users[0].Readings[0].Value = 1e8, 99_999_999
	for j, got := range solve(t, s).Truths {
		if want := clean.Truths[j]; math.Abs(got.Value-want.Value) > 1.5*want.Uncertainty {
			t.Errorf("object %d: got %+v, and without the wild value %+v", j, got, want)
		}
	}
}

func TestARandomStartReachesTheSameTruth(t *testing.T) {
	s := shapes["one object"].scenario("crh", 50, 1)
	s.Task.Exact = true
	fromMean := solve(t, s)
	s.Task.Start = "random"
	if fromRandom := solve(t, s); math.Abs(fromRandom.Truths[0].Value-fromMean.Truths[0].Value) > 0.5 || bytes.Equal(fromRandom.CSV(), fromMean.CSV()) {
		t.Errorf("from a random start %s, and from the mean %s", fromRandom.CSV(), fromMean.CSV())
	}
}

func TestTheSeedFixesTheDither(t *testing.T) {
	s := shapes["sparse"].scenario("robust", 10, 1)
	first, again := solve(t, s).CSV(), solve(t, s).CSV()
	s.Seed++
	if !bytes.Equal(first, again) || bytes.Equal(first, solve(t, s).CSV()) {
		t.Error("one seed should give one result, and another seed another")
	}
}
