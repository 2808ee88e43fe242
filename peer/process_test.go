//go:build unix

package main

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/wire"
)

func TestByHandInTheLeastHelpfulOrder(t *testing.T) {
	l := newLaptop(t)
	early := l.start("invite", "--count", "5")
	early.stderr.Await(t, "waiting for an authority to run")
	authority, address := l.startAuthority()
	invites := strings.Fields(early.succeeds())
	early.stderr.Await(t, "addresses in this invite are all private")
	authority.signal(syscall.SIGINT).succeeds()
	cloudInvite, _ := l.invites(1)
	l.startUser(invites[0], exampleReadings(0), "--wait", "300ms").fails(exitWaiting, "no bootstrap node is reachable: "+address+": connection refused")
	l.startUser(cloudInvite, exampleReadings(0)).fails(exitFailed, "this is a cloud's invite")

	var users []*process
	for k, invite := range invites {
		users = append(users, l.startUser(invite, exampleReadings(k), "--out", l.path(fmt.Sprint(k, ".csv"))))
		users[k].await("waiting for the authority")
	}
	l.startUser(invites[0], exampleReadings(0)).fails(exitFailed, "another peer is running on")
	cloud := l.startCloud(cloudInvite, "../examples/task.toml")
	cloud.await("waiting for the network")
	authority = l.start("--role", "ta", "--listen", address)

	cloud.succeeds()
	if truths := l.read("truths.csv"); !regexp.MustCompile(`\nIron Yard,5[1-3]\.\d+,0\.\d+,5,ok,[\d.]*\nJetty Way,,,0,withheld,\n`).MatchString(truths) {
		t.Errorf("the result is\n%s", truths)
	}
	for k, user := range users {
		score := map[bool]string{true: `0\.0`, false: `0\.[1-9]`}[k == 4] // the fifth sensor reads 30 too high
		if said := user.succeeds(); !regexp.MustCompile(`(?s)task "town air".*round 0: answered.*your reliability: ` + score).MatchString(said) {
			t.Errorf("user %d printed\n%s", k, said)
		}
		if own := l.read(fmt.Sprint(k, ".csv")); own != l.read("truths.csv") != (k == 3) || k == 3 && !regexp.MustCompile(`\nJetty Way,[\d.]+,,0,own,\n`).MatchString(own) {
			t.Errorf("user %d has the result\n%s", k, own)
		}
	}
	authority.await(`run \w+ of task "town air" needs this authority no more`)
}

func TestKilledUsersEndTheRunWithItsLastEstimates(t *testing.T) {
	l := newLaptop(t)
	authority, _ := l.startAuthority()
	cloudInvite, invites := l.invites(8)
	cloud := l.startCloud(cloudInvite, l.write("task.toml", "name = 'air'\nobjects = ['all', 'theirs']\nrange = [0, 100]\nexpected_users = 8\nreconnect_deadline = '200ms'\n"))
	var users []*process
	for k, invite := range invites {
		readings := fmt.Sprintf("object,value\nall,%d\n", 20+k%2)
		if k < 3 {
			readings += fmt.Sprintf("theirs,%d\n", 70+k)
		}
		// A stopped user, then a stopped authority, holds the run until the kill.
		if k == 7 {
			users[6].signal(syscall.SIGSTOP)
		}
		users = append(users, l.startUser(invite, l.write(fmt.Sprint(k, ".csv"), readings)))
		users[k].await("joined")
	}
	authority.signal(syscall.SIGSTOP)
	users[6].signal(syscall.SIGCONT)
	cloud.await("8 of 8 users answered")
	for _, victim := range users[:3] {
		_ = victim.signal(syscall.SIGKILL).Wait() // which reports the kill
	}
	authority.signal(syscall.SIGCONT)

	if said := cloud.succeeds(); !regexp.MustCompile(`(?s)missed by seats 0, 1, 2, .*8 users \(3 left early\)`).MatchString(said) || !regexp.MustCompile(`\ntheirs,7[01]\.\d+,,3,unconverged,\n`).MatchString(l.read("truths.csv")) {
		t.Errorf("the cloud printed\n%s\nand wrote\n%s", said, l.read("truths.csv"))
	}
	for _, user := range users[3:] {
		user.succeeds()
	}
}

