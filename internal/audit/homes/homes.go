// Package homes measures how often a recurring map's results give away a home. It plays the task in made-up cities,
// with the selection and the arithmetic of real devices and servers. The attacker knows when each user was away and
// roughly where people live. It practises on half of the cities, names a point for each user of the others, and then
// swaps the halves.
package homes

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"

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
	// mostClues limits users × cells, which sets the time that a city takes.
	mostClues = 1_100_000
	cityCount = 8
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
		cities = append(cities, newCity(a, finest, users, t.MinObservers, rand.New(rand.NewPCG(seed, n))))
	}
	attacks := attacksOn(s)
	if err := investigate(ctx, s, cities, attacks); err != nil {
		return nil, err
	}
	report := newReport(t, s, cities, seed)
	for _, attack := range attacks {
		named := make([][]place, len(cities))
		err := inEach(ctx, 2, func(half int) error {
			attack.name(cities, half, named, rand.New(rand.NewPCG(seed, uint64(cityCount+half))))
			return nil
		})
		if err != nil {
			return nil, err
		}
		report.Attacks = append(report.Attacks, Row{attack.key, attack.title, score(cities, named)})
	}
	return report, nil
}

// A source is one kind of result. It gets a dossier for each city.
type source struct {
	runs     []*task.Task
	leaves   caution
	dossiers [cityCount]*dossier
}

// attacksOn lists those that a schedule allows.
func attacksOn(s *schedule) []attack {
	windows := &source{runs: s.windows, leaves: allGaps}
	attacks := []attack{{"windows", "the windows' results", []*source{windows}, allZones}}
	if s.windows[0].HidesHomes() {
		attacks = append(attacks, attack{"windows_without_gaps", "the windows, if no device left a gap", []*source{{runs: s.windows, leaves: noGaps}}, allZones})
	}
	if len(s.summaries) == 0 {
		return attacks
	}
	summaries := &source{runs: s.summaries, leaves: allGaps}
	return append(attacks,
		attack{"summaries", "the summaries, at and next to a home", []*source{summaries}, nearZones},
		attack{"gap", "the summaries, with the ring around a gap", []*source{summaries}, allZones},
		attack{"both", "the windows and the summaries together", []*source{windows, summaries}, allZones},
		attack{"summaries_with_ways", "the summaries, if usual ways were sent", []*source{{runs: s.summaries, leaves: circlesOnly}}, allZones},
		attack{"summaries_without_gaps", "the summaries, if no device left a gap", []*source{{runs: s.summaries, leaves: noGaps}}, allZones},
	)
}

// investigate plays the attacks' runs in each city. A city's readings are large, so they are kept only for that long.
func investigate(ctx context.Context, s *schedule, cities []*city, attacks []attack) error {
	return inEach(ctx, len(cities), func(n int) error {
		logs := cities[n].live(s)
		for _, a := range attacks {
			for _, source := range a.sources {
				if source.dossiers[n] != nil {
					continue
				}
				r, err := cities[n].play(ctx, logs, source.runs, source.leaves)
				if err != nil {
					return err
				}
				source.dossiers[n] = newDossier(r, source.runs[0], cities[n].area)
			}
		}
		return nil
	})
}

// inEach does some pieces of work side by side, one for each core, since each takes much memory.
func inEach(ctx context.Context, count int, work func(n int) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for n := range count {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return work(n)
		})
	}
	return group.Wait()
}
