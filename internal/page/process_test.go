//go:build unix

package page

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/soothsum/soothsum/internal/transcript"
)

// A campaign is two authorities, and a cloud and five users with invites from both, all as real processes.
type campaign struct {
	*browser
	t            *testing.T
	program, dir string
	authorities  [2]*process
}

type process struct {
	*exec.Cmd
	said transcript.Transcript
}

const loopback = "--listen=/ip4/127.0.0.1/tcp/0"

func TestRealCloudsInChromium(t *testing.T) {
	t.Parallel()
	b, program := startBrowser(t), buildPeer(t)
	run := func(name string, test func(*campaign)) {
		t.Run(name, func(t *testing.T) { test(newCampaign(t, b, program)) })
	}
	for _, protocol := range []string{"rounds", "mpc"} {
		terms := fmt.Sprintf("protocol = %q\n", protocol)
		run("a single run under "+protocol, func(c *campaign) { c.testSingleRun(terms) })
		run("windows under "+protocol, func(c *campaign) { c.testWindows(terms) })
		run("too few users under "+protocol, func(c *campaign) { c.testTooFewUsers(terms) })
	}
	run("a lost authority", (*campaign).testLostAuthority)
	run("an early end", (*campaign).testEarlyEnd)
	run("epsilon", (*campaign).testEpsilon)
}

func buildPeer(t *testing.T) (program string) {
	program = filepath.Join(t.TempDir(), "peer")
	if said, err := exec.Command("go", "build", "-o", program, "../../peer").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	return program
}

func newCampaign(t *testing.T, b *browser, program string) *campaign {
	c := &campaign{browser: b, t: t, program: program, dir: t.TempDir()}
	invites := make([]string, 6)
	for a := range c.authorities {
		dir := fmt.Sprint("--dir=authority-", a)
		c.authorities[a] = c.start("--role=ta", dir, loopback)
		c.authorities[a].said.Await(t, "waiting for clouds and users")
		users, cloud := c.start("invite", dir, "--count=5"), c.start("invite", dir, "--cloud")
		for k, invite := range strings.Fields(c.succeeds(users) + c.succeeds(cloud)) {
			invites[k] += invite + "\n"
		}
	}
	for k, text := range invites {
		c.write(fmt.Sprint(k, ".invite"), text)
	}
	return c
}

func (c *campaign) write(name, text string) { writeFile(c.t, filepath.Join(c.dir, name), []byte(text)) }

func (c *campaign) start(args ...string) *process {
	p := &process{Cmd: exec.CommandContext(c.t.Context(), c.program, args...)}
	p.Dir, p.Stdout, p.Env = c.dir, &p.said, append(os.Environ(), "HOME="+c.dir, "XDG_CONFIG_HOME="+c.dir, "TMPDIR="+c.dir)
	if args[0] != "invite" { // which warns that its addresses are private
		p.Stderr = &p.said
	}
	if err := p.Start(); err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { _ = p.Wait() }) // the test's context has killed it
	return p
}

func (c *campaign) succeeds(p *process) string {
	c.t.Helper()
	if err := p.Wait(); err != nil {
		c.t.Fatalf("%v: %v\n%s", p.Args[1:], err, &p.said)
	}
	return p.said.String()
}

func kill(processes ...*process) {
	for _, p := range processes {
		_ = p.Process.Kill()
		_ = p.Wait() // which reports the kill
	}
}

func (c *campaign) cloud(terms string, flags ...string) *process {
	c.write("task.toml", "name = 'Air'\nrange = [0, 100]\n"+terms)
	return c.start(append(flags, "--role=cloud", "--dir=cloud", "--invite-file=5.invite", "--task=task.toml", "--out=truths.csv", "--http=0", loopback)...)
}

func (c *campaign) page(cloud *process, width int) *tab {
	return c.open(c.t, cloud.said.Await(c.t, `the page: (\S+)\n`), width)
}

// user writes its number in place of each # in its readings.
func (c *campaign) user(k int, readings string, flags ...string) *process {
	c.write(fmt.Sprint(k, ".csv"), strings.ReplaceAll(readings, "#", fmt.Sprint(k)))
	return c.start(slices.Concat([]string{"--role=user", fmt.Sprint("--dir=user-", k), fmt.Sprint("--invite-file=", k, ".invite"), fmt.Sprint("--readings=", k, ".csv")}, flags)...)
}

const (
	listedTerms    = "objects = ['Café L’Étoile', 'Große Straße', 'Łódź', 'Nowhere']\nexpected_users = 5\n"
	listedReadings = "object,value\nCafé L’Étoile,2#\nGroße Straße,4#\nŁódź,6#\n"
)

