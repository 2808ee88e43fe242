package mpc_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/internal/simnet"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/roles/mpc"
	"github.com/soothsum/soothsum/roles/rolestest"
	"github.com/soothsum/soothsum/roles/rounds"
	"github.com/soothsum/soothsum/roles/ta"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// A task can change its protocol, so the peers have both.
var protocols = rolestest.Protocols{
	Authority: ta.Protocols{task.MPC: mpc.AuthoritySide{}, task.Rounds: rounds.AuthoritySide{}},
	Cloud:     roles.ByProtocol[cloud.Protocol]{task.MPC: mpc.CloudSide{}, task.Rounds: rounds.CloudSide{ResendAfter: rounds.DefaultResendAfter}},
	User:      roles.ByProtocol[user.Protocol]{task.MPC: mpc.UserSide},
}

// site adds a second authority to a [rolestest.Site], on a network of its own.
type site struct {
	*rolestest.Site
	second        *rolestest.Role
	secondInvites []wire.Invite
	cloudAt, home *simnet.Premises
}

func onTwoNetworks(t *testing.T, users int, scenario func(*testing.T, *site)) {
	if testing.Short() {
		t.Skip("whole peers take seconds")
	}
	rolestest.OnSimnet(t, protocols, users, func(t *testing.T, first *rolestest.Site) {
		s := &site{Site: first, cloudAt: first.Connect(simnet.DataCentre), home: first.Connect(simnet.Broadband)}
		var forCloud wire.Invites
		s.second, forCloud, s.secondInvites = s.StartAuthority("ta2", s.StartRelays("ta2", make([]*rolestest.Role, 1)), users)
		s.CloudInvite = append(s.CloudInvite, forCloud...)
		scenario(t, s)
	})
}

// open starts the cloud, and returns once it has printed a line that matches.
func (s *site) open(terms *task.Task, line string) *rolestest.Role {
	s.T.Helper()
	c := s.launch(terms)
	c.Await(s.T, line)
	return c
}

func (s *site) launch(terms *task.Task, changes ...func(*cloud.Config)) *rolestest.Role {
	return s.StartCloud(s.cloudAt, new(*terms), changes...)
}

// backUp copies a server's folder while it is stopped. It returns the server, and what restores a later one from the copy.
func (s *site) backUp(r *rolestest.Role, name string) (_ *rolestest.Role, restore func(*rolestest.Role) *rolestest.Role) {
	folder, backup := filepath.Join(s.Dir, name), s.T.TempDir()
	r.Stop()
	check(s.T, os.CopyFS(backup, os.DirFS(folder)))
	return s.Restart(r), func(later *rolestest.Role) *rolestest.Role {
		later.Stop()
		check(s.T, os.RemoveAll(folder))
		check(s.T, os.CopyFS(folder, os.DirFS(backup)))
		return s.Restart(later)
	}
}

// leavers are users that do not wait. Every other one has the second authority's invite first.
func (s *site) leavers(terms *task.Task, crowd [][]task.Reading) []rolestest.UserConfig {
	configs := s.UserConfigs(terms, crowd)
	for k := range configs {
		configs[k].Invites, configs[k].NoWait = wire.Invites{s.UserInvites[k], s.secondInvites[k]}, true
		if k%2 == 1 {
			slices.Reverse(configs[k].Invites)
		}
	}
	return configs
}

// visit runs a user to its end, alone.
func (s *site) visit(config rolestest.UserConfig) *rolestest.Role {
	u := s.StartUsers(s.home, config)[0]
	<-u.Ended
	return u
}

// visitAll has each user succeed in turn, and print a line that matches.
func (s *site) visitAll(line string, configs ...rolestest.UserConfig) (users []*rolestest.Role) {
	s.T.Helper()
	for _, config := range configs {
		u := s.visit(config)
		if s.Finish(u); !regexp.MustCompile(line).MatchString(u.String()) {
			s.T.Fatalf("a user did not print %q, but:\n%s", line, u)
		}
		users = append(users, u)
	}
	return users
}

// fails waits for a role to end with an error that has this text.
func (s *site) fails(r *rolestest.Role, text string) error {
	s.T.Helper()
	if <-r.Ended; r.Err == nil || !strings.Contains(r.Err.Error(), text) {
		s.T.Fatalf("got %v, want an error with %q, after printing:\n%s", r.Err, text, r)
	}
	return r.Err
}

func withdrawing(config rolestest.UserConfig) rolestest.UserConfig {
	config.Withdraw, config.Readings = true, task.Rows{}
	return config
}

// wantForgotten stops the authorities, and checks that no server has a record of any run.
func (s *site) wantForgotten() {
	s.T.Helper()
	s.Authority.Stop()
	s.second.Stop()
	for name, role := range map[string]string{"cloud": "cloud", "ta": "ta", "ta2": "ta"} {
		store := must(state.Open(filepath.Join(s.Dir, name), role))
		for _, record := range must(store.Load("run/")) {
			s.T.Errorf("%s still has %s", name, record.Key)
		}
		check(s.T, store.Close())
	}
}

// wantSolved waits for the cloud, and checks its one result and the receipt.
func (s *site) wantSolved(c *rolestest.Role, terms *task.Task, crowd [][]task.Reading) *task.Result {
	s.T.Helper()
	if s.Finish(c); len(c.Results) != 1 {
		s.T.Fatalf("the cloud has %d results", len(c.Results))
	}
	check(s.T, solvedLike(c.Results[0], terms, crowd))
	s.wantReceipt(c.Results[0])
	return c.Results[0]
}

func (s *site) wantReceipt(result *task.Result) {
	s.T.Helper()
	ids := s.CloudInvite.Authorities()
	if attested, err := soothsum.Verify(result.Lines(), result.Receipt, ids[0].String(), ids[1].String()); err != nil || attested.Cohort != result.Users {
		s.T.Fatalf("the receipt says %+v: %v", attested, err)
	}
}

// withoutOwn withholds again what a user's copy fills in with its own readings. Noise can withhold any object.
func withoutOwn(result *task.Result) *task.Result {
	plain := *result
	plain.Truths = slices.Clone(result.Truths)
	for j, truth := range plain.Truths {
		if truth.Status == task.StatusOwn {
			plain.Truths[j] = task.Truth{Status: task.StatusWithheld}
		}
	}
	return &plain
}

// wantFetched has each user come back for the result.
func (s *site) wantFetched(want *task.Result, configs ...rolestest.UserConfig) (users []*rolestest.Role) {
	s.T.Helper()
	users = s.visitAll("", configs...)
	for k, u := range users {
		if len(u.Results) != 1 || !rolestest.SameResult(withoutOwn(u.Results[0]), want) {
			s.T.Fatalf("user %d has %d results, or another than the cloud's, after printing:\n%s", k, len(u.Results), u)
		}
		s.wantReceipt(u.Results[0])
	}
	return users
}
