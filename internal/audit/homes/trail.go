package homes

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// The attack's first step finds the cells that a user goes to.

// A mark is a cell's weight in a trail.
type mark struct {
	*cell
	weight float64
}

// A trail has the cells that a user seems to go to, each with its log likelihood ratio.
type trail []mark

// learnTrails weighs the clues, so as to tell some users' own cells from those of anyone else.
func learnTrails(dossiers []*dossier, practice, users []int, random *rand.Rand) []float64 {
	const lineupsEach, decoys, ridge = 8, 12, 3
	var lineups []lineup
	for _, n := range practice {
		d := dossiers[n]
		for _, k := range users {
			for i := 0; i < lineupsEach && len(d.visits[k]) > 0; i++ {
				own := d.visits[k][random.IntN(len(d.visits[k]))]
				l := lineup{d.clues(k, own)}
				for range decoys {
					l = append(l, d.clues(k, d.anyVisit(random)))
				}
				lineups = append(lineups, l)
			}
		}
	}
	return fit(lineups, clueCount, ridge)
}

func (d *dossier) anyVisit(random *rand.Rand) int {
	visits := d.visits[random.IntN(len(d.visits))]
	if len(visits) == 0 {
		return random.IntN(len(d.cells))
	}
	return visits[random.IntN(len(visits))]
}

// trail keeps the cells that fit a user better than the average cell does.
func (d *dossier) trail(user int, weights []float64) (t trail) {
	const least = 0.1
	if len(d.cells) == 0 {
		return nil
	}
	scores := make([]float64, len(d.cells))
	for j := range scores {
		scores[j] = floats.Dot(weights, d.clues(user, j))
	}
	average := floats.LogSumExp(scores) - math.Log(float64(len(scores)))
	for j, score := range scores {
		if score-average > least {
			t = append(t, mark{&d.cells[j], score - average})
		}
	}
	return t
}

// sharpened lets a few strong marks count for more than many weak ones.
func (t trail) sharpened() (sharp trail) {
	for _, m := range t {
		if m.weight > 1 {
			sharp = append(sharp, mark{m.cell, m.weight - 1})
		}
	}
	return sharp
}

// crowdTrail marks the cells by how often they are published. It shows where volunteers are, whoever they are.
func (d *dossier) crowdTrail() (t trail) {
	for j, c := range d.cells {
		t = append(t, mark{&d.cells[j], (c.shown + c.covered) / 2})
	}
	return t
}
