//go:build unix

package main

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/wire"
)

// format2 is a network as release 8104f53 left it: two authorities, the cloud of the task "air",
// and five users, each with one invite that is good at both. Every peer was killed. The scenes are:
//
//   - awaited: an mpc run has finished, and no user has fetched its result. The invites are links.
//   - single: an mpc run has the uploads of users 1 to 3.
//   - recurring: an mpc task has had two windows, which are in history.csv. The last has the uploads of users 1 to 3.
//   - rounds: a run has had its round 2.
//
// One thing was changed since: the authorities' results are dated 2100, so that their 30 days never run out.
type format2 struct{ laptop }

// unfinishedRuns has the run that each scene was killed in.
var unfinishedRuns = map[string]string{"single": "9283ed28", "recurring": "4db1735d", "rounds": "293123c1"}

func unpackFormat2(t *testing.T, scene string) format2 {
	l := unpack(t, "testdata/format2.zip")
	l.home = l.path(scene)
	return format2{l}
}

// startAuthorities points the invites at the ports that they have now.
func (f format2) startAuthorities() []*process {
	const listening = `listening on (\S+)\n`
	firstID := strings.TrimSpace(f.start("id", "--dir", f.path("ta")).succeeds())
	second, _ := f.startAuthority("--dir", f.path("ta2"), "--admit-from", firstID)
	first, _ := f.startAuthority("--dir", f.path("ta"), "--partner", second.await(listening))
	atFirst := []multiaddr.Multiaddr{multiaddr.StringCast(first.await(listening))}
	atSecond := []multiaddr.Multiaddr{multiaddr.StringCast(second.await(listening))}

	paths, _ := filepath.Glob(f.path("*.invite"))
	for _, path := range paths {
		file := filepath.Base(path)
		invite, err := wire.ParseInvite(f.read(file))
		if err != nil {
			f.t.Fatal(err)
		}
		invite.Bootstrap = atFirst
		if invite.Authority.String() != firstID {
			invite.Bootstrap = atSecond
		}
		if invite.Partner != nil {
			invite.Partner = atSecond
		}
		text := invite.Text()
		if invite.Gateway != "" {
			text = invite.Link("")
		}
		f.write(file, text)
	}
	return []*process{first, second}
}

func (f format2) cloud(flags ...string) *process {
	flags = append(flags, "--invite", f.read("cloud2.invite"), "--dir", f.path("cloud"))
	return f.startCloud(f.read("cloud.invite"), f.path("task.toml"), flags...)
}

func (f format2) user(k int, flags ...string) *process {
	name := fmt.Sprint("u", k)
	flags = append(flags, "--dir", f.path(name), "--out", f.path(name+"-truths.csv"))
	return f.startUser(f.read(name+".invite"), f.path(name+".csv"), flags...)
}

// verify returns what the command says of a result that both authorities have signed.
func (f format2) verify(result string) string {
	f.t.Helper()
	invites := []string{"--invite-file", f.path("cloud.invite"), "--invite-file", f.path("cloud2.invite")}
	return f.start(append([]string{"verify", f.path(result)}, invites...)...).succeeds()
}

// runAgain starts every peer as it was started before, and checks that they all finish a new run.
func (f format2) runAgain(oldRun string) {
	f.t.Helper()
	authorities := f.startAuthorities()
	cloud := f.cloud()
	var users []*process
	for k := 1; k <= 5; k++ {
		users = append(users, f.user(k))
	}
	for _, user := range users {
		user.succeeds()
	}
	cloud.succeeds()
	for _, authority := range authorities {
		authority.signal(syscall.SIGTERM).succeeds()
	}

	givenUp := regexp.MustCompile(`(?i)(giving|given|gave) up`)
	for _, server := range append(authorities, cloud) {
		if said := server.stdout.String() + server.stderr.String(); !givenUp.MatchString(said) {
			f.t.Errorf("%v does not say that it gives the run up:\n%s", server.Args[1:3], said)
		}
	}
	if said := f.verify("truths.csv"); strings.Contains(said, oldRun) || !strings.Contains(said, "5 users") {
		f.t.Errorf("want a new run of all five users, and the receipt says\n%s", said)
	}
	for k := 1; k <= 5; k++ {
		if got := f.read(fmt.Sprintf("u%d-truths.csv", k)); got != f.read("truths.csv") {
			f.t.Errorf("user %d has the result\n%s", k, got)
		}
	}
}

func TestReceiptsAndLinksOfFormat2Open(t *testing.T) {
	f := unpackFormat2(t, "awaited")
	if link := f.read("u1.invite"); !strings.HasPrefix(link, "https://join.example.org/#") {
		t.Fatalf("%s is no link", link)
	}
	for _, result := range []string{"truths.csv", "truths.json"} {
		f.start("verify", f.path(result), "--invite-file", f.path("u1.invite")).succeeds()
	}
	f.write("truths.csv", strings.Replace(f.read("truths.csv"), "square,20", "square,21", 1))
	f.start("verify", f.path("truths.csv")).fails(exitFailed, "does not verify")
}

