package testnet

import (
	"cmp"
	"fmt"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/task"
)

// setBudget overrides the task's with whichever is not zero.
func (s *Scenario) setBudget(epsilon, delta float64) {
	s.Task.Epsilon, s.Task.Delta = cmp.Or(epsilon, s.Task.Epsilon), cmp.Or(delta, s.Task.Delta)
	if s.Task.Private() {
		s.Task.Delta = cmp.Or(s.Task.Delta, task.UsualDelta)
	}
}

func (s *Scenario) noiseSecret(authority int) noise.Secret {
	if s.Task.Protocol == task.MPC { // the servers draw the noise in pairs, so all three need one seed
		return noise.Secret(s.cloudSeed())
	}
	return noise.Secret(s.seedFor(fmt.Sprint("authority ", authority)))
}

// noiseFlag has an authority on the network draw the noise that Solve adds for it.
func (s *Scenario) noiseFlag(authority int) string {
	return fmt.Sprintf("--testnet-seed=%x", s.noiseSecret(authority))
}

// addNoise leaves in a round's sum what the authorities' keys would.
func (s *Scenario) addNoise(sum mask.Words, layout mask.Layout, round int) {
	if !s.Task.Private() {
		return
	}
	for authority := range s.Authorities {
		key := layout.New()
		if round == 0 {
			s.plan.AddNoise(key, layout, rounds.CountsRelease, s.noiseSecret(authority))
			s.plan.AddNoise(key[layout[:s.plan.CountSegments()].Bytes():], layout, rounds.ValuesRelease, s.noiseSecret(authority))
		} else {
			s.plan.AddNoise(key, layout, rounds.ValuesRelease+round, s.noiseSecret(authority))
		}
		layout.Subtract(sum, key)
	}
}
