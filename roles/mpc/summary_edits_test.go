package mpc_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/roles/rolestest"
	"github.com/soothsum/soothsum/task"
)

// newUnpooledTown is quicker to compute.
func newUnpooledTown(t *testing.T) (terms *task.Task, first time.Time) {
	terms, first = newTown(t)
	terms.Summary.MaxCell = 0
	return terms, first
}

// withLogs has each user follow a file that has all its rows.
func (s *site) withLogs(configs []rolestest.UserConfig, first time.Time) []rolestest.UserConfig {
	for k := range configs {
		text := "time,lat,lon,value\n"
		for _, r := range townRows(k, first) {
			text += fmt.Sprintf("%s,%v,%v,%v\n", r.Time.Format(time.RFC3339), r.Lat, r.Lon, r.Value)
		}
		path := filepath.Join(s.T.TempDir(), "log.csv")
		check(s.T, os.WriteFile(path, []byte(text), 0o600))
		configs[k].Readings = &task.Feed{Path: path}
	}
	return configs
}

func TestDevicesKeepTheirRowsForASummaryThatIsStartedAgain(t *testing.T) {
	t.Parallel()
	const users = 5
	onTwoNetworks(t, users, func(t *testing.T, s *site) {
		terms, first := newUnpooledTown(t)
		c := s.launch(terms)
		time.Sleep(time.Until(first.Add(every / 2)))
		crowd := s.StartUsers(s.home, waiting(s.withLogs(s.townspeople(terms, first), first))...)
		time.Sleep(time.Until(first.Add(2*every + every/2)))
		c.Stop()
		c = s.launch(terms, func(config *cloud.Config) { config.Abandon = true })
		s.Finish(append(crowd, c)...)
		s.WantWindows("cloud", c, users, users, users, users)
		s.wantTownSummary(c.Result())
	})
}

func TestAnOpenSummaryOutlivesItsRemovalFromTheTask(t *testing.T) {
	t.Parallel()
	const users = 5
	onTwoNetworks(t, users, func(t *testing.T, s *site) {
		terms, first := newUnpooledTown(t)
		c := s.launch(terms)
		time.Sleep(time.Until(first.Add(every / 2)))
		crowd := s.StartUsers(s.home, waiting(s.townspeople(terms, first))...)
		time.Sleep(time.Until(first.Add(every + every/2)))
		c.Stop()

		edited := *terms
		edited.Summary = nil
		fine := edited
		fine.Map, fine.PublicPlaces = new(*terms.Map), true
		fine.Map.Cell = 250
		_ = s.fails(s.launch(&fine), "unfinished run")

		c = s.launch(&edited)
		s.Finish(append(crowd, c)...)
		s.WantWindows("cloud", c, users, users, users, users)
		s.wantTownSummary(c.Result())
	})
}

func TestDevicesLeaveWhenTheTaskEndsThoughItsEndIsMovedDuringASummary(t *testing.T) {
	t.Parallel()
	const users = 5
	for name, windows := range map[string]struct{ before, after int }{"later": {1, 2}, "earlier": {3, 1}} {
		t.Run(name, func(t *testing.T) {
			onTwoNetworks(t, users, func(t *testing.T, s *site) {
				terms, first := newUnpooledTown(t)
				terms.JoinDeadline.Duration = every / 4
				ending := func(windows int) *task.Task {
					edited := *terms
					edited.Time = &task.Time{Start: terms.Time.Start, End: task.MomentOf(first.Add(time.Duration(windows) * every))}
					return &edited
				}
				c := s.launch(ending(windows.before))
				time.Sleep(time.Until(first.Add(every / 4)))
				crowd := s.StartUsers(s.home, waiting(s.townspeople(terms, first))...)
				time.Sleep(time.Until(first.Add(every / 2)))
				c.Stop()
				c = s.launch(ending(windows.after))
				s.Finish(append(crowd, c)...)
				s.WantWindows("cloud", c, slices.Repeat([]int{users}, windows.after)...)
				if said := crowd[0].String(); c.Result().Users != users || !strings.Contains(said, "has had its last window") {
					t.Errorf("the last run has %d users, and one printed:\n%s", c.Result().Users, said)
				}
				s.wantSummaries(1)
			})
		})
	}
}

func (s *site) wantSummaries(want int) {
	s.T.Helper()
	if starts := must(history.Folder(filepath.Join(s.Dir, "cloud")).Summaries().Starts()); len(starts) != want {
		s.T.Errorf("the task has had summaries from %v, and should have had %d", starts, want)
	}
}

func TestATaskThatIsExtendedAfterItsEndGetsNoOtherShortSummary(t *testing.T) {
	t.Parallel()
	const users = 5
	onTwoNetworks(t, users, func(t *testing.T, s *site) {
		terms, first := newUnpooledTown(t)
		terms.JoinDeadline.Duration = every / 4
		playUntil := func(windows int) *rolestest.Role {
			terms.Time.End = task.MomentOf(first.Add(time.Duration(windows) * every))
			c := s.launch(terms)
			c.Await(t, "for users to upload")
			s.Finish(append(s.StartUsers(s.home, waiting(s.townspeople(terms, first))...), c)...)
			return c
		}
		playUntil(1)
		c := playUntil(3)
		s.WantWindows("cloud", c, users, users, users)
		s.wantSummaries(1)
		if !strings.Contains(c.String(), "move the task's end to") {
			t.Errorf("the cloud printed:\n%s", c)
		}
	})
}

func TestAVolunteerIsWarnedThatOneWalkReplacesTheOthers(t *testing.T) {
	t.Parallel()
	onTwoNetworks(t, 1, func(t *testing.T, s *site) {
		terms, first := newUnpooledTown(t)
		s.launch(terms)
		time.Sleep(time.Until(first.Add(every / 2)))
		walker, walks := s.townspeople(terms, first)[0], townRows(0, first)
		for _, step := range []struct {
			rows  task.Rows
			warns bool
		}{{walks[2:3], false}, {walks[2:4], false}, {walks[3:4], true}} {
			walker.Readings = step.rows
			said := s.visitAll("stored the upload for the summary", walker)[0].String()
			if strings.Contains(said, "lacks 1 of the 2 values") != step.warns {
				t.Errorf("with %v it printed:\n%s", step.rows, said)
			}
		}
	})
}

func TestAUserWhoDoesNotWaitIsNotLeftOutOfTheSummaryUnawares(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		late time.Duration
		line string
	}{
		"a cloud that starts after it": {every / 2, "stored the upload for the summary"},
		"a cloud that is catching up":  {10 * every, "no summary is open for these readings"},
	} {
		t.Run(name, func(t *testing.T) {
			onTwoNetworks(t, 5, func(t *testing.T, s *site) {
				terms, first := newUnpooledTown(t)
				terms.JoinDeadline.Duration = every
				time.Sleep(time.Until(first.Add(c.late)))
				u := s.StartUsers(s.home, s.townspeople(terms, first)[0])[0]
				u.Await(t, "waiting for")
				cloud := s.launch(terms)
				u.Await(t, c.line)
				s.Finish(u)
				cloud.Stop()
			})
		})
	}
}
