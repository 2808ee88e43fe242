package testnet

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/task"
)

// pooledCity has 4 by 4 cells, then 4 of twice the size, and then one.
func pooledCity(t *testing.T, o Options) *Scenario {
	t.Helper()
	o.Task = filepath.Join(t.TempDir(), "task.toml")
	const terms = "name = 'air'\nprotocol = 'mpc'\nrange = [0, 500]\nmap = {south = 0, west = 0, north = 0.0035, east = 0.0035, cell = 100, max_cell = 400}"
	if err := os.WriteFile(o.Task, []byte(terms), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := NewScenario(t.Context(), o, quiet)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestWalkersReadOnlyTheSmallestCells(t *testing.T) {
	s := pooledCity(t, Options{})
	for _, user := range s.Users {
		if len(user.Readings) != 7 || !s.Task.Admits(user.Readings) || user.Readings[6].Object >= 16 {
			t.Errorf("%s has %v", user.Name, user.Readings)
		}
	}
	if objects := s.Task.Layout().Objects; objects != 21 || len(s.Known) != 16 {
		t.Errorf("%d of %d objects have a known truth", len(s.Known), objects)
	}
	if objects := pooledCity(t, Options{Protocol: task.Rounds}).Task.Layout().Objects; objects != 16 {
		t.Errorf("under rounds there are %d objects", objects)
	}
}

func TestALargeCellIsScoredOnThePlacesThatWerePooled(t *testing.T) {
	s := pooledCity(t, Options{})
	s.Known = []task.Reading{{Object: 0, Value: 100}, {Object: 1, Value: 10}, {Object: 4, Value: 20}, {Object: 5, Value: 400}}
	s.Users = []readings.User{
		{Readings: []task.Reading{{Object: 0, Value: 100}, {Object: 1, Value: 12}, {Object: 4, Value: 22}}},
		{Readings: []task.Reading{{Object: 1, Value: 12}}},
	}
	// The two users' places average 15 and 10. Cell 0 is published itself, and nobody was in cell 5.
	result := task.Withheld(s.Task)
	result.Truths[0], result.Truths[16] = task.Truth{Value: 100}, task.Truth{Value: 13.5}
	lines := slices.Collect(result.Lines())
	for _, given := range [][]task.Line{lines, {lines[0], lines[16]}} {
		if got := s.Score(given)[0]; got.Objects != 2 || math.Abs(got.Errors.Soothsum-0.5) > 1e-9 || math.Abs(got.Errors.Mean-1) > 1e-9 {
			t.Errorf("from %d lines: %d objects, %+v", len(given), got.Objects, got.Errors)
		}
	}
}
