package mpc_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/simnet"
)

var wideArea = flag.Bool("wide-area", false, "run TestOverWideAreaLinks, which reports times")

// It reports virtual time, in which computing takes none.
func TestOverWideAreaLinks(t *testing.T) {
	if !*wideArea {
		t.Skip("a measurement: pass -wide-area")
	}
	for _, size := range []struct{ users, readings int }{{200, 60}, {50, 1000}} {
		for _, roundTrip := range []time.Duration{40 * time.Millisecond, 100 * time.Millisecond} {
			for _, transport := range []string{"TCP", "QUIC"} {
				t.Run(fmt.Sprintf("%dx%d,%s,%s", size.users, size.readings, roundTrip, transport), func(t *testing.T) {
					// A packet crosses two lines each way.
					line := simnet.Line{BitsPerSecond: 100e6, Delay: roundTrip / 4, TCP: transport == "TCP"}
					timeRunOver(t, line, size.users, size.readings)
				})
			}
		}
	}
}

func timeRunOver(t *testing.T, line simnet.Line, users, readings int) {
	const observers = 10
	objects := users * readings / observers
	terms := newTask(objects, expecting(users))
	crowd := newCrowd(users, objects, func(k, j int) bool { return (j+k*objects/users)%objects < readings })
	onTwoNetworks(t, users, func(t *testing.T, s *site) {
		for _, at := range []*simnet.Premises{s.cloudAt, s.Authority.At, s.second.At} {
			at.SetLine(line)
		}
		s.Authority, s.second = s.Restart(s.Authority), s.Restart(s.second)
		c, configs := s.open(terms, waitsForUploads), s.leavers(terms, crowd)
		s.visitAll(uploadStored, configs[1:]...)
		s.StartUsers(s.home, configs[0])
		c.Await(t, fmt.Sprintf("closed with %d uploads", users))
		closed := time.Now()
		result := s.wantSolved(c, terms, crowd)
		bytes := c.At.BytesWith(s.Authority.At, s.second.At) + s.Authority.At.BytesWith(s.second.At)
		t.Logf("%s from the close to the result, in %d rounds, with %.1f MB between the servers",
			time.Since(closed).Round(100*time.Millisecond), result.Rounds, float64(bytes)/1e6)
	})
}
