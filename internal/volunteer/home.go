package volunteer

import (
	"errors"
	"slices"

	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/roles"
)

// guessHome is the answer of a volunteer who wants its home worked out from its walks.
const guessHome = "guess"

// Home is how a volunteer stands with a task that keeps homes off its map.
type Home struct {
	// Answer is "LAT,LON", "guess" or "none". It is empty until the volunteer has given one.
	Answer string
	// Radius is how far the readings that are left out reach, in metres.
	Radius int
	// LeftOut has the readings near home.
	LeftOut []NearHome
}

// NearHome is the readings of one file that are left out. File is empty for what is typed.
type NearHome struct {
	File     string
	Count    int
	Examples []string
}

var errNoHome = errors.New("say where your home is first, so that it can be kept off the map")

func parseHome(answer string) (home.Setting, error) {
	if answer == guessHome {
		return home.Setting{}, nil
	}
	return home.Parse(answer)
}

func (w *visit) setHome(answer string) error {
	if _, err := parseHome(answer); err != nil {
		return errors.New("that is not a place: give a latitude and a longitude, as in 48.137 and 11.575")
	}
	w.Home = answer
	return w.save()
}

func hidesHomes(runs []*roles.Run) bool {
	return slices.ContainsFunc(runs, func(run *roles.Run) bool { return run.Task.HidesHomes() })
}

func (w *visit) homeView(forecasts []forecast) *Home {
	shown := &Home{Answer: w.Home, Radius: home.Radius}
	if w.Home == "" { // a guess that nobody has asked for would only confuse
		return shown
	}
	for _, f := range forecasts {
		for _, o := range f.selection.LeftOut {
			if o.Reason == readings.NearHome {
				shown.LeftOut = append(shown.LeftOut, NearHome{o.File, o.Count, o.Examples()})
			}
		}
	}
	return shown
}
