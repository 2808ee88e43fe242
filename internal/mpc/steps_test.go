package mpc

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/share/sharetest"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
	"github.com/soothsum/soothsum/task"
)

// These tests open every vector of a method, which no server ever does.

// recorder notes the vectors that a back end makes.
type recorder struct {
	*backend
	made []*vec.Vector
	// releases has the release of each sum over users.
	releases map[*vec.Vector]int
}

func (r *recorder) Apply(op vec.Operation, result, a, b *vec.Vector) vec.Entries {
	r.made = append(r.made, a, b)
	return r.backend.Apply(op, result, a, b)
}

func (r *recorder) Sum(total, v *vec.Vector, step float64) vec.Entries {
	r.made = append(r.made, v, total)
	if overUsers(total, v) {
		r.releases[total] = r.release
	}
	return r.backend.Sum(total, v, step)
}

// opened is a vector of a run.
type opened struct {
	*vec.Vector
	values    []float64
	lastPlace float64
	// release is -1 but for a sum over users.
	release int
}

// inspect runs a task's first quantity. Its noise is what the pairs draw, unless it has none.
func inspect(t *testing.T, p *Plan, uploads [][]byte, seed int) (all []opened, users share.Stretches) {
	t.Helper()
	failures := sharetest.Locally(func(server int, links sharetest.Links) error {
		_, _, err := share.Run(sharetest.Config(server, links, seed), func(party *share.Party) share.Numbers {
			records := party.Input(len(uploads), p.UploadBytes(), func(component, user int, into []byte) {
				if component == 0 {
					copy(into, uploads[user])
				}
			})
			b := &backend{party: party, setup: new(p.setup(0, len(uploads), [32]byte{})), releases: releases{budget: p.budget}}
			b.noise = pairSecrets(party, Input{})
			b.arrange(p.sections[0], p.poolings[0], b.openSizes(p.sections[0], records))
			r := &recorder{backend: b, releases: map[*vec.Vector]int{}}
			drive(b.setup, r, func(int, truth.Phase) { b.endRound(func() {}) })
			if own := r.openAll(); server == 0 {
				all, users = own, b.users
			}
			return party.Zeros(0)
		})
		return err
	})
	if err := errors.Join(failures[:]...); err != nil {
		t.Fatal(err)
	}
	return all, users
}

func (r *recorder) openAll() []opened {
	if r.entries() == 0 {
		return nil
	}
	seen := map[*vec.Vector]bool{}
	vectors := slices.DeleteFunc(r.made, func(v *vec.Vector) bool {
		defer func() { seen[v] = true }()
		return isPublic(v) || seen[v]
	})
	all := make([]opened, len(vectors))
	r.party.Each(len(vectors), func(i int) {
		x := vectors[i].Entries.(*node).get()
		all[i] = opened{Vector: vectors[i], lastPlace: math.Ldexp(1, -x.Frac()), release: -1}
		if release, isTotal := r.releases[vectors[i]]; isTotal {
			all[i].release = release
		}
		for _, element := range x.Scaled(x.Frac()).Open() {
			all[i].values = append(all[i].values, element.Centred().Float()*all[i].lastPlace)
		}
	})
	return all
}

func planFor(t *testing.T, objects, labels int, change func(*task.Task)) *Plan {
	terms := task.Default()
	terms.Name, terms.Protocol, terms.Range = "test", task.MPC, []float64{0, 1}
	for j := range objects {
		terms.Objects = append(terms.Objects, fmt.Sprint(j))
	}
	for label := range labels {
		terms.Range, terms.Labels = nil, append(terms.Labels, fmt.Sprint(label))
	}
	change(&terms)
	p, err := NewPlan(&terms)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// extremeUploads come from a few camps of users. Some send random bytes, or the same row again and again.
func extremeUploads(random *rand.Rand, p *Plan) (uploads [][]byte) {
	setup := &p.Quantities[0]
	spread := math.Exp2(-32 * random.Float64())
	for len(uploads) < 5 || random.IntN(3) > 0 {
		level, noise, seen := random.Float64(), math.Exp2(-34*random.Float64()), []float64{0.1, 0.5, 1}[random.IntN(3)]
		ways := []func(j int) float64{
			func(int) float64 { return 0 }, func(int) float64 { return 1 }, func(int) float64 { return level },
			func(int) float64 { return random.Float64() }, func(int) float64 { return float64(random.IntN(2)) },
			func(j int) float64 { return spread * float64(j%5) / 5 },
			func(j int) float64 { return spread*float64(j%5)/5 + noise*random.Float64() },
		}
		way := random.IntN(len(ways) + 2)
		for range 1 + random.IntN(4) {
			var own []task.Reading
			for j := range setup.Objects {
				value := min(ways[way%len(ways)](j), 1)
				if setup.Labels > 0 {
					value = math.Round(value * float64(setup.Labels-1))
				}
				if way == len(ways) {
					j = 0
				}
				if random.Float64() < seen {
					own = append(own, task.Reading{Object: j, Value: value})
				}
			}
			upload := p.Upload(own)
			for i := 0; i < len(upload) && way > len(ways); i++ {
				upload[i] = byte(random.Uint32())
			}
			uploads = append(uploads, upload)
		}
	}
	return uploads
}

var extremeSeeds = flag.Uint64("extreme-seeds", 2, "how many crowds each method is tried on, in the test of its bounds on shares")

// The guard of a lift cannot see a value that is over its bound. A user who could cause one could stop the run, or have
// a proof show a secret. Package truth checks the bounds of exact arithmetic. This adds the rounding and the dead rows.
func TestCheatingUsersCannotBreakABoundOnShares(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	withEpsilon := func(t *task.Task) { t.Epsilon, t.Delta = 32, 1e-3 }
	for name, c := range map[string]struct {
		labels int
		change func(*task.Task)
	}{
		"robust": {0, func(*task.Task) {}}, "crh": {0, func(t *task.Task) { t.Method = "crh" }}, "clipped": {0, withEpsilon},
		"confusion": {3, func(t *task.Task) { t.Known = []task.Reading{{Object: 0, Value: 2}} }},
		"ratings":   {5, func(t *task.Task) { t.Ordered = true }},
		"vote":      {3, func(t *task.Task) { t.Method = "crh" }}, "clipped labels": {3, withEpsilon},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range *extremeSeeds {
				random := rand.New(rand.NewPCG(seed, uint64(len(name))))
				p := planFor(t, 1+random.IntN(20), c.labels, c.change)
				all, _ := inspect(t, p, extremeUploads(random, p), int(seed))
				for i, v := range all {
					// A word has room for half as much again, and 16 last places.
					room := 1.25*largest(v.Low, v.High) + 16*v.lastPlace
					if off := max(slices.Max(v.values), -slices.Min(v.values)); off > room {
						t.Fatalf("seed %d: vector %d, of index %d, has %g, and bounds of %g and %g", seed, i, v.Index, off, v.Low, v.High)
					}
				}
			}
		})
	}
}

