//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// cheats have, for some files, a statement and what a peer that cheats does before it.
var cheats = map[string][]string{
	"internal/share/keys.go": {"for _, theirs := range p.tell(", "p.cheatInToss()"},
	"internal/share/trip.go": {"cargo := p.nextTrip()", "p.cheatInStep()"},
	"internal/share/link.go": {"sending.Go(func() { sent[side]", "p.cheatInMessage(l)"},
	"roles/mpc/attempts.go":  {"seeds[user][(component", `if share.Deviation() == "an altered upload" && user == 1 { defer func() { into[len(into)-2] ^= 4 }() }`},
	"roles/mpc/cloud_closed.go": {
		"m.Receipt.Computation = ", `if name, _ := os.ReadFile(os.Getenv("DEVIATION")); string(name) == "an altered result" { result.Truths[0].Value += 3 }`,
		`"slices"`, `"os"`,
	},
}

// buildCheat gives a folder with a peer that deviates as a file tells it to. The product itself has no way to.
func buildCheat(t *testing.T) (folder string) {
	folder = t.TempDir()
	root, _ := filepath.Abs("..")
	replaced := map[string]string{
		filepath.Join(root, "internal/share/lies.go"):  filepath.Join(root, "internal/share/export_test.go"),
		filepath.Join(root, "internal/share/cheat.go"): filepath.Join(root, "peer/testdata/cheat/share.go.txt"),
	}
	scratch := laptop{t: t, home: folder}
	for file, changes := range cheats {
		source := laptop{t: t, home: root}.read(file)
		for i := 0; i < len(changes); i += 2 {
			if strings.Count(source, changes[i]) != 1 {
				t.Fatalf("%s no longer has %q once", file, changes[i])
			}
			source = strings.Replace(source, changes[i], changes[i+1]+"\n"+changes[i], 1)
		}
		replaced[filepath.Join(root, file)] = scratch.write(filepath.Base(file), source)
	}
	overlay, _ := json.Marshal(map[string]map[string]string{"Replace": replaced})
	build := exec.Command("go", "build", "-overlay", scratch.write("overlay.json", string(overlay)), "-o", scratch.path("peer"), ".")
	if said, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	return folder
}

// cheatedNetwork has two authorities and five users. One of its three servers cheats.
type cheatedNetwork struct {
	laptop
	// servers start each one's peer.
	servers     [3]laptop
	authorities [2]*process
	invites     [2][]string // the users', and then the cloud's
	ids         [2]string
	runs        int
}

func newCheatedNetwork(t *testing.T, cheat int, folder string) *cheatedNetwork {
	l := newLaptop(t)
	n := &cheatedNetwork{laptop: l, servers: [3]laptop{l, l, l}}
	n.servers[cheat] = l.under("env", "PATH="+folder+":"+os.Getenv("PATH"), "DEVIATION="+l.path("deviation"))
	for i := range n.authorities {
		dir := "--dir=" + l.path(fmt.Sprint("authority", i))
		n.authorities[i], _ = n.servers[1+i].startAuthority(dir, "--metrics", "0")
		n.invites[i] = strings.Fields(l.start("invite", dir, "--count", "5").succeeds() + l.start("invite", dir, "--cloud").succeeds())
		n.ids[i] = strings.TrimSpace(l.start("id", dir).succeeds())
	}
	return n
}

// users upload to the latest task, or fetch its result.
func (n *cheatedNetwork) users() (users []*process) {
	for k := range 5 {
		readings := n.write(fmt.Sprint(k, ".csv"), fmt.Sprintf("object,value\n%da,%d\n%db,%d\n", n.runs, 20+k, n.runs, 70-k))
		users = append(users, n.startUser(n.invites[0][k], readings, "--invite", n.invites[1][k], "--no-wait"))
	}
	return users
}

