package volunteer

import (
	"slices"

	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/internal/readings"
)

// guessHome is the answer of a volunteer who wants its home worked out from its walks.
const guessHome = "guess"

// Home is how a volunteer stands with a task that keeps homes off its map.
type Home struct {
	// Answer is "LAT,LON", "guess" or "none". It is empty until the volunteer has given one.
	Answer string
	// Radius is how far the readings that are left out reach, in metres.
	Radius int
	// LeftOut counts the readings that the open runs' fine maps do not get.
	LeftOut int
}

var errNoHome = said("Say where your home is first, so that it can be kept off the map.")

func parseHome(answer string) (home.Setting, error) {
	if answer == guessHome {
		return home.Setting{}, nil
	}
	return home.Parse(answer)
}

func (w *visit) setHome(answer string) error {
	if _, err := parseHome(answer); err != nil {
		return errNoPlace
	}
	w.Home = answer
	return w.save()
}

func hidesHomes(runs []listed) bool {
	return slices.ContainsFunc(runs, func(r listed) bool { return r.run.Task.HidesHomes() })
}

func (w *visit) homeView(forecasts []forecast) *Home {
	shown := &Home{Answer: w.Home, Radius: home.Radius}
	for _, f := range forecasts {
		for _, o := range f.selection.LeftOut {
			if o.Reason == readings.NearHome {
				shown.LeftOut += o.Count
			}
		}
	}
	return shown
}
