//go:build unix

package main

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var crashRuns = flag.Uint64("crash-runs", 2, "how many runs TestKillNineAnywhere disturbs")

// crashSite is a task for five users, whose dither is fixed so that runs compare.
type crashSite struct {
	laptop
	authority   *process
	address     string
	cloudInvite string
	invites     []string
	// second is the other authority, under mpc.
	second *secondAuthority
}

func newCrashSite(t *testing.T) *crashSite {
	s := &crashSite{laptop: newLaptop(t)}
	s.authority, s.address = s.startAuthority()
	s.cloudInvite, s.invites = s.laptop.invites(5)
	var objects strings.Builder
	random, readings := rand.New(rand.NewPCG(1, 1)), make([]string, 5)
	for j := range 3000 {
		fmt.Fprintln(&objects, j)
		for k := range readings {
			readings[k] += fmt.Sprintf("%d,%.2f\n", j, 50+float64(1+k*k*k/2)*random.Float64())
		}
	}
	for k, rows := range readings {
		s.write(fmt.Sprint(k, ".csv"), "object,value\n"+rows)
	}
	s.write("objects.txt", objects.String())
	s.write("task.toml", "name = 't'\nobjects_file = 'objects.txt'\nrange = [0, 100]\nexpected_users = 5\nreconnect_deadline = '1m'\nround_deadline = '1m'\n")
	return s
}

// startRole starts the users 0 to 4, the cloud as 5, and the authorities as 6 and 7.
func (s *crashSite) startRole(l laptop, role int) *process {
	var flags []string
	if s.second != nil && role <= 5 {
		flags = []string{"--invite", s.second.invites[role]}
	}
	switch role {
	case 5:
		return l.startCloud(s.cloudInvite, s.path("task.toml"), flags...)
	case 6:
		return l.start("--role", "ta", "--listen", s.address)
	case 7:
		return l.start("--role", "ta", "--listen", s.second.address, "--dir", s.path("second"))
	}
	return l.startUser(s.invites[role], s.path(fmt.Sprint(role, ".csv")), append(flags, "--out", s.path(fmt.Sprint("truths", role, ".csv")), "--testnet-seed", fmt.Sprintf("%064x", role))...)
}

func (s *crashSite) startRoles(roles ...int) (started []*process) {
	for _, role := range roles {
		started = append(started, s.startRole(s.laptop, role))
	}
	return started
}

func undisturbed(t *testing.T) string {
	s := newCrashSite(t)
	for _, p := range s.startRoles(0, 1, 2, 3, 4, 5) {
		p.succeeds()
	}
	return s.read("truths.csv")
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// killAnywhere runs the peers until the cloud and the users have a result. Whenever any peer prints a
// line, one of the victims may be killed, wherever it is. The last victim is the highest role.
//
// Under mpc, a kill while the result is opened ends the run without one, and it then returns false. The servers are
// spared from their second attempt on, since a run has only three.
func (s *crashSite) killAnywhere(seed uint64, victims ...int) (hasResult bool) {
	s.authority.signal(syscall.SIGTERM).succeeds()
	random, lines, finished := rand.New(rand.NewPCG(seed, 0)), make(chan struct{}, 1), make(chan struct{})
	var withResult sync.Map
	var results, computing atomic.Int32
	lost := make(chan struct{})
	lose := sync.OnceFunc(func() { close(lost) })
	start := func(role int) *process {
		l := s.laptop
		l.watch = writerFunc(func(printed []byte) {
			if bytes.Contains(printed, []byte("result: ")) {
				if _, again := withResult.LoadOrStore(role, true); !again && results.Add(1) == 6 {
					close(finished)
				}
			}
			computing.Add(int32(bytes.Count(printed, []byte("computing run"))))
			if bytes.Contains(printed, []byte("a link between the servers was lost")) {
				lose()
			}
			select {
			case lines <- struct{}{}:
			default:
			}
		})
		return s.startRole(l, role)
	}
	peers := make([]*process, victims[len(victims)-1]+1)
	for role := range peers {
		peers[role] = start(role)
	}
	for kills, late := 0, 0; ; {
		select {
		case <-finished:
			if s.t.Logf("%d kills, %d of them once the run had begun", kills+late, late); kills == 0 {
				s.t.Error("nobody was killed")
			}
			return true
		case <-lost:
			return false
		case <-time.After(90 * time.Second):
			for role, p := range peers {
				s.t.Logf("role %d:\n%s%s", role, &p.stdout, &p.stderr)
			}
			s.t.Fatal("the run is stuck")
		case <-lines:
			// The wait for users would otherwise use up all the kills.
			count, most := &kills, 17
			if said := peers[5].stdout.String(); strings.Contains(said, "round 0") || strings.Contains(said, "closed with") {
				count, most = &late, 8
			}
			if role := victims[random.IntN(len(victims))]; *count < most && (role < 5 || computing.Load() <= 2) && random.IntN(3) == 0 {
				_ = peers[role].Process.Kill() // it may have finished
				if peers[role].Wait() != nil {
					peers[role] = start(role)
					*count++
				}
			}
		}
	}
}

func (s *crashSite) wantEverywhere(want string) {
	for _, name := range []string{"truths", "truths0", "truths1", "truths2", "truths3", "truths4"} {
		if s.read(name+".csv") != want {
			s.t.Errorf("%s is another result", name)
		}
	}
}

func TestKillNineAnywhere(t *testing.T) {
	want := undisturbed(t)
	for seed := range *crashRuns {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newCrashSite(t)
			s.killAnywhere(seed, 0, 1, 2, 3, 4, 5, 5, 6, 6) // the servers are hit twice as often as a user
			s.wantEverywhere(want)
		})
	}
}

