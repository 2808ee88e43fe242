//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/soothsum/soothsum/internal/state"
)

// secondAuthority is on a network of its own. Its invites are the users', and then the cloud's.
type secondAuthority struct {
	*process
	address string
	invites []string
}

func (l laptop) startSecondAuthority(users int) *secondAuthority {
	a, dir := &secondAuthority{}, "--dir="+l.path("second")
	a.process, a.address = l.startAuthority(dir)
	a.invites = strings.Fields(l.start("invite", dir, "--count", fmt.Sprint(users)).succeeds() + l.start("invite", dir, "--cloud").succeeds())
	return a
}

// uploadsIn copies an idle cloud's state, and returns the masked uploads in it.
func (l laptop) uploadsIn(dir string) (uploads [][]byte) {
	copied := filepath.Join(l.t.TempDir(), "copy")
	if err := os.CopyFS(copied, os.DirFS(l.path(dir))); err != nil {
		l.t.Fatal(err)
	}
	store, err := state.Open(copied, "cloud")
	if err != nil {
		l.t.Fatal(err)
	}
	defer store.Close()
	records, _ := store.Load("")
	for _, record := range records {
		if strings.Contains(record.Key, "/masked/") {
			uploads = append(uploads, record.Value)
		}
	}
	return uploads
}

func TestByHandUnderMPC(t *testing.T) {
	l := newLaptop(t)
	l.startAuthority()
	cloudInvite, invites := l.invites(5)
	second := l.startSecondAuthority(5)
	startCloud := func(terms string) *process {
		task := l.write("task.toml", "name = 'air'\nprotocol = 'mpc'\nobjects = ['a', 'b', 'c']\nrange = [0, 100]\nmax_readings = 2\n"+terms)
		return l.startCloud(cloudInvite, task, "--invite", second.invites[5], "--dir", l.path("cloud"))
	}
	user := func(k int, rows string, flags ...string) *process {
		readings := l.write(fmt.Sprint(k, ".csv"), "object,value\n"+rows)
		return l.startUser(invites[k], readings, append(flags, "--invite", second.invites[k], "--out", l.path(fmt.Sprint("truths", k, ".csv")))...)
	}
	rows := func(k int) string { return fmt.Sprintf("a,%.1f\nb,%.1f\n", 20.3+float64(k)/10, 70.7-float64(k)/10) }
	says := func(p *process, pattern string) {
		t.Helper()
		if said := p.succeeds(); !regexp.MustCompile(pattern).MatchString(said) {
			t.Errorf("want %q, and it printed\n%s", pattern, said)
		}
	}

	startCloud("join_deadline = '100ms'\n").fails(exitTooFewUsers, "0 had uploaded at the deadline")
	cloud := startCloud("expected_users = 5\n")
	user(0, rows(0)+"c,1\n", "--no-wait").fails(exitRefused, "3 readings, and the task's max_readings is 2")
	says(user(0, "a,90\n", "--no-wait"), "has stored the upload; the run closes within")
	says(user(0, rows(0), "--no-wait"), "in place of the earlier one")
	says(user(1, rows(1), "--no-wait"), "has stored the upload")
	says(l.start("--role", "user", "--invite", invites[1], "--invite", second.invites[1], "--withdraw"), "the upload is withdrawn")
	for k := 1; k < 4; k++ {
		says(user(k, rows(k), "--no-wait"), "the same command fetches it later")
	}
	uploads := l.uploadsIn("cloud")
	keys := slices.Concat(l.secretsIn("soothsum/ta", "ta"), l.secretsIn("second", "ta"), l.secretsIn("cloud", "cloud")[1:]) // past its credential
	if len(uploads) != 4 || len(keys) != 3 {
		t.Fatalf("found %d uploads and %d sealing keys to look for", len(uploads), len(keys))
	}
	says(user(4, rows(4), "--no-wait"), "has stored the upload")
	says(cloud, "(?s)5 of 5 users have uploaded.*result: ")

	for k := range 5 {
		if says(user(k, rows(k), "--no-wait"), `your reliability: 0\.\d`); l.read(fmt.Sprint("truths", k, ".csv")) != l.read("truths.csv") {
			t.Errorf("user %d has another result", k)
		}
	}
	if truths := l.read("truths.csv"); !regexp.MustCompile(`\na,20\.\d+,.*,ok,[\d.]+\nb,70\.\d+,.*,ok,[\d.]+\nc,,,0,withheld,\n`).MatchString(truths) {
		t.Errorf("the result is\n%s", truths)
	}
	l.start("verify", l.path("truths0.csv")).succeeds()
	// Not even a free page has them.
	for _, dir := range []string{"cloud", "soothsum/ta", "second"} {
		file := []byte(l.read(dir + "/state.db"))
		for _, secret := range append(uploads, keys...) {
			if bytes.Contains(file, secret[:min(len(secret), 32)]) {
				t.Errorf("%s still holds an upload or a sealing key", dir)
			}
		}
	}
}
