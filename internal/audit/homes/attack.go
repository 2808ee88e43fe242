package homes

import (
	"math/rand/v2"
	"slices"
)

// An attack names a point for each user, from some of the results.
type attack struct {
	key, title string
	// sources has each kind of result that it reads, with a dossier for each city.
	sources [][]*dossier
	zones   int
}

// name attacks one city, after practice on the others. Fixed sensors and walkers are learnt apart, since their hours tell them apart.
func (a attack) name(cities []*city, target int, random *rand.Rand) []place {
	named := make([]place, len(cities[target].volunteers))
	for _, walks := range []bool{false, true} {
		var users []int
		for k, v := range cities[target].volunteers {
			if v.walks == walks {
				users = append(users, k)
			}
		}
		t := tracker{attack: a}
		for _, dossiers := range a.sources {
			practice := slices.Delete(slices.Clone(dossiers), target, target+1)
			t.clueWeights = append(t.clueWeights, learnTrails(practice, users, random))
		}
		weights := t.learnZones(cities, target, users, random)
		crowd := t.crowdTrails(target)
		shared := newChart(cities[target].area).with(crowd, a.zones, weights)
		for _, k := range users {
			named[k] = shared.with(t.ownTrails(target, k), a.zones, weights[len(crowd)*a.zones:]).best()
		}
	}
	return named
}

// A tracker is an attack that has learnt to weigh each source's clues.
type tracker struct {
	attack
	clueWeights [][]float64
}

func (t tracker) crowdTrails(city int) (trails []trail) {
	for _, dossiers := range t.sources {
		trails = append(trails, dossiers[city].crowdTrail())
	}
	return trails
}

func (t tracker) ownTrails(city, user int) (trails []trail) {
	for i, dossiers := range t.sources {
		own := dossiers[city].trail(user, t.clueWeights[i])
		trails = append(trails, own, own.sharpened())
	}
	return trails
}

// learnZones weighs the crowd's trails and then a user's own, so as to tell its home from other addresses.
func (t tracker) learnZones(cities []*city, target int, users []int, random *rand.Rand) []float64 {
	// Decoys are drawn as homes are, so the weights say only what the results add to guessing.
	const decoys, ridge, trailsOfASource = 150, 10, 3
	var lineups []lineup
	for n, c := range cities {
		if n == target {
			continue
		}
		crowd := t.crowdTrails(n)
		addresses, ofCrowd := make([]place, decoys), make([][]float64, decoys)
		for i := range addresses {
			addresses[i] = c.address(random)
			ofCrowd[i] = features(crowd, t.zones, addresses[i])
		}
		for _, k := range users {
			own := t.ownTrails(n, k)
			l := lineup{features(slices.Concat(crowd, own), t.zones, c.volunteers[k].home)}
			for i, address := range addresses {
				l = append(l, slices.Concat(ofCrowd[i], features(own, t.zones, address)))
			}
			lineups = append(lineups, l)
		}
	}
	return fit(lineups, trailsOfASource*len(t.sources)*t.zones, ridge)
}
