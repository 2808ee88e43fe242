//go:build unix

package main

import (
	"encoding/csv"
	"fmt"
	"image/png"
	"strings"
	"syscall"
	"testing"

	"github.com/soothsum/soothsum/wire"
)

// namedInvites reads what `peer invite --names` printed.
func namedInvites(t *testing.T, printed string) (rows [][]string) {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(printed)).ReadAll()
	if err != nil || len(rows) < 2 || strings.Join(rows[0], ",") != "name,link" {
		t.Fatalf("it printed %s: %v", printed, err)
	}
	return rows[1:]
}

func TestAVolunteerWhoLostADeviceIsCountedOnce(t *testing.T) {
	l := newLaptop(t)
	second := "--dir=" + l.path("second")
	_, address := l.startAuthority(second, "--admit-from", strings.TrimSpace(l.start("id").succeeds()))
	l.startAuthority("--partner", address+"/p2p/"+strings.TrimSpace(l.start("id", second).succeeds()))
	list := l.write("names.txt", "ann\nbob\ncy\ndee\neve\n")
	people := namedInvites(t, l.start("invite", "--names", list).succeeds())
	l.start("invite", "--names", list).fails(exitRefused, `"ann" and 4 more are members already`)

	terms := l.write("task.toml", "name = 'air'\nprotocol = 'mpc'\nobjects = ['a', 'b']\nrange = [0, 100]\nexpected_users = 5\nmin_observers = 3\n")
	cloud := l.startCloud(l.start("invite", "--cloud").succeeds(), terms, "--invite", l.start("invite", "--cloud", second).succeeds())
	upload := func(invite, rows string) *process {
		return l.startUser(invite, l.write("readings.csv", "object,value\n"+rows), "--no-wait")
	}
	// The object b has enough observers only if the lost device's upload counts.
	upload(people[0][1], "a,20\nb,70\n").succeeds()
	wantMatch(t, l.start("members").succeeds(), `ann +user +joined +\S+ +never +\d{4}-\d\d-\d\d +seat 0 .*\n\w+ +bob +user +unused +\S+ +never +- `)
	fresh := l.start("invite", "--replace", "ann").succeeds()
	upload(people[0][1], "a,21\nb,70\n").fails(exitRefused, "this invite has been replaced")
	upload(fresh, "a,20.1\n").succeeds()
	wantMatch(t, l.start("members", second, fresh).succeeds(), `user +joined .* seat 0 `)
	for k, rows := range []string{"a,20.2\nb,70.1\n", "a,20.3\nb,70.2\n", "a,20.4\n", "a,20.5\n"} {
		upload(people[1+k][1], rows).succeeds()
	}
	wantMatch(t, cloud.succeeds(), "(?s)4 of 5 users have uploaded.*5 of 5 users have uploaded")
	wantMatch(t, l.read("truths.csv"), `\na,20\.(29|30)\d*,.*,ok.*\nb,.*withheld`)
	wantMatch(t, upload(fresh, "a,20.1\n").succeeds(), "your reliability: ")
}

func TestNamesGetLinksAndPicturesWhereAPageIsServed(t *testing.T) {
	l := newLaptop(t)
	partner := "/ip4/127.0.0.1/tcp/1/p2p/" + strings.TrimSpace(l.start("id", "--dir", l.path("second")).succeeds())
	authority, _ := l.startAuthority("--partner", partner)
	authority.signal(syscall.SIGTERM).succeeds()
	list := l.write("names.txt", "\"Lee, Ann\"\r\n\r\n=../Zoë\r\n")
	l.start("invite", "--names", list, "--qr", l.path("codes")).fails(exitFailed, "a link needs an authority that serves browsers")

	// This is the record that an authority with a page leaves, without the wait for the page's build.
	l.write("soothsum/ta/gateway.url", "https://join.example.org/")
	people := namedInvites(t, l.start("invite", "--names", list, "--qr", l.path("codes")).succeeds())
	for k, want := range []struct{ cell, picture string }{{"Lee, Ann", "Lee-Ann"}, {"'=../Zoë", "Zoë"}} {
		invite, err := wire.ParseInvite(people[k][1])
		if err != nil || people[k][0] != want.cell || !strings.HasPrefix(people[k][1], "https://join.example.org/#") {
			t.Fatalf("row %d is %q: %v", k, people[k], err)
		}
		if _, err := png.Decode(strings.NewReader(l.read(fmt.Sprintf("codes/%s-%s.png", want.picture, invite.Token.Member())))); err != nil {
			t.Error(err)
		}
	}
	wantMatch(t, l.start("invite", "--replace", "Lee, Ann").succeeds(), `\Ahttps://join.example.org/#soothsum1\w+\n\z`)

	var many strings.Builder
	for k := range 10_001 {
		fmt.Fprintln(&many, k)
	}
	for reason, flags := range map[string][]string{
		`twice.txt:3: "cy" is listed twice`: {"--names", l.write("twice.txt", "cy\ndee\ncy\n")},
		"has no names":                      {"--names", l.write("empty.txt", "\n")},
		"the limit is 10000":                {"--names", l.write("many.txt", many.String())},
		"nor --cloud":                       {"--names", list, "--cloud"},
		"--replace an ID":                   {"--replace", ""},
	} {
		l.start(append([]string{"invite"}, flags...)...).fails(exitFailed, reason)
	}
}
