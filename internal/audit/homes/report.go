package homes

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/cmplx"
	"strings"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

// Report is an audit's outcome.
type Report struct {
	Seed         uint64 `json:"seed"`
	Cities       int    `json:"cities"`
	Users        int    `json:"users"` // in each
	MinObservers int    `json:"min_observers"`
	Windows      int    `json:"windows"`
	Summaries    int    `json:"summaries"`
	// Homes counts those that were looked for.
	Homes    Groups `json:"homes"`
	Guessing Groups `json:"guessing"`
	Attacks  []Row  `json:"attacks"`
}

// Row has the share of homes that one attack found.
type Row struct {
	Key   string `json:"key"`
	Title string `json:"title"`
	Found Groups `json:"found"`
}

// Groups has a figure for each kind of user. Those at the floor live in a cell with exactly min_observers residents.
type Groups struct {
	All            float64 `json:"all"`
	Fixed          float64 `json:"fixed"`
	Walkers        float64 `json:"walkers"`
	AtFloor        float64 `json:"at_floor"`
	WalkersAtFloor float64 `json:"walkers_at_floor"`
}

func (g *Groups) each() []*float64 {
	return []*float64{&g.All, &g.Fixed, &g.Walkers, &g.AtFloor, &g.WalkersAtFloor}
}

func (g *Groups) add(v volunteer) {
	for i, isIn := range []bool{true, !v.walks, v.walks, v.isAtFloor, v.isAtFloor && v.walks} {
		if isIn {
			*g.each()[i]++
		}
	}
}

func census(cities []*city) (homes Groups) {
	for _, c := range cities {
		for _, v := range c.volunteers {
			homes.add(v)
		}
	}
	return homes
}

// score takes a point for each user of each city.
func score(cities []*city, named [][]place) (found Groups) {
	for n, c := range cities {
		for k, v := range c.volunteers {
			if cmplx.Abs(named[n][k]-v.home) <= NearMetres {
				found.add(v)
			}
		}
	}
	const digits = 1e4
	homes := census(cities)
	for i, share := range found.each() {
		*share = math.Round(digits**share/max(*homes.each()[i], 1)) / digits
	}
	return found
}

func newReport(t *task.Task, s *schedule, cities []*city, seed uint64) *Report {
	r := &Report{
		Seed: seed, Cities: len(cities), Users: len(cities[0].volunteers), MinObservers: t.MinObservers,
		Windows: len(s.windows), Summaries: len(s.summaries), Homes: census(cities),
	}
	centres := make([][]place, len(cities)) // no point is a better guess
	for n := range centres {
		centres[n] = make([]place, r.Users)
	}
	r.Guessing = score(cities, centres)
	return r
}

// Write saves the report as JSON.
func (r *Report) Write(path string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return results.WriteWhole(path, task.PublicFile, func(w io.Writer) error { _, err := w.Write(append(text, '\n')); return err })
}

// String is the report as a table.
func (r *Report) String() string {
	var b strings.Builder
	headings := []string{"all", "fixed", "walkers", fmt.Sprintf("%d in a cell", r.MinObservers), "… who walk"}
	line := func(title string, cell func(column int) string) {
		fmt.Fprintf(&b, "\n%-44s", title)
		for column, heading := range headings {
			fmt.Fprintf(&b, "%*s", max(len([]rune(heading)), 6)+2, cell(column))
		}
	}
	shares := func(title string, g Groups) {
		line("  "+title, func(column int) string {
			if *r.Homes.each()[column] == 0 {
				return "-"
			}
			return fmt.Sprintf("%.1f%%", 100**g.each()[column])
		})
	}
	fmt.Fprintf(&b, "\n%d made-up cities of %d users, with %d windows and %d summaries in each\n", r.Cities, r.Users, r.Windows, r.Summaries)
	line(fmt.Sprintf("Homes found within %d m, from", NearMetres), func(column int) string { return headings[column] })
	shares("guessing", r.Guessing)
	for _, row := range r.Attacks {
		shares(row.Title, row.Found)
	}
	line("Homes looked for", func(column int) string { return fmt.Sprint(*r.Homes.each()[column]) })
	b.WriteString("\n\nThe attacker has the published results. It knows when each user was away, and roughly where people live.\n")
	return b.String()
}
