package rounds_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p"
	"go.uber.org/fx"

	"github.com/soothsum/soothsum/internal/simnet"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/roles/rolestest"
	"github.com/soothsum/soothsum/task"
)

func seesAThird(user, object int) bool { return (user+object)%3 == 0 }

func playedAlone(t *testing.T, terms *task.Task, crowd [][]task.Reading) *task.Result {
	return newWorld(t, newAuthority(), terms, crowd).play().result
}

// reconnected counts the users that had to dial the cloud again.
func reconnected(users []*rolestest.Role) (count int) {
	for _, u := range users {
		if strings.Contains(u.String(), "lost the cloud") {
			count++
		}
	}
	return count
}

func TestSimnetPublicCloudOutlivesABootstrapNode(t *testing.T) {
	t.Parallel()
	const objects = 1000
	terms, crowd := newTask(objects), newCrowd(60, objects, seesAThird)
	onSimnet(t, len(crowd), func(t *testing.T, s *simSite) {
		c, configs := s.startCloud(s.Connect(simnet.DataCentre), terms), s.userConfigs(terms, crowd)
		big, small := s.Connect(simnet.Broadband), s.Connect(simnet.Broadband)
		users := slices.Concat(s.StartUsers(big, configs[:50]...), s.StartUsers(small, configs[50:59]...))
		time.Sleep(10 * time.Second)
		s.Relays[0].At.Unplug()
		users = append(users, s.StartUsers(small, configs[59])...)
		s.WantResults(c, users, playedAlone(t, terms, crowd))
		if direct, relayed := c.At.BytesWith(big, small), c.At.BytesWith(s.Relays[0].At, s.Relays[1].At); relayed > direct/100 {
			t.Errorf("the cloud moved %d bytes directly, and %d with the relays", direct, relayed)
		}
	})
}

func TestSimnetCloudBehindNATOutlivesItsBusierRelay(t *testing.T) {
	t.Parallel()
	const objects = 2000
	terms, crowd := newTask(objects), newCrowd(30, objects, seesAThird)
	onSimnet(t, len(crowd), func(t *testing.T, s *simSite) {
		c, configs := s.startCloud(s.Connect(simnet.Broadband), terms), s.userConfigs(terms, crowd)
		held, release := holdAt(t, &configs[0], 0)
		big, small := s.Connect(simnet.Broadband), s.Connect(simnet.Broadband)
		users := slices.Concat(s.StartUsers(big, configs[:20]...), s.StartUsers(small, configs[20:]...))
		<-held
		time.Sleep(time.Second)
		busier := slices.MaxFunc(s.Relays[:], func(a, b *rolestest.Role) int { return c.At.BytesWith(a.At) - c.At.BytesWith(b.At) })
		busier.At.Unplug()
		release()
		s.WantResults(c, users, playedAlone(t, terms, crowd))
		if c.At.Dropped() == 0 {
			t.Error("the cloud's router turned nobody away")
		}
		if reconnected(users) == 0 {
			t.Error("no user was on the lost relay")
		}
	})
}

func TestSimnetSlowUserKeepsUpWithDefaultDeadlines(t *testing.T) {
	t.Parallel()
	const objects = 100_000
	terms, crowd := newTask(objects), newCrowd(5, objects, seesAll)
	slow := simnet.Line{BitsPerSecond: 1e6, Delay: 150 * time.Millisecond, NAT: true}
	onSimnet(t, len(crowd), func(t *testing.T, s *simSite) {
		c, configs := s.startCloud(s.Connect(simnet.DataCentre), terms), s.userConfigs(terms, crowd)
		began := time.Now()
		users := slices.Concat(s.StartUsers(s.Connect(simnet.Broadband), configs[:4]...), s.StartUsers(s.Connect(slow), configs[4]))
		s.WantResults(c, users, playedAlone(t, terms, crowd))
		// Half of the bytes, at least, went one way.
		if least := time.Duration(8*c.At.BytesWith(users[4].At)/slow.BitsPerSecond/2) * time.Second; least == 0 || time.Since(began) < least {
			t.Errorf("the run took %s, and the slow link needs %s", time.Since(began), least)
		}
	})
}

func TestSimnetCrowdWaitsMinutesForOneUser(t *testing.T) {
	t.Parallel()
	const objects = 20
	terms := newTask(objects, useCRH, func(t *task.Task) { t.RoundDeadline.Duration = 5 * time.Minute })
	crowd := newCrowd(300, objects, seesAThird)
	onSimnet(t, len(crowd), func(t *testing.T, s *simSite) {
		c, configs := s.startCloud(s.Connect(simnet.DataCentre), terms), s.userConfigs(terms, crowd)
		held, release := holdAt(t, &configs[0], 0)
		users := slices.Concat(s.StartUsers(s.Connect(simnet.Broadband), configs[:290]...), s.StartUsers(s.Connect(simnet.Broadband), configs[290:]...))
		<-held
		time.Sleep(130 * time.Second)
		release()
		s.WantResults(c, users, playedAlone(t, terms, crowd))
		if cut := reconnected(users); cut > 0 {
			t.Errorf("%d waiting users were cut off", cut)
		}
	})
}

func TestSimnetRecurringTaskHidesAddressesAndChangesPeerIDs(t *testing.T) {
	t.Parallel()
	const objects, windows, period = 4, 3, time.Minute
	crowd := newCrowd(6, objects, seesAll)
	onSimnet(t, len(crowd), func(t *testing.T, s *simSite) {
		first := time.Now().UTC().Truncate(period).Add(period)
		terms := newTask(objects, func(t *task.Task) {
			t.Every.Duration, t.JoinDeadline.Duration, t.PublicPlaces = period, period/2, true
			t.Time = &task.Time{Start: task.Moment(first.Format(time.RFC3339)), End: task.Moment(first.Add(windows * period).Format(time.RFC3339))}
		})
		callers := new(rolestest.CallerLog)
		c := s.startCloud(s.Connect(simnet.DataCentre), terms, func(config *cloud.Config) {
			// An honest cloud would not listen. This one gives out an address that anyone can dial.
			config.Options = append(config.Options, libp2p.ListenAddrs(config.Listen...), libp2p.WithFxOption(fx.Invoke(callers.Watch)))
		})
		var users []*rolestest.Role
		for k, config := range s.userConfigs(terms, crowd) {
			config.Readings = rolestest.EveryWindow(terms, crowd[k])
			users = append(users, s.StartUsers(s.Connect(simnet.Broadband), config)...)
		}

		var want []*task.Result
		standings := make([][]float64, len(crowd))
		for w := range windows {
			world := newWorld(t, newAuthority(), terms.Window(first.Add(time.Duration(w)*period)), crowd)
			for k, p := range world.players {
				p.saved.Standing = standings[k]
				world.boot(p)
			}
			want = append(want, world.play().result)
			for k, p := range world.players {
				standings[k] = p.outcome.Standing
			}
		}
		s.WantResults(c, users, want...)
		for k, u := range users {
			if bytes := c.At.BytesWith(u.At); bytes > 0 {
				t.Errorf("%d bytes passed between user %d and the cloud", bytes, k)
			}
		}
		if callers.Count() != windows*len(users) {
			t.Errorf("%d users had %d peer IDs in %d windows", len(users), callers.Count(), windows)
		}
	})
}
