//go:build unix

package main

import (
	"archive/zip"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/wire"
)

// format1 unpacks the folders, invites and results that release a2faf55 left after
// three tasks: labels, numbers, and two windows of air on a day of 25 hours.
func format1(t *testing.T) laptop { return unpack(t, "testdata/format1.zip") }

func unpack(t *testing.T, fixture string) laptop {
	l := newLaptop(t)
	archive, err := zip.OpenReader(fixture)
	if err == nil {
		err = errors.Join(os.CopyFS(l.home, archive), archive.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// withSpreads is an earlier release's export as it comes out now: with a column for the spreads, of which it stored none.
func withSpreads(export string) string {
	header, lines, _ := strings.Cut(export, "\n")
	return header + ",spread\n" + strings.ReplaceAll(lines, "\n", ",\n")
}

// sayPublicPlaces is the step that an upgrade asks of a task that publishes listed objects often.
func (l laptop) sayPublicPlaces(taskFile string) {
	l.write(taskFile, "public_places = true\n"+l.read(taskFile))
}

// startFormat1Authority points the invites at the port that it has now.
func (l laptop) startFormat1Authority() *process {
	authority, _ := l.startAuthority("--dir", l.path("ta"))
	files, _ := filepath.Glob(l.path("*.invite"))
	for _, file := range files {
		invite, err := wire.ParseInvite(l.read(filepath.Base(file)))
		if err != nil {
			l.t.Fatal(err)
		}
		invite.Bootstrap = []multiaddr.Multiaddr{multiaddr.StringCast(authority.await(`listening on (\S+)\n`))}
		l.write(filepath.Base(file), invite.Text())
	}
	return authority
}

func (l laptop) startFormat1Cloud(task string, flags ...string) *process {
	return l.startCloud(l.read("cloud.invite"), task, append(flags, "--dir", l.path("cloud"))...)
}

func (l laptop) startFormat1User(k int, readings string, flags ...string) *process {
	return l.startUser(l.read(fmt.Sprint("u", k, ".invite")), l.path(fmt.Sprint(readings, k, ".csv")), append(flags, "--dir", l.path(fmt.Sprint("u", k)))...)
}

func TestResultsOfFormat1OpenWhole(t *testing.T) {
	l := format1(t)
	if got := l.start("results", "--dir", l.path("cloud")).succeeds(); got != withSpreads(l.read("history.csv")) {
		t.Errorf("the history is\n%s", got)
	}
	l.start("results", "--dir", l.path("cloud"), "--from", "2026-10-25 01:00", "--out", l.path("second.csv")).succeeds()
	l.start("results", "--dir", l.path("cloud"), "--from", "2026-10-25 01:00", "--omit-empty", "--out", l.path("valued.csv")).succeeds()
	if !strings.Contains(l.read("valued.csv.receipt"), `"published"`) {
		t.Error("an old window was not signed afresh for its lines with values")
	}
	if got := l.start("results", "--dir", l.path("cloud"), "--average", "day").succeeds(); !regexp.MustCompile(`\A.*,time,averaged,spread\n2026-10-25,[\d.]+,[\d.]+,5,ok,2026-10-25,3,\n\z`).MatchString(got) {
		t.Errorf("the day's average is\n%s", got)
	}
	l.start("results", "--dir", l.path("cloud"), "--out", l.path("all.csv"), "--out", l.path("all.json")).succeeds()
	if l.read("all.csv") != withSpreads(l.read("history.csv")) || !strings.Contains(l.read("all.json"), `"truths"`) {
		t.Errorf("two files were asked for, and they are\n%s\n%s", l.read("all.csv"), l.read("all.json"))
	}
	l.start("results", "--dir", l.path("cloud"), "--average", "all", "--out", l.path("average.csv")).succeeds()
	l.start("verify", l.path("average.csv")).fails(exitFailed, "it is an average of windows")
	for _, result := range []string{"labels.csv", "numbers.csv", "second.csv", "valued.csv"} {
		l.start("verify", l.path(result), "--invite-file", l.path("u1.invite")).succeeds()
	}
}

func TestFoldersOfFormat1RememberWhatTheyGaveAndGoOn(t *testing.T) {
	l := format1(t)
	l.startFormat1Authority()
	once := l.write("once.toml", strings.Replace(l.read("air.toml"), `every = "12h"`, "", 1))
	for readings, task := range map[string]string{"labels": l.path("labels.toml"), "numbers": l.path("numbers.toml"), "air": once} {
		cloud := l.startFormat1Cloud(task)
		cloud.await("users to join")
		l.startFormat1User(1, readings).fails(exitRefused, "an earlier run has had some of these readings")
		cloud.signal(syscall.SIGTERM).fails(130, "interrupted")
	}

	// The old windows ended at 23:00, as the clocks had gone back. The next is cut short to meet midnight.
	cloud := l.startFormat1Cloud(l.write("air.toml", strings.Replace(l.read("air.toml"), "25T13", "26T01", 1)), "--metrics", "0")
	if _, metrics := get(t, cloud.await(`(?s)metrics: (\S+)\n.*users to join`)); !regexp.MustCompile(`last_result_timestamp_seconds [1-9]`).MatchString(metrics) {
		t.Error("a restarted cloud does not know when its last result was")
	}
	var users []*process
	for k := 1; k <= 5; k++ {
		users = append(users, l.startFormat1User(k, "air"))
	}
	for _, p := range append(users, cloud) {
		p.succeeds()
	}
	added, kept := strings.CutPrefix(l.start("results", "--dir", l.path("cloud")).succeeds(), withSpreads(l.read("history.csv")))
	if !kept || !regexp.MustCompile(`\A2026-10-25T23:00:00\+01:00,4[23].*\n2026-10-26T00:00:00\+01:00,5[23].*\n2026-10-26T06:00:00\+01:00,,.*\n\z`).MatchString(added) {
		t.Errorf("the history goes on with\n%s", added)
	}
}

func TestDamageCostsOnlyWhatIsDamaged(t *testing.T) {
	for _, damaged := range []int{0, 1} {
		l := format1(t)
		windows, _ := filepath.Glob(l.path("cloud/history/*"))
		if err := errors.Join(os.Truncate(windows[damaged], 100), os.Truncate(l.path("u1/state.db"), 9000)); err != nil {
			t.Fatal(err)
		}
		l.startFormat1User(1, "air").fails(exitFailed, "state.db is cut short or damaged")

		lines := strings.SplitAfter(withSpreads(l.read("history.csv")), "\n")
		export := l.start("results", "--dir", l.path("cloud"))
		if got := export.succeeds(); got != lines[0]+lines[3-2*damaged]+lines[4-2*damaged] || !strings.Contains(export.stderr.String(), filepath.Base(windows[damaged])) {
			t.Errorf("got\n%s%s", got, &export.stderr)
		}

		l.startFormat1Authority()
		cloud := l.startFormat1Cloud(l.path("air.toml"), "--http", "0")
		page := cloud.await(`(?s)the page: (\S+)\n.*(?:stays up|users to join)`)
		for w, start := range []string{"2026-10-25T00:00:00%2B02:00", "2026-10-25T11:00:00%2B01:00"} {
			if status, got := get(t, page+"api/result?window="+start); status != http.StatusOK || strings.Contains(got, "cannot be read") != (w == damaged) {
				t.Errorf("window %d is %d, %s", w, status, got)
			}
		}
	}
}
