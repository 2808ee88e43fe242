package roles_test

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

func underMPC(t *task.Task) { t.Protocol = task.MPC }

// mpcSite adds a second authority to a simSite, on a network of its own.
type mpcSite struct {
	*simSite
	second        *simRole
	secondInvites []wire.Invite
	cloudAt, home *premises
}

func onTwoNetworks(t *testing.T, users int, scenario func(*testing.T, *mpcSite)) {
	onSimnet(t, users, func(t *testing.T, first *simSite) {
		s := &mpcSite{simSite: first, cloudAt: first.connect(dataCentre), home: first.connect(broadband)}
		var forCloud wire.Invites
		s.second, forCloud, s.secondInvites = s.startAuthority("ta2", s.startRelays("ta2", make([]*simRole, 1)), users)
		s.cloudInvite = append(s.cloudInvite, forCloud...)
		scenario(t, s)
	})
}

// open starts the cloud, and returns once it has printed a line that matches.
func (s *mpcSite) open(terms *task.Task, line string) *simRole {
	s.t.Helper()
	c := s.launch(terms)
	c.Await(s.t, line)
	return c
}

// launch starts the cloud, with the task's own expected_users.
func (s *mpcSite) launch(terms *task.Task, changes ...func(*cloud.Config)) *simRole {
	own := func(config *cloud.Config) { config.Task = new(*terms) }
	return s.startCloud(s.cloudAt, new(*terms), append(changes, own)...)
}

func (s *mpcSite) restart(r *simRole) *simRole {
	r.stop()
	return s.start(r.at, r.run)
}

// leavers are users that do not wait. Every other one has the second authority's invite first.
func (s *mpcSite) leavers(terms *task.Task, crowd [][]task.Reading) []user.Config {
	configs := s.userConfigs(terms, crowd)
	for k := range configs {
		configs[k].Invites, configs[k].NoWait = wire.Invites{s.userInvites[k], s.secondInvites[k]}, true
		if k%2 == 1 {
			slices.Reverse(configs[k].Invites)
		}
	}
	return configs
}

// visit runs a user to its end, alone.
func (s *mpcSite) visit(config user.Config) *simRole {
	u := s.startUsers(s.home, config)[0]
	<-u.ended
	return u
}

// visitAll has each user succeed in turn, and print a line that matches.
func (s *mpcSite) visitAll(line string, configs ...user.Config) (users []*simRole) {
	s.t.Helper()
	for _, config := range configs {
		u := s.visit(config)
		if s.finish(u); !regexp.MustCompile(line).MatchString(u.String()) {
			s.t.Fatalf("a user did not print %q, but:\n%s", line, u)
		}
		users = append(users, u)
	}
	return users
}

// fails waits for a role to end with an error that has this text.
func (s *mpcSite) fails(r *simRole, text string) error {
	s.t.Helper()
	if <-r.ended; r.err == nil || !strings.Contains(r.err.Error(), text) {
		s.t.Fatalf("got %v, want an error with %q, after printing:\n%s", r.err, text, r)
	}
	return r.err
}

func withdrawing(config user.Config) user.Config {
	config.Withdraw, config.Readings = true, task.Rows{}
	return config
}

// wantForgotten stops the authorities, and checks that no server has a record of any run.
func (s *mpcSite) wantForgotten() {
	s.t.Helper()
	s.authority.stop()
	s.second.stop()
	for name, role := range map[string]string{"cloud": "cloud", "ta": "ta", "ta2": "ta"} {
		store := must(state.Open(filepath.Join(s.dir, name), role))
		for _, record := range must(store.Load("run/")) {
			s.t.Errorf("%s still has %s", name, record.Key)
		}
		check(s.t, store.Close())
	}
}

// solvedLike reports how a result differs from that of the same method in the clear, on just this crowd.
func solvedLike(got *task.Result, terms *task.Task, crowd [][]task.Reading) error {
	want := must(must(mpc.NewPlan(terms)).Solve(context.Background(), crowd, [32]byte{}))
	// Values are rounded to about a tenth of their uncertainty.
	if got.Users != len(crowd) || !slices.EqualFunc(got.Truths, want.Truths, func(a, b task.Truth) bool {
		return a.Status == task.StatusOwn && b.Status == task.StatusWithheld || a.Observers == b.Observers && math.Abs(a.Value-b.Value) <= 0.01+b.Uncertainty/4
	}) {
		return errors.New("got " + got.Report().String() + "\n" + string(got.CSV()) + "want " + want.Report().String() + "\n" + string(want.CSV()))
	}
	return nil
}

// wantSolved waits for the cloud, and checks its one result and the receipt.
func (s *mpcSite) wantSolved(c *simRole, terms *task.Task, crowd [][]task.Reading) *task.Result {
	s.t.Helper()
	if s.finish(c); len(c.results) != 1 {
		s.t.Fatalf("the cloud has %d results", len(c.results))
	}
	check(s.t, solvedLike(c.results[0], terms, crowd))
	s.wantReceipt(c.results[0])
	return c.results[0]
}

func (s *mpcSite) wantReceipt(result *task.Result) {
	s.t.Helper()
	ids := s.cloudInvite.Authorities()
	if attested, err := soothsum.Verify(result.Lines(), result.Receipt, ids[0].String(), ids[1].String()); err != nil || attested.Cohort != result.Users {
		s.t.Fatalf("the receipt says %+v: %v", attested, err)
	}
}

// wantFetched has each user come back for the result.
func (s *mpcSite) wantFetched(want *task.Result, configs ...user.Config) (users []*simRole) {
	s.t.Helper()
	users = s.visitAll("", configs...)
	for k, u := range users {
		if len(u.results) != 1 || !sameResult(u.results[0], want) {
			s.t.Fatalf("user %d has %d results, or another than the cloud's, after printing:\n%s", k, len(u.results), u)
		}
		s.wantReceipt(u.results[0])
	}
	return users
}
