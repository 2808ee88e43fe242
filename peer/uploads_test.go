//go:build unix

package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// campaign is an mpc network on a laptop. User k reads 20 + k/10 at each object.
type campaign struct {
	laptop
	first        *process
	firstAddress string
	second       *secondAuthority
	cloudInvite  string
	userInvites  []string
}

func newCampaign(t *testing.T, users int) *campaign {
	t.Parallel()
	c := &campaign{laptop: newLaptop(t)}
	c.first, c.firstAddress = c.startAuthority()
	c.cloudInvite, c.userInvites = c.invites(users)
	c.second = c.startSecondAuthority(users)
	return c
}

func (c *campaign) cloud(terms string) *process {
	task := c.write("task.toml", "name = 'air'\nprotocol = 'mpc'\nobjects = ['a', 'b']\nrange = [0, 100]\n"+terms)
	return c.startCloud(c.cloudInvite, task, "--invite", c.second.invites[len(c.userInvites)], "--dir", c.path("cloud"))
}

func reading(k int) float64 { return 20.0625 + float64(k)/10 }

// user has readings at some times, or else with none.
func (c *campaign) user(k int, times []time.Time, flags ...string) *process {
	rows := fmt.Sprintf("object,value\na,%g\nb,%[1]g\n", reading(k))
	if times != nil {
		rows = "object,value,time\n"
	}
	for _, at := range times {
		rows += fmt.Sprintf("a,%g,%s\n", reading(k), at.Format(time.RFC3339))
	}
	flags = append(flags, "--invite", c.second.invites[k], "--dir", c.path(fmt.Sprint("user", k)))
	return c.startUser(c.userInvites[k], c.write(fmt.Sprint(k, ".csv"), rows), flags...)
}

func (c *campaign) upload(from, to int) {
	c.t.Helper()
	for k := from; k < to; k++ {
		c.user(k, nil, "--no-wait").says("has stored the upload")
	}
}

func (p *process) says(pattern string) {
	p.t.Helper()
	if said := p.succeeds(); !regexp.MustCompile(pattern).MatchString(said) {
		p.t.Errorf("want %q, and it printed\n%s", pattern, said)
	}
}

func (c *campaign) backUp(dir string) (restore func()) {
	backup := c.t.TempDir()
	if err := os.CopyFS(backup, os.DirFS(c.path(dir))); err != nil {
		c.t.Fatal(err)
	}
	return func() {
		if err := os.RemoveAll(c.path(dir)); err != nil {
			c.t.Fatal(err)
		}
		if err := os.Rename(backup, c.path(dir)); err != nil {
			c.t.Fatal(err)
		}
	}
}

func (c *campaign) restartSecond(between func(), flags ...string) {
	c.second.signal(syscall.SIGTERM).succeeds()
	between()
	c.second.process = c.start(append(flags, "--role", "ta", "--listen", c.second.address, "--dir", c.path("second"))...)
	c.second.await("admitted task|waiting for clouds")
}

func (c *campaign) expectResult(cloud *process, users int) {
	c.t.Helper()
	cloud.says(fmt.Sprintf(`: %d users`, users))
	if truths := c.read("truths.csv"); !regexp.MustCompile(`\na,20\.\d+,0\.\d+,\d+,ok,[\d.]+\nb,20\.\d+,0\.\d+,\d+,ok,[\d.]+\n`).MatchString(truths) {
		c.t.Errorf("the result is\n%s", truths)
	}
}

func TestARestoredAuthoritySpoilsNoUpload(t *testing.T) {
	c := newCampaign(t, 9)
	cloud := c.cloud("expected_users = 9\n")
	c.upload(0, 1)
	restore := c.backUp("second")
	c.upload(1, 5)
	c.restartSecond(restore)
	c.upload(5, 9)
	c.expectResult(cloud, 9)
	c.user(3, nil).says("the upload was counted")
}

func TestUsersSendAgainIfAnAuthorityHasLostTheirRun(t *testing.T) {
	c := newCampaign(t, 5)
	restore := c.backUp("second")
	cloud := c.cloud("expected_users = 5\n")
	c.upload(0, 3)
	waiting := c.user(3, nil)
	waiting.await("waiting for the result")
	c.restartSecond(restore)
	cloud.await(`(?s)starting a new run.*waiting for all 5`)
	c.upload(0, 3)
	c.upload(4, 5)
	c.expectResult(cloud, 5)
	waiting.says("your reliability")
}

func TestUsersOfARestoredCloudSendAgainOrAreTold(t *testing.T) {
	c := newCampaign(t, 9)
	const terms = "expected_users = 6\n"
	cloud := c.cloud(terms)
	c.upload(0, 2)
	restore := c.backUp("cloud")
	c.upload(2, 4)
	waiting := c.user(4, nil)
	waiting.await("waiting for the result")
	c.user(0, nil, "--withdraw").says("withdrawn")
	cloud.signal(syscall.SIGKILL).Wait() //nolint:errcheck // which reports the kill
	restore()

	cloud = c.cloud(terms)
	cloud.await("(?s)1 of 6 users have uploaded.*2 of 6") // one of the backup's two has withdrawn, and then one who waits
	c.upload(2, 3)
	c.upload(5, 8)
	c.expectResult(cloud, 6)
	waiting.says("was counted")
	c.user(3, nil).fails(exitFailed, "upload was not counted")
}

