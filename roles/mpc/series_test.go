package mpc_test

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p"
	"go.uber.org/fx"

	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/roles/rolestest"
	"github.com/soothsum/soothsum/task"
)

const every = time.Minute

// delayedSeries has windows of a minute. It returns when the first one starts.
func delayedSeries(objects, windows int, delay time.Duration) (terms *task.Task, first time.Time) {
	first = time.Now().UTC().Truncate(every).Add(every)
	return newTask(objects, useCRH, func(t *task.Task) {
		t.Every.Duration, t.PublicPlaces = every, true
		t.Time = &task.Time{Start: task.MomentOf(first), End: task.MomentOf(first.Add(time.Duration(windows) * every))}
		t.Time.Delay.Duration = delay
	}), first
}

// regulars have the same readings in every window.
func (s *site) regulars(terms *task.Task) []rolestest.UserConfig {
	configs := s.leavers(terms, make([][]task.Reading, len(s.UserInvites)))
	for k, own := range newCrowd(len(configs), len(terms.Objects), seesAll) {
		configs[k].Readings = rolestest.EveryWindow(terms, own)
	}
	return configs
}

func waiting(configs []rolestest.UserConfig) []rolestest.UserConfig {
	for k := range configs {
		configs[k].NoWait = false
	}
	return configs
}

func TestUsersWhoAreMostlyOfflineGetEveryWindowPublished(t *testing.T) {
	t.Parallel()
	const users, objects, windows = 12, 2, 4
	onTwoNetworks(t, users, func(t *testing.T, s *site) {
		terms, first := delayedSeries(objects, windows, 4*every)
		callers := new(rolestest.CallerLog)
		c := s.launch(terms, func(config *cloud.Config) {
			// An honest cloud would not listen. This one gives out an address that anyone can dial.
			config.Options = append(config.Options, libp2p.ListenAddrs(config.Listen...), libp2p.WithFxOption(fx.Invoke(callers.Watch)))
		})
		// Three are online at a time, which is fewer than min_users.
		var crowd sync.WaitGroup
		results := make([][]*task.Result, users)
		for k, config := range waiting(s.regulars(terms)) {
			crowd.Go(func() {
				for shift := k % 4; shift < 16; shift += 4 {
					time.Sleep(time.Until(first.Add(time.Duration(shift)*every + every/2)))
					u := s.StartUsers(s.home, config)[0]
					time.Sleep(every)
					u.Stop()
					if results[k] = append(results[k], u.Results...); strings.Contains(u.String(), "the task has had its last window") {
						return
					}
				}
				t.Errorf("user %d did not end with the task", k)
			})
		}
		crowd.Wait()
		s.Finish(c)
		s.WantWindows("cloud", c, users, users, users, users)
		for w, result := range c.Results {
			check(t, solvedLike(result, terms.Window(first.Add(time.Duration(w)*every)), newCrowd(users, objects, seesAll)))
			s.wantReceipt(result)
			for k := range results {
				if len(results[k]) != windows || string(results[k][w].CSV()) != string(result.CSV()) {
					t.Fatalf("user %d has %d results, or another for window %d", k, len(results[k]), w)
				}
			}
		}
		if bytes := c.At.BytesWith(s.home); bytes > 0 || callers.Count() != windows*users {
			t.Errorf("%d bytes passed straight between users and the cloud, which saw %d peer IDs", bytes, callers.Count())
		}
		s.wantForgotten()
	})
}

func TestTakesLateRowsFromAStreamAndOutlivesARestart(t *testing.T) {
	t.Parallel()
	onTwoNetworks(t, 5, func(t *testing.T, s *site) {
		terms, first := delayedSeries(3, 0, 3*every)
		terms.Time.End, terms.MaxReadings = "", 2
		c, configs := s.launch(terms), waiting(s.regulars(terms))
		var streams []*io.PipeWriter
		write := func(k, window int, object string) {
			must(fmt.Fprintf(streams[k], "%s,%s,%d\n", first.Add(time.Duration(window)*every).Format(time.RFC3339), object, 40+k))
		}
		for k := range configs {
			r, w := io.Pipe()
			t.Cleanup(func() { w.Close() })
			configs[k].Readings, streams = &task.Feed{Path: "standard input", Stream: r}, append(streams, w)
		}
		users := s.StartUsers(s.home, configs...)
		for k := range configs {
			must(fmt.Fprintln(streams[k], "time,object,value"))
			write(k, 0, "o0")
			write(k, 1, "o0")
		}
		time.Sleep(time.Until(first.Add(2*every + every/2)))
		c.Stop()
		for k := range 3 {
			write(k, 0, "o1")
		}
		time.Sleep(every / 4)
		c = s.launch(terms)
		for _, u := range users[:3] {
			u.Await(t, "in place of the earlier one")
		}
		write(0, 0, "o2")
		users[0].Await(t, "there are 3 readings, .*; the earlier upload stands")
		time.Sleep(time.Until(first.Add(5*every + 50*time.Second)))
		for k := range configs {
			streams[k].Close()
		}
		for _, u := range users {
			if s.Finish(u); len(u.Results) != 2 || !strings.Contains(u.String(), "the readings have ended") {
				t.Fatalf("a user has %d results, after printing:\n%s", len(u.Results), u)
			}
		}
		c.Stop()
		for w, result := range c.Results[:2] {
			if got := result.Truths; result.Users != 5 || got[0].Status == task.StatusWithheld || got[1].Status == task.StatusWithheld != (w == 1) {
				t.Errorf("window %d has\n%s", w, result.CSV())
			}
		}
	})
}

