//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// unfinished unpacks what release a2faf55 left when its clouds and five users were
// killed after round 1 of two runs: cloud2's numbers, and the last of cloud's three
// windows of air. In each window one user saw the lane and two saw the bridge. That
// release also exported history.csv, and the first window as first.csv and first.json.
func unfinished(t *testing.T) laptop {
	l := unpack(t, "testdata/format1-unfinished.zip")
	l.sayPublicPlaces("air.toml")
	return l
}

func givingUp(task string) string {
	return fmt.Sprintf("giving up the run of task %q that an older version left unfinished", task)
}

// hidden is an export of format 1 as it must come out now.
func (l laptop) hidden(export string) string {
	old := l.read(export)
	if !strings.Contains(old, "lane,,,1,withheld") || !strings.Contains(old, "bridge,,,2,withheld") {
		l.t.Fatalf("%s has no counts to hide:\n%s", export, old)
	}
	return regexp.MustCompile(`,[12],withheld`).ReplaceAllString(withSpreads(old), ",0,withheld")
}

func TestUnfinishedRunsOfFormat1AreGivenUpAndUseNoReading(t *testing.T) {
	l := unfinished(t)
	authority := l.startFormat1Authority()
	said := func(p *process, tasks ...string) {
		t.Helper()
		output := p.succeeds()
		if strings.Count(output, "giving up") != len(tasks) || slices.ContainsFunc(tasks, func(task string) bool { return !strings.Contains(output, givingUp(task)) }) {
			t.Errorf("%v should give up %q, and printed\n%s", p.Args[1:3], tasks, output)
		}
	}
	runUsers := func(task string, givenUp ...string) {
		t.Helper()
		var users []*process
		for k := 1; k <= 5; k++ {
			users = append(users, l.startFormat1User(k, task, "--join", task, "--testnet-seed", fmt.Sprintf("%064x", k)))
		}
		for _, user := range users {
			said(user, givenUp...)
		}
	}

	single := l.startCloud(l.read("cloud2.invite"), l.path("numbers.toml"), "--dir", l.path("cloud2"))
	runUsers("numbers", "numbers", "air")
	said(single, "numbers")
	if got := l.read("truths.csv"); !regexp.MustCompile(`\nx,13\.\d+,[\d.]+,5,ok,[\d.]*\ny,(21\.\d+|22(\.\d+)?),[\d.]+,5,ok,[\d.]*\n\z`).MatchString(got) {
		t.Errorf("the single run gave\n%s", got)
	}

	// Users spread their arrivals over a quarter of the deadline.
	recurring := l.startFormat1Cloud(l.write("air.toml", strings.Replace(l.read("air.toml"), `"1m"`, `"2s"`, 1)))
	runUsers("air")
	said(recurring, "air")
	added, kept := strings.CutPrefix(l.start("results", "--dir", l.path("cloud")).succeeds(), l.hidden("history.csv"))
	if !kept || !regexp.MustCompile(`\Asquare,3[23](\.\d+)?,[\d.]+,5,ok,2026-03-15T00:00:00Z,[\d.]*\nlane,,,0,withheld,.*\nbridge,,,0,withheld,.*\n\z`).MatchString(added) {
		t.Errorf("the history goes on with\n%s", added)
	}
	said(authority.signal(syscall.SIGTERM), "numbers", "air")
}

func TestGivingUpAWindowOfFormat1FreesNoEarlierOne(t *testing.T) {
	l := unfinished(t)
	l.startFormat1Authority()
	second := strings.NewReplacer(`every = "12h"`, "", `"air"`, `"again"`, "start = 2026-03-14", "start = 2026-03-14T12:00:00", "15T12", "15T00").Replace(l.read("air.toml"))
	l.startCloud(l.read("cloud2.invite"), l.write("again.toml", second), "--dir", l.path("cloud2")).await("users to join")
	l.startFormat1User(1, "air", "--join", "again").fails(exitRefused, "an earlier run has had some of these readings")
}

func TestALongerWindowCannotTakeThePlaceOfOneThatWasGivenUp(t *testing.T) {
	l := unfinished(t)
	l.startFormat1Authority()
	if err := os.RemoveAll(l.path("cloud/history")); err != nil {
		t.Fatal(err)
	}
	longer := l.write("air.toml", strings.Replace(l.read("air.toml"), `every = "12h"`, `every = "36h"`, 1))
	l.startFormat1Cloud(longer).fails(exitRefused, "has had its windows up to 2026-03-15T00:00:00Z")
}

func TestExportsOfFormat1HideSmallCountsAndVerify(t *testing.T) {
	l := unfinished(t)
	if got := l.start("results", "--dir", l.path("cloud")).succeeds(); got != l.hidden("history.csv") {
		t.Errorf("the history is\n%s", got)
	}
	for _, fresh := range []string{"fresh.csv", "fresh.json"} {
		l.start("results", "--dir", l.path("cloud"), "--to", "2026-03-14 01:00", "--out", l.path(fresh)).succeeds()
	}
	if got := l.read("fresh.csv"); got != l.hidden("first.csv") {
		t.Errorf("the first window is\n%s", got)
	}
	wantHidden(t, "fresh.json", l.read("fresh.json"))
	for _, result := range []string{"fresh.csv", "fresh.json", "first.csv", "first.json", "u1/truths-latest.csv", "u5/truths-latest.csv"} {
		l.start("verify", l.path(result), "--invite-file", l.path("u1.invite")).succeeds()
	}
}

func TestThePageHidesSmallCountsOfFormat1(t *testing.T) {
	l := unfinished(t)
	l.startFormat1Authority()
	page := l.startFormat1Cloud(l.path("air.toml"), "--http", "0").await(`(?s)the page: (\S+)\n.*users to join`)
	fetch := func(path string) string {
		status, body := get(t, page+"api/"+path+"window=2026-03-14T00:00:00Z")
		if status != http.StatusOK {
			t.Fatalf("%s is %d, %s", path, status, body)
		}
		return body
	}
	if got := fetch("truths.csv?"); got != l.hidden("first.csv") {
		t.Errorf("the download is\n%s", got)
	}
	for _, path := range []string{"truths?", "truths.json?", "history?id=1&", "history?id=2&"} {
		wantHidden(t, path, fetch(path))
	}
}

// wantHidden checks that some JSON has withheld objects, and no count of the lane's or the bridge's observers.
func wantHidden(t *testing.T, name, text string) {
	t.Helper()
	counts := regexp.MustCompile(`"observers": ?(\d+)`).FindAllStringSubmatch(text, -1)
	shown := slices.ContainsFunc(counts, func(count []string) bool { return count[1] != "0" && count[1] != "5" })
	if !json.Valid([]byte(text)) || !strings.Contains(text, `"withheld"`) || len(counts) == 0 || shown {
		t.Errorf("%s is\n%s", name, text)
	}
}