// The noise is sized for terms whose norm is at most 1, and a little more for rounding, whatever that falls out as.
func TestCheatingUsersStayWithinTheSensitivity(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	for _, labels := range []int{0, 3} {
		var most float64
		for seed := range 2 * *extremeSeeds {
			random := rand.New(rand.NewPCG(seed, 7))
			p := planFor(t, 12, labels, func(t *task.Task) { t.Epsilon, t.Delta = 32, 1e-3 })
			// With next to no noise, and one user, the totals are that user's terms.
			for release := range p.budget.sigmas {
				p.budget.sigmas[release] = 1
			}
			p.Quantities[0].Errors, p.Quantities[0].MinObservers = p.budget.errors(), 1
			all, _ := inspect(t, p, extremeUploads(random, p)[:1], int(seed))
			var squares [truth.Releases]float64
			for _, v := range all {
				for i := 0; i < len(v.values) && v.release >= 0; i++ {
					squares[v.release] += v.values[i] * v.values[i]
				}
			}
			norm := math.Sqrt(slices.Max(squares[:]))
			if most = max(most, math.Sqrt(squares[truth.Releases-1])); norm > approximation {
				t.Errorf("%d labels, seed %d: the releases' squared norms are %v", labels, seed, squares)
			}
		}
		if most < 0.5 {
			t.Errorf("%d labels: no user came near the norm in the last release", labels)
		}
	}
}

// A server knows two of the noise's three parts, so the third must be enough by itself. Each attempt draws its own.
func TestCheatKnowsNoneOfOnePartOfTheNoiseWhichIsEnough(t *testing.T) {
	const objects = 500
	p := planFor(t, objects, 0, func(t *task.Task) { t.Epsilon, t.Delta, t.MaxReadings = 4, 1e-6, 1 })
	noiseOf := func(seed int) []float64 {
		all, _ := inspect(t, p, slices.Repeat([][]byte{p.Upload(nil)}, 5), seed)
		return all[slices.IndexFunc(all, func(v opened) bool { return v.release == 0 && v.Index == vec.Listed })].values
	}
	first := noiseOf(1)
	var variance float64
	for _, v := range first {
		variance += v * v / objects
	}
	// Two users' terms can be √2 apart.
	enough := 1 / (noise.Rho(4, 1e-6) * truth.BudgetShares[0])
	if variance < 2.5*enough || variance > 3.7*enough || !testing.Short() && slices.Equal(first, noiseOf(2)) {
		t.Errorf("the noise has %.2f times the variance that one part needs, or is the same in another attempt", variance/enough)
	}
}

func TestALargeUploadsPlaceDoesNotSayWhoseItIs(t *testing.T) {
	p := planFor(t, 40, 0, func(t *task.Task) { t.MinObservers = 5 }) // so that nothing is kept
	var many []task.Reading
	for j := range 40 {
		many = append(many, task.Reading{Object: j})
	}
	uploads, places := append([][]byte{p.Upload(many)}, slices.Repeat([][]byte{p.Upload(nil)}, 3)...), map[int]bool{}
	for seed := range 20 {
		_, users := inspect(t, p, uploads, seed)
		for user := range users.Count() {
			if users.Start(user+1)-users.Start(user) == len(many) {
				places[user] = true
			}
		}
	}
	if len(places) != len(uploads) {
		t.Errorf("the first user's size is opened only in the places %v", places)
	}
}