func TestARefusedRerunKeepsItsUploadsUntilItIsAllowed(t *testing.T) {
	c := newCampaign(t, 6)
	cloud := c.cloud("expected_users = 5\n")
	c.upload(0, 5)
	c.expectResult(cloud, 5)
	cloud = c.cloud("expected_users = 6\n")
	for k := range 6 {
		if k < 5 {
			c.user(k, nil).says("your reliability")
		}
		c.user(k, nil, "--no-wait", "--allow-reuse").says("has stored the upload")
	}
	cloud.await("(?s)uploads are kept.*uploads are kept")
	codeOf := func(authority *process) string { return authority.await(`--allow-rerun (\w+)`) }
	c.restartSecond(func() {}, "--allow-rerun", codeOf(c.second.process))
	code := codeOf(c.first)
	c.first.signal(syscall.SIGTERM).succeeds()
	c.start("--role", "ta", "--listen", c.firstAddress, "--allow-rerun", code)
	c.expectResult(cloud, 6)
}

func TestAnExpiredInviteCanWithdrawAndFetchAndThenKeepsNoReading(t *testing.T) {
	c := newCampaign(t, 7)
	cloud := c.cloud("expected_users = 5\n")
	c.upload(0, 4)
	everyone := regexp.MustCompile(`(?m)^([0-9a-f]{16}) .*user.*joined`).FindAllStringSubmatch(c.start("members").succeeds(), -1)
	if len(everyone) != 4 {
		t.Fatalf("found %d members", len(everyone))
	}
	for _, member := range everyone {
		c.start("expire", member[1]).succeeds()
	}
	c.user(0, nil, "--withdraw").says("withdrawn")
	c.user(0, nil, "--no-wait").fails(exitRefused, "expired")
	c.upload(4, 6)
	c.expectResult(cloud, 5)

	holdsReading := func() bool {
		return bytes.Contains([]byte(c.read("user1/state.db")), binary.LittleEndian.AppendUint64(nil, math.Float64bits(reading(1))))
	}
	before := holdsReading()
	c.user(1, nil).says("your reliability")
	if !before || holdsReading() {
		t.Errorf("the folder holds the reading: %v before the result, and %v after", before, holdsReading())
	}
}

func period(start time.Time, length time.Duration) string {
	return fmt.Sprintf("[time]\nstart = %s\nend = %s\nbucket = '%s'\n", start.Format(time.RFC3339), start.Add(length).Format(time.RFC3339), length)
}

func TestARunTakesUploadsInItsPeriodAndClosesAfterIt(t *testing.T) {
	c := newCampaign(t, 5)
	start := time.Now().UTC().Truncate(time.Second)
	const length = 8 * time.Second
	cloud := c.cloud("expected_users = 5\njoin_deadline = '3s'\n" + period(start, length))
	for k := range 5 {
		c.user(k, []time.Time{start}, "--no-wait").says("has stored the upload")
	}
	if cloud.await("closed with 5 uploads"); time.Now().Before(start.Add(length)) {
		t.Error("the run closed before its period ended")
	}
	cloud.succeeds()
}

func TestAnEditSaysWhenItTakesEffect(t *testing.T) {
	c := newCampaign(t, 1)
	const terms = "every = '1000h'\n"
	cloud := c.cloud(terms)
	cloud.await("waiting .* for users to upload")
	now := time.Now().UTC()
	c.user(0, []time.Time{now}, "--no-wait").says("has stored the upload for the window")
	cloud.signal(syscall.SIGTERM).succeeds()

	cloud = c.cloud(terms + "min_users = 6\n")
	from, err := time.Parse(time.RFC3339, cloud.await(`takes effect with the window from (\S+);`))
	if cloud.await("1 user has uploaded"); err != nil || !from.After(now) {
		t.Errorf("the edit takes effect at %v: %v", from, err)
	}
	cloud.signal(syscall.SIGTERM).succeeds()
	cloud = c.cloud(terms)
	cloud.await("1 user has uploaded")
	if said := cloud.signal(syscall.SIGTERM).succeeds(); strings.Contains(said, "edited") {
		t.Errorf("with the edit undone, it printed\n%s", said)
	}
}

func TestAWithdrawalWhileTheCloudIsAwayFreesItsSeat(t *testing.T) {
	c := newCampaign(t, 6)
	const terms = "expected_users = 5\n"
	cloud := c.cloud(terms)
	c.upload(0, 4)
	cloud.signal(syscall.SIGKILL).Wait() //nolint:errcheck // which reports the kill
	c.user(0, nil, "--withdraw", "--wait", "1s").says("withdrawn")
	cloud = c.cloud(terms)
	cloud.await("3 of 5 users have uploaded")
	c.upload(4, 6)
	c.expectResult(cloud, 5)
}

func TestALogThatIsRotatedInThePeriodLosesNoReading(t *testing.T) {
	c := newCampaign(t, 5)
	start := time.Now().UTC().Truncate(time.Second)
	cloud := c.cloud("expected_users = 5\n" + period(start, 8*time.Second))
	for k := range 5 {
		c.user(k, []time.Time{start}).await("waiting for the result")
		c.write(fmt.Sprint(k, ".csv"), fmt.Sprintf("object,value,time\nb,%g,%s\n", reading(k), start.Format(time.RFC3339)))
	}
	cloud.says(`: 5 users .* 2 objects \(0 withheld`)
}
