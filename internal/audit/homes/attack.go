package homes

import (
	"math/rand/v2"
	"slices"
)

// An attack names a point for each user, from some of the results.
type attack struct {
	key, title string
	sources    []*source
	zones      int
}

// name attacks the even or the odd cities, after practice on the others, and fills in their points. Fixed sensors and
// walkers are learnt apart, since their hours tell them apart.
func (a attack) name(cities []*city, half int, named [][]place, random *rand.Rand) {
	var targets, practice []int
	for n, c := range cities {
		if n%2 == half {
			targets, named[n] = append(targets, n), make([]place, len(c.volunteers))
		} else {
			practice = append(practice, n)
		}
	}
	for _, walks := range []bool{false, true} {
		var users []int
		for k, v := range cities[0].volunteers {
			if v.walks == walks {
				users = append(users, k)
			}
		}
		t := tracker{attack: a}
		for _, s := range a.sources {
			t.clueWeights = append(t.clueWeights, learnTrails(s.dossiers[:], practice, users, random))
		}
		weights := t.learnZones(cities, practice, users, random)
		for _, n := range targets {
			crowd := t.crowdTrails(n)
			shared := newChart(cities[n].area).with(crowd, a.zones, weights)
			for _, k := range users {
				named[n][k] = shared.with(t.ownTrails(n, k), a.zones, weights[len(crowd)*a.zones:]).best()
			}
		}
	}
}

// A tracker is an attack that has learnt to weigh each source's clues.
type tracker struct {
	attack
	clueWeights [][]float64
}

func (t tracker) crowdTrails(city int) (trails []trail) {
	for _, s := range t.sources {
		trails = append(trails, s.dossiers[city].crowdTrail())
	}
	return trails
}

func (t tracker) ownTrails(city, user int) (trails []trail) {
	for i, s := range t.sources {
		own := s.dossiers[city].trail(user, t.clueWeights[i])
		trails = append(trails, own, own.sharpened())
	}
	return trails
}

// learnZones weighs the crowd's trails and then a user's own, so as to tell its home from other addresses.
func (t tracker) learnZones(cities []*city, practice, users []int, random *rand.Rand) []float64 {
	// Decoys are drawn as homes are, so the weights say only what the results add to guessing.
	const decoys, ridge, trailsOfASource = 150, 10, 3
	var lineups []lineup
	for _, n := range practice {
		c, crowd := cities[n], t.crowdTrails(n)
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