// The run needs all five uploads, and a user never repeats one that was acknowledged, so losing any would leave it stuck.
func TestKillNineAnywhereUnderMPC(t *testing.T) {
	for seed := range *crashRuns {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newCrashSite(t)
			s.second = s.startSecondAuthority(5)
			s.second.signal(syscall.SIGTERM).succeeds()
			s.write("task.toml", "name = 't'\nprotocol = 'mpc'\nmethod = 'crh'\nobjects = ['a', 'b']\nrange = [0, 100]\nexpected_users = 5\n")
			for k := range 5 {
				s.write(fmt.Sprint(k, ".csv"), fmt.Sprintf("object,value\na,%.1f\nb,%.1f\n", 20.3+float64(k)/10, 70.7-float64(k)/10))
			}
			if !s.killAnywhere(seed, 0, 1, 2, 3, 4, 5, 5, 5, 6, 6, 7, 7) {
				if _, err := os.Stat(s.path("truths.csv")); err == nil {
					t.Error("a run that is lost has a result")
				}
				t.Skip("a server was killed while the result was opened")
			}
			truths := s.read("truths.csv")
			if s.wantEverywhere(truths); !regexp.MustCompile(`\na,20\.\d+,.*,ok,[\d.]*\nb,70\.\d+,.*,ok,[\d.]*\n`).MatchString(truths) {
				t.Errorf("the result is\n%s", truths)
			}
		})
	}
}

// A limit on the size of files fails writes as a full disk does, without root.
func TestAFullDiskGivesAnErrorAndDamagesNothing(t *testing.T) {
	want, s := undisturbed(t), newCrashSite(t)
	roomFor := func(kib int) laptop {
		return s.under("bash", "-c", fmt.Sprintf(`ulimit -f %d; exec "$@"`, kib), "bash")
	}

	s.startRole(roomFor(6), 5).fails(exitFailed, "cannot create the state in")
	cramped := s.startRole(roomFor(128), 5)
	crampedUser := s.startRole(roomFor(32), 0)
	users := s.startRoles(1, 2, 3, 4)
	crampedUser.fails(exitFailed, "cannot save the state in")
	users = append(users, s.startRoles(0)...)
	if cramped.fails(exitFailed, "cannot save the state in"); !strings.Contains(cramped.stdout.String(), "round 0") {
		t.Errorf("the disk should have filled in the middle of the run:\n%s", &cramped.stdout)
	}
	for _, p := range append(users, s.startRoles(5)...) {
		p.succeeds()
	}
	if s.read("truths.csv") != want {
		t.Error("the result is not the undisturbed one")
	}
}
