//go:build unix

package main

import (
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func wantMatch(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("want %q in\n%s", pattern, text)
	}
}

func TestTheOperatorManagesMembersWhileTheAuthorityRuns(t *testing.T) {
	l := newLaptop(t)
	id := strings.TrimSpace(l.start("id").succeeds())
	authority, _ := l.startAuthority()
	authority.await("/p2p/" + id)
	ann, bob := l.start("invite", "--name", "ann", "--expires", "7d").succeeds(), l.start("invite", "--name", "bob").succeeds()
	waiting := l.startUser(ann, exampleReadings(0))
	waiting.await("waiting for a cloud")
	roll := l.start("members").succeeds()
	wantMatch(t, roll, `\w{16} +ann +user +joined +\S+Z +\S+Z +\d{4}-\d\d-\d\d +-\n\w{16} +bob +user +unused +\S+Z +never +- +-`)

	wantMatch(t, l.start("revoke", "ann").succeeds(), "ann +user +revoked")
	waiting.fails(exitRefused, "has been revoked")
	l.start("expire", bob).succeeds()
	l.startUser(bob, exampleReadings(1)).fails(exitRefused, "has expired")
	l.start("revoke", "cy").fails(exitRefused, `no invite has the ID or name "cy"`)

	authority.signal(syscall.SIGTERM).succeeds()
	l.start("expire", "--in", "1h", regexp.MustCompile(`(\w+) +bob`).FindStringSubmatch(roll)[1]).succeeds()
	wantMatch(t, l.start("members").succeeds(), `(?s)ann +user +revoked.*bob +user +unused`)
}

func TestEveryWaitEndsWithItsOwnExitCode(t *testing.T) {
	l := newLaptop(t)
	authority, _ := l.startAuthority()
	cloudInvite, invites := l.invites(1)
	l.startUser(invites[0], exampleReadings(0), "--task-wait", "100ms").fails(exitWaiting, "gave up waiting for a task")
	task := "name = 'air'\nobjects = ['Abbey Road']\nrange = [0, 500]\nround_deadline = '100ms'\n"
	l.startCloud(cloudInvite, l.write("exact.toml", task+"exact = true")).fails(exitRefused, "the authority refused: .*--allow-exact")

	user := l.startUser(invites[0], exampleReadings(0))
	user.await("waiting for a cloud")
	l.startCloud(cloudInvite, l.write("task.toml", task+"join_deadline = '3s'")).fails(exitTooFewUsers, "1 had joined .* present: seat 0")
	user.fails(exitTooFewUsers, "the cloud ended the run: too few users")

	// A frozen peer keeps its connections, and says nothing.
	user = l.startUser(invites[0], exampleReadings(0), "--wait", "1s")
	frozen := l.startCloud(cloudInvite, l.path("task.toml"))
	user.await("joined")
	frozen.signal(syscall.SIGSTOP)
	user.fails(exitWaiting, "the cloud, which has been connected and silent")
	authority.signal(syscall.SIGSTOP)
	l.startUser(invites[0], exampleReadings(0), "--wait", "300ms").fails(exitWaiting, "gave up waiting for the authority")
}

func TestFlagsFromTheEnvironmentAndInvitesFromFiles(t *testing.T) {
	l := newLaptop(t)
	shared := []string{"env", "SOOTHSUM_LISTEN=" + loopback + "," + loopback + "/ws", "SOOTHSUM_MIN_USERS=9", "SOOTHSUM_TASK_WAIT=1ms"}
	authority := l.under(append(shared, "SOOTHSUM_ROLE=ta")...).start()
	authority.await(`(?s)/ws/p2p.*waiting for clouds`)
	cloudInvite, invites := l.invites(1)
	l.under(append(shared, "SOOTHSUM_INVITE="+cloudInvite)...).start("--role", "cloud", "--task", "../examples/task.toml", "--out", l.path("out.csv")).
		fails(exitRefused, "the floor is 9")
	// The command line wins, and a user has no use for SOOTHSUM_LISTEN.
	l.under(append(shared, "SOOTHSUM_INVITE=stale")...).start("--role", "user", "--invite-file", l.write("invite", "\ufeff"+invites[0]+"\r\n"), "--readings", exampleReadings(0), "--task-wait", "200ms").
		fails(exitWaiting, "a task after 200ms")
	l.under("env", "SOOTHSUM_WAIT=soon").start("members").fails(exitFailed, "SOOTHSUM_WAIT: ")
	l.under("env", "SOOTHSUM_BOOTSTRAP=nonsense", "SOOTHSUM_USERS=5").start("testnet").succeeds()
}

func TestDoctorNamesTheHopThatFails(t *testing.T) {
	l := newLaptop(t)
	node := l.start("--role", "bootstrap", "--listen", loopback)
	meetingPoint := node.await(`listening on (\S+)\n`)
	authority, _ := l.startAuthority("--bootstrap", meetingPoint)
	cloudInvite, invites := l.invites(2)
	l.examine(invites[0], 0, "ok +bootstrap node.*ok +the authority.*not used yet.*no task is open")

	cloud := l.startCloud(cloudInvite, "../examples/task.toml")
	l.startUser(invites[0], exampleReadings(0)).await("joined")
	l.startUser(invites[1], exampleReadings(0), "--dir", l.path("elsewhere")).await("joined")
	l.examine(invites[0], 0, `redeemed by this machine.*ok +the cloud of task "town air": reached at /ip4`)
	l.examine(invites[1], exitRefused, "FAIL +the invite's status: .*already been used")

	_ = cloud.signal(syscall.SIGKILL).Wait()
	l.startCloud(cloudInvite, "../examples/task.toml", "--announce", "/ip4/127.0.0.1/tcp/1").await("users to join")
	l.examine(invites[0], exitWaiting, `FAIL +the cloud of task "town air": .*connection refused\n +try: .*--announce`)
	authority.signal(syscall.SIGTERM).succeeds()
	l.examine(invites[0], exitWaiting, "ok +bootstrap node.*FAIL +the authority")
	node.signal(syscall.SIGTERM).succeeds()
	l.examine(invites[0], exitWaiting, "FAIL +bootstrap node.*try: the machine is up and nothing listens")
}

// examine runs the doctor on an invite, and checks its exit code and what it prints.
func (l *laptop) examine(invite string, code int, pattern string) {
	l.t.Helper()
	doctor := l.start("doctor", "--invite", invite)
	if code == 0 {
		doctor.succeeds()
	} else {
		doctor.fails(code, "")
	}
	wantMatch(l.t, doctor.stdout.String(), "(?s)"+pattern)
}
