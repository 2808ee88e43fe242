//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// A fleet is a hosts file whose machines are folders, with a script in place of ssh.
type fleet struct {
	laptop
	participants []string
}

// newFleet adds a cloud and five users to the servers' lines.
func newFleet(t *testing.T, protocol string, servers ...string) *fleet {
	f := &fleet{laptop: newLaptop(t), participants: []string{"air"}}
	f.write("ssh", `mkdir -p "$FLEET/$1" && cd "$FLEET/$1" && HOME=$PWD exec sh -c "$2"`)
	f.write("task.toml", "name = 'air'\nobjects = ['bridge']\nrange = [0, 100]\nexpected_users = 5\n"+
		"protocol = '"+protocol+"'\n")
	for k := range 5 {
		name := fmt.Sprint("user", k)
		f.write(name+"'s readings.csv", fmt.Sprintf("object,value\nbridge,4%d\n", k+1))
		f.participants = append(f.participants, name)
	}
	f.list(servers...)
	t.Cleanup(func() { f.must("stop") })
	return f
}

// list writes the hosts file. A server's line is its name, its role and any flags.
func (f *fleet) list(servers ...string) {
	var hosts string
	for _, line := range append(servers, "air cloud --task ../task.toml --out truths.csv") {
		words := strings.Fields(line)
		flags := strings.Join(words[2:], " ")
		hosts += fmt.Sprintf("%s %s %[1]s --listen %[3]s %s\n", words[0], words[1], loopback, flags)
	}
	for _, name := range f.participants[1:] {
		hosts += fmt.Sprintf("%s user %[1]s --readings \"../%[1]s's readings.csv\"\n", name)
	}
	f.write("hosts", hosts)
}

// launch runs the script. The peers that it starts inherit held.
func (f *fleet) launch(held []*os.File, action string, names ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute) // it also runs once the test has ended
	defer cancel()
	args := append([]string{"--via", "sh " + f.path("ssh"), action, f.path("hosts")}, names...)
	cmd := exec.CommandContext(ctx, "../scripts/launch.sh", args...)
	cmd.Env = append(os.Environ(), "FLEET="+f.home, "GORACE=atexit_sleep_ms=0")
	cmd.ExtraFiles = held
	cmd.WaitDelay = time.Second
	said, err := cmd.CombinedOutput()
	return string(said), err
}

func (f *fleet) must(action string, names ...string) string {
	f.t.Helper()
	said, err := f.launch(nil, action, names...)
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", action, err, said)
	}
	return said
}

// run starts the cloud and the users, and checks the result once they have all ended.
func (f *fleet) run(authorities int) {
	f.t.Helper()
	ended, held, err := os.Pipe()
	if err != nil {
		f.t.Fatal(err)
	}
	defer ended.Close()
	said, err := f.launch([]*os.File{held}, "start", f.participants...)
	held.Close()
	if err != nil {
		f.t.Fatalf("%v\n%s", err, said)
	}
	_ = ended.SetReadDeadline(time.Now().Add(2 * time.Minute)) // without it, the test's own limit applies
	_, _ = io.Copy(io.Discard, ended)                          // the status says who is stuck
	if status := f.must("status"); strings.Count(status, " finished ") != len(f.participants) {
		f.t.Fatalf("the status is\n%s", status)
	}
	wantMatch(f.t, f.read("air/truths.csv"), `\nbridge,4[23](\.\d+)?,.*,ok,[\d.]*\n`)
	wantMatch(f.t, f.read("air/soothsum/air/log"), `converged after .*: 5 users`)
	if got := strings.Count(f.invitesOf("air"), "\n"); got != authorities {
		f.t.Errorf("the cloud has %d invites, and there are %d authorities", got, authorities)
	}
}

func (f *fleet) invitesOf(name string) string { return f.read(name + "/soothsum/" + name + "/invite") }

func TestTheLauncherRunsBothProtocols(t *testing.T) {
	for name, c := range map[string]struct {
		protocol    string
		servers     []string
		authorities int
	}{
		"rounds with one authority":   {"rounds", []string{"a ta"}, 1},
		"rounds with three":           {"rounds", []string{"boot bootstrap", "a ta", "b ta", "c ta"}, 3},
		"mpc":                         {"mpc", []string{"a ta", "b ta --log-format json"}, 2},
		"mpc with one invite to each": {"mpc", []string{"a ta --partner b", "b ta", "boot bootstrap"}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, c.protocol, c.servers...)
			var names []string
			for _, line := range c.servers {
				names = append(names, strings.Fields(line)[0])
			}
			f.must("start", names...)
			f.run(c.authorities)
		})
	}
}

func TestTheLauncherKeepsInvitesWhenAnAuthorityIsAdded(t *testing.T) {
	f := newFleet(t, "mpc", "a ta")
	f.must("start", "a", "user0")
	f.must("stop", "user0")
	before := f.invitesOf("user0")
	// Earlier launchers kept only the one file.
	if err := os.RemoveAll(f.path("user0/soothsum/user0/invites")); err != nil {
		t.Fatal(err)
	}
	f.list("a ta", "b ta")
	f.must("start", "b", "user0")
	f.must("stop", "user0")
	f.list("b ta", "a ta")
	f.run(2)
	if after := f.invitesOf("user0"); !strings.HasSuffix(after, before) || strings.Count(after, "\n") != 2 {
		t.Errorf("the invite was\n%sand the invites are\n%s", before, after)
	}
}

func TestTheLauncherSaysWhatIsWrong(t *testing.T) {
	f := newFleet(t, "mpc", "a ta", "b ta")
	for reason, servers := range map[string][]string{
		"at least one ta":           {"boot bootstrap"},
		"no ta named air":           {"a ta --partner air"},
		"b is a partner, so it":     {"a ta --partner=b", "b ta --partner a"},
		"boot is not a ta":          {"a ta", "boot bootstrap --partner a"},
		"b did not start":           {"a ta --partner b", "b ta"},
		"unknown flag: --no-such-f": {"a ta --no-such-flag"},
	} {
		f.list(servers...)
		said, err := f.launch(nil, "start", "a")
		if err == nil || !strings.Contains(said, reason) {
			t.Errorf("want %q, and got %v after\n%s", reason, err, said)
		}
	}
	f.list("a ta", "b ta")
}