func (c *campaign) testSingleRun(terms string) {
	cloud := c.cloud(terms + listedTerms)
	first := c.user(0, listedReadings, "--omit-empty", "--out=own.csv")
	c.user(1, listedReadings)
	p := c.page(cloud, phone)
	p.See("#users-note", "3 more needed, for the minimum of 5")
	p.See("#stage-note", "up to 10 min left · until ")
	for k := 2; k < 5; k++ {
		c.user(k, listedReadings)
	}
	cloud.said.Await(c.t, "the page stays up")
	c.succeeds(first)
	if own := must(os.ReadFile(filepath.Join(c.dir, "own.csv"))); strings.Contains(string(own), "Nowhere") {
		c.t.Errorf("a user's copy has an empty line:\n%s", own)
	}
	receipt := must(os.ReadFile(filepath.Join(c.dir, "truths.csv.receipt")))

	kill(cloud, c.authorities[0], c.authorities[1])
	cloud = c.cloud(terms + listedTerms)
	p = c.page(cloud, phone)
	p.See("#stage", "Finished")
	p.See("#progress", "5 of 5")
	p.See("#published-note", "1 withheld · converged")
	for typed, name := range map[string]string{"cafe l'etoile": "Café L’Étoile", "STRASSE": "Große Straße", "lodz": "Łódź"} {
		p.search(typed)
		p.Await(fmt.Sprintf(`$('#rows').rows.length === 1 && $('td.object').textContent === %q`, name))
	}
	cloud.said.Await(c.t, "the page stays up")
	if again := must(os.ReadFile(filepath.Join(c.dir, "truths.csv.receipt"))); string(again) != string(receipt) {
		c.t.Errorf("the receipt has become\n%s", again)
	}
	c.succeeds(c.start("verify", "truths.csv"))
	c.succeeds(c.start("verify", "own.csv"))

	// Told to, it starts a new run, and the authorities are gone.
	kill(cloud)
	p = c.page(c.cloud(terms+listedTerms, "--abandon"), phone)
	p.See("#awaited", "cannot reach any authority")
	p.Await(`$('#result').hidden`)
}

func (c *campaign) testWindows(terms string) {
	terms += "public_places = true\nevery = '1h'\nexpected_users = 5\njoin_deadline = '3s'\nmap = {south = 0, west = 0, north = 0.0017, east = 0.0017, cell = 100}\n" +
		"time = {start = 2026-03-14T08:00:00, end = 2026-03-14T11:00:00}\n"
	for k := range 5 {
		readings := "time,lat,lon,value\n2026-03-14 08:30,0.0002,0.0002,2#\n2026-03-14 08:30,0.0015,0.0015,7#\n2026-03-14 10:30,0.0002,0.0002,4#\n2026-03-14 10:30,0.0015,0.0015,9#\n"
		c.user(k, readings, "--home=none").said.Await(c.t, "waiting for a cloud")
	}
	cloud := c.cloud(terms)
	cloud.said.Await(c.t, "the page stays up")
	kill(cloud, c.authorities[0], c.authorities[1])

	p := c.page(c.cloud(terms), phone)
	p.See("#run-title", "Run for 14 Mar 2026, 10:00")
	p.See("#stage", "Finished")
	p.See("#progress", "5 of 5")
	p.awaitMap()
	p.tap("#map", 0.25, 0.75)
	p.See("#tip", "0.00045N 0.00045E")
	p.Await(`/^4\d/.test($('#tip').textContent) && /^4\d.*10:00/.test($('#reading').textContent)`)
	p.tap("#history", 0.1, 0.5)
	p.Await(`/^2\d.*08:00/.test($('#reading').textContent)`)

	p.press("#previous", "Enter")
	p.See("#run-title", "09:00")
	p.See("#stage", "Withheld")
	p.See("#caveat", "too few users")
	p.Await(`$('#caveat').textContent.endsWith('a result needs 5.')`)
	p.Await(`$('#users').textContent === '–' && $('#published').textContent === '0' && document.documentElement.scrollWidth <= innerWidth`)
}

func (c *campaign) testTooFewUsers(terms string) {
	cloud := c.cloud(terms + listedTerms + "join_deadline = '300ms'\n")
	p := c.page(cloud, desktop)
	p.See("#failure", "too few users: 0 had")
	p.See("#failure", "a result needs 5")
	p.See("#stage", "No result")
	p.Await(`$('#failure').textContent.endsWith('a result needs 5.')`) // and not with who was present
	cloud.said.Await(c.t, "the page stays up")
	if _ = cloud.Process.Signal(syscall.SIGTERM); cloud.Wait() == nil {
		c.t.Error("a failed run's cloud ended as if it had a result")
	}
}

func (c *campaign) testLostAuthority() {
	cloud := c.cloud("protocol = 'mpc'\n" + listedTerms)
	c.user(0, listedReadings)
	c.page(cloud, desktop).See("#progress", "1 of 5")
	address, id := c.authorities[1].said.Await(c.t, `listening on (\S+?)/p2p/`), c.authorities[1].said.Await(c.t, `/p2p/(\w+)\n`)
	kill(c.authorities[1])
	p := c.page(cloud, desktop)
	p.See("#awaited", "cannot reach the authority "+id)
	p.See("#stage", "Held up")

	kill(cloud)
	p = c.page(c.cloud("protocol = 'mpc'\n"+listedTerms), desktop)
	p.See("#awaited", "cannot reach the authority "+id)
	p.See("#users-note", "are counted once the run is open")
	p.Await(`$('#users').textContent === '–' && !$('#users-of').textContent`)
	c.start("--role=ta", "--dir=authority-1", "--listen="+address)
	p.See("#stage", "Users uploading")
	p.See("#progress", "1 of 5")
	p.Await(`$('#awaited').hidden`)
}

func (c *campaign) testEarlyEnd() {
	cloud := c.cloud(listedTerms + "reconnect_deadline = '200ms'\n")
	for k := range 5 {
		c.user(k, listedReadings, fmt.Sprint("--testnet-leave-at=", 2*(k/4)))
	}
	p := c.page(cloud, desktop)
	p.See("#caveat", "ended early, because 1 of its 5 users dropped out")
	p.See("#stage", "Ended early")
	p.See("#progress", "4 of 5")
}

func (c *campaign) testEpsilon() {
	p := c.page(c.cloud(listedTerms+"epsilon = 0.5\ndelta = 1e-6\n"), desktop)
	p.See("#noise", "differential privacy (epsilon 0.5")
	for k := range 5 {
		c.user(k, listedReadings)
	}
	p.See("#caveat", "no object had enough observers to stand out from the noise")
	p.See("#noise", "(epsilon 0.5, delta 0.000001)")
}
