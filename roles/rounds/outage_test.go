package rounds_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/soothsum/soothsum/internal/simnet"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/roles/rolestest"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

const shortWindow = 20 * time.Second

// shortSeries has windows of 20 s, and so a join deadline of 5 s. It returns when the first one ends.
func shortSeries(windows int) (terms *task.Task, firstEnd time.Time) {
	first := time.Now().UTC().Truncate(shortWindow).Add(shortWindow)
	// The method makes no difference to an outage, and crh has the fewest rounds to simulate.
	return newTask(2, useCRH, func(t *task.Task) {
		t.Every.Duration, t.PublicPlaces = shortWindow, true
		t.Time = &task.Time{Start: task.MomentOf(first), End: task.MomentOf(first.Add(time.Duration(windows) * shortWindow))}
	}), first.Add(shortWindow)
}

func (s *simSite) seriesUsers(terms *task.Task) []rolestest.UserConfig {
	crowd := newCrowd(len(s.UserInvites), len(terms.Objects), seesAll)
	configs := s.userConfigs(terms, crowd)
	for k := range configs {
		configs[k].Readings = rolestest.EveryWindow(terms, crowd[k])
	}
	return configs
}

// inTheRounds stands for the moment when a window's opening round has closed.
const inTheRounds = 5 * time.Second

func sleepUntil(opens time.Time, after time.Duration, cloud *rolestest.Role) {
	time.Sleep(time.Until(opens.Add(after)))
	for before := len(cloud.String()); after == inTheRounds && !strings.Contains(cloud.String()[before:], "round 0"); {
		time.Sleep(time.Millisecond)
	}
}

func untilTheDeadline(config *cloud.Config) { config.Task.ExpectedUsers = 0 }

func TestSimnetAnOutageLosesNoWindow(t *testing.T) {
	t.Parallel()
	for _, server := range []string{"authority", "relays", "cloud"} {
		for _, how := range []string{"stopped", "unplugged"} {
			for _, after := range []time.Duration{-time.Second, 300 * time.Millisecond, inTheRounds} {
				t.Run(fmt.Sprint(server, how, after), func(t *testing.T) {
					onSimnet(t, 5, func(t *testing.T, s *simSite) {
						terms, opens := shortSeries(2)
						first := s.startCloud(s.Connect(simnet.DataCentre), terms, untilTheDeadline)
						c, users := first, s.StartUsers(s.Connect(simnet.Broadband), s.seriesUsers(terms)...)
						victims := map[string][]**rolestest.Role{"authority": {&s.Authority}, "relays": {&s.Relays[0], &s.Relays[1]}, "cloud": {&c}}[server]
						sleepUntil(opens, after, c)
						for _, r := range victims {
							map[string]func(){"stopped": (*r).Stop, "unplugged": (*r).At.Unplug}[how]()
						}
						time.Sleep(8 * time.Second)
						for _, r := range victims {
							if (*r).At.PlugIn(); how == "stopped" {
								*r = s.Restart(*r)
							}
						}
						s.Finish(append(users, c)...)
						s.WantWindows("cloud", c, 5, 5)
						runs := regexp.MustCompile(`run \w+ of`).FindAllString(first.String()+c.String(), -1)
						if slices.Sort(runs); len(slices.Compact(runs)) != 2 {
							t.Errorf("a window was not resumed as the same run:\n%s%s", first, c)
						}
					})
				})
			}
		}
	}
}

func TestSimnetACloudThatFallsBehindSaysSoAndAnAbsentUserEnds(t *testing.T) {
	t.Parallel()
	onSimnet(t, 6, func(t *testing.T, s *simSite) {
		terms, opens := shortSeries(4)
		configs := s.seriesUsers(terms)
		c, users := s.startCloud(s.Connect(simnet.DataCentre), terms, untilTheDeadline), s.StartUsers(s.Connect(simnet.Broadband), configs...)
		time.Sleep(time.Until(opens.Add(shortWindow / 2)))
		users[5].Stop()
		s.Authority.Stop()
		time.Sleep(10 * time.Minute) // which outlasts everyone's patience
		s.Restart(s.Authority)
		s.Finish(append(users, c)...)
		if s.WantWindows("cloud", c, 6, 5, 5, 5); !strings.Contains(c.String(), "the cloud is behind: this window ended 9m") {
			t.Errorf("the cloud printed:\n%s", c)
		}
		late := s.StartUsers(s.Connect(simnet.Broadband), configs[5])[0]
		if s.Finish(late); !strings.Contains(late.String(), "the task has had its last window") {
			t.Errorf("the user printed:\n%s", late)
		}
	})
}

func TestSimnetASingleRunDoesNotWaitForEverForABootstrapNode(t *testing.T) {
	t.Parallel()
	for _, joined := range []int{5, 4} {
		onSimnet(t, 6, func(t *testing.T, s *simSite) {
			terms := newTask(2, func(t *task.Task) { t.JoinDeadline.Duration = 6 * time.Second })
			c := s.startCloud(s.Connect(simnet.DataCentre), terms, func(config *cloud.Config) { config.Wait = 5 * time.Second })
			users := s.StartUsers(s.Connect(simnet.Broadband), s.userConfigs(terms, newCrowd(joined, 2, seesAll))...)
			time.Sleep(4 * time.Second) // of virtual time
			s.Relays[0].Stop()
			s.Relays[1].Stop()
			if <-c.Ended; joined == 5 {
				s.Finish(append(users, c)...)
			} else if !errors.Is(c.Err, wire.ErrGaveUp) {
				t.Errorf("got %v", c.Err)
			}
			if !strings.Contains(c.String(), "waiting for a bootstrap node") {
				t.Errorf("the cloud printed:\n%s", c)
			}
		})
	}
}