func TestAResultOfFormat2CanStillBeFetched(t *testing.T) {
	f := unpackFormat2(t, "awaited")
	f.startAuthorities()
	for k := 1; k <= 5; k++ {
		said := f.user(k, "--no-wait").succeeds()
		result := fmt.Sprintf("u%d-truths.csv", k)
		if f.read(result) != withSpreads(f.read("truths.csv")) || !regexp.MustCompile(`reliability.*\d\.\d`).MatchString(said) {
			t.Errorf("user %d printed\n%s\nand has the result\n%s", k, said, f.read(result))
		}
		f.verify(result)
	}

	// That run did finish, so it has used its readings up.
	f.cloud()
	f.user(1, "--no-wait").fails(exitRefused, "earlier run")
}

func TestUnfinishedRunsOfFormat2AreGivenUpAndUseNoReading(t *testing.T) {
	for _, scene := range []string{"single", "rounds"} {
		t.Run(scene, func(t *testing.T) {
			f := unpackFormat2(t, scene)
			f.runAgain(unfinishedRuns[scene])
			want := regexp.MustCompile(`\nsquare,20\.[1-5].*,ok,[\d.]*\nbridge,70\.[1-5].*,ok,[\d.]*\nlane,,,0,withheld,\n\z`)
			if got := f.read("truths.csv"); !want.MatchString(got) {
				t.Errorf("the result is\n%s", got)
			}
		})
	}
}

func TestAnOpenWindowOfFormat2IsRunAgainAndTheHistoryGoesOn(t *testing.T) {
	f := unpackFormat2(t, "recurring")
	f.cloud().fails(exitFailed, "say public_places = true")
	f.sayPublicPlaces("task.toml")
	f.runAgain(unfinishedRuns["recurring"])
	export := f.start("results", "--dir", f.path("cloud")).succeeds()
	added, kept := strings.CutPrefix(export, withSpreads(f.read("history.csv")))
	want := regexp.MustCompile(`\Asquare,30\.[1-5].*,ok,2026-03-15T00:00:00Z,[\d.]+\nbridge,,.*\nlane,,.*\n\z`)
	if !kept || !want.MatchString(added) {
		t.Errorf("the history is\n%s", export)
	}
}

func TestGivingUpAWindowOfFormat2FreesNoEarlierOne(t *testing.T) {
	f := unpackFormat2(t, "recurring")
	f.startAuthorities()
	firstDay := strings.NewReplacer(
		`"air"`, `"again"`, `every = "12h"`, "", `"20s"`, `"10m"`, "[time]", "[time]\nbucket = '12h'", "15T12", "15T00",
	)
	again := f.write("again.toml", firstDay.Replace(f.read("task.toml")))
	first := f.start("invite", "--cloud", "--dir", f.path("ta")).succeeds()
	second := f.start("invite", "--cloud", "--dir", f.path("ta2")).succeeds()
	f.startCloud(first, again, "--invite", second)
	f.user(1, "--join", "again", "--no-wait").fails(exitRefused, "earlier run")
}

func TestTheHistoryOfFormat2OpensWhole(t *testing.T) {
	f := unpackFormat2(t, "recurring")
	results := func(flags ...string) string {
		return f.start(append([]string{"results", "--dir", f.path("cloud")}, flags...)...).succeeds()
	}
	if got := results(); got != withSpreads(f.read("history.csv")) {
		t.Errorf("the history is\n%s", got)
	}
	if got := results("--average", "day"); !regexp.MustCompile(`\nsquare,15\.30.*,2026-03-14,2,\n`).MatchString(got) {
		t.Errorf("the day's average is\n%s", got)
	}
	results("--to", "2026-03-14 01:00", "--omit-empty", "--out", f.path("first.csv"))
	for _, result := range []string{"first.csv", "truths.csv", "u1/truths-latest.csv"} {
		f.verify(result)
	}

	f.sayPublicPlaces("task.toml")
	f.startAuthorities()
	cloud := f.cloud("--http", "0")
	page := cloud.await(`(http://127\.0\.0\.1:\d+/)`)
	cloud.await(`run [0-9a-f]{8}`) // the page is served a moment before the folder is open
	status, got := get(t, page+"api/history?id=0&window=2026-03-14T12:00:00Z")
	if status != http.StatusOK || !regexp.MustCompile(`"value":10\.302734,.*"value":20\.300293,`).MatchString(got) {
		t.Errorf("the square's history is %d, %s", status, got)
	}
}
