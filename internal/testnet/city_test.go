package testnet

import (
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/soothsum/soothsum/task"
)

// If the crowd knew nothing of the references, they would count against its sound users.
func TestAMadeUpCrowdAgreesWithTheReferences(t *testing.T) {
	gold, stations := "object,value\n", "object,value\n"
	for j := range 40 {
		gold += fmt.Sprintf("street-%d,%s\n", 5*j+1, []string{"clear", "busy", "jammed", "closed"}[j%4])
		stations += fmt.Sprintf("street-%d,%d\n", 5*j+1, 100+j)
	}
	area := "name = 'area'\nprotocol = 'mpc'\nrange = [0, 500]\n" +
		"map = { south = 0, west = 0, north = 0.02, east = 0.02, cell = 250 }\n"
	for name, o := range map[string]Options{
		"labels":  {Kind: task.Label, Objects: 200, References: writeFile(t, "gold.csv", gold)},
		"numbers": {Objects: 200, References: writeFile(t, "stations.csv", stations)},
		"a map": {
			Task:       writeFile(t, "task.toml", area),
			References: writeFile(t, "stations.csv", "lat,lon,value\n0.01,0.01,100\n0.012,0.01,120\n0.01,0.012,140\n"),
		},
	} {
		var said strings.Builder
		s, err := NewScenario(t.Context(), o, log.New(&said, "", 0))
		if err != nil || len(s.Task.Known) == 0 {
			t.Fatalf("%s: no references: %v %s", name, err, &said)
		}
		score := s.Score(slices.Collect(solve(t, s).Lines()))[0]
		if a := score.Accuracy; a != nil && a.Soothsum < a.Vote {
			t.Errorf("%s: %.3f are right, and %.3f by a vote", name, a.Soothsum, a.Vote)
		}
		if e := score.Errors; e != nil && e.Soothsum > e.Mean {
			t.Errorf("%s: the error is %.3f, and the mean's is %.3f", name, e.Soothsum, e.Mean)
		}
	}
}
