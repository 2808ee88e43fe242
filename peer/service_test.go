//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func get(t *testing.T, url string) (status int, body string) {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

// The hours are in the past, so the cloud runs them one after another.
func TestAStandingService(t *testing.T) {
	l, watched := newLaptop(t), []string{"--metrics", "0", "--log-format", "json", "--log-level", "info"}
	authority, _ := l.startAuthority(watched...)
	cloudInvite, invites := l.invites(5)
	const terms = "name = 'air'\nrange = [0, 500]\nevery = '1h'\nexpected_users = 5\njoin_deadline = '2s'\n[time]\nstart = 2026-03-14T08:00:00\nend = 2026-03-14T%d:00:00\n"
	const secret = "77.1234"
	var users []*process
	for k, invite := range invites {
		file := l.write(fmt.Sprint(k, ".csv"), fmt.Sprintf("time;P2\n14.03.2026 08:30;1%d\n14.03.2026 09:30;NA\n14.03.2026 12:30;%s\n", k, secret))
		users = append(users, l.startUser(invite, file, append(watched, "--column", "value=P2")...))
		users[k].await("waiting for a cloud")
	}
	// The cloud's operator stops it after the thin second hour, and users' files grow meanwhile.
	task := l.write("task.toml", fmt.Sprintf(terms, 13))
	cloud := l.startCloud(cloudInvite, task, watched...)
	cloud.await("09:00:00Z is withheld: too few users")
	cloud.signal(syscall.SIGTERM).succeeds()
	for k := range users {
		file, err := os.OpenFile(l.path(fmt.Sprint(k, ".csv")), os.O_APPEND|os.O_WRONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = fmt.Fprintf(file, "14.03.2026 11:15;3%d\n", k) // the result would show a failure
		file.Close()
	}
	for p, counted := range map[*process]string{authority: "soothsum_authority_tickets_total [1-9]", users[0]: "soothsum_user_uploads_total [1-9]"} {
		base := p.await(`metrics: (http://127\.0\.0\.1:\d+)/`)
		if _, metrics := get(t, base+"/metrics"); !regexp.MustCompile(`(?s)libp2p_swarm_connections_opened_total.*`+counted).MatchString(metrics) || strings.Contains(metrics, "12D3") || strings.Contains(metrics, "last_result") {
			t.Errorf("the metrics are\n%s", metrics)
		}
		if status, said := get(t, base+"/healthz"); status != http.StatusOK {
			t.Errorf("a sound peer says %d, %s", status, said)
		}
	}
	again := l.startCloud(cloudInvite, task, append(watched, "--http", "0")...)
	again.await("the page stays up")
	if _, windows := get(t, again.await(`the page: (http://127\.0\.0\.1:\d+/)`)+"api/windows"); !strings.Contains(windows, "T08:00:00Z") || !strings.Contains(windows, "T12:00:00Z") {
		t.Errorf("the page lists %s", windows)
	}
	again.signal(syscall.SIGTERM)
	for _, p := range append(users, again) {
		for line := range strings.Lines(p.succeeds() + p.stderr.String()) {
			if !json.Valid([]byte(line)) || strings.Contains(line, secret) || strings.Contains(line, "0 is useless") {
				t.Errorf("logged: %s", line)
			}
		}
	}

	want := regexp.MustCompile(`\Aobject,value,uncertainty,observers,status,time,spread\n.*T08:00:00Z,1[12](\.\d+)?,.*,5,ok,.*\n.*T09:00:00Z,,,0,withheld,.*\n.*T10:00:00Z,,,0,withheld,.*\n.*T11:00:00Z,3[12](\.\d+)?,.*,5,ok,.*\n\z`)
	if got := l.start("results", "--to", "2026-03-14 12:00").succeeds(); !want.MatchString(got) {
		t.Errorf("the history is\n%s", got)
	}
	l.start("results", "--from", "2026-03-14 08:00", "--to", "2026-03-14 09:00", "--out", l.path("eight.json")).succeeds()
	l.start("verify", l.path("eight.json"), "--invite", invites[0]).succeeds()
	l.start("results", "--from", "2027-01-01").fails(exitFailed, "the history runs from 2026-03-14T08:00:00Z to 2026-03-14T13:00:00Z")
}

func TestTheTestnetsPageStaysUpForLocalVisitorsOnly(t *testing.T) {
	testnet := newLaptop(t).start("testnet", "--users", "5", "--http", "0")
	url := testnet.await(`the page: (\S+)\n`)
	testnet.await("the page stays up")
	if _, truths := get(t, url+"api/truths.csv"); strings.Count(truths, ",5,ok,") != 2592 {
		t.Errorf("got %s", truths)
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	request.Host = "rebound.example"
	if response, err := http.DefaultClient.Do(request); err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusMisdirectedRequest {
		t.Errorf("under another name, got %v, %v", response, err)
	}
	testnet.signal(syscall.SIGINT).succeeds()
}
