// Package homes measures how often a recurring map's results give away a home. It plays the task in made-up cities,
// with the selection and the arithmetic of real devices and servers. The attacker knows when each user was away and
// roughly where people live. It practises on all the cities but one, and names a point for each user of that one.
package homes

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"golang.org/x/sync/errgroup"

	"github.com/soothsum/soothsum/task"
)

const (
	// NearMetres is how near to a home a point must be, to have found it.
	NearMetres = 150
	// UsualUsers is the size of a city, unless another is asked for.
	UsualUsers = 200
	// Fewer users leave nothing to learn from, and more take too long.
	fewestUsers, mostUsers = 20, 1000
	// mostClues limits users × cells, which sets the memory that a city takes.
	mostClues = 1_100_000
	cityCount = 3
)

// Run audits a recurring task that has a map. One seed gives one report.
func Run(ctx context.Context, t *task.Task, users int, seed uint64) (*Report, error) {
	if !t.Recurs() || t.Map == nil {
		return nil, errors.New("homes are audited in a recurring task with a map")
	}
	if users < fewestUsers || users > mostUsers {
		return nil, fmt.Errorf("an audit of homes takes from %d to %d users", fewestUsers, mostUsers)
	}
	s, err := newSchedule(t)
	if err != nil {
		return nil, err
	}
	a, finest := areaOf(t.Map), s.finest()
	if cells := int(a.width / (finest.CellWidth * a.east) * a.height / (finest.CellHeight * a.north)); users*cells > mostClues {
		return nil, fmt.Errorf("%d users in %d cells are too many to audit: the limit is %d for users × cells. Audit one district, with all its users", users, cells, mostClues)
	}
	var cities []*city
	for n := range uint64(cityCount) {
		c := newCity(a, finest, users, t.MinObservers, rand.New(rand.NewPCG(seed, n)))
		c.live(s)
		cities = append(cities, c)
	}
	attacks, err := prepare(ctx, s, cities)
	if err != nil {
		return nil, err
	}
	report := newReport(t, s, cities, seed)
	for _, attack := range attacks {
		named := make([][]place, len(cities))
		err := inEach(ctx, cities, func(n int) error {
			named[n] = attack.name(cities, n, rand.New(rand.NewPCG(seed, uint64(cityCount+n))))
			return nil
		})
		if err != nil {
			return nil, err
		}
		report.Attacks = append(report.Attacks, Row{attack.key, attack.title, score(cities, named)})
	}
	return report, nil
}

// prepare plays the runs, and lists the attacks that they allow.
func prepare(ctx context.Context, s *schedule, cities []*city) ([]attack, error) {
	windows, err := investigate(ctx, cities, s.windows, s.windows[0].HidesHomes())
	if err != nil {
		return nil, err
	}
	attacks := []attack{{"windows", "the windows' results", [][]*dossier{windows}, allZones}}
	if s.windows[0].HidesHomes() {
		bare, err := investigate(ctx, cities, s.windows, false)
		if err != nil {
			return nil, err
		}
		attacks = append(attacks, attack{"windows_without_gaps", "the windows, if no device left a gap", [][]*dossier{bare}, allZones})
	}
	if len(s.summaries) == 0 {
		return attacks, nil
	}
	summaries, err := investigate(ctx, cities, s.summaries, s.summaries[0].HidesHomes())
	if err != nil {
		return nil, err
	}
	bare, err := investigate(ctx, cities, s.summaries, false)
	if err != nil {
		return nil, err
	}
	return append(attacks,
		attack{"summaries", "the summaries, at and next to a home", [][]*dossier{summaries}, nearZones},
		attack{"gap", "the summaries, with the ring around a gap", [][]*dossier{summaries}, allZones},
		attack{"both", "the windows and the summaries together", [][]*dossier{windows, summaries}, allZones},
		attack{"summaries_without_gaps", "the summaries, if no device left a gap", [][]*dossier{bare}, allZones},
	), nil
}

// investigate plays some runs in each city.
func investigate(ctx context.Context, cities []*city, runs []*task.Task, hidesHomes bool) ([]*dossier, error) {
	dossiers := make([]*dossier, len(cities))
	err := inEach(ctx, cities, func(n int) error {
		r, err := cities[n].play(ctx, runs, hidesHomes)
		if err == nil {
			dossiers[n] = newDossier(r, runs[0], cities[n].area)
		}
		return err
	})
	return dossiers, err
}

// inEach works on the cities side by side.
func inEach(ctx context.Context, cities []*city, work func(n int) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var group errgroup.Group
	for n := range cities {
		group.Go(func() error { return work(n) })
	}
	return group.Wait()
}