// These are the steps in docs/deployment.md.
func TestSimnetALostAuthorityCostsNoBacklog(t *testing.T) {
	t.Parallel()
	t.Run("between windows", func(t *testing.T) { loseAuthority(t, shortWindow/2) })
	t.Run("after users have joined", func(t *testing.T) { loseAuthority(t, shortWindow+4*time.Second) })
}

func loseAuthority(t *testing.T, after time.Duration) {
	onSimnet(t, 5, func(t *testing.T, s *simSite) {
		terms, opens := shortSeries(3)
		c, users := s.startCloud(s.Connect(simnet.DataCentre), terms, untilTheDeadline), s.StartUsers(s.Connect(simnet.Broadband), s.seriesUsers(terms)...)
		time.Sleep(time.Until(opens.Add(after)))
		s.Authority.Stop()
		time.Sleep(5 * time.Minute)
		for _, r := range slices.Concat(users, s.Relays[:], []*rolestest.Role{c}) {
			r.Stop()
		}
		check(t, os.RemoveAll(filepath.Join(s.Dir, "ta")))
		s.Authority, s.CloudInvite, s.UserInvites = s.StartAuthority("ta", s.StartRelays("ta", s.Relays[:]), 5)
		users = s.StartUsers(s.Connect(simnet.Broadband), s.seriesUsers(terms)...)
		c = s.startCloud(c.At, terms, func(config *cloud.Config) { config.Abandon = true })
		s.Finish(append(users, c)...)
		s.WantWindows("cloud", c, 5, 5, 5)
	})
}

func copyFolder(t testing.TB, from, to string) { check(t, os.CopyFS(to, os.DirFS(from))) }

func TestSimnetARestoredOrSecondCloudStopsAndCostsNoWindow(t *testing.T) {
	t.Parallel()
	// The copy is made while the cloud waits for a window, for its users, and for a round.
	for _, after := range []time.Duration{-time.Second, time.Second, inTheRounds} {
		for _, alongside := range []bool{true, false} {
			t.Run(fmt.Sprint(after, alongside), func(t *testing.T) {
				onSimnet(t, 5, func(t *testing.T, s *simSite) {
					terms, opens := shortSeries(4)
					c, users := s.startCloud(s.Connect(simnet.DataCentre), terms, untilTheDeadline), s.StartUsers(s.Connect(simnet.Broadband), s.seriesUsers(terms)...)
					sleepUntil(opens.Add(shortWindow), after, c)
					synctest.Wait()
					copyFolder(t, filepath.Join(s.Dir, "cloud"), filepath.Join(s.Dir, "copy"))
					startCopy := func(abandon bool) *rolestest.Role {
						return s.startCloud(s.Connect(simnet.DataCentre), terms, untilTheDeadline, func(config *cloud.Config) { config.Dir, config.Abandon = filepath.Join(s.Dir, "copy"), abandon })
					}
					if alongside {
						time.Sleep(time.Until(opens.Add(shortWindow + max(after, time.Second))))
					} else {
						time.Sleep(time.Until(opens.Add(shortWindow + shortWindow/2)))
						c.Stop()
					}
					for range 2 { // as a service manager would
						second := startCopy(false)
						<-second.Ended
						if !wire.IsRefusal(second.Err) || !strings.Contains(second.Err.Error(), "copy") {
							t.Fatalf("the copy ended with %v, after:\n%s", second.Err, second)
						}
						s.WantWindows("copy", second, 5)
					}
					if alongside {
						s.Finish(append(users, c)...)
						s.WantWindows("cloud", c, 5, 5, 5, 5)
						return
					}
					heir := startCopy(true)
					s.Finish(append(users, heir)...)
					s.WantWindows("copy", heir, 5, 5, 5)
					stale := s.Restart(c)
					<-stale.Ended
					wantError(t, stale.Err, "a backup or a second copy")
				})
			})
		}
	}
}

func TestAFrozenCloudDoesNotBlameItsUsers(t *testing.T) {
	w := newWorld(t, newAuthority(), newTask(2), newCrowd(5, 2, seesAll))
	w.now = w.now.Add(time.Hour)
	w.cloud.Tick(w.now)
	w.perform(w.work())
	frozen := false
	w.beforeUpload = func(_ *player, round int) bool {
		if round == 1 && !frozen {
			frozen, w.now = true, w.now.Add(time.Hour)
		}
		return true
	}
	if w.play(); w.failure != nil || w.result.Stayed != 5 {
		t.Errorf("%v, after %q", w.failure, w.progress)
	}
}

func TestAStalledRoundNamesWhomItWaitsFor(t *testing.T) {
	w := newWorld(t, newAuthority(), newTask(2), newCrowd(7, 2, seesAll))
	w.beforeUpload = func(p *player, round int) bool { return round < 2 || p.seat != 3 && p.seat != 5 }
	if said := strings.Join(w.play().progress, "\n"); !regexp.MustCompile(`(?s)round 2 is waiting for seats 3, 5, for up to 2\ds more.*round 2 \(`).MatchString(said) {
		t.Errorf("the cloud said:\n%s", said)
	}
}