func TestTestnetsRunTogetherAndLeaveNothingBehind(t *testing.T) {
	l := newLaptop(t)
	// Its dropouts hold this one up for the default ten seconds.
	slow := []string{"testnet", "--users", "7", "--leave", "0.2", "--task", "../examples/task.toml"}
	interrupted, killed := l.start(slow...), l.start(slow...)
	finished := l.start("testnet", "--users", "5", "--out", l.path("truths.csv"))
	interrupted.await("round 0")
	interrupted.signal(syscall.SIGINT).fails(130, "interrupted")
	killed.await("round 0")
	finished.succeeds()
	for _, p := range []*process{interrupted, finished} {
		if err := syscall.Kill(-p.Process.Pid, 0); !errors.Is(err, syscall.ESRCH) {
			t.Errorf("processes of %v remain: %v", p.Args, err)
		}
	}
	dirs, _ := filepath.Glob(l.path("soothsum-testnet-*"))
	if len(dirs) != 1 {
		t.Fatalf("only the running testnet should have state: %v", dirs)
	}

	// Killed outright, it cannot stop its peers. They stop themselves, which
	// frees their folders.
	killed.signal(syscall.SIGKILL)
	for _, role := range []string{"bootstrap", "ta", "cloud"} {
		for attempt := 0; ; attempt++ { // each attempt waits for the lock
			store, err := state.Open(filepath.Join(dirs[0], role), role)
			if err == nil {
				store.Close()
				break
			}
			if attempt == 20 {
				t.Fatalf("the %s is still running: %v", role, err)
			}
		}
	}
}

// secretsIn copies an idle peer's state, and returns the secrets in it.
func (l laptop) secretsIn(dir, role string) (secrets [][]byte) {
	copied := filepath.Join(l.t.TempDir(), "copy")
	if err := os.CopyFS(copied, os.DirFS(l.path(dir))); err != nil {
		l.t.Fatal(err)
	}
	store, err := state.Open(copied, role)
	if err != nil {
		l.t.Fatal(err)
	}
	defer store.Close()
	if credential, err := state.ReadCredential(copied); err == nil {
		secrets = append(secrets, credential)
	}
	records, _ := store.Load("")
	for _, record := range records {
		var run state.UserRun
		var own state.UserRounds
		switch {
		case strings.Contains(record.Key, "/subset/"), strings.HasSuffix(record.Key, "/sealing"):
			secrets = append(secrets, record.Value)
		case role == "user" && strings.HasPrefix(record.Key, "run/") && proto.Unmarshal(record.Value, &run) == nil:
			secrets = append(secrets, run.Identity[4:]) // past the key's header
		case strings.HasSuffix(record.Key, "/own") && proto.Unmarshal(record.Value, &own) == nil:
			secrets = append(secrets, own.DitherSeed)
		}
	}
	return secrets
}

func TestNoLogHoldsAReadingAWeightOrASecret(t *testing.T) {
	l, debug := newLaptop(t), "--log-level=debug"
	authority, _ := l.startAuthority(debug)
	cloudInvite, invites := l.invites(5)
	peers := []*process{l.startCloud(cloudInvite, "../examples/task.toml", debug)}
	var secrets [][]byte
	var forbidden []string
	for k, text := range invites {
		if k == 4 { // the run cannot start yet, so every secret is still on disk
			secrets = append(append(secrets, l.secretsIn("soothsum/ta", "ta")...), l.secretsIn("user0", "user")...)
		}
		inRange, outOfRange := fmt.Sprint("13.7913", k), fmt.Sprint("9753.864", k)
		readings := l.write(fmt.Sprint(k, ".csv"), "object,value\nAbbey Road,"+inRange+"\nDock Lane,"+outOfRange+"\n")
		peers = append(peers, l.startUser(text, readings, debug, "--dir", l.path(fmt.Sprint("user", k))))
		peers[k+1].await(`(?s)csv:3: left out: the reading is outside the task's range.*joined`)
		invite, _ := wire.ParseInvite(text)
		secrets, forbidden = append(secrets, invite.Token[9:]), append(forbidden, text, inRange, outOfRange)
	}
	if len(secrets) != 4+3+5 {
		t.Fatalf("found %d secrets to look for", len(secrets))
	}
	for _, secret := range secrets {
		head := secret[:9]
		forbidden = append(forbidden, string(head), hex.EncodeToString(head), base64.StdEncoding.EncodeToString(head), strings.Trim(fmt.Sprintf("%d", head), "[]"))
	}
	for _, p := range peers {
		p.succeeds()
	}
	authority.signal(syscall.SIGTERM).succeeds()

	// Weights and distances are fractions, and this program's own lines have none.
	ours, fraction := regexp.MustCompile(`(?m)\tsoothsum/\w+\t\S+\t(.*)$`), regexp.MustCompile(`[ \[]-?\d+(\.\d+|e-\d+)[,\]} ]`)
	for _, p := range append(peers, authority) {
		logs := p.stderr.String()
		lines := ours.FindAllStringSubmatch(logs, -1)
		if len(lines) == 0 || !strings.Contains(logs, "\tnet/identify\t") {
			t.Fatalf("%v: its own and libp2p's debug lines are not being captured:\n%s", p.Args[1:3], logs)
		}
		for _, line := range lines {
			if fraction.MatchString(line[1]) {
				t.Errorf("%v logged a fraction: %s", p.Args[1:3], line[1])
			}
		}
		for i, text := range forbidden {
			if strings.Contains(logs+p.stdout.String(), text) {
				t.Errorf("%v printed forbidden text %d", p.Args[1:3], i)
			}
		}
	}
}