func TestAWindowThatAnAuthorityForgetsCostsNoOther(t *testing.T) {
	t.Parallel()
	onTwoNetworks(t, 5, func(t *testing.T, s *site) {
		terms, first := delayedSeries(2, 2, 3*every)
		c, configs := s.launch(terms), s.regulars(terms)
		// The backup is from before the second window opens.
		time.Sleep(time.Until(first.Add(time.Second)))
		s.visitAll(uploadStored, configs...)
		authority, restore := s.backUp(s.Authority, "ta")
		time.Sleep(time.Until(first.Add(every + 10*time.Second)))
		s.Authority = restore(authority)
		time.Sleep(every / 2)
		s.visitAll(uploadStored, configs...)
		c.Await(t, "starting a new run")
		s.Finish(c)
		s.WantWindows("cloud", c, 5, 5)
		if runs := strings.Count(c.String(), "starting a new run"); runs != 1 {
			t.Errorf("%d runs were given up:\n%s", runs, c)
		}
	})
}

func TestUserThatDoesNotWaitReadsItsWholeStreamAndFailsIfAWindowIsRefused(t *testing.T) {
	t.Parallel()
	onTwoNetworks(t, 1, func(t *testing.T, s *site) {
		terms, first := delayedSeries(2, 2, 10*every)
		terms.MaxReadings = 1
		s.launch(terms)
		time.Sleep(time.Until(first.Add(2*every + time.Second)))
		r, w := io.Pipe()
		config := s.regulars(terms)[0]
		config.Readings = &task.Feed{Path: "standard input", Stream: r}
		u := s.StartUsers(s.home, config)[0]
		must(fmt.Fprintf(w, "time,object,value\n%s,o0,1\n%[1]s,o1,2\n", first.Format(time.RFC3339)))
		time.Sleep(every)
		must(fmt.Fprintf(w, "%s,o0,3\n", first.Add(every).Format(time.RFC3339)))
		w.Close()
		_ = s.fails(u, "there are 2 readings")
		u.Await(t, uploadStored+" for the window from "+first.Add(every).Format(time.RFC3339))
	})
}

func TestUsersFollowATaskThatChangesItsProtocol(t *testing.T) {
	t.Parallel()
	onTwoNetworks(t, 5, func(_ *testing.T, s *site) {
		terms, first := delayedSeries(2, 3, 0)
		terms.ExpectedUsers = 5
		c, users := s.launch(terms), s.StartUsers(s.home, waiting(s.regulars(terms))...)
		for w, protocol := range []string{task.Rounds, task.MPC} {
			time.Sleep(time.Until(first.Add(time.Duration(w+1)*every + every/2)))
			c.Stop()
			changed := *terms
			changed.Protocol = protocol
			c = s.launch(&changed)
		}
		s.Finish(append(users, c)...)
		s.WantWindows("cloud", c, 5, 5, 5)
	})
}

// The station reports only in the first window, and the cloud is restarted after it.
func TestARestartedCloudStillCorrectsByAnEarlierWindowsReferences(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{task.MPC, task.Rounds} {
		onTwoNetworks(t, 6, func(t *testing.T, s *site) {
			terms, first := delayedSeries(5, 2, 0)
			terms.Protocol, terms.ExpectedUsers, terms.References = protocol, 6, &task.References{File: filepath.Join(s.Dir, "station.csv")}
			at := first.Format(time.RFC3339)
			check(t, os.WriteFile(terms.References.File, fmt.Appendf(nil, "time,object,value\n%s,o0,10\n%[1]s,o1,20\n%[1]s,o2,30\n%[1]s,o3,40\n", at), 0o600))
			configs := waiting(s.regulars(terms))
			for k := range configs {
				configs[k].Readings = task.Window(func(start, _ time.Time) (rows task.Rows, _ error) {
					for j, object := range terms.Objects {
						rows = append(rows, task.Row{Time: start, Object: object, Value: 16*float64(j+1) + 0.2*float64((k+j)%3-1)})
					}
					return rows, nil
				})
			}
			c, users := s.launch(terms), s.StartUsers(s.home, configs...)
			time.Sleep(time.Until(first.Add(every + 3*every/4)))
			c = s.Restart(c)
			if s.Finish(c); len(c.Results) != 1 {
				t.Fatalf("%s: the cloud has %d results, after printing:\n%s", protocol, len(c.Results), c)
			}
			s.Finish(users[0])
			for _, result := range []*task.Result{c.Results[0], users[0].Results[1]} {
				if got := result.Truths[4]; math.Abs(got.Value-50) > 1 {
					t.Errorf("%s: sensors that read 80 for 50 give %+v", protocol, got)
				}
			}
		})
	}
}