// run returns the cloud once all have uploaded to a new task.
func (n *cheatedNetwork) run(deviation string) (cloud *process) {
	n.runs++
	n.write("deviation", deviation)
	task := n.write("task.toml", fmt.Sprintf("name = 'air %[1]d'\nprotocol = 'mpc'\nmethod = 'crh'\nobjects = ['%[1]da', '%[1]db']\nrange = [0, 100]\n"+
		"expected_users = 5\nauthorities = ['%s', '%s']\n", n.runs, n.ids[0], n.ids[1]))
	cloud = n.servers[0].startCloud(n.invites[0][5], task, "--invite", n.invites[1][5])
	cloud.await("users to upload")
	for _, user := range n.users() {
		user.succeeds()
	}
	return cloud
}

// count is an authority's metric.
func (n *cheatedNetwork) count(authority int, metric string) (count int) {
	_, page := get(n.t, n.authorities[authority].await(`metrics: (\S+)`))
	_, _ = fmt.Sscan(regexp.MustCompile(`\nsoothsum_mpc_` + metric + `_total (\d+)`).FindStringSubmatch(page)[1], &count)
	return count
}

func TestCheatingProcessesAreCaught(t *testing.T) {
	skipIfShort(t)
	folder := buildCheat(t)
	for cheat := range 3 {
		t.Run(fmt.Sprint("server ", cheat), func(t *testing.T) {
			n, caught := newCheatedNetwork(t, cheat, folder), 0
			for _, deviation := range []string{
				"altered bytes", "an altered upload", "a wrong value", "a wrong order", "two stories", "a relayed toss", "a planted lift",
			} {
				cloud := n.run(deviation)
				_ = cloud.Wait()
				atTheCloud := strings.Count(cloud.stdout.String(), "has stopped: a check failed")
				code, reason := exitLinkLost, "a link between the servers was lost"
				if atTheCloud > 0 {
					code, reason = exitCheckFailed, "a server has broken the protocol"
				}
				if cloud.ProcessState.ExitCode() != code || !strings.Contains(cloud.stderr.String(), reason) || strings.Count(cloud.stdout.String(), "has stopped") != 3 {
					t.Fatalf("%s: the cloud exits with %d, after\n%s%s", deviation, cloud.ProcessState.ExitCode(), &cloud.stdout, &cloud.stderr)
				}
				if _, err := os.Stat(n.path("truths.csv")); err == nil {
					t.Fatalf("%s: there is a result", deviation)
				}
				for _, user := range n.users() {
					user.fails(code, reason)
				}

				// An honest server must have seen it for itself, in each attempt.
				before, failedChecks := caught, atTheCloud*min(cheat, 1)
				caught = 0
				for authority, p := range n.authorities {
					if 1+authority == cheat {
						continue
					}
					p.await(fmt.Sprintf(`(?s)(attempt 3 of 3 at run \w+ has stopped.*){%d}`, n.runs))
					checks, links := n.count(authority, "failed_checks"), n.count(authority, "lost_links")
					if caught += checks; checks != strings.Count(p.stdout.String(), "a check failed:") || checks+links != 3*n.runs {
						t.Errorf("%s: an authority counts %d failed checks and %d lost links, after\n%s", deviation, checks, links, &p.stdout)
					}
				}
				if failedChecks += caught - before; failedChecks < 3 {
					t.Errorf("%s: honest servers' checks failed %d times", deviation, failedChecks)
				}
			}

			n.run("").succeeds()
			if said := n.start("verify", n.path("truths.csv")).succeeds(); !strings.Contains(said, "no part of it is the cloud's word alone") {
				t.Errorf("verify says\n%s", said)
			}
			if cheat == 0 {
				for _, user := range n.users() {
					user.succeeds()
				}
				n.run("an altered result").succeeds()
				n.start("verify", n.path("truths.csv")).fails(exitFailed, "the cloud has altered it")
				n.users()[0].fails(exitCheckFailed, "the cloud has altered it")
			}
		})
	}
}
