package volunteer_test

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/internal/chromium"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// format2 is a campaign as release 8104f53 left it, with one volunteer's link and browser storage. Its tasks are:
//
//   - air has finished with the volunteer's 21.5 for the square, and the page has not fetched the result.
//   - noise is open, with the volunteer's upload: 64.5 for the station, from meter.csv, and a typed 41.5 for the park.
//   - birds is open. The volunteer has chosen robin for photo 1, and has not sent it.
//
// One thing was changed since: the authorities' result is dated 2100, so that its 30 days never run out.
type format2 struct {
	*campaign
	dir string
}

func (f format2) read(name string) string {
	return string(must(os.ReadFile(filepath.Join(f.dir, name))))
}

// moved is a stored invite, with the addresses that a new one has.
func (f format2) moved(name, fresh string) wire.Invite {
	invite, now := must(wire.ParseInvite(f.read(name))), must(wire.ParseInvite(fresh))
	invite.Bootstrap, invite.Partner, invite.Gateway = now.Bootstrap, now.Partner, now.Gateway
	return invite
}

// restoreStorage gives the browser the release's database.
func (f format2) restoreStorage(t *testing.T) {
	p := f.open(t, f.first.PageURL, false) // with no link, the page leaves the storage alone
	p.Run(fmt.Sprintf(`new Promise((keep, fail) => {
		const {database, records} = %s, opening = indexedDB.open(database);
		opening.onupgradeneeded = () => {
			const store = opening.result.createObjectStore('records');
			for (const [key, value] of Object.entries(records)) {
				store.put(Uint8Array.from(atob(value), c => c.charCodeAt(0)), key);
			}
		};
		opening.onsuccess = () => keep(opening.result.close());
		opening.onerror = () => fail(opening.error);
	})`, f.read("storage.json")))
	p.Close()
}

// restartCloud starts a task's cloud in its stored folder. Its result comes on the channel, or nil if it fails.
func (f format2) restartCloud(t *testing.T, name string) <-chan *task.Result {
	dir := filepath.Join(f.dir, name)
	cloud := &soothsum.Cloud{Addresses: loopback, Options: soothsum.Options{Dir: dir}}
	cloud.Task = must(task.Load(filepath.Join(dir, "task.toml")))
	for i, authority := range []*soothsum.Authority{f.first, f.second} {
		fresh := must(authority.Invite(t.Context(), soothsum.Invitation{Cloud: true}))[0]
		file := name + []string{".invite", "2.invite"}[i]
		cloud.Invites = append(cloud.Invites, f.moved(file, fresh).Text())
	}
	results := make(chan *task.Result, 1)
	var running sync.WaitGroup
	running.Go(func() {
		result, err := cloud.Run(t.Context())
		if err != nil && t.Context().Err() == nil {
			t.Error(err)
		}
		results <- result
	})
	t.Cleanup(running.Wait)
	return results
}

// reopen restarts a task's cloud, has four others upload, and then opens the volunteer's page on that task.
func (f format2) reopen(t *testing.T, link, name string, rows task.Rows) (*tab, <-chan *task.Result) {
	results := f.restartCloud(t, name)
	for range 4 {
		user := soothsum.User{Invites: []string{f.link(t, "")}, Task: name, Readings: rows, NoWait: true}
		user.Dir = t.TempDir()
		must(user.Run(t.Context()))
	}
	p := f.open(t, link, false)
	p.awaitLook(link)
	p.Await(fmt.Sprintf(`(() => {
		const list = $('#which-task'), listed = [...list.options].some(option => option.value === %[1]q);
		if (listed && list.value !== %[1]q) (list.value = %[1]q, list.dispatchEvent(new Event('change')));
		return $('#title').textContent === %[1]q;
	})()`, name))
	return p, results
}

// sendAsTheFifth checks that the page offers to send, and that its upload completes the run.
func (p *tab) sendAsTheFifth(results <-chan *task.Result) {
	p.T.Helper()
	p.Await(`$('#send').checkVisibility() && $('#send').ariaDisabled === 'false' && !$('#obstacle').textContent`)
	p.activate("#send")
	select {
	case result := <-results:
		if result == nil || result.Users != 5 {
			p.T.Errorf("the result is %+v", result)
		}
	case <-time.After(time.Minute):
		p.T.Errorf("the run never ended. The page says %s", p.Run(`document.body.innerText`))
	}
}

func TestBrowserStorageOfFormat2(t *testing.T) {
	chromium.Need(t)
	f := format2{dir: t.TempDir()}
	archive := must(zip.OpenReader("testdata/format2.zip"))
	check(os.CopyFS(f.dir, archive))
	check(archive.Close())
	f.campaign = campaignIn(t, filepath.Join(f.dir, "ta"), filepath.Join(f.dir, "ta2"))
	f.restoreStorage(t)
	link := f.moved("link", f.link(t, "")).Link("")

	t.Run("the result is fetched", func(t *testing.T) {
		p := f.open(t, link, false)
		// The page may also list the run that was given up.
		p.Await(`[...$('#which-result').options].some(option => option.text === 'air')`)
		p.Run(`($('#which-result').value = 'air', $('#which-result').dispatchEvent(new Event('change')))`)
		p.See("#result", "5 people")
		p.See("#result tbody", "square21.5")
		p.Await(`Number($('.score b')?.textContent) > 0`)
	})

	t.Run("the draft is sent", func(t *testing.T) {
		p, results := f.reopen(t, link, "birds", task.Rows{{Object: "photo 1", Label: "robin"}})
		p.seeValues("#sending", "photo 1robin")
		p.sendAsTheFifth(results)
	})

	// Had the old upload stayed, the four others would close this run, and the page could not send to it.
	t.Run("the unfinished upload is sent again", func(t *testing.T) {
		others := task.Rows{{Object: "station", Value: 64}, {Object: "park", Value: 42}}
		p, results := f.reopen(t, link, "noise", others)
		p.See("#file-list", "meter.csv")
		p.seeValues("#sending", "station64.5")
		p.seeValues("#sending", "park41.5")
		p.sendAsTheFifth(results)
	})
}
