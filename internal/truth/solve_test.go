package truth_test

import (
	"testing"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/internal/truth"
)

// A run is one quantity's, through the same words that the network sums.
type run struct {
	setup    truth.Setup
	readings [][]truth.Reading // of each user
	seed     int
	// leaves has the first round that a user misses, for those that leave.
	leaves map[int]int
	// halts is the round before which the cloud gives up, if not zero.
	halts int
}

type outcome struct {
	truths       []truth.Truth
	final        tally.Estimates
	users        []*tally.User
	bytesPerWord float64
}

func (r run) solve(t *testing.T) (o outcome) {
	t.Helper()
	plan := tally.Plan{Quantities: []truth.Setup{r.setup}, MaxUsers: len(r.readings)}
	seed := truth.Seed{}.Derive(r.seed)
	for k, readings := range r.readings {
		o.users = append(o.users, plan.NewUser(readings, seed.Derive(k)))
	}
	cloud := plan.NewCloud(len(o.users), seed)
	var upload mask.Words
	var bytes, words int
	for {
		e := cloud.Estimates()
		if err := plan.Check(e); err != nil {
			t.Fatalf("round %d: %v", e.Round(), err)
		}
		if e.Phase().Final() {
			o.truths, o.final, o.bytesPerWord = plan.Truths(e), e, float64(bytes)/float64(words)
			return o
		}
		if r.halts > 0 && e.Round() == r.halts {
			cloud.Halt(0)
			continue
		}
		round := plan.Round(e)
		sum, answered := round.Layout.New(), 0
		for k, user := range o.users {
			if missed, leaves := r.leaves[k]; !leaves || e.Round() < missed {
				upload = user.Answer(upload, e, round)
				round.Layout.Add(sum, upload)
				answered++
			}
		}
		if err := cloud.Settle(round, answered, sum); err != nil {
			t.Fatalf("round %d: %v", e.Round(), err)
		}
		bytes, words = bytes+round.Layout.Bytes(), words+round.Layout.Count()
	}
}
