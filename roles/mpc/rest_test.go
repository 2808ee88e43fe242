package mpc_test

import (
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/simnet"
	"github.com/soothsum/soothsum/task"
)

func TestDevicesHangUpUntilTheyAreNeededAndMissNoWindowAfterAnEdit(t *testing.T) {
	t.Parallel()
	const users = 5
	onTwoNetworks(t, users, func(t *testing.T, s *site) {
		terms, first := delayedSeries(2, 6, 0)
		long := *terms
		long.Every.Duration, long.JoinDeadline = 2*every, task.Duration{Duration: every / 4}
		c := s.launch(&long)
		time.Sleep(time.Until(first))
		crowd := s.StartUsers(s.home, waiting(s.regulars(terms))...)

		// The first window is over, and nobody has yet uploaded to the second.
		time.Sleep(time.Until(first.Add(2*every + every/2)))
		servers := []*simnet.Premises{s.Authority.At, s.second.At, s.Relays[0].At, s.Relays[1].At}
		before := s.home.BytesWith(servers...)
		time.Sleep(every / 4)
		c.Stop()
		c = s.launch(terms) // with windows of half the length
		time.Sleep(every)
		if bytes := s.home.BytesWith(servers...) - before; bytes > 0 {
			t.Errorf("the devices had %d bytes of traffic, with nothing to do", bytes)
		}
		s.Finish(append(crowd, c)...)
		s.WantWindows("cloud", c, users, users, users, users)
	})
}
